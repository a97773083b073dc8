// The dialogs for standing permissions and API keys, and signing in to a plugin.

import { api } from "./api.js";
import { button, confirmThen, copyButton, dialog, fill, guarded, h } from "./dom.js";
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
  const [, hosts] = await Promise.all([draw(), privateHosts()]);
  onChange("permissions", draw, dialog("Standing permissions", [list, hosts]));
}

/** The owner's list of the private addresses that added plugins may reach. */
async function privateHosts() {
  const list = h("ul.list");
  const address = h("input", { required: true, placeholder: "http://192.168.1.5:8080" });
  /** @param {string} chosen @param {boolean} allow */
  const change = async (chosen, allow) => {
    await api("PATCH", "private-hosts", { address: chosen, allow });
    await draw();
    address.value = "";
    address.focus();
  };
  const row = (/** @type {string} */ host) =>
    h("li.line", {}, h("div.grow", {}, host), Object.assign(button("Withdraw", () => change(host, false)), { ariaLabel: `Withdraw ${host}` }));
  /** @returns {Promise<boolean>} */
  const draw = async () => {
    const { hosts, may_change } = await api("GET", "private-hosts");
    fill(list, hosts.map(row));
    return may_change;
  };
  if (!(await draw())) return null;
  return h(
    "form",
    { onsubmit: guarded(() => change(address.value, true)) },
    h("h3", {}, "Private addresses"),
    h("p.muted.small", {}, "A plugin that you add reaches only public addresses, and those that you allow here."),
    list,
    h("label", {}, "An address to allow", address),
    h("div.buttons", {}, h("button", {}, "Allow address")),
  );
}

/** @param {Api.Key} key */
function costOfRevoking({ is_in_use, is_only_way_in }) {
  if (is_only_way_in) return "This is your only key. Without it you are locked out until the server's owner gives you another. Make a new key first.";
  if (is_in_use) return "You signed in with this key, so you will be signed out. You will need one of your other keys to sign in again.";
  return "Programs and browsers that use this key stop working. This cannot be undone.";
}

export async function showKeys() {
  const list = h("ul.list");
  const fresh = h("div", { role: "status" });
  const label = h("input", { maxLength: 100, placeholder: "Such as: laptop" });
  /** @returns {Promise<void>} */
  const draw = async () => {
    const revoke = async (/** @type {string} */ id) => {
      // Asked again, as another tab may have revoked the other keys.
      const key = (await api("GET", "keys")).find((one) => one.id === id);
      if (!key) return draw();
      const verb = key.is_only_way_in ? "Revoke and lock me out" : "Revoke";
      confirmThen(`Revoke ${key.label || "this key"}?`, costOfRevoking(key), verb, () => api("DELETE", `keys/${id}`).then(draw));
    };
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
