// The box in which a message is written, with its attachments.

import { Completion } from "./completion.js";
import { $, fill, guarded, h, icon, iconButton, toast } from "./dom.js";
import { uploadWithProgress } from "./progress.js";

/** @typedef {{name: string, isImage: boolean, upload: Promise<Api.Asset>, bar: HTMLElement}} Attachment */

export class Composer {
  /** @type {Attachment[]} */ #files = [];
  #onImages;

  /**
   * @param {() => Api.Plugin[]} plugins
   * @param {(hasImage: boolean) => void} onImages
   * @param {(text: string, uploads: Promise<Api.Asset>[]) => Promise<void>} send
   */
  constructor(plugins, onImages, send) {
    this.#onImages = onImages;
    const input = $("text");
    const completion = new Completion(input, plugins);
    $("composer").onsubmit = guarded(async () => {
      const text = input.value;
      if ($("send").hidden || (!text.trim() && this.#files.length === 0)) return;
      completion.close();
      const files = this.#files;
      // The box is cleared only after the server has the message, so that a failure loses nothing.
      await send(text.trim(), files.map((file) => file.upload));
      this.set(input.value.startsWith(text) ? input.value.slice(text.length) : input.value);
      this.#showFiles(this.#files.filter((file) => !files.includes(file)));
    });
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
    this.set(sessionStorage.getItem("draft") ?? "");
  }

  /** @param {string} text */
  set(text) {
    const input = $("text");
    if (input.value !== text) input.value = text;
    sessionStorage.setItem("draft", text);
    input.style.height = "auto";
    if (text) input.style.height = `${input.scrollHeight}px`;
  }

  /** @param {Iterable<File>} chosen */
  #attach(chosen) {
    for (const content of chosen) {
      const { upload, bar } = uploadWithProgress(content);
      const file = { name: content.name, isImage: content.type.startsWith("image/"), upload, bar };
      file.upload.catch((error) => {
        toast(`${content.name}: ${error.message}`, true);
        this.#drop(file);
      });
      this.#showFiles([...this.#files, file]);
    }
  }

  /** @param {Attachment} file */
  #drop(file) {
    this.#showFiles(this.#files.filter((other) => other !== file));
  }

  /** @param {Attachment[]} files */
  #showFiles(files) {
    this.#files = files;
    const chip = (/** @type {Attachment} */ file) =>
      h("span.chip", {}, icon("file"), h("span.name", {}, file.name), file.bar, iconButton("close", `Remove ${file.name}`, () => this.#drop(file)));
    fill($("attachments"), files.map(chip));
    this.#onImages(files.some((file) => file.isImage));
  }
}
