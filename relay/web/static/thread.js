// One conversation on the screen, drawn from its events as they arrive.

import { api } from "./api.js";
import { Calls } from "./cards.js";
import { $, button, copyButton, fill, h, iconButton, toast } from "./dom.js";
import { Draft } from "./draft.js";
import { showMarkdown } from "./markdown.js";
import { zone } from "./time.js";
import { follow } from "./stream.js";
import { UserMessage } from "./user-message.js";
import { usageText } from "./usage.js";

/**
 * @typedef {object} Turn
 * @property {HTMLElement} element
 * @property {HTMLElement | null} prose The last text, which a continued reply adds to.
 * @property {string[]} texts
 * @property {boolean} ran Whether a plugin ran.
 * @property {{elements: HTMLElement[], reply: Api.ModelMessage} | null} answer What Retry replaced before turns had versions.
 * @property {Api.ModelMessage[]} shown The replies that are on the screen.
 * @property {Api.ModelMessage[]} replies Also those that were replaced, and those of inner assistants.
 */

/** @param {Api.Message} message @returns {Api.Message} */
const innermost = (message) => (message.kind === "nested" ? innermost(message.message) : message);

/** @param {string} text */
const reasoning = (text) => h("details.reasoning", {}, h("summary", {}, "Reasoning"), h("p", {}, text.trim()));

export class Thread {
  running = false;
  #calls = new Calls();
  /** @type {{element: HTMLElement, before: string, text: string} | null} */ #draft = null;
  /** @type {Turn | null} */ #turn = null;
  /** @type {Api.Message[]} */ #messages = [];
  #foot = h("div.turn-foot");
  /** @type {Api.Message | null} */ #last = null;
  /** @type {Api.Events["state"] | null} */ #state = null;
  #direct = false;
  #follows = true;
  #frame = 0;

  /** @param {string} id @param {() => void} onState @param {() => string | undefined} model The one that is picked. */
  constructor(id, onState, model) {
    this.model = model;
    this.id = id;
    this.onState = onState;
    follow({ id, onEvent: (event) => this.#hear(event), onConnection: (isConnected) => this.#showConnection(isConnected) });
    const scroller = $("scroller");
    scroller.onscroll = () => {
      this.#follows = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
    };
  }

  close() {
    follow(null);
    cancelAnimationFrame(this.#frame);
    fill($("thread"), []);
    fill($("status"), []);
  }

  /** @param {Api.Event} event */
  #hear([name, data]) {
    if (name === "message") this.#add(data);
    if (name === "rewind") this.#rewind(data);
    if (name === "prose") this.#write(data);
    // The stream begins anew whenever any tab opens a chat, and then repeats the state.
    if (name === "state" && JSON.stringify(data) !== JSON.stringify(this.#state)) {
      this.#state = data;
      this.running = data.running;
      this.#showState(data.progress);
      this.onState();
    }
    this.#repaint();
  }

  /** @param {boolean} isConnected */
  #showConnection(isConnected) {
    if (isConnected) this.#showState(this.#state?.progress ?? null);
    else fill($("status"), [h("span.muted", {}, "Reconnecting…")]);
  }

  /** Draws again what stays of the conversation. @param {Api.Events["rewind"]} rewind */
  #rewind({ seq, reason }) {
    const kept = this.#messages.filter((message) => message.seq <= seq);
    this.#messages = [];
    this.#turn = this.#draft = this.#last = null;
    fill($("thread"), []);
    for (const message of kept) this.#add(message);
    if (reason) toast(`No new answer: ${reason}`, true);
  }

  /** @param {Api.Message} message */
  #add(message) {
    this.#messages.push(message);
    const draft = this.#draft;
    if (message.kind !== "model" || message.joint !== null) this.#dropDraft();
    this.#draft = null;
    if (message.kind === "user") this.#begin(message);
    // An OpenAI client's history may begin with an assistant's message, which belongs to no turn.
    if (!this.#turn) return;
    const inner = innermost(message);
    if (inner.kind === "model") this.#turn.replies.push(inner);
    switch (message.kind) {
      case "model":
        this.#reply(this.#turn, message, draft?.before ? undefined : draft?.element);
        break;
      case "approval":
      case "decision":
      case "progress":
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
        if (message.retry) this.#dropAnswer(this.#turn);
    }
    this.#last = message;
  }

  #dropDraft() {
    if (this.#draft?.before) showMarkdown(this.#draft.element, this.#turn?.texts.at(-1) ?? "");
    else this.#draft?.element.remove();
    this.#draft = null;
  }

  /** @param {Turn} turn */
  #dropAnswer(turn) {
    if (!turn.answer) return;
    for (const element of turn.answer.elements) element.remove();
    if (turn.answer.reply.text) turn.texts.pop();
    turn.shown.pop();
    turn.answer = null;
  }

  /** @param {Api.UserMessage} message */
  #begin(message) {
    if (this.#turn) this.#finishTurn(this.#turn, false);
    Draft.of(this.id).arrived(message.key);
    const question = new UserMessage(this.id, message, this.model);
    const element = h("article.answer");
    $("thread").append(question.element, element);
    this.#turn = { element, prose: null, texts: [], ran: false, answer: null, shown: [], replies: [] };
    this.#foot = h("div.turn-foot");
    this.#direct = false;
    this.#follows = true;
  }

  /** @param {Turn} turn @param {Api.ModelMessage} message @param {HTMLElement} [element] */
  #reply(turn, message, element = h("div.prose")) {
    if (message.joint !== null && turn.prose) {
      turn.texts.push(turn.texts.pop() + message.joint + message.text);
      showMarkdown(turn.prose, turn.texts.at(-1) ?? "");
    } else if (message.text) {
      turn.texts.push(message.text);
      turn.prose = element;
      showMarkdown(element, message.text);
    }
    const elements = [...(message.reasoning.trim() ? [reasoning(message.reasoning)] : []), ...(message.joint === null ? [element] : [])];
    turn.shown.push(message);
    turn.answer = message.calls.length === 0 ? { elements, reply: message } : null;
    this.#direct = message.direct;
    turn.element.append(...elements, ...this.#calls.begin(message.calls));
  }

  /** @param {Api.Events["prose"]} prose */
  #write({ offset, text }) {
    if (!this.#turn) return;
    const { element, prose, shown, texts } = this.#turn;
    const last = shown.at(-1);
    const continued = last?.cut_off && last.text && last.calls.length === 0 && prose;
    this.#draft ??= continued
      ? { element: continued, before: texts.at(-1) + (last.tail || " "), text: "" }
      : { element: element.appendChild(h("div.prose")), before: "", text: "" };
    this.#draft.text = (offset ? this.#draft.text : "") + text;
  }

  /** @param {Api.Events["state"]["progress"]} progress */
  #showState(progress) {
    const [text, done] = progress ?? [];
    const label = done == null ? text : `${text} the model: ${Math.floor(done * 100)}%`;
    const bar = done != null && h("progress", { value: done });
    fill($("status"), this.running ? [h("span.pulse"), h("span.muted", {}, label ?? "Working…"), bar] : []);
    $("thread").ariaBusy = String(this.running);
    if (!this.running) this.#dropDraft();
    if (this.running || (this.#last && innermost(this.#last).kind === "approval")) this.#foot.remove();
    else if (this.#turn) this.#finishTurn(this.#turn, true);
  }

  /** @param {Turn} turn @param {boolean} isLast */
  #finishTurn({ element, texts, ran, shown, replies }, isLast) {
    const goOn = (/** @type {boolean} */ retry) => api("POST", `conversations/${this.id}/continue`, { retry, model: this.model(), zone: zone(), wait: false });
    const isEmpty = this.#last?.kind === "stop" && this.#last.reason === "empty_reply";
    const usage = usageText(replies, shown.flatMap(({ model }) => model ?? []));
    const ended = this.#last?.kind === "model" ? this.#last.calls.length === 0 : this.#direct && this.#last?.kind === "outcome";
    element.append(
      fill(this.#foot, [
        isLast && isEmpty && button("Retry", () => goOn(true)),
        isLast && !ended && !isEmpty && button("Continue", () => goOn(false)),
        texts.length > 0 && copyButton(() => texts.join("\n\n")),
        isLast && !this.#direct && !isEmpty && iconButton("retry", "Retry", () => goOn(true)),
        texts.length > 0 && !ran && h("span.no-plugin", { title: "Nothing was looked up or changed" }, "Answered without a plugin"),
        usage && h("span.usage", {}, usage),
      ]),
    );
  }

  #repaint() {
    if (this.#frame) return;
    this.#frame = requestAnimationFrame(() => {
      this.#frame = 0;
      if (this.#draft) showMarkdown(this.#draft.element, this.#draft.before + this.#draft.text);
      // After a switch of versions, no change of state follows the messages.
      if (!this.running && this.#turn && !this.#foot.isConnected) this.#showState(null);
      if (this.#follows) $("scroller").scrollTop = $("scroller").scrollHeight;
    });
  }
}
