// The memory dialog: a timeline with search and filters, and where one entry came from.

import { api } from "./api.js";
import { button, confirmThen, debounced, dialog, fill, guarded, h, toast } from "./dom.js";
import { firstResults, savedLink, withMarks } from "./hits.js";
import { provenance } from "./provenance.js";
import { doneBox } from "./reminders.js";
import { localTime, withLocalTime } from "./time.js";
import { onChange } from "./stream.js";

const PAGE = 50;

export async function showMemory() {
  const [types, topics] = await Promise.all([api("GET", "memory/types"), api("GET", "memory/topics")]);
  const titleOf = (/** @type {string} */ uri) => String(types.find(({ $id }) => $id === uri)?.title ?? uri);
  /** @param {string} value @param {string} text */
  const choice = (value, text) => h("option", { value }, text);
  const search = h("input", { type: "search", placeholder: "Search", ariaLabel: "Search memory" });
  const type = h("select", { ariaLabel: "Type" }, choice("", "Any type"), types.map(({ $id }) => choice($id, titleOf($id))));
  const topic = h("select", { ariaLabel: "Topic" }, choice("", "Any topic"), topics.map((name) => choice(name, name)));
  const list = h("ul.list");
  let latest = 0;
  let searched = "";
  let hitsShown = PAGE;

  /** @param {Api.Entry} entry @param {Api.Hit | null} hit @param {Api.Job[]} jobs */
  const row = (entry, hit, jobs) => {
    const own = jobs.filter((job) => job.entry === entry.id);
    const head = h(
      "div.small",
      {},
      h("strong", {}, `${titleOf(entry.type)} ${entry.id}`),
      h("span.muted", {}, ` · ${byline(entry)}`),
      own.length > 0 && (own.some((job) => job.error) ? h("span.badge.bad", {}, "An agent failed") : h("span.badge", {}, "Working")),
    );
    const open = guarded(() => showEntry(entry.id, titleOf, draw));
    const shown = hit ? withMarks(hit.excerpt) : withLocalTime(entry.line);
    const opener = h("button.entry", { type: "button", onclick: open }, head, h("div", {}, shown));
    if (entry.done !== null) return h("li.to-do", {}, doneBox(entry), opener);
    return h("li", {}, opener, hit && savedLink(hit.link));
  };
  const moreHits = async () => {
    const firstNew = hitsShown;
    hitsShown += PAGE;
    await draw();
    list.children[firstNew]?.querySelector("button")?.focus();
  };
  /** @param {number} [before] */
  const draw = async (before) => {
    const request = ++latest;
    const words = search.value.trim();
    const query = new URLSearchParams({ q: words, type: type.value, topic: topic.value });
    if (!before && String(query) !== searched) [searched, hitsShown] = [String(query), PAGE];
    if (before) query.set("before", String(before));
    const [hits, timeline, jobs] = await Promise.all([
      words ? firstResults(hitsShown + 1, (range) => api("GET", `memory/search?${query}&${range}`)) : [],
      words ? [] : api("GET", `memory/entries?${query}&limit=${PAGE}`),
      api("GET", "memory/jobs"),
    ]);
    if (request !== latest) return;
    const rows = words ? hits.slice(0, hitsShown).map((hit) => row(hit.entry, hit, jobs)) : timeline.map((entry) => row(entry, null, jobs));
    const older = timeline.length === PAGE && h("li", {}, button("Show older", () => draw(timeline[PAGE - 1].id)));
    const more = hits.length > hitsShown && h("li", {}, button("Show more", moreHits));
    const earlier = before ? [...list.children].slice(0, -1) : [];
    const empty = words || type.value || topic.value ? "Nothing matches." : "Nothing yet. Say “remember this link” in a chat.";
    fill(list, [...earlier, ...rows, older, more, earlier.length + rows.length === 0 && h("li.muted", {}, empty)]);
  };

  const file = h("input", { type: "file", hidden: true, ariaLabel: "File to import" });
  file.onchange = guarded(async () => {
    const chosen = file.files?.[0];
    if (!chosen) return;
    const { added, skipped, forgotten, agents } = await api("POST", "memory/import", chosen).finally(() => {
      file.value = "";
    });
    const notes = [forgotten > 0 && `Left out ${forgotten} that you had forgotten`, agents.length > 0 && `Added agents: ${agents.join(", ")}`];
    toast([`Added ${added}; ${skipped} were there already`, ...notes].filter(Boolean).join("\n"));
    await draw();
  });
  const refresh = debounced(() => draw(), 200);
  search.oninput = type.onchange = topic.onchange = refresh;
  const follow = async () => {
    const known = await api("GET", "memory/topics");
    const chosen = topic.value;
    const names = new Set([...known, chosen].filter(Boolean));
    fill(topic, [choice("", "Any topic"), ...[...names].map((name) => choice(name, name))]);
    topic.value = chosen;
    await keepingFocus(list, draw);
  };
  await draw();
  const exchange = h("div.buttons", {}, h("a.button", { href: "api/memory/export", download: "" }, "Export"), button("Import", () => file.click()), file);
  onChange("memory", follow, dialog("Memory", [h("div.filters", {}, search, type, topic), list, exchange]));
}

/** Draws again, and gives the focus to the button in the place of the one that had it. @param {HTMLElement} element @param {() => Promise<void>} draw */
async function keepingFocus(element, draw) {
  const buttons = () => [...element.querySelectorAll("button")];
  const at = buttons().findIndex((one) => one.matches(":focus"));
  await draw();
  if (document.activeElement === document.body) buttons()[at]?.focus();
}

/** @param {Api.Entry} entry */
const byline = ({ agent, source, time }) =>
  `${agent ?? (source === "user" ? "you" : "the assistant")}, ${new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })}`;

/** @param {number} first @param {(uri: string) => string} titleOf @param {() => unknown} changed */
async function showEntry(first, titleOf, changed) {
  const body = h("div");
  let shown = first;
  const draw = async (/** @type {number} */ id) => {
    shown = id;
    const { entry, sources, derived, jobs } = await api("GET", `memory/entries/${id}`);
    /** @param {[string, unknown]} pair */
    const field = ([name, value]) => h("section", {}, h("h3", {}, name), h("pre", { tabIndex: 0 }, typeof value === "string" ? value : JSON.stringify(value)));
    const retry = () => api("POST", `memory/entries/${id}/retry`).then(() => Promise.all([draw(id), changed()]));
    const more = derived.length ? `It will be gone for good, with the ${derived.length} inferred from it.` : "It will be gone for good.";
    const forget = () =>
      confirmThen("Forget this entry?", more, "Forget", async () => {
        await api("DELETE", `memory/entries/${id}`);
        box.close();
        await changed();
      });
    fill(body, [
      h("p", {}, h("strong", {}, `${titleOf(entry.type)} ${id}`), h("span.muted", {}, ` · ${byline(entry)}`)),
      sources.length + derived.length > 0 && provenance([...sources, entry, ...derived], id, titleOf, draw),
      entry.done !== null && h("label.to-do", {}, doneBox(entry, changed), "Done"),
      ...Object.entries(entry.content).map(([name, value]) => field([name, entry.done !== null && name === "reminder" ? localTime(String(value)) : value])),
      ...jobs.map(({ agent, error }) => (error ? h("p.error", {}, `${agent} failed: ${error}`) : h("p.muted", {}, `${agent} has not finished.`))),
      h("div.buttons", {}, jobs.some((job) => job.error) && button("Retry", retry, ".primary"), button("Forget", forget)),
    ]);
  };
  await draw(first);
  const box = dialog("Entry", [body]);
  // An entry that was forgotten elsewhere is not left on the screen.
  onChange("memory", () => keepingFocus(body, () => draw(shown)).catch((error) => error.status === 404 && box.close()), box);
}
