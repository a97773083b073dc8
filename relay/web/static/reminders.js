// Shows the to-dos that are due above the chat.

import { api } from "./api.js";
import { $, button, fill, h, iconButton } from "./dom.js";

const SHOWN = 3;
/** @type {Set<number>} */ const dismissed = new Set();

export async function showReminders() {
  if ($("app").hidden) return;
  const zone = encodeURIComponent(Intl.DateTimeFormat().resolvedOptions().timeZone);
  const due = await api("GET", `reminders?zone=${zone}`).catch(() => null);
  if (!due) return;
  const row = (/** @type {Api.Reminder} */ { id, name, due }) => {
    const when = due.length === 10 ? new Date(`${due}T00:00`).toLocaleDateString() : new Date(due).toLocaleString([], { dateStyle: "short", timeStyle: "short" });
    const dismiss = () => {
      dismissed.add(id);
      return showReminders();
    };
    return h(
      "div.line",
      {},
      h("span.badge.warn", {}, "Due"),
      h("span.grow.name", {}, name, h("span.muted", {}, ` · ${when}`)),
      button("Done", () => api("POST", `reminders/${id}/done`).then(showReminders)),
      iconButton("close", "Dismiss", dismiss),
    );
  };
  fill($("reminders"), due.filter(({ id }) => !dismissed.has(id)).slice(0, SHOWN).map(row));
}

setInterval(showReminders, 20_000);
