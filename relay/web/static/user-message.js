// A user's message, with the means to edit it and to switch between the versions of its turn.

import { api, sendMessage } from "./api.js";
import { files } from "./cards.js";
import { button, fill, guarded, h, iconButton, visible } from "./dom.js";
import { newKey } from "./draft.js";

/** The label of the control that had the focus, which its twin in the next version takes over. */
let focused = "";

export class UserMessage {
  element = h("article.question");

  /** @param {string} chat @param {Api.UserMessage} message @param {() => string | undefined} model */
  constructor(chat, message, model) {
    this.chat = chat;
    this.message = message;
    this.model = model;
    this.#show();
    const wanted = focused;
    if (wanted && message.versions.length > 1) {
      focused = "";
      requestAnimationFrame(() => this.#focus(wanted));
    }
  }

  #show() {
    const { text, time, attachments, versions, seq, trigger } = this.message;
    const at = versions.indexOf(seq);
    const step = (/** @type {string} */ label, /** @type {number | undefined} */ to) => {
      const control = iconButton("chevron", label, async () => {
        if (to === undefined) return;
        focused = label;
        await api("POST", `conversations/${this.chat}/version`, { seq: to });
      });
      // Not `disabled`, which would drop the focus at the first and last version.
      control.ariaDisabled = String(to === undefined);
      return control;
    };
    const count = h("span.muted.small", {}, `${at + 1} / ${versions.length}`);
    const switcher = h("span.versions", {}, step("Previous version", versions[at - 1]), count, step("Next version", versions[at + 1]));
    fill(this.element, [
      trigger && h("span.badge.from-routine", {}, "Sent by a routine"),
      attachments.length > 0 && files(attachments),
      text && h("div.said", { title: time ? new Date(time).toLocaleString() : "" }, text),
      trigger?.body && h("details.outside", {}, h("summary", {}, "What the webhook sent (outside data)"), h("pre", { tabIndex: 0 }, visible(trigger.body))),
      h("div.said-foot", {}, versions.length > 1 && switcher, iconButton("pencil", "Edit", () => this.#edit())),
    ]);
  }

  #edit() {
    const input = h("textarea", { value: this.message.text, ariaLabel: "Edited message", rows: 3 });
    const cancel = () => {
      this.#show();
      this.#focus("Edit");
    };
    let key = newKey();
    input.oninput = () => {
      key = newKey();
    };
    const onsubmit = guarded(async () => {
      focused = "Edit";
      await sendMessage(this.chat, { key, text: input.value.trim(), replaces: this.message.seq, model: this.model() });
    });
    const buttons = h("div.buttons", {}, h("button.primary", {}, "Save and send"), button("Cancel", cancel));
    const form = h("form.editing", { onsubmit }, input, buttons);
    input.onkeydown = (event) => {
      const sends = event.key === "Enter" && !event.shiftKey && !matchMedia("(pointer: coarse)").matches;
      if (event.isComposing || (!sends && event.key !== "Escape")) return;
      event.preventDefault();
      if (sends) form.requestSubmit();
      else cancel();
    };
    fill(this.element, [this.message.attachments.length > 0 && files(this.message.attachments), form]);
    input.focus();
  }

  /** @param {string} label */
  #focus(label) {
    [...this.element.querySelectorAll("button")].find(({ ariaLabel }) => ariaLabel === label)?.focus();
  }
}
