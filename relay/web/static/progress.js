// Shows that something slow is under way: a file's upload, or a wait for the server.

import { ApiError } from "./api.js";
import { fill, h } from "./dom.js";
import { currentUser } from "./session.js";

/**
 * Unlike `fetch`, XMLHttpRequest tells how much of a body it has sent.
 * @param {File} file
 * @param {AbortSignal} signal
 * @returns {{upload: Promise<Api.Asset>, bar: HTMLProgressElement}} The bar hides when the upload ends.
 */
export function uploadWithProgress(file, signal) {
  const bar = h("progress.upload", { value: 0, ariaLabel: `Uploading ${file.name}` });
  const request = new XMLHttpRequest();
  request.open("POST", `api/assets?name=${encodeURIComponent(file.name)}`);
  request.setRequestHeader("Relay-User", encodeURIComponent(currentUser() ?? ""));
  request.responseType = "json";
  signal.onabort = () => request.abort();
  request.upload.onprogress = ({ loaded, total }) => {
    if (total) bar.value = loaded / total;
  };
  const upload = new Promise((resolve, reject) => {
    request.onloadend = () => {
      const { status, response } = request;
      bar.hidden = true;
      if (status >= 200 && status < 300) resolve(response);
      else reject(new ApiError(response?.error ?? (status ? `The server answered ${status}.` : "The upload broke off."), status));
    };
  });
  request.send(file);
  return { upload, bar };
}

/** Shows `text` and a bar in `place` until the work ends. @template T @param {HTMLElement} place @param {string} text @param {Promise<T>} work */
export function whileWaiting(place, text, work) {
  const note = h("p.waiting.muted", { role: "status" }, h("progress", { ariaLabel: text }), text);
  fill(place, [note]);
  return work.finally(() => note.remove());
}
