// The gallery: lists the plugins in the server's repositories, and shows what installing one would do.

import { api } from "./api.js";
import { button, debounced, dialog, fill, guarded, h, toast } from "./dom.js";
import { whileWaiting } from "./progress.js";
import { confirmRemoval } from "./removal.js";

/** @param {(name: string) => unknown} then */
export async function showGallery(then) {
  const search = h("input", { type: "search", placeholder: "Search plugins and assistants", ariaLabel: "Search the gallery" });
  const list = h("ul.list");
  const draw = async () => {
    const words = search.value;
    const { items, problems } = await api("GET", `gallery?q=${encodeURIComponent(words)}`);
    if (words !== search.value) return;
    const empty = words ? "Nothing has those words." : "Nothing is published here yet. The owner can name repositories in the server's configuration.";
    fill(list, [...problems.map((text) => h("li.error", {}, text)), ...items.map(row), items.length === 0 && h("li.muted", {}, empty)]);
  };
  const changed = (/** @type {string} */ name) => Promise.all([draw(), then(name)]);
  const row = (/** @type {Api.GalleryItem} */ item) => {
    const name = item.coordinates.split(":")[1];
    const remove = () => confirmRemoval(item.installed_as ?? "", () => changed(""));
    const about = h(
      "div.grow",
      {},
      h("strong", {}, name),
      item.kind === "assistant" && h("span.badge", {}, "Assistant"),
      item.installed_as && h("span.badge", {}, item.installed_as === name ? "Installed" : `Installed as ${item.installed_as}`),
      h("div", {}, item.description),
      h("div.muted.small", {}, `${item.coordinates} · ${item.repository}`),
    );
    const verb = item.installed_as ? "Upgrade" : "Install";
    const offer = Object.assign(button(verb, () => review(item, verb, changed)), { ariaLabel: `${verb} ${item.coordinates}` });
    return h("li.line", {}, about, (!item.installed_as || item.is_upgrade) && offer, item.installed_as && button("Remove", remove));
  };
  search.oninput = debounced(draw, 250);
  const status = h("div");
  dialog("Gallery", [search, status, list]);
  search.focus();
  await whileWaiting(status, "Asking the repositories…", draw());
}

/** @param {Api.GalleryItem} item @param {string} verb @param {(name: string) => unknown} then */
async function review({ repository, coordinates, installed_as }, verb, then) {
  const alias = h("input", { value: installed_as ?? coordinates.split(":")[1], disabled: Boolean(installed_as), required: true });
  const body = h("div", { role: "status" });
  const proceed = h("button.primary", { disabled: true }, verb);
  const ask = (/** @type {string} */ accept) => api("POST", "gallery", { repository, coordinates, alias: alias.value, accept });
  const step = (/** @type {Api.InstallStep} */ { name, coordinates, replaces, summary, widens }) => [
    h("h3", {}, replaces ? `${replaces} → ${coordinates}` : (coordinates ?? name)),
    h(widens.length ? "ul.changes.concern" : "ul.changes", {}, (widens.length ? widens : summary).map((line) => h("li", {}, line))),
    widens.length > 0 && h("p.concern", {}, "Its secrets and standing permissions will be dropped."),
  ];
  let digest = "";
  const look = async () => {
    const plan = await whileWaiting(body, "Reviewing it…", ask("")).catch((error) => {
      fill(body, [h("p.error", {}, error.message)]);
      return null;
    });
    if (plan) fill(body, plan.steps.flatMap(step));
    digest = plan?.digest ?? "";
    proceed.disabled = !plan;
  };
  const onsubmit = guarded(async () => {
    try {
      await ask(digest);
    } catch (error) {
      await look();
      throw error;
    }
    box.close();
    toast("Installed");
    await then(alias.value);
  });
  const lookSoon = debounced(look, 300);
  alias.oninput = () => {
    proceed.disabled = true;
    lookSoon();
  };
  const form = h("form", { onsubmit }, body, h("label", {}, "Its name here", alias), h("div.buttons", {}, proceed));
  const box = dialog(`Before you ${verb.toLowerCase()} it`, [form]);
  await look();
}
