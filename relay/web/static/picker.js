// The choice of a model under the message box, and what the user must know about that model.

import { api } from "./api.js";
import { $, fill, h, toast } from "./dom.js";
import { formatName, offerForm } from "./models.js";

export class Picker {
  /** @type {Api.Models} */ #listing = { models: [], may_add: false, of_assistants: {} };
  /** Whether the owner has yet to choose the first model. */
  #isWaiting = false;
  #hasImage = false;
  #chat;

  /** @param {() => Chat} chat */
  constructor(chat) {
    this.#chat = chat;
    $("model").onchange = () => this.#pick($("model").value);
  }

  /** The model for the next message. A new chat gets the model that was last picked. */
  get name() {
    const chat = this.#chat();
    const last = chat.id ? undefined : this.#find(localStorage.getItem("model"))?.name;
    return chat.model ?? last ?? this.#listing.models[0]?.name;
  }

  /** What to send as `model` with this text. Throws if the text must not be sent yet. @param {string} [text] */
  forSending(text = "") {
    if (!this.#isWaiting) return this.name;
    // A call that the user writes needs no model.
    if (text.startsWith("!")) return undefined;
    throw new Error(this.#listing.may_add ? "Choose a model first." : "The owner has not chosen a model yet.");
  }

  async reload() {
    const [listing, choice] = await Promise.all([api("GET", "models"), api("GET", "model-offers")]);
    this.#listing = listing;
    // Drawn only once, so that what is being typed in the form stays.
    if (choice.is_open !== this.#isWaiting) fill($("offers"), [choice.is_open && offerForm(choice.offers, () => this.reload())]);
    this.#isWaiting = choice.is_open;
    this.draw();
    return listing;
  }

  /** @param {boolean} hasImage */
  setHasImage(hasImage) {
    const isNew = hasImage && !this.#hasImage;
    this.#hasImage = hasImage;
    if (isNew) this.#discover();
    else this.draw();
  }

  draw() {
    const own = this.#listing.of_assistants[this.#chat().assistant ?? ""];
    const { name } = this;
    const model = this.#find(name);
    const option = (/** @type {Api.Model} */ one) => h("option", { value: one.name }, `${one.label} · ${one.problem ? "not usable" : formatName(one.calls)}`);
    const options = this.#listing.models.map(option);
    if (name && !model) options.unshift(h("option", { value: name, disabled: true }, `${name} · not available`));
    const isRemoved = Boolean(name && !model);
    const fixed = this.#isWaiting ? "No model yet" : own;
    const shown = fixed && !isRemoved ? [h("option", { value: name }, fixed)] : options;
    // Replacing the options would close the list while the user is in it.
    if (shown.map((one) => one.text).join() !== [...$("model").options].map((one) => one.text).join()) fill($("model"), shown);
    Object.assign($("model"), { value: name, disabled: shown !== options, title: own ? "This assistant has its own model" : "" });

    let warning = model?.problem ?? "";
    if (isRemoved) warning = `This chat's model, ${name}, is no longer available. Pick another to go on.`;
    if (model && !fixed && this.#hasImage && !model.sees_images) warning ||= `${model.label} cannot see images. It can only pass them to a plugin.`;
    $("model-warning").textContent = warning;
    const advice = this.#listing.may_add ? " You can add a better one under Models." : "";
    $("model-note").textContent = model?.is_built_in && !fixed ? `The built-in model is small and makes mistakes, so trust the cards over its words.${advice}` : "";
    $("open-models").hidden = !this.#listing.may_add;
  }

  /** @param {string | null | undefined} name */
  #find(name) {
    return this.#listing.models.find((one) => one.name === name);
  }

  /** @param {string} name */
  async #pick(name) {
    const chat = this.#chat();
    const before = chat.model;
    chat.model = name;
    try {
      if (chat.id) await api("PATCH", `conversations/${chat.id}`, { model: name });
      localStorage.setItem("model", name);
    } catch (error) {
      chat.model = before;
      toast(error instanceof Error ? error.message : String(error), true);
    }
    await this.#discover();
  }

  /** Only its server may know whether a model can see. */
  async #discover() {
    if (this.name && !this.#isWaiting) await api("GET", `models/${encodeURIComponent(this.name)}`).catch(() => {});
    await this.reload().catch(() => this.draw());
  }
}
