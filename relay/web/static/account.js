// The dialogs for standing permissions and API keys, and signing in to a plugin.

import { api } from "./api.js";
import { button, copyButton, dialog, fill, guarded, h } from "./dom.js";
import { onChange } from "./stream.js";

export async function showPermissions() {
  const list = h("ul.list");
  const draw = async () => {
    const held = await api("GET", "permissions");
    const withdraw = (/** @type {string} */ id) => api("DELETE", `permissions/${id}`).then(draw);
    const row = (/** @type {Api.Permission} */ { id, text, destination }) =>
      h("li.line", {}, h("div.grow", {}, text, h("div.muted.small", {}, destination)), button("Withdraw", () => withdraw(id)));
    fill(list, held.length ? held.map(row) : [h("li.muted", {}, "Nothing is allowed for good. Every change asks first.")]);
  };
  await draw();
  onChange("permissions", draw, dialog("Standing permissions", [list]));
}

export async function showKeys() {
  const list = h("ul.list");
  const fresh = h("div", { role: "status" });
  const label = h("input", { maxLength: 100, placeholder: "Such as: laptop" });
  const draw = async () => {
    const revoke = (/** @type {string} */ id) => api("DELETE", `keys/${id}`).then(draw);
    const row = (/** @type {Api.Key} */ { id, label, made }) => {
      const about = h("div.muted.small", {}, `${id}, made ${new Date(made * 1000).toLocaleDateString()}`);
      return h("li.line", {}, h("div.grow", {}, label || "Key", about), button("Revoke", () => revoke(id)));
    };
    fill(list, (await api("GET", "keys")).map(row));
  };
  const onsubmit = guarded(async () => {
    const { key } = await api("POST", "keys", { label: label.value });
    fill(fresh, [h("p", {}, "Copy it now. It cannot be shown again."), h("div.line", {}, h("pre.grow", {}, key), copyButton(() => key))]);
    await draw();
  });
  await draw();
  const form = h("form", { onsubmit }, h("label", {}, "What a new key is for", label), h("div.buttons", {}, h("button.primary", {}, "Make a key")));
  dialog("API keys", [h("p.muted", {}, "A program with a key acts as you, on the API, /v1 and /mcp."), list, form, fresh]);
}

/** Goes to a plugin's sign-in page, and remembers which chat to return to. @param {string} name */
export async function connect(name) {
  const { url } = await api("POST", `plugins/${name}/connection`);
  sessionStorage.setItem("back", location.hash);
  location.assign(url);
}
