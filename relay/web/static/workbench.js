// Reviewing a plugin before it is added, and the workbench in which one is edited and tried.

import { api } from "./api.js";
import { section } from "./cards.js";
import { button, debounced, dialog, fill, guarded, h, visible } from "./dom.js";

/** @param {Api.Destination[]} places */
export const destinations = (places) =>
  h(
    "div",
    {},
    places.map(({ address, gets_secret, refused }) =>
      h(
        "p",
        {},
        "Connects to ",
        h("strong", {}, address),
        gets_secret ? ", with your credentials." : ".",
        refused && h("span.error", {}, ` That is not a public address: start the server with --allow-host ${address.split("//")[1]}`),
      ),
    ),
  );

/** @param {Api.Review} review */
function commands({ reads, changes }) {
  const change = (/** @type {Api.Change} */ { command, description, effect, request }) =>
    h("li", { title: request }, h("code", {}, command), effect === "destructive" && h("span.badge.bad", {}, "destructive"), ` ${description}`);
  return [
    h("p", {}, `Commands that only read, and run without asking: ${reads}.`),
    h("p", {}, changes.length ? "It can change these things, after asking you:" : "It declares no command that changes anything."),
    changes.length > 0 && h("ul.changes", { tabIndex: 0 }, changes.map(change)),
  ];
}

/** @param {Api.Change[]} offered @param {string} instructions */
function tools(offered, instructions) {
  const tones = /** @type {const} */ ({ read: "span.badge", write: "span.badge.warn", destructive: "span.badge.bad" });
  const tool = (/** @type {Api.Change} */ { command, description, effect }) =>
    h("li", {}, h("code", {}, command), h(tones[effect], {}, effect), ` ${visible(description)}`);
  if (offered.length === 0) return [h("p", {}, "It is an MCP server. You review its tools after you have added it and signed in.")];
  return [
    h("p", {}, "It is an MCP server with these tools. A read runs without asking, and only the server says which tools are reads."),
    h("ul.changes", { tabIndex: 0, ariaLabel: "Tools" }, offered.map(tool)),
    instructions && section("What it tells the model", instructions),
  ];
}

/** @param {Api.Review} review */
function reach(review) {
  return [
    h("h3", {}, review.name),
    h("p.muted", {}, review.description),
    destinations(review.destinations),
    ...(review.tools ? tools(review.tools, review.instructions) : commands(review)),
    ...review.notes.map((note) => h("p.muted.small", {}, note)),
  ];
}

/** @param {Api.Review} review @param {(line: number) => void} goTo */
const faults = (review, goTo) =>
  h("ul.faults", {}, review.faults.map(({ line, message }) => h("li", {}, button(`Line ${line}`, () => goTo(line), ".link"), ` ${message}`)));

/** @param {HTMLTextAreaElement} editor @param {number} line */
function selectLine(editor, line) {
  const lines = editor.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
  editor.focus();
  editor.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
  editor.scrollTop = (editor.scrollHeight * start) / editor.value.length - editor.clientHeight / 2;
}

/** @param {Api.Review} review @param {(name: string) => unknown} then */
function confirmAddition(review, then) {
  const add = async () => {
    const plugin = await api("POST", "plugins", { manifest: review.manifest });
    box.close();
    await then(plugin.name);
  };
  const buttons = h("div.buttons", {}, button("Add plugin", add, ".primary"), button("Back", () => box.close()));
  const box = dialog("Before you add it", [...reach(review), buttons]);
}

/** Windows editors may save UTF-16, which `File.text` does not read. @param {File} file */
async function textOf(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  let encoding = "utf-8";
  if (bytes[0] === 0xff) encoding = "utf-16le";
  if (bytes[0] === 0xfe) encoding = "utf-16be";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`${file.name} is not UTF-8; save it with that encoding.`);
  }
}

/** @param {(name: string) => unknown} then */
export function openAddition(then) {
  const source = h("textarea.code", { rows: 9, spellcheck: false });
  const file = h("input", { type: "file", accept: ".json,.yaml,.yml,.har,.sh,.txt,.md,.cmd,.bat" });
  const [name, apiUrl] = [h("input"), h("input", { placeholder: "https://" })];
  const problems = h("div", { role: "alert" });
  file.onchange = guarded(async () => {
    const chosen = file.files?.[0];
    if (chosen) source.value = await textOf(chosen);
  });
  const onsubmit = guarded(async () => {
    const given = /^https?:\/\/\S+$/.test(source.value.trim()) ? { url: source.value } : { text: source.value };
    const review = await api("POST", "drafts/review", { ...given, name: name.value, api_url: apiUrl.value }).catch((error) => {
      fill(problems, [h("p.error", {}, error.message.replace("--api-url", "an API address such as"))]);
    });
    if (!review) return;
    fill(problems, [faults(review, (line) => selectLine(source, line))]);
    if (review.faults.length > 0) return;
    confirmAddition(review, (added) => {
      box.close();
      return then(added);
    });
  });
  const form = h(
    "form",
    { onsubmit },
    h("label", {}, "A manifest or an OpenAPI document, curl commands, a Postman collection, a HAR file, or the URL of one or of an MCP server", source),
    h("label", {}, "Or a file", file),
    h("div.pair", {}, h("label", {}, "Name (optional, for an import)", name), h("label", {}, "API address (optional, for an import)", apiUrl)),
    problems,
    h("div.buttons", {}, h("button.primary", {}, "Review")),
  );
  const box = dialog("Add a plugin", [form]);
  source.focus();
}

/** @param {Api.Plugin | null} plugin Null starts a new plugin. @param {(name: string) => unknown} then */
export async function openWorkbench(plugin, then) {
  const draftKey = `workbench ${plugin?.name ?? ""}`;
  const { manifest } = await api("GET", plugin ? `plugins/${plugin.name}/manifest` : "drafts/starter");
  const value = sessionStorage.getItem(draftKey) ?? manifest;
  const editor = h("textarea.code", { value, spellcheck: false, ariaLabel: "Manifest" });
  const [findings, outcome] = [h("div", { role: "status" }), h("div")];
  const line = h("input.code", { ariaLabel: "Call to try", spellcheck: false });

  const check = async () => {
    const text = editor.value;
    const review = await api("POST", "drafts/review", { text });
    if (text !== editor.value) return review;
    line.placeholder = `!${review.name || "plugin"} command name=value`;
    fill(findings, review.faults.length > 0 ? [faults(review, (number) => selectLine(editor, number))] : [
      h("p.good", {}, "No faults."),
      ...review.warnings.map((warning) => h("p.concern", {}, warning)),
      section(`Prompt (${review.prompt.length.toLocaleString()} characters)`, review.prompt),
    ]);
    return review;
  };
  const attempt = async (approve = "") => {
    const tried = await api("POST", "drafts/call", { manifest: editor.value, call: line.value, approve });
    fill(outcome, [
      tried.request && section("Request", tried.request),
      tried.status === "pending" ? button("Send this request", () => attempt(tried.ticket ?? ""), ".primary") : section(`Result: ${tried.status}`, tried.text),
    ]);
  };
  const save = async () => {
    const review = await check();
    if (review.faults.length > 0) throw new Error("Mend the faults first.");
    confirmAddition(review, (added) => {
      sessionStorage.removeItem(draftKey);
      box.close();
      return then(added);
    });
  };
  const download = () => {
    const href = URL.createObjectURL(new Blob([editor.value], { type: "application/json" }));
    h("a", { href, download: `${plugin?.name ?? "plugin"}.json` }).click();
    URL.revokeObjectURL(href);
  };
  const revert = () => {
    editor.value = manifest;
    sessionStorage.removeItem(draftKey);
    return check();
  };
  const recheck = debounced(check, 300);
  editor.oninput = () => {
    recheck();
    // The draft is saved, so that closing the dialog by mistake loses nothing.
    sessionStorage.setItem(draftKey, editor.value);
  };

  const actions = h(
    "div.buttons",
    {},
    plugin?.kind !== "configured" && button("Save as a plugin", save, ".primary"),
    button("Download", download),
    button("Revert", revert),
  );
  const trial = h("form.line", { onsubmit: guarded(() => attempt()) }, line, h("button", {}, "Try"));
  const side = h("div.bench-side", {}, h("h3", {}, "Try a call"), trial, outcome, findings);
  const box = dialog("Workbench", [h("div.bench-editor", {}, editor, actions), side], ".bench");
  await check();
}
