// The workbench, in which a manifest is edited and tried.

import { confirmAddition, destinations, faults } from "./addition.js";
import { api } from "./api.js";
import { section } from "./cards.js";
import { button, debounced, dialog, fill, guarded, h, toast } from "./dom.js";
import { whileWaiting } from "./progress.js";

/** The editor ends every line with \n. @param {string} text */
const withPlainLines = (text) => text.replace(/\r\n?/g, "\n");

/** @param {string} name Empty for a new plugin. */
const savedText = async (name) => (await api("GET", name ? `plugins/${name}/manifest` : "drafts/starter")).manifest;

/** The fields for a draft's settings and secrets. What is typed in them is sent with a trial, and never stored. */
class TrialValues {
  element = h("div.pair");
  /** @type {Map<string, HTMLInputElement>} */ #inputs = new Map();
  /** @type {Api.ValueField[]} */ #fields = [];

  /** @param {Api.ValueField[]} fields */
  show(fields) {
    if (JSON.stringify(fields) === JSON.stringify(this.#fields)) return;
    this.#fields = fields;
    fill(this.element, fields.map((field) => h("label", {}, `${field.name} (only for trying)`, this.#input(field))));
  }

  /** @param {boolean} secret */
  entered(secret) {
    const pairs = this.#fields.filter((field) => field.secret === secret).map((field) => [field.name, this.#input(field).value.trim()]);
    return Object.fromEntries(pairs.filter(([, value]) => value));
  }

  /** @param {Api.ValueField} field */
  #input({ name, secret, is_set }) {
    const key = `${secret} ${name}`;
    const input = this.#inputs.get(key) ?? h("input", { type: secret ? "password" : "text", autocomplete: "off" });
    input.placeholder = is_set ? "The saved one" : "";
    this.#inputs.set(key, input);
    return input;
  }
}

/** @param {Api.Plugin | null} plugin Null starts a new plugin. @param {(name: string) => unknown} then */
export async function openWorkbench(plugin, then) {
  const edits = plugin?.name ?? "";
  const [{ Editor }, schemas, saved] = await Promise.all([import("./editor.js"), api("GET", "drafts/schemas"), savedText(edits)]);
  const [findings, outcome, notice] = [h("div", { role: "status" }), h("div"), h("div")];
  const line = h("input.code", { ariaLabel: "Call to try", spellcheck: false });
  const values = new TrialValues();
  // An unchanged manifest is sent as it was stored, so that an installed plugin stays installed.
  const text = () => (editor.text === withPlainLines(saved) ? saved : editor.text);

  /** @returns {Promise<Api.Review | null>} */
  const check = async () => {
    const sent = text();
    const review = await api("POST", "drafts/review", { text: sent, edits }).catch((error) => {
      if (sent === text()) fill(findings, [h("p.error", {}, error.message)]);
      return null;
    });
    if (!review || sent !== text()) return review;
    editor.mark(review.faults);
    if (review.faults.length > 0) {
      fill(findings, [faults(review, (number) => editor.goTo(number))]);
      return review;
    }
    line.placeholder = `!${review.name} command name=value`;
    values.show(review.values);
    fill(findings, [
      h("p.good", {}, "No faults."),
      ...review.warnings.map((warning) => h("p.concern", {}, warning)),
      destinations(review.destinations.filter(({ refused }) => refused), check),
      section(`Prompt (${review.prompt.length.toLocaleString()} characters)`, review.prompt),
    ]);
    return review;
  };
  const attempt = async (approve = "") => {
    const trial = { manifest: text(), call: line.value, approve, edits, settings: values.entered(false), secrets: values.entered(true) };
    const tried = await whileWaiting(outcome, "Trying it…", api("POST", "drafts/call", trial));
    fill(outcome, [
      tried.request && section("Request", tried.request),
      tried.status === "pending" ? button("Send this request", () => attempt(tried.ticket ?? ""), ".primary") : section(`Result: ${tried.status}`, tried.text),
    ]);
    if (approve) line.focus();
  };

  // A draft is kept with the version that it began from, so that closing the dialog by mistake loses nothing.
  const [draftKey, olderKey] = [`workbench draft ${edits}`, `workbench older draft ${edits}`];
  const draft = JSON.parse(sessionStorage.getItem(draftKey) ?? "null");
  const isCurrent = draft?.base === saved;
  if (draft && !isCurrent) {
    sessionStorage.setItem(olderKey, draft.text);
    sessionStorage.removeItem(draftKey);
  }
  const recheck = debounced(check, 300);
  const editor = new Editor(isCurrent ? draft.text : saved, schemas, () => {
    recheck();
    if (text() === saved) sessionStorage.removeItem(draftKey);
    else sessionStorage.setItem(draftKey, JSON.stringify({ base: saved, text: editor.text }));
  });
  const older = sessionStorage.getItem(olderKey);
  if (older !== null) {
    const settle = (/** @type {string} */ chosen) => {
      sessionStorage.removeItem(olderKey);
      notice.remove();
      editor.text = chosen;
      editor.goTo(1);
    };
    fill(notice, [
      h("p.concern", {}, "This plugin has changed since you left a draft of it. The editor shows the newer version."),
      h("div.buttons", {}, button("Open the old draft", () => settle(older)), button("Discard the old draft", () => settle(editor.text))),
    ]);
  }

  const save = async () => {
    const review = await check();
    if (!review || review.faults.length > 0) throw new Error("Mend the faults first.");
    const hasChanged = review.replaces === edits && (await savedText(edits)) !== saved;
    const done = (/** @type {string} */ added) => {
      sessionStorage.removeItem(draftKey);
      box.close();
      return then(added);
    };
    confirmAddition(review, done, edits, hasChanged ? `${edits} was changed elsewhere while you edited it. Saving overwrites that change.` : "");
  };
  const download = () => {
    const href = URL.createObjectURL(new Blob([text()], { type: "application/json" }));
    h("a", { href, download: `${edits || "plugin"}.json` }).click();
    URL.revokeObjectURL(href);
  };
  const revert = () => {
    editor.text = saved;
    toast("Reverted. Undo in the editor brings your draft back.");
  };

  const actions = h(
    "div.buttons",
    {},
    plugin?.kind !== "configured" && button("Save as a plugin", save, ".primary"),
    button("Download", download),
    button("Revert", revert),
  );
  const keys = h("p.muted.small", {}, "Ctrl-Space completes. Tab leaves the editor.");
  const trial = h("form", { onsubmit: guarded(() => attempt()) }, h("div.line", {}, line, h("button", {}, "Try")), values.element);
  const side = h("div.bench-side", {}, h("h3", {}, "Try a call"), trial, outcome, findings);
  const box = dialog("Workbench", [h("div.bench-editor", {}, notice, editor.element, keys, actions), side], ".bench");
  box.addEventListener("close", () => editor.close());
  await whileWaiting(findings, "Checking it…", check());
}
