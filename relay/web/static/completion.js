// Completes plugins, commands, arguments and choices in a message that begins with `!`.

import { $, fill, h } from "./dom.js";

/** @typedef {{label: string, hint: string, insert: string, typed: string}} Option */

/** @param {string} before The text up to the caret. @param {Api.Plugin[]} plugins @returns {Option[]} */
function optionsFor(before, plugins) {
  const inQuotes = (before.match(/(?<!\\)"/g) ?? []).length % 2 === 1;
  if (!before.startsWith("!") || inQuotes) return [];
  const words = before.slice(before.lastIndexOf("\n!") + 1).slice(1).split(/ +/);
  const typed = words[words.length - 1];
  /** @param {Omit<Option, "typed">[]} options */
  const matching = (options, text = typed) =>
    options
      .filter(({ label }) => label.toLowerCase().includes(text.toLowerCase()))
      .slice(0, 50)
      .map((option) => ({ ...option, typed: text }));
  const named = (/** @type {Api.Plugin | Api.Command} */ { name, description }) => ({ label: name, hint: description, insert: `${name} ` });

  if (words.length === 1) return matching(plugins.map(named));
  const commands = plugins.find(({ name }) => name === words[0])?.commands ?? [];
  if (words.length === 2) return matching(commands.map(named));
  const args = commands.find(({ name }) => name === words[1])?.args ?? [];
  const [key, value] = typed.split("=");
  if (value !== undefined) {
    const choices = args.find(({ name }) => name === key)?.choices ?? [];
    return matching(choices.map((choice) => ({ label: choice, hint: "", insert: `${choice} ` })), value);
  }
  const unused = args.filter(({ name }) => !before.includes(` ${name}=`));
  return matching(
    unused.map(({ name, hint, required }) => ({ label: name, hint: required ? `${hint} (required)` : hint, insert: `${name}=` })),
  );
}

export class Completion {
  /** @type {Option[]} */ #options = [];
  #chosen = -1;

  /** @param {HTMLTextAreaElement} input @param {() => Api.Plugin[]} plugins */
  constructor(input, plugins) {
    this.input = input;
    input.addEventListener("input", () => {
      const before = input.value.slice(0, input.selectionStart);
      this.#options = optionsFor(before, plugins());
      // The first option is preselected only while a plugin or command name is unfinished. Otherwise Enter sends the message.
      const isNaming = before.split(/ +/).length <= 2 && !this.#options.some(({ label, typed }) => label === typed);
      this.#chosen = isNaming ? 0 : -1;
      this.#draw();
    });
    input.addEventListener("blur", () => this.close());
  }

  /** @param {KeyboardEvent} event @returns {boolean} Whether the key was used. */
  handle(event) {
    const count = this.#options.length;
    if (count === 0) return false;
    if (event.key === "ArrowDown") {
      this.#chosen = (this.#chosen + 1) % count;
      this.#draw();
    } else if (event.key === "ArrowUp") {
      this.#chosen = this.#chosen > 0 ? this.#chosen - 1 : count - 1;
      this.#draw();
    } else if ((event.key === "Tab" && !event.shiftKey) || (event.key === "Enter" && this.#chosen >= 0)) {
      this.#accept(this.#options[Math.max(this.#chosen, 0)]);
    } else if (event.key === "Escape") {
      this.close();
    } else {
      return false;
    }
    return true;
  }

  close() {
    this.#options = [];
    this.#draw();
  }

  /** @param {Option} option */
  #accept({ insert, typed }) {
    const end = this.input.selectionStart;
    this.input.setRangeText(insert, end - typed.length, end, "end");
    this.input.dispatchEvent(new Event("input"));
  }

  #draw() {
    /** @param {Option} option @param {number} index */
    const item = (option, index) => {
      const onmousedown = (/** @type {MouseEvent} */ event) => {
        event.preventDefault();
        this.#accept(option);
      };
      const state = { id: `option-${index}`, role: "option", ariaSelected: String(index === this.#chosen), onmousedown };
      return h("li", state, h("code", {}, option.label), h("span.muted", {}, option.hint));
    };
    fill($("completions"), this.#options.map(item)).hidden = this.#options.length === 0;
    const chosen = document.getElementById(`option-${this.#chosen}`);
    chosen?.scrollIntoView({ block: "nearest" });
    this.input.setAttribute("aria-activedescendant", chosen?.id ?? "");
  }
}
