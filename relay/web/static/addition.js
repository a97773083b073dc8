// Adding a plugin: the form that takes one, and the review that is shown before it is saved.

import { api } from "./api.js";
import { section } from "./cards.js";
import { button, confirmThen, dialog, fill, guarded, h, visible } from "./dom.js";
import { whileWaiting } from "./progress.js";

/** @param {string} address @param {() => unknown} then */
function allowButton(address, then) {
  const text = "It is on this machine or a private network. Every plugin that you add will be able to reach it. You can withdraw this under Permissions.";
  const allow = () => api("PATCH", "private-hosts", { address, allow: true }).then(then);
  return button("Allow this address", () => confirmThen(`Allow ${address}?`, text, "Allow", allow));
}

/** @param {Api.Destination[]} places @param {() => unknown} onAllowed */
export const destinations = (places, onAllowed) =>
  h(
    "div",
    {},
    places.flatMap(({ address, gets_secret, refused, may_allow }) => [
      h(
        "p",
        {},
        "Connects to ",
        h("strong", {}, address),
        gets_secret ? ", with your credentials." : ".",
        refused && h("span.error", {}, " That is not a public address, so Relay will not contact it."),
      ),
      may_allow && allowButton(address, onAllowed),
    ]),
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

/** @param {Api.AssistantReview} assistant @param {string} instructions */
const members = ({ plugins, missing, model }, instructions) => [
  h("p", {}, `It is an assistant that uses ${plugins.join(", ") || "no plugin"}.`),
  missing.length > 0 && h("p.error", {}, `It cannot run until you add ${missing.join(", ")}. What those can change is not listed here.`),
  h("p", {}, model ? `It asks for the model ${model}.` : "It uses the chat's model."),
  instructions && section("Its instructions", instructions),
];

/** @param {Api.Review} review @param {() => unknown} onAllowed */
const reach = (review, onAllowed) => [
  h("h3", {}, review.name),
  h("p.muted", {}, review.description),
  ...(review.assistant ? members(review.assistant, review.instructions) : []),
  destinations(review.destinations, onAllowed),
  ...(review.tools ? tools(review.tools, review.instructions) : commands(review)),
  ...review.notes.map((note) => h("p.muted.small", {}, note)),
  ...review.warnings.map((warning) => h("p.concern.small", {}, warning)),
];

/** @param {Api.Review} review @param {(line: number) => void} goTo */
export const faults = (review, goTo) =>
  h("ul.faults", {}, review.faults.map(({ line, message }) => h("li", {}, button(`Line ${line}`, () => goTo(line), ".link"), ` ${message}`)));

/** @param {HTMLTextAreaElement} editor @param {number} line */
function selectLine(editor, line) {
  const lines = editor.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
  editor.focus();
  editor.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
  editor.scrollTop = (editor.scrollHeight * start) / editor.value.length - editor.clientHeight / 2;
}

/** The title, the button and the warning for what saving would do. @param {Api.Review} review @param {string} edits */
function wording({ name, replaces }, edits) {
  if (!replaces) return ["Before you add it", "Add plugin"];
  if (replaces !== edits) return [`Replace ${replaces}?`, `Replace ${replaces}`, `You already have a plugin named ${replaces}. This one would take its place.`];
  return name === replaces ? ["Before you save it", "Save changes"] : [`Rename ${replaces} to ${name}?`, "Rename and save"];
}

/**
 * @param {Api.Review} first
 * @param {(name: string) => unknown} then
 * @param {string} [edits] The plugin that the manifest is an edit of.
 * @param {string} [caution]
 */
export function confirmAddition(first, then, edits = "", caution = "") {
  const draw = (/** @type {Api.Review} */ review) => {
    const { manifest, digest, obstacle } = review;
    const [title, verb, clash] = wording(review, edits);
    const costs = [clash, caution, ...review.losses].filter(Boolean);
    const again = async () => {
      const next = await api("POST", "drafts/review", { text: manifest, edits });
      box.close();
      draw(next);
    };
    const add = async () => {
      const plugin = await api("POST", "plugins", { manifest, edits, accept: digest }).catch(async (error) => {
        if (error.status === 409) await again();
        throw error;
      });
      box.close();
      await then(plugin.name);
    };
    const asCopy = () => {
      edits = "";
      caution = "";
      return again();
    };
    const box = dialog(title, [
      obstacle ? h("p.error", {}, obstacle) : costs.length > 0 && h("ul.changes.concern", {}, costs.map((cost) => h("li", {}, cost))),
      ...reach(review, again),
      h(
        "div.buttons",
        {},
        !obstacle && button(verb, add, costs.length > 0 ? ".danger" : ".primary"),
        review.replaces === edits && review.name !== edits && button("Save as a copy", asCopy),
        button("Back", () => box.close()),
      ),
    ]);
  };
  draw(first);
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
    const url = /^https?:\/\/\S+$/.test(source.value.trim()) ? source.value : "";
    const asked = api("POST", "drafts/review", { url, text: url ? "" : source.value, name: name.value, api_url: apiUrl.value });
    const review = await whileWaiting(problems, url ? "Fetching and reviewing it…" : "Reviewing it…", asked).catch(async (error) => {
      fill(problems, [h("p.error", {}, error.message)]);
      const [place] = url ? await api("POST", "drafts/destination", { url }) : [];
      if (place?.may_allow) problems.append(allowButton(place.address, () => form.requestSubmit()));
    });
    if (!review || !box.open) return;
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
    h("label", {}, "A manifest or an OpenAPI document, curl commands, a Postman collection, a HAR file, the URL of one, or an MCP server's address", source),
    h("label", {}, "Or a file", file),
    h("div.pair", {}, h("label", {}, "Name (optional, for an import)", name), h("label", {}, "API address (optional, for an import)", apiUrl)),
    problems,
    h("div.buttons", {}, h("button.primary", {}, "Review")),
  );
  const box = dialog("Add a plugin", [form]);
  source.focus();
}
