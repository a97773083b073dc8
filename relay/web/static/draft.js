// What the user has written and attached in one chat, and not yet sent. It lasts as long as the tab.

import { ApiError } from "./api.js";
import { uploadWithProgress } from "./progress.js";

/**
 * @typedef {object} Attachment
 * @property {string} name
 * @property {boolean} isImage
 * @property {string} [id] The asset's, once it is uploaded.
 * @property {File} [content] Until the page is reloaded.
 * @property {Promise<void>} [upload]
 * @property {HTMLElement} [bar]
 * @property {AbortController} [control]
 */

/** @type {Map<string, Draft>} */ const drafts = new Map();

/** Not `crypto.randomUUID`, which plain HTTP lacks. */
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export class Draft extends EventTarget {
  text = "";
  /** @type {Attachment[]} */ files = [];
  isSending = false;
  /** The last message that may have reached the server. @type {{key: string, text: string, attachments: string[]} | null} */
  #sent = null;
  #chat;

  /** @param {string} [chat] Its id. A new chat has none. */
  static of(chat = "") {
    const draft = drafts.get(chat) ?? new Draft(chat);
    drafts.set(chat, draft);
    return draft;
  }

  /** @param {string} chat */
  constructor(chat) {
    super();
    this.#chat = chat;
    const saved = JSON.parse(sessionStorage.getItem(`message ${chat}`) ?? "null");
    if (saved) ({ text: this.text, files: this.files, sent: this.#sent } = saved);
  }

  get isEmpty() {
    return !this.text.trim() && this.files.length === 0;
  }

  /** Gives the draft to another chat, in front of any that the chat has. @param {string} [chat] */
  moveTo(chat = "") {
    const other = Draft.of(chat);
    sessionStorage.removeItem(`message ${this.#chat}`);
    drafts.delete(this.#chat);
    drafts.set(chat, this);
    this.#chat = chat;
    this.files = [...this.files, ...other.files];
    this.write([this.text, other.text].filter(Boolean).join("\n\n"));
  }

  /** @param {string} text */
  write(text) {
    this.text = text;
    this.#save();
  }

  /** Rejects if the upload fails. @param {File} content */
  attach(content) {
    const file = { name: content.name, isImage: content.type.startsWith("image/"), content };
    this.files = [...this.files, file];
    return this.#upload(file);
  }

  /** @param {Attachment} file */
  remove(file) {
    this.files = this.files.filter((other) => other !== file);
    file.control?.abort();
    this.#save();
  }

  /**
   * The draft is cleared only once the server has it. Sent again unchanged, it has the same key.
   * @param {(message: {key: string, text: string, attachments: string[]}) => Promise<void>} post
   */
  async send(post) {
    const { text, files } = this;
    const attempt = async () => {
      await Promise.all(files.map((file) => file.upload));
      const attachments = files.filter((file) => this.files.includes(file)).flatMap((file) => file.id ?? []);
      if (!text.trim() && attachments.length === 0) return;
      const isRepeat = this.#sent?.text === text && this.#sent.attachments.join() === attachments.join();
      const key = isRepeat && this.#sent ? this.#sent.key : newKey();
      this.#sent = { key, text, attachments };
      this.#save();
      // The stream may show that the message arrived, though the response never does.
      const shown = new Promise((resolve) => this.addEventListener("arrived", resolve, { once: true }));
      await Promise.race([post({ key, text: text.trim(), attachments }), shown]);
      this.arrived(key);
    };
    await attempt().catch((error) => {
      // An uploaded file may have made room for newer ones, or have gone with a chat that also had it.
      const held = files.filter((file) => file.content && this.files.includes(file));
      if (!(error instanceof ApiError && error.status === 404 && held.length > 0)) throw error;
      for (const file of held) this.#upload(file);
      return attempt();
    });
  }

  /** Takes a message that the server has out of the draft. What was added since stays. @param {string | null} key */
  arrived(key) {
    if (this.#sent?.key !== key) return;
    const { text, attachments } = this.#sent;
    this.#sent = null;
    this.files = this.files.filter(({ id }) => !id || !attachments.includes(id));
    this.write(this.text.startsWith(text) ? this.text.slice(text.length) : this.text);
    this.dispatchEvent(new Event("arrived"));
  }

  /** @param {Attachment} file */
  #upload(file) {
    file.id = undefined;
    file.control = new AbortController();
    const { signal } = file.control;
    const { upload, bar } = uploadWithProgress(/** @type {File} */ (file.content), signal);
    file.bar = bar;
    file.upload = upload.then(
      ({ id }) => {
        file.id = id;
        this.#save();
      },
      (error) => {
        if (signal.aborted) return;
        this.remove(file);
        throw new Error(`${file.name}: ${error.message}`);
      },
    );
    this.#save();
    return file.upload;
  }

  #save() {
    this.dispatchEvent(new Event("change"));
    const files = this.files.filter(({ id }) => id).map(({ name, isImage, id }) => ({ name, isImage, id }));
    const name = `message ${this.#chat}`;
    sessionStorage.removeItem(name);
    try {
      if (!this.isEmpty) sessionStorage.setItem(name, JSON.stringify({ text: this.text, files, sent: this.#sent }));
    } catch {
      // A draft that is too long for the browser's storage can still be sent.
    }
  }
}
