// The box in which a message is written, with its attachments.

import { Completion } from "./completion.js";
import { $, fill, guarded, h, icon, iconButton, toast } from "./dom.js";

/** @typedef {import("./draft.js").Draft} Draft */

export class Composer {
  /** @type {Draft | undefined} */ #draft;
  #onImages;
  #shownFiles = "";

  /**
   * @param {() => Api.Plugin[]} plugins
   * @param {(hasImage: boolean) => void} onImages
   * @param {(draft: Draft) => Promise<void>} send
   */
  constructor(plugins, onImages, send) {
    this.#onImages = onImages;
    const input = $("text");
    const completion = new Completion(input, plugins);
    const submit = async () => {
      const draft = this.#draft;
      if (!draft || draft.isEmpty || draft.isSending || $("send").hidden) return;
      completion.close();
      draft.isSending = true;
      await send(draft).finally(() => {
        draft.isSending = false;
      });
    };
    // Guarded anew each time, as a slow upload in one chat must not hold up Send in another.
    $("composer").onsubmit = (event) => guarded(submit)(event);
    input.onkeydown = (event) => {
      if (event.isComposing) return;
      const hasKeyboard = !matchMedia("(pointer: coarse)").matches;
      if (completion.handle(event)) {
        event.preventDefault();
      } else if (event.key === "Enter" && !event.shiftKey && hasKeyboard) {
        event.preventDefault();
        $("composer").requestSubmit();
      }
    };
    input.addEventListener("input", () => this.set(input.value));
    input.onpaste = ({ clipboardData }) => {
      if (clipboardData && !clipboardData.types.includes("text/plain")) this.#attach(clipboardData.files);
    };
    $("attach").onclick = () => $("files").click();
    $("files").onchange = () => {
      this.#attach($("files").files ?? []);
      $("files").value = "";
    };
    $("app").ondragover = (event) => {
      if (event.dataTransfer?.types.includes("Files")) event.preventDefault();
    };
    $("app").ondrop = (event) => {
      const dropped = event.dataTransfer?.files ?? [];
      if (dropped.length > 0) event.preventDefault();
      this.#attach(dropped);
    };
  }

  /** @param {Draft} draft */
  show(draft) {
    this.#draft?.removeEventListener("change", this.#draw);
    this.#draft = draft;
    draft.addEventListener("change", this.#draw);
    this.#shownFiles = "";
    this.#draw();
  }

  /** @param {string} text */
  set(text) {
    this.#draft?.write(text);
  }

  /** @param {Iterable<File>} chosen */
  #attach(chosen) {
    for (const content of chosen) this.#draft?.attach(content).catch((error) => toast(error.message, true));
  }

  #draw = () => {
    const draft = this.#draft;
    if (!draft) return;
    const input = $("text");
    if (input.value !== draft.text) input.value = draft.text;
    input.style.height = "auto";
    if (draft.text) input.style.height = `${input.scrollHeight}px`;

    // Drawing the same chips again would take the focus from them.
    const names = JSON.stringify(draft.files.map(({ name }) => name));
    if (names === this.#shownFiles) return;
    this.#shownFiles = names;
    const chip = (/** @type {import("./draft.js").Attachment} */ file) => {
      const remove = () => {
        draft.remove(file);
        input.focus();
      };
      return h("span.chip", {}, icon("file"), h("span.name", {}, file.name), file.bar, iconButton("close", `Remove ${file.name}`, remove));
    };
    fill($("attachments"), draft.files.map(chip));
    this.#onImages(draft.files.some((file) => file.isImage));
  };
}
