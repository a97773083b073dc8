// Shows the to-dos that are due above the chat, and completes to-dos.

import { api } from "./api.js";
import { $, button, fill, guarded, h, iconButton } from "./dom.js";
import { localTime, zone } from "./time.js";

const FEW = 3;
/** @type {Set<number>} */ const dismissed = new Set();
/** @type {Api.Reminder[]} */ let due = [];
let showsAll = false;
let latest = 0;

export async function showReminders() {
  if ($("app").hidden) return;
  const request = ++latest;
  const found = await api("GET", `reminders?zone=${encodeURIComponent(zone())}`).catch(() => null);
  if (!found || request !== latest) return;
  // The newest comes first, or old ones would hide a reminder whose time has just come.
  found.sort((one, other) => start(other) - start(one));
  // Drawing again would have a screen reader repeat the list.
  if (JSON.stringify(found) === JSON.stringify(due)) return;
  due = found;
  draw();
}

/** A checkbox that completes a to-do, or opens it again. @param {Api.Entry} entry @param {() => unknown} [changed] */
export function doneBox(entry, changed) {
  const box = h("input.done", { type: "checkbox", checked: Boolean(entry.done), ariaLabel: `To-do ${entry.id} is done` });
  box.onchange = guarded(async () => {
    const done = box.checked;
    try {
      await api(done ? "POST" : "DELETE", `reminders/${entry.id}/done`);
      entry.done = done;
    } finally {
      box.checked = Boolean(entry.done);
    }
    await Promise.all([showReminders(), changed?.()]);
  });
  return box;
}

/** @param {Api.Reminder} reminder */
const start = ({ due }) => Date.parse(due.length === 10 ? `${due}T00:00` : due);

function draw() {
  const bar = $("reminders");
  const hadFocus = bar.contains(document.activeElement);
  const scrolled = bar.querySelector("ul")?.scrollTop ?? 0;
  const few = due.filter(({ id }) => !dismissed.has(id)).slice(0, FEW);
  showsAll &&= due.length > few.length;
  const toggle = button(showsAll ? "Show fewer" : "Show all", () => {
    showsAll = !showsAll;
    draw();
  });
  const count = h("strong.grow", { tabIndex: -1 }, due.length === 1 ? "1 reminder is due" : `${due.length} reminders are due`);
  const list = h("ul", {}, (showsAll ? due : few).map(row));
  fill(bar, due.length ? [h("div.line", {}, count, due.length > few.length && toggle), list] : []);
  list.scrollTop = scrolled;
  if (hadFocus) [toggle, count, $("text")].find((element) => element.isConnected)?.focus();
}

/** @param {Api.Reminder} reminder */
function row({ id, name, due }) {
  const dismiss = () => {
    dismissed.add(id);
    draw();
  };
  return h(
    "li.line",
    {},
    h("div.grow", {}, name, h("div.muted.small", {}, localTime(due))),
    button("Done", () => api("POST", `reminders/${id}/done`).then(showReminders)),
    !showsAll && iconButton("close", "Dismiss", dismiss),
  );
}

setInterval(showReminders, 20_000);
