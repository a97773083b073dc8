// The plugins dialog: switches for this chat, settings and secrets, and adding a plugin.

import { connect } from "./account.js";
import { destinations, openAddition } from "./addition.js";
import { ApiError, api } from "./api.js";
import { button, confirmThen, dialog, fill, guarded, h, toast } from "./dom.js";
import { showGallery } from "./gallery.js";
import { confirmRemoval } from "./removal.js";
import { onChange } from "./stream.js";
import { reviewTools } from "./tools.js";
import { openWorkbench } from "./workbench.js";

/**
 * @typedef {object} Host What the dialog needs of the page.
 * @property {() => Promise<Api.Plugins>} reload
 * @property {(name: string) => boolean} isOn
 * @property {(name: string, on: boolean) => Promise<void>} setOn
 */

/** A server that was added before its sign-in has no tools yet. @param {Api.Plugin} plugin */
export const hasToolsToReview = ({ changed_tools, commands, needs, problem }) =>
  changed_tools !== null && (changed_tools.length > 0 || (commands.length === 0 && !needs && !problem));

/** @param {Host} host @param {string} first The plugin to show open. */
export async function showPlugins(host, first) {
  const body = h("div");
  let drawn = "";
  const draw = async (/** @type {string} */ opened) => {
    const { plugins, available, problems, may_add } = await host.reload();
    drawn = JSON.stringify(plugins);
    const offer = (/** @type {[string, string]} */ [name, description]) =>
      h(
        "li.line",
        {},
        h("div.grow", {}, h("strong", {}, name), h("div.muted", {}, description)),
        Object.assign(button("Add", () => api("POST", "plugins", { bundled: name }).then(() => draw(name))), { ariaLabel: `Add ${name}` }),
      );
    fill(body, [
      may_add && h("div.buttons", {}, button("Gallery", () => showGallery(draw), ".primary"), button("Add your own", () => openAddition(draw)), button("Workbench", () => openWorkbench(null, draw))),
      ...problems.map((text) => h("pre.error", {}, text)),
      h("h3", {}, "In this chat"),
      h("ul.list", {}, plugins.map((plugin) => row(plugin, plugin.name === opened, host, draw))),
      Object.keys(available).length > 0 && h("h3", {}, "Ready to add"),
      h("ul.list", {}, Object.entries(available).map(offer)),
    ]);
    body.querySelector("details[open]")?.querySelector("summary")?.focus();
  };
  await draw(first);
  body.oninput = ({ target }) => {
    if (target instanceof HTMLInputElement && target.role !== "switch") drawn = "";
  };
  const follow = async () => {
    const now = JSON.stringify((await host.reload()).plugins);
    // Nothing is `drawn` once the user has typed something, which must stay.
    if (drawn && drawn !== now) await draw(body.querySelector("details[open] strong")?.textContent ?? "");
  };
  onChange("plugins", follow, dialog("Plugins", [body]));
}

/** @param {Api.Plugin} plugin @param {boolean} open @param {Host} host @param {(name: string) => Promise<void>} draw */
function row(plugin, open, host, draw) {
  const { name } = plugin;
  const toggle = h("input.switch", { type: "checkbox", role: "switch", name, checked: host.isOn(name), ariaLabel: `Use ${name} in this chat` });
  toggle.onchange = () => host.setOn(name, toggle.checked).catch((error) => toast(error.message, true));
  const remove = () => confirmRemoval(name, () => draw(""));
  const writes = plugin.commands.filter(({ effect }) => effect !== "read").length;
  const hasNews = hasToolsToReview(plugin);
  const summary = h(
    "summary",
    {},
    h("strong", {}, name),
    plugin.members && h("span.badge", {}, "Assistant"),
    plugin.mcp && h("span.badge", {}, "MCP"),
    hasNews && h("span.badge.warn", {}, "Tools to review"),
    plugin.needs && h("span.badge.warn", {}, "Needs setup"),
    plugin.connection === "connected" && h("span.badge", {}, "Connected"),
    plugin.problem && h("span.badge.bad", {}, "Has a problem"),
    h("div.muted", {}, plugin.description),
  );
  const values = plugin.values.length > 0 && valuesForm(plugin, draw);
  const details = h(
    "div.plugin-details",
    {},
    plugin.problem && h("pre.error", {}, plugin.problem),
    plugin.coordinates && h("p.muted", {}, plugin.coordinates),
    plugin.members ? h("p", {}, `Uses ${plugin.members.join(", ") || "no plugin"}.`) : destinations(plugin.destinations, () => draw(name)),
    !plugin.members && h("p.muted", {}, `Commands: ${plugin.commands.length - writes} that read, ${writes} that change something.`),
    plugin.connection === "none" && h("div.buttons", {}, button("Connect", () => connect(name), plugin.mcp === "listed" && !plugin.problem ? "" : ".primary")),
    plugin.connection === "connected" &&
      h("div.buttons", {}, button("Disconnect", () => api("DELETE", `plugins/${name}/connection`).then(() => draw(name)))),
    values && (plugin.mcp && plugin.connection ? h("details", {}, h("summary.muted", {}, "Use a token or an OAuth client of your own"), values) : values),
    h(
      "div.buttons",
      {},
      plugin.changed_tools && !plugin.needs && button("Review tools", () => reviewTools(name, () => draw(name)), hasNews ? ".primary" : ""),
      plugin.mcp !== "listed" && button("Open in workbench", () => openWorkbench(plugin, draw)),
      plugin.kind !== "configured" && button("Remove", remove),
    ),
  );
  return h("li.line.top", {}, h("details.grow", { open }, summary, details), plugin.callable && toggle);
}

/** @param {Api.Plugin} plugin @param {(name: string) => Promise<void>} draw */
function valuesForm(plugin, draw) {
  /** @param {Record<string, string>} settings @param {Record<string, string>} secrets @param {boolean} [keep_secrets] @returns {Promise<void>} */
  const save = async (settings, secrets, keep_secrets = true) => {
    try {
      await api("PATCH", `plugins/${plugin.name}/values`, { settings, secrets, keep_secrets });
    } catch (error) {
      if (!(error instanceof ApiError) || error.status !== 409) throw error;
      return confirmThen("Change the address?", error.message, "Delete the secret and save", () => save(settings, secrets, false));
    }
    toast("Saved");
    await draw(plugin.name);
  };
  const fields = plugin.values.map((value) => {
    let placeholder = value.default || value.description;
    if (value.secret) placeholder = value.is_set ? "Saved, and never shown again" : "";
    const type = value.secret && !["username", "client_id"].includes(value.name) ? "password" : "text";
    return { ...value, input: h("input", { type, placeholder, value: value.value, disabled: value.fixed, autocomplete: "off" }) };
  });
  // An empty secret field is left out, so that the saved secret is kept. One with only spaces is sent as it is, and refused.
  const entered = (/** @type {boolean} */ secret) =>
    Object.fromEntries(
      fields.filter((f) => f.secret === secret && !f.fixed && (!secret || f.input.value)).map((f) => [f.name, f.input.value.trim() || f.input.value]),
    );
  const stored = fields.filter((field) => field.secret && field.is_set && !field.fixed);
  const forget = () =>
    confirmThen(`Forget the secret of ${plugin.name}?`, "It cannot be shown or brought back.", "Forget", () =>
      save({}, Object.fromEntries(stored.map(({ name }) => [name, ""]))),
    );
  return h(
    "form",
    { onsubmit: guarded(() => save(entered(false), entered(true))) },
    fields.map(({ name, fixed, input }) => h("label", {}, fixed ? `${name} (set on the server)` : name, input)),
    h("div.buttons", {}, h("button.primary", {}, "Save"), stored.length > 0 && button("Forget secret", forget)),
  );
}
