// A call as a card: its status and time, the exact request, and the text that the model read.

import { connect } from "./account.js";
import { approvalForm } from "./approval.js";
import { button, fill, h, icon, visible } from "./dom.js";
import { question } from "./question.js";
import { resultTable } from "./table.js";

const STATUS = {
  queued: "Running",
  waiting: "Needs approval",
  ok: "Done",
  invalid: "Invalid",
  failed: "Failed",
  denied: "Not sent",
  unknown: "Outcome unknown",
};
const IMAGE = /^image\/(png|jpeg|gif|webp|avif)$/;

/** The cards of one assistant's latest reply. */
export class Calls {
  /** @type {Card[]} */ #cards = [];
  /** @type {Map<string, Card[]>} */ #asked = new Map();

  /** @param {Api.Call[]} calls */
  begin(calls) {
    this.#cards = calls.map((call) => new Card(call));
    return this.#cards.map((card) => card.element);
  }

  /** @param {Api.Message} message @param {boolean} [open] */
  update(message, open = false) {
    if (message.kind === "approval") {
      const indexes = new Set([message.index, ...message.rows.map(({ index }) => index)]);
      const cards = this.#cards.filter((_, index) => indexes.has(index));
      this.#asked.set(message.id, cards);
      for (const card of cards) card.setStatus("waiting");
      this.#cards[message.index].ask(message);
    }
    if (message.kind === "decision") for (const card of this.#asked.get(message.approval) ?? []) card.decided();
    if (message.kind === "progress") this.#cards[message.index].advance(message);
    if (message.kind === "outcome") this.#cards[message.index].finish(message, open);
    if (message.kind === "nested") this.#cards[message.index].nest(message.message);
  }
}

class Card {
  #inner = new Calls();
  /** @type {Set<number>} */ #ended = new Set();
  #nested = h("div.card-nested");

  /** @param {Api.Call} call */
  constructor(call) {
    this.values = h("span.call-values", {}, valuesText(call));
    this.badge = h("span.badge");
    this.time = h("span.muted.time");
    this.details = h("div.card-details", {}, section("Call", call.text));
    this.below = h("div.card-below");
    const summary = h(
      "summary",
      {},
      icon("chevron"),
      h("span.call-name", {}, h("span.muted", {}, `${call.plugin} `), call.command),
      this.values,
      this.time,
      this.badge,
    );
    this.element = h("div.card", {}, h("details", {}, summary, this.details), this.#nested, this.below);
    this.setStatus("queued");
  }

  /** @param {keyof typeof STATUS} status */
  setStatus(status) {
    this.element.dataset.status = status;
    this.badge.textContent = STATUS[status];
  }

  /** @param {Api.Approval} approval */
  ask(approval) {
    this.setStatus("waiting");
    if (approval.form) {
      this.badge.textContent = "Needs an answer";
      fill(this.below, [question(approval, approval.form)]);
      return;
    }
    fill(this.below, [approvalForm(approval)]);
  }

  /** @param {Api.Progress} progress */
  advance({ item, items, label, status }) {
    if (status !== "started") this.#ended.add(item);
    const bar = items > 1 && h("progress", { value: this.#ended.size, max: items, ariaLabel: "Items done" });
    const count = items > 1 ? `${this.#ended.size} of ${items}: ` : "";
    fill(this.below, [h("p.line.muted.small", {}, bar, count + label)]);
  }

  /** Shows a message from the assistant that this call delegated to. @param {Api.Message} message */
  nest(message) {
    if (message.kind === "model") this.#nested.append(message.text && h("p.muted", {}, message.text), ...this.#inner.begin(message.calls));
    else this.#inner.update(message);
    this.setStatus(this.#nested.querySelector(".approval") ? "waiting" : "queued");
    if (this.#nested.querySelector(".form")) this.badge.textContent = "Needs an answer";
  }

  decided() {
    if (this.below.contains(document.activeElement)) this.element.querySelector("summary")?.focus();
    this.setStatus("queued");
    fill(this.below, []);
  }

  /** @param {Api.Outcome} outcome @param {boolean} open */
  finish(outcome, open) {
    this.setStatus(outcome.status);
    this.values.textContent = valuesText(outcome.call); // The user may have corrected them.
    const seconds = outcome.seconds;
    if (outcome.request && outcome.status !== "denied") {
      this.time.textContent = seconds < 1 ? `${Math.ceil(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`;
    }
    if (outcome.request) this.details.append(section("Request", outcome.request));
    this.details.append(section("What the model read", outcome.text));
    const { plugin } = outcome.call;
    // A small model may report a failed call as a success, so the card shows the failure itself.
    const troubled = ["failed", "unknown"].includes(outcome.status);
    // A named table is only one field of the result.
    const showsText = open && outcome.table?.name !== "";
    fill(this.below, [
      outcome.table && resultTable(outcome.table),
      showsText ? h("pre.result", { tabIndex: 0 }, outcome.text) : troubled && h("p.trouble", {}, outcome.text.slice(0, 300)),
      troubled && outcome.text.includes(`#connect=${plugin}`) && h("div.buttons", {}, button(`Connect ${plugin}`, () => connect(plugin), ".primary")),
      outcome.assets.length > 0 && files(outcome.assets),
    ]);
  }
}

/** @param {Api.Call} call */
function valuesText(call) {
  const pairs = Object.entries(call.arguments).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  return pairs.join(" ").slice(0, 300);
}

/** @param {Api.Asset[]} labels */
export function files(labels) {
  const one = (/** @type {Api.Asset} */ { id, name, content_type, size }) =>
    h(
      "a.file",
      { href: `api/assets/${id}`, download: name },
      IMAGE.test(content_type) && h("img", { src: `api/assets/${id}`, alt: "" }),
      h("span", {}, icon("file"), h("span.name", {}, name), h("span.muted", {}, sizeText(size))),
    );
  return h("div.files", {}, labels.map(one));
}

/** @param {number} bytes */
function sizeText(bytes) {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${Math.round(bytes / 1000)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** @param {string} title @param {string} text */
export const section = (title, text) => h("section", {}, h("h3", {}, title), h("pre", { tabIndex: 0 }, visible(text)));
