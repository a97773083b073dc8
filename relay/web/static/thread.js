// One conversation on the screen, drawn from its events as they arrive.

import { api } from "./api.js";
import { Calls, files } from "./cards.js";
import { $, button, copyButton, fill, h, iconButton } from "./dom.js";
import { showMarkdown } from "./markdown.js";

/** @typedef {{element: HTMLElement, texts: string[], ran: boolean, answer: HTMLElement | null}} Turn */

/** @param {Api.Message} message @returns {Api.Message} */
const innermost = (message) => (message.kind === "nested" ? innermost(message.message) : message);

export class Thread {
  running = false;
  #calls = new Calls();
  /** @type {{element: HTMLElement, text: string} | null} */ #draft = null;
  /** @type {Turn | null} */ #turn = null;
  #foot = h("div.turn-foot");
  /** @type {Api.Message | null} */ #last = null;
  #direct = false;
  #follows = true;
  #frame = 0;

  /** @param {string} id @param {() => void} onState */
  constructor(id, onState) {
    this.id = id;
    this.source = new EventSource(`api/conversations/${id}/events`);
    /** @template {keyof Api.Events} Name @param {Name} name @param {(data: Api.Events[Name]) => void} handle */
    const on = (name, handle) =>
      this.source.addEventListener(name, (event) => {
        handle(JSON.parse(event.data));
        this.#repaint();
      });
    on("message", (message) => this.#add(message));
    on("prose", (prose) => this.#write(prose));
    on("state", (state) => {
      this.running = state.running;
      this.#showState(state.progress);
      onState();
    });
    this.source.onerror = () => {
      const closed = this.source.readyState === EventSource.CLOSED;
      const again = button("Reload", () => location.reload());
      fill($("status"), [h("span.muted", {}, closed ? "The connection was closed." : "Reconnecting…"), closed && again]);
    };
    const scroller = $("scroller");
    scroller.onscroll = () => {
      this.#follows = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
    };
  }

  close() {
    this.source.close();
    cancelAnimationFrame(this.#frame);
    fill($("thread"), []);
    fill($("status"), []);
  }

  /** @param {Api.Message} message */
  #add(message) {
    const draft = this.#draft;
    if (message.kind !== "model") draft?.element.remove();
    this.#draft = null;
    if (message.kind === "user") this.#begin(message);
    // An OpenAI client's history may begin with an assistant's message, which belongs to no turn.
    if (!this.#turn) return;
    switch (message.kind) {
      case "model":
        this.#reply(this.#turn, message, draft?.element);
        break;
      case "approval":
      case "decision":
      case "nested":
        this.#calls.update(message);
        break;
      case "outcome":
        this.#calls.update(message, this.#direct);
        if (["ok", "failed", "unknown"].includes(message.status)) this.#turn.ran = true;
        break;
      case "compaction":
        this.#turn.element.append(h("p.notice", {}, "The context window filled up, so the model no longer sees the oldest parts."));
        break;
      case "stop":
        this.#turn.element.append(h(message.reason === "interrupted" ? "p.notice" : "p.notice.bad", {}, message.text));
        break;
      case "resume":
        if (this.#last?.kind === "stop") this.#turn.element.querySelector(":scope > .notice:last-of-type")?.remove();
        if (message.retry && this.#turn.answer) {
          this.#turn.answer.remove();
          this.#turn.texts.pop();
          this.#turn.answer = null;
        }
    }
    this.#last = message;
  }

  /** @param {Api.UserMessage} message */
  #begin(message) {
    if (this.#turn) this.#finishTurn(this.#turn, false);
    const said = h("div.said", { title: message.time ? new Date(message.time).toLocaleString() : "" }, message.text);
    const element = h("article.answer");
    const attached = message.attachments.length > 0 && files(message.attachments);
    $("thread").append(h("article.question", {}, attached, message.text && said), element);
    this.#turn = { element, texts: [], ran: false, answer: null };
    this.#foot = h("div.turn-foot");
    this.#direct = false;
    this.#follows = true;
  }

  /** @param {Turn} turn @param {Api.ModelMessage} message @param {HTMLElement} [element] */
  #reply(turn, message, element = h("div.prose")) {
    showMarkdown(element, message.text);
    if (message.text) turn.texts.push(message.text);
    turn.answer = message.text && message.calls.length === 0 ? element : null;
    this.#direct = message.direct;
    turn.element.append(element, ...this.#calls.begin(message.calls));
  }

  /** @param {Api.Events["prose"]} prose */
  #write({ offset, text }) {
    if (!this.#turn) return;
    this.#draft ??= { element: this.#turn.element.appendChild(h("div.prose")), text: "" };
    this.#draft.text = (offset ? this.#draft.text : "") + text;
  }

  /** @param {Api.Events["state"]["progress"]} progress */
  #showState(progress) {
    const [text, done] = progress ?? [];
    const label = done == null ? text : `${text} the model: ${Math.floor(done * 100)}%`;
    const bar = done != null && h("progress", { value: done });
    fill($("status"), this.running ? [h("span.pulse"), h("span.muted", {}, label ?? "Working…"), bar] : []);
    $("thread").ariaBusy = String(this.running);
    if (!this.running) {
      this.#draft?.element.remove();
      this.#draft = null;
    }
    if (this.running || (this.#last && innermost(this.#last).kind === "approval")) this.#foot.remove();
    else if (this.#turn) this.#finishTurn(this.#turn, true);
  }

  /** @param {Turn} turn @param {boolean} isLast */
  #finishTurn({ element, texts, ran }, isLast) {
    const goOn = (/** @type {boolean} */ retry) => api("POST", `conversations/${this.id}/continue`, { retry, wait: false });
    const ended = this.#last?.kind === "model" ? this.#last.calls.length === 0 : this.#direct && this.#last?.kind === "outcome";
    element.append(
      fill(this.#foot, [
        isLast && !ended && button("Continue", () => goOn(false)),
        texts.length > 0 && copyButton(() => texts.join("\n\n")),
        isLast && !this.#direct && iconButton("retry", "Retry", () => goOn(true)),
        texts.length > 0 && !ran && h("span.no-plugin", { title: "Nothing was looked up or changed" }, "Answered without a plugin"),
      ]),
    );
  }

  #repaint() {
    if (this.#frame) return;
    this.#frame = requestAnimationFrame(() => {
      this.#frame = 0;
      if (this.#draft) showMarkdown(this.#draft.element, this.#draft.text);
      if (this.#follows) $("scroller").scrollTop = $("scroller").scrollHeight;
    });
  }
}
