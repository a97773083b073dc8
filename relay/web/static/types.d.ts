// Types for scripts/check-page. The browser never loads this file.

/** What the server sends. Fields that the page does not read are left out. */
declare namespace Api {
  /** The reply to each request whose reply the page reads. */
  interface Replies {
    "GET session": { model: string; user: string; has_keys: boolean };
    "GET models": Models;
    "GET model-offers": { is_open: boolean; offers: ModelOffer[] };
    [route: `POST models/${string}test`]: Findings;
    "GET routines": Routine[];
    [route: `GET routines/${string}/runs?${string}`]: Run[];
    "GET runs": Run[];
    [route: `GET schedule?${string}`]: { when: string; next: string[] };
    "GET permissions": Permission[];
    "GET keys": Key[];
    "POST keys": { key: string };
    "POST conversations": Conversation;
    [route: `GET conversations/${string}`]: Conversation;
    [route: `GET conversations?${string}`]: { id: string; title: string; routine: string | null; updated: number; match: ChatMatch | null }[];
    [route: `POST assets?${string}`]: Asset;
    [route: `GET assets/${string}/table`]: ResultTable;
    "GET plugins": Plugins;
    "POST plugins": Plugin;
    [route: `GET plugins/${string}/manifest`]: { manifest: string };
    [route: `GET plugins/${string}/tools`]: ToolReview;
    [route: `POST plugins/${string}/connection`]: { url: string };
    "GET drafts/starter": { manifest: string };
    "GET drafts/schemas": Schemas;
    "POST drafts/review": Review;
    "POST drafts/destination": Destination[];
    "GET private-hosts": { hosts: string[]; may_change: boolean };
    [route: `GET plugins/${string}/chats`]: { count: number };
    "POST drafts/call": { status: Status | "pending"; text: string; request: string | null; ticket: string | null };
    [route: `GET gallery?${string}`]: { items: GalleryItem[]; problems: string[] };
    "POST gallery": { steps: InstallStep[]; digest: string };
    "GET memory/types": { $id: string; title?: unknown }[];
    "GET memory/topics": string[];
    "GET memory/jobs": Job[];
    [route: `GET memory/search?${string}`]: Hit[];
    [route: `GET memory/entries?${string}`]: Entry[];
    [route: `GET memory/entries/${number}`]: { entry: Entry & { content: Json }; sources: Entry[]; derived: Entry[]; jobs: Job[] };
    "POST memory/import": { added: number; skipped: number; forgotten: number; agents: string[] };
    [route: `GET reminders?${string}`]: Reminder[];
  }
  type Reply<Route> = Route extends keyof Replies ? Replies[Route] : unknown;

  /** The data of each event in a conversation's stream. */
  interface Events {
    message: Message;
    rewind: { seq: number; reason: string };
    prose: { offset: number; text: string };
    state: { running: boolean; progress: [text: string, done: number | null] | null };
  }
  type Event = { [Name in keyof Events]: [name: Name, data: Events[Name]] }[keyof Events];
  type Topic = "conversations" | "memory" | "permissions" | "plugins" | "reminders";

  type Json = Record<string, unknown>;
  type Effect = "read" | "write" | "destructive";
  type Status = "ok" | "invalid" | "failed" | "denied" | "unknown";
  type Permission = { id: string; text: string; destination: string };
  type Key = { id: string; label: string; made: number; is_in_use: boolean; is_only_way_in: boolean };
  type Asset = { id: string; name: string; content_type: string; size: number };
  type Conversation = { id: string; title: string; plugins_off: string[]; assistant: string | null; model: string | null; problem: string | null };

  type Model = { name: string; label: string; calls: string; sees_images: boolean; is_local: boolean; is_built_in: boolean; is_added: boolean; problem: string | null };
  type Models = { models: Model[]; may_add: boolean; of_assistants: Record<string, string> };
  type ModelOffer = { id: string; title: string; note: string; suggested: string | null };
  type Findings = { window: number; calls: string; sees_images: boolean };
  type Usage = { prompt: number; completion: number; cached: number; cost: number | null };

  type Call = { plugin: string; command: string; arguments: Json; text: string };
  type Grant = { plugin: string; command: string; source: string };
  type UserMessage = { kind: "user"; seq: number; key: string | null; versions: number[]; text: string; time: string | null; attachments: Asset[]; trigger: { body: string } | null };
  type ModelMessage = { kind: "model"; text: string; calls: Call[]; direct: boolean; model: string | null; usage: Usage | null; reasoning: string; cut_off: boolean; tail: string; joint: string | null };
  type Approval = { kind: "approval"; id: string; index: number; call: Call; effect: Effect; request: string; concern: string | null; grants: Grant[]; form: Form | null; rows: Row[]; sent_before: string[]; summary: CallSummary | null; correctable: boolean };
  type Row = { index: number; label: string; request: string; summary: CallSummary | null; correctable: boolean };
  type CallSummary = { action: string; service: string; arguments: ShownArgument[] };
  type ShownArgument = { name: string; text: string | null; description: string; editable: string | null; kind: "text" | "time" | "date"; choices: string[]; optional: boolean; files: Asset[] };
  type ResultTable = { name: string; columns: string[]; rows: string[][]; total: number; asset: string; note: string };
  type Progress = { kind: "progress"; index: number; item: number; items: number; label: string; status: Status | "started" };
  type Form = { message: string; schema: { properties?: Record<string, Field>; required?: string[] } };
  /** The JSON Schema of one field of a form. */
  interface Field {
    type?: unknown;
    title?: string;
    description?: string;
    default?: unknown;
    format?: string;
    minimum?: number;
    maximum?: number;
    const?: unknown;
    enum?: unknown[];
    enumNames?: unknown[];
    oneOf?: Field[];
    anyOf?: Field[];
    items?: Field;
  }
  type Outcome = { kind: "outcome"; index: number; call: Call; status: Status; text: string; request: string | null; seconds: number; assets: Asset[]; table: ResultTable | null };
  type Message = { seq: number } & (
    | UserMessage
    | ModelMessage
    | Approval
    | Progress
    | Outcome
    | { kind: "decision"; approval: string }
    | { kind: "nested"; index: number; message: Message }
    | { kind: "stop"; reason: "step_limit" | "repeating" | "cut_off" | "context_full" | "model_error" | "interrupted" | "empty_reply"; text: string }
    | { kind: "resume"; retry: boolean }
    | { kind: "compaction" | "started" | "returned" }
  );

  type Argument = { name: string; hint: string; required: boolean; choices: string[] };
  type Command = { name: string; description: string; effect: Effect; args: Argument[] };
  type Destination = { address: string; gets_secret: boolean; refused: boolean; may_allow: boolean };
  type Value = { name: string; description: string; secret: boolean; is_set: boolean; fixed: boolean; value: string; default: string };
  type Plugins = { plugins: Plugin[]; available: Record<string, string>; problems: string[]; may_add: boolean };
  interface Plugin {
    name: string;
    description: string;
    kind: "configured" | "bundled" | "added";
    coordinates: string | null;
    members: string[] | null;
    callable: boolean;
    destinations: Destination[];
    needs: string | null;
    connection: "none" | "connected" | null;
    problem: string | null;
    mcp: "listed" | "manifest" | null;
    changed_tools: string[] | null;
    values: Value[];
    commands: Command[];
    examples: string[];
  }

  interface Routine {
    id: string;
    name: string;
    prompt: string;
    schedule: string | null;
    webhook: boolean;
    reminders: boolean;
    allow: string[];
    sources: string[];
    notify: string | null;
    assistant: string | null;
    zone: string | null;
    when: string;
    next: string[];
    paused: boolean;
    paused_because: string | null;
    webhook_url: string | null;
    signed: boolean;
  }
  type Run = { id: string; time: number; status: "waiting" | "running" | "paused" | "done" | "failed"; unread: boolean; problem: string | null };

  type ToolChange = { tool: string; kind: "new" | "changed" | "removed"; before: string; after: string };
  type ToolReview = { changes: ToolChange[]; digest: string };

  type Change = { command: string; description: string; effect: Effect; request: string };
  interface Review {
    manifest: string;
    faults: { line: number; message: string }[];
    name: string;
    description: string;
    destinations: Destination[];
    reads: number;
    changes: Change[];
    tools: Change[] | null;
    instructions: string;
    notes: string[];
    warnings: string[];
    prompt: string;
    assistant: AssistantReview | null;
    values: ValueField[];
    replaces: string | null;
    losses: string[];
    obstacle: string | null;
    digest: string;
  }
  type AssistantReview = { plugins: string[]; missing: string[]; model: string | null };
  type ValueField = { name: string; secret: boolean; is_set: boolean };
  type Schemas = { manifest: Schema; assistant: Schema };
  interface Schema {
    $ref?: string;
    $defs?: Record<string, Schema>;
    type?: unknown;
    description?: string;
    properties?: Record<string, Schema>;
    additionalProperties?: Schema;
    items?: Schema;
    anyOf?: Schema[];
    oneOf?: Schema[];
    enum?: unknown[];
    examples?: unknown[];
  }

  type GalleryItem = { repository: string; coordinates: string; kind: "plugin" | "assistant"; description: string; installed_as: string | null; is_upgrade: boolean };
  type InstallStep = { name: string; coordinates: string | null; replaces: string | null; summary: string[]; widens: string[] };

  interface Entry {
    id: number;
    type: string;
    time: string;
    source: "user" | "assistant" | "agent";
    agent: string | null;
    inferred_from: number[];
    line: string;
    done: boolean | null;
  }
  type Span = { text: string; marked: boolean };
  type ChatMatch = { title: Span[]; excerpt: Span[] };
  type Hit = { entry: Entry; excerpt: Span[]; link: string | null };
  type Job = { entry: number; agent: string; error: string | null };
  type Reminder = { id: number; name: string; due: string };
}

/** What passes between a tab and the holder of the event stream. */
declare namespace Stream {
  type Following = { id: string; cursor: string; token: number };
  /** Null asks only for notices. */
  type Wish = Following | null | "leave";
  type News =
    | { kind: "changed"; user: string; stamps: Record<string, string> }
    | { kind: "conversation"; token: number; cursor: string; events: Api.Event[] }
    | { kind: "lost"; isRefused: boolean };
}

interface Window {
  trustedTypes?: { createPolicy(name: string, rules: { createScriptURL(): string }): { createScriptURL(text: string): string } };
}

/** The open chat. It has no id until its first message. */
type Chat = { id?: string; title: string; plugins_off: string[]; assistant?: string | null; model?: string | null };

/** The elements of index.html that the page needs as more than an HTMLElement. */
interface ElementsById {
  assistant: HTMLSelectElement;
  composer: HTMLFormElement;
  files: HTMLInputElement;
  key: HTMLInputElement;
  model: HTMLSelectElement;
  search: HTMLInputElement;
  text: HTMLTextAreaElement;
}
type ElementWithId<Id> = Id extends keyof ElementsById ? ElementsById[Id] : HTMLElement;

/** The element that `h` makes for a selector such as "button.primary". */
type ElementFor<Selector> = Selector extends `${infer Tag}.${string}`
  ? ElementFor<Tag>
  : Selector extends keyof HTMLElementTagNameMap
    ? HTMLElementTagNameMap[Selector]
    : HTMLElement;

interface WindowEventMap {
  "signed-out": CustomEvent<string | null>;
}
