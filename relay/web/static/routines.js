// The Routines dialog: each routine with its latest runs.

import { api } from "./api.js";
import { button, confirmThen, copyButton, dialog, fill, h, toast } from "./dom.js";
import { editRoutine } from "./routine-form.js";
import { refreshRuns } from "./runs.js";
import { localTime } from "./schedule-field.js";

const PAGE = 20;
const RUNS = 3;
const STATUSES = { waiting: "Waiting to start", running: "Running", paused: "Needs approval", done: "Done", failed: "Failed" };

export async function showRoutines() {
  const list = h("ul.list");
  /** @type {Map<string, HTMLElement>} By all that a row shows. */ let rows = new Map();
  let shown = PAGE;
  let latest = 0;

  const draw = async () => {
    const request = ++latest;
    const routines = await api("GET", "routines");
    const withRuns = async (/** @type {Api.Routine} */ routine) => ({ routine, runs: await api("GET", `routines/${routine.id}/runs?limit=${RUNS}`) });
    const found = await Promise.all(routines.slice(0, shown).map(withRuns));
    if (request !== latest) return;
    // A row that has not changed stays, with any selection in it.
    rows = new Map(found.map((one) => [JSON.stringify(one), rows.get(JSON.stringify(one)) ?? row(one.routine, one.runs, draw, () => box.close())]));
    replaceRows(list, [...rows.values()]);
    empty.hidden = routines.length > 0;
    more.hidden = routines.length <= shown;
  };
  const empty = h("p.muted", {}, "A routine lets the assistant work by itself: every morning, say, or when an alert arrives. Each run is a chat.");
  const more = button("Show more", () => {
    shown += PAGE;
    return draw();
  });
  await draw();
  const box = dialog("Routines", [empty, list, h("div.buttons", {}, button("New routine", () => editRoutine(null, draw), ".primary"), more)], ".routines");
  const redraw = () => draw().catch(() => {});
  addEventListener("runs-refreshed", redraw);
  box.addEventListener("close", () => removeEventListener("runs-refreshed", redraw));
  await refreshRuns();
}

/** The focus goes to the same place in the row that replaces its own. @param {HTMLElement} list @param {HTMLElement[]} rows */
function replaceRows(list, rows) {
  if (rows.length !== list.children.length) return void fill(list, rows);
  for (const [index, old] of [...list.children].entries()) {
    if (old === rows[index]) continue;
    const focused = [...old.querySelectorAll("button")].findIndex((one) => one.matches(":focus"));
    old.replaceWith(rows[index]);
    rows[index].querySelectorAll("button")[focused]?.focus();
  }
}

/** @param {Api.Routine} routine @param {Api.Run[]} runs @param {() => Promise<void>} draw @param {() => void} close */
function row(routine, runs, draw, close) {
  const path = /** @type {const} */ (`routines/${routine.id}`);
  const runNow = async () => {
    await api("POST", `${path}/run`);
    toast("Started");
    await draw();
  };
  const remove = () => confirmThen(`Delete ${routine.name}?`, "It will not run again. The chats of its runs stay.", "Delete", () => api("DELETE", path).finally(refreshRuns));
  const replace = () => confirmThen("Replace the address?", "The old address stops working at once.", "Replace", () => api("POST", `${path}/webhook`).then(draw));
  const address = routine.webhook_url ?? "";
  const field = h("input.code", { value: address, readOnly: true, ariaLabel: "Webhook address", onfocus: () => field.select() });
  return h(
    "li",
    { ariaLabel: routine.name },
    h("strong", {}, routine.name),
    routine.paused && h("span.badge.warn", {}, "Paused"),
    routine.signed && h("span.badge", {}, "Signed"),
    h("div.muted", {}, routine.when, routine.next.length > 0 && ` · Next: ${localTime(routine.next[0])}`),
    routine.paused_because && h("div.concern", {}, routine.paused_because),
    routine.webhook && h("div.line.address", {}, field, copyButton(() => address), button("Replace", replace)),
    h("ul.runs", { ariaLabel: "Latest runs" }, runs.map((run) => runLine(run, !routine.reminders, close))),
    h(
      "div.buttons",
      {},
      button("Run now", runNow),
      button(routine.paused ? "Resume" : "Pause", () => api("PATCH", path, { paused: !routine.paused }).then(draw)),
      button("Edit", () => editRoutine(routine, draw)),
      button("Delete", remove),
    ),
  );
}

/** @param {Api.Run} run @param {boolean} makesChats @param {() => void} close */
function runLine({ id, time, status, unread, problem }, makesChats, close) {
  const when = localTime(time * 1000);
  const tone = { waiting: "muted", running: "muted", paused: "concern", done: "good", failed: "error" }[status];
  return h(
    "li",
    {},
    makesChats && status !== "waiting" ? h("a", { href: `#${id}`, onclick: close }, when) : when,
    " · ",
    h("span", { className: tone }, STATUSES[status]),
    makesChats && unread && status === "done" && h("span.badge.run-mark", {}, "New"),
    problem && h("div.muted", {}, problem),
  );
}
