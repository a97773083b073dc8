// A call's arguments as a labelled list, in which the user can correct them.

import { fill, h, visible } from "./dom.js";

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Input */

let faults = 0;

/** @param {Api.ShownArgument[]} values */
export const valueList = (values) => h("dl.values", {}, values.filter(({ text }) => text !== null).flatMap(entry));

/** @param {Api.ShownArgument} argument */
function entry({ name, description, text, files }) {
  const links = files.map((file) => h("a", { href: `api/assets/${file.id}`, download: file.name }, files.length > 1 ? visible(file.name) : "Download"));
  return [h("dt", { title: description }, visible(name)), h("dd", {}, text ? visible(text) : h("span.muted", {}, "(empty)"), links)];
}

export class ArgumentList {
  /** @type {{argument: Api.ShownArgument, input: Input, before: string, fault: HTMLElement}[]} */ #fields = [];
  #fault = h("p.error", { role: "alert" });
  exactTitle = h("summary.muted.small", {}, "Exact request");

  /** @param {Api.CallSummary | null} summary @param {boolean} correctable @param {string} [place] How the server begins its faults. */
  constructor(summary, correctable, place = "") {
    this.values = summary?.arguments ?? [];
    this.place = place;
    this.isEditable = correctable && this.values.some(({ editable }) => editable !== null);
    const oninput = () => {
      this.exactTitle.textContent = this.changes() ? "The request before your changes" : "Exact request";
    };
    this.element = h("div.arguments", { oninput }, valueList(this.values));
  }

  edit() {
    const entries = this.values.flatMap((argument) => {
      if (argument.editable === null) return argument.text === null ? [] : entry(argument);
      const input = inputFor(argument, argument.editable);
      const fault = h("div.error.small", { role: "alert", id: `fault-${++faults}` });
      input.ariaLabel = argument.name;
      input.setAttribute("aria-describedby", fault.id);
      // A field may tidy its value, which must not count as the user's change.
      this.#fields.push({ argument, input, before: input.value, fault });
      return [h("dt", {}, visible(argument.name)), h("dd", {}, input, h("div.muted.small", {}, visible(argument.description)), fault)];
    });
    fill(this.element, [h("dl.values", {}, entries), this.#fault]);
    this.element.closest(".card")?.scrollIntoView({ block: "nearest" });
    this.#fields[0].input.focus();
  }

  /** A half-typed time reads as empty, and would be left out. */
  isComplete() {
    return this.#fields.every(({ input }) => !input.validity.badInput || input.reportValidity());
  }

  /** Values are sent as they were typed, so that the browser rounds nothing. Undefined if none was changed. */
  changes() {
    const changed = this.#fields.filter(({ input, before }) => input.value !== before);
    if (changed.length === 0) return undefined;
    return Object.fromEntries(changed.map(({ argument, input }) => [argument.name, input.value === "" && argument.optional ? null : input.value]));
  }

  /** @param {string} message Each line is a fault, which begins with its argument's name if it has one. */
  showFaults(message) {
    const others = new Set(message.split("\n").flatMap((line) => (line.startsWith(this.place) ? line.slice(this.place.length) : [])));
    for (const { argument, input, fault } of this.#fields) {
      const own = [...others].filter((line) => ["`", "."].some((end) => line.startsWith(`\`${argument.name}${end}`)));
      for (const line of own) others.delete(line);
      fault.textContent = own.join(" ").replaceAll("`", "");
      input.ariaInvalid = String(own.length > 0);
    }
    this.#fault.textContent = [...others].join(" ").replaceAll("`", "");
    const first = this.#fields.find(({ fault }) => fault.textContent);
    first?.fault.scrollIntoView({ block: "nearest" });
    first?.input.focus();
  }
}

/** @param {Api.ShownArgument} argument @param {string} value @returns {Input} */
function inputFor({ kind, choices, optional }, value) {
  if (choices.length > 0) {
    const options = [...new Set([...(optional ? [""] : []), ...choices, value])];
    return h("select", {}, options.map((one) => h("option", { value: one, selected: one === value }, visible(one))));
  }
  if (kind === "text") return h("textarea", { value, rows: 1 });
  return h("input", { type: kind === "time" ? "datetime-local" : "date", value });
}
