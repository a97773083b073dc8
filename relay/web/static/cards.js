// A call as a card: its status and time, the exact request, and the text that the model read.

import { connect } from "./account.js";
import { api } from "./api.js";
import { button, fill, guarded, h, icon } from "./dom.js";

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
  /** @type {Map<string, Card>} */ #asked = new Map();

  /** @param {Api.Call[]} calls */
  begin(calls) {
    this.#cards = calls.map((call) => new Card(call));
    return this.#cards.map((card) => card.element);
  }

  /** @param {Api.Message} message @param {boolean} [open] */
  update(message, open = false) {
    if (message.kind === "approval") {
      const card = this.#cards[message.index];
      this.#asked.set(message.id, card);
      card.ask(message);
    }
    if (message.kind === "decision") this.#asked.get(message.approval)?.decided();
    if (message.kind === "outcome") this.#cards[message.index].finish(message, open);
    if (message.kind === "nested") this.#cards[message.index].nest(message.message);
  }
}

class Card {
  #inner = new Calls();
  #nested = h("div.card-nested");

  /** @param {Api.Call} call */
  constructor(call) {
    const values = Object.entries(call.arguments).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
    this.badge = h("span.badge");
    this.time = h("span.muted.time");
    this.details = h("div.card-details", {}, section("Call", call.text));
    this.below = h("div.card-below");
    const summary = h(
      "summary",
      {},
      icon("chevron"),
      h("span.call-name", {}, h("span.muted", {}, `${call.plugin} `), call.command),
      h("span.call-values", {}, values.join(" ").slice(0, 300)),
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
    const reason = h("input", { placeholder: "Reason for the model (optional)", ariaLabel: "Reason for declining", maxLength: 4000 });
    /** @param {{approve: boolean, always?: boolean, reason?: string}} decision */
    const decide = (decision) => api("POST", `approvals/${approval.id}`, { ...decision, wait: false });
    const decline = guarded(() => decide({ approve: false, reason: reason.value }));
    const destroys = approval.effect === "destructive";
    const grants = approval.grants.map((one) =>
      one.source ? `pass data from ${one.source} to ${one.plugin}` : `run ${one.plugin} ${one.command}`,
    );
    fill(this.below, [
      h(
        "div.approval",
        { role: "group", ariaLabel: "Approval" },
        h("p", {}, h("strong", {}, destroys ? "Send this? It cannot be undone." : "Send this request?")),
        approval.concern && h("p.concern", {}, approval.concern),
        approval.sent_before.length > 0 && section("Sent before", approval.sent_before.join("\n\n")),
        h("pre", { tabIndex: 0 }, visible(approval.request)),
        h(
          "div.buttons",
          {},
          button("Allow once", () => decide({ approve: true }), destroys ? ".danger" : ".primary"),
          grants.length > 0 && button("Always allow", () => decide({ approve: true, always: true })),
          h("form.decline", { onsubmit: decline }, reason, h("button", {}, "Decline")),
        ),
        grants.length > 0 && h("p.muted.small", {}, `“Always” lets the model ${grants.join(" and ")} without asking.`),
      ),
    ]);
  }

  /** Shows a message from the assistant that this call delegated to. @param {Api.Message} message */
  nest(message) {
    if (message.kind === "model") this.#nested.append(message.text && h("p.muted", {}, message.text), ...this.#inner.begin(message.calls));
    else this.#inner.update(message);
    this.setStatus(this.#nested.querySelector(".approval") ? "waiting" : "queued");
  }

  decided() {
    if (this.below.contains(document.activeElement)) this.element.querySelector("summary")?.focus();
    this.setStatus("queued");
    fill(this.below, []);
  }

  /** @param {Api.Outcome} outcome @param {boolean} open */
  finish(outcome, open) {
    this.setStatus(outcome.status);
    const seconds = outcome.seconds;
    if (outcome.request && outcome.status !== "denied") {
      this.time.textContent = seconds < 1 ? `${Math.ceil(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`;
    }
    if (outcome.request) this.details.append(section("Request", outcome.request));
    this.details.append(section("What the model read", outcome.text));
    const { plugin } = outcome.call;
    // A small model may report a failed call as a success, so the card shows the failure itself.
    const troubled = ["failed", "unknown"].includes(outcome.status);
    fill(this.below, [
      open ? h("pre.result", { tabIndex: 0 }, outcome.text) : troubled && h("p.trouble", {}, outcome.text.slice(0, 300)),
      troubled && outcome.text.includes(`#connect=${plugin}`) && h("div.buttons", {}, button(`Connect ${plugin}`, () => connect(plugin), ".primary")),
      outcome.assets.length > 0 && files(outcome.assets),
    ]);
  }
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

/** Escapes characters that reorder or hide text, which could disguise a request. @param {string} text */
const visible = (text) =>
  text.replace(/[\u200b\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);
