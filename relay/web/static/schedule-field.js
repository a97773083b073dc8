// The part of a routine's form that turns a choice such as "Every weekday" into cron, and shows when that comes.

import { api } from "./api.js";
import { debounced, fill, h } from "./dom.js";

/** Each has its cron, with the name of a field where the user's choice goes. */
const REPEATS = {
  "minute hour * * *": "Every day",
  "minute hour * * mon-fri": "Every weekday",
  "minute hour * * weekday": "Every week",
  "minute hour day * *": "Every month",
  "0 * * * *": "Every hour",
  "*/15 * * * *": "Every 15 minutes",
  cron: "Other (cron)",
};
const WEEKDAYS = { mon: "Monday", tue: "Tuesday", wed: "Wednesday", thu: "Thursday", fri: "Friday", sat: "Saturday", sun: "Sunday" };
// Later days are missing from some months.
const DAYS = { ...Object.fromEntries(Array.from({ length: 28 }, (_, index) => [index + 1, String(index + 1)])), L: "The last day" };
/** @type {Record<string, (text: string) => boolean>} */
const FITS = {
  minute: (text) => /^[1-5]?\d$/.test(text),
  hour: (text) => /^(1?\d|2[0-3])$/.test(text),
  weekday: (text) => Object.hasOwn(WEEKDAYS, text),
  day: (text) => Object.hasOwn(DAYS, text),
};

export const ownZone = () => Intl.DateTimeFormat().resolvedOptions().timeZone;

/** @param {string | number} time */
export const localTime = (time) => new Date(time).toLocaleString([], { weekday: "short", day: "numeric", month: "short", hour: "numeric", minute: "2-digit" });

/** @param {Record<string, string>} choices Labels by value. @param {string} value */
export const select = (choices, value) =>
  h("select", {}, Object.entries(choices).map(([key, label]) => h("option", { value: key, selected: key === value }, label)));

/** @param {string} schedule @param {string} zoneName */
export function scheduleField(schedule, zoneName) {
  const [pattern, chosen] = recognize(schedule);
  const repeat = select(REPEATS, pattern);
  const clock = [chosen.hour ?? "8", chosen.minute ?? "0"].map((part) => part.padStart(2, "0")).join(":");
  const time = h("input", { type: "time", required: true, value: clock });
  const weekday = select(WEEKDAYS, chosen.weekday);
  const day = select(DAYS, chosen.day);
  const cron = h("input.code", { value: schedule, required: true, placeholder: "minute hour day month weekday", autocapitalize: "off" });
  const zone = h("input", { value: zoneName, required: true, autocapitalize: "off" });
  const preview = h("div.preview", { role: "status" });
  const labels = {
    weekday: h("label", {}, "Day of the week", weekday),
    day: h("label", {}, "Day of the month", day),
    hour: h("label", {}, "Time", time),
    cron: h("label", {}, "Cron", cron),
  };
  const entered = () => ({ schedule: cron.value.trim(), zone: zone.value.trim() });

  let latest = 0;
  const describe = async () => {
    const request = ++latest;
    const query = new URLSearchParams({ cron: entered().schedule, zone: entered().zone });
    const lines = await api("GET", `schedule?${query}`).then(
      ({ when, next }) => [h("strong", {}, when), h("div.muted", {}, `Next, in your time (${ownZone()}):`), h("ul", {}, next.map((one) => h("li", {}, localTime(one))))],
      (error) => [h("span.error", {}, error.message)],
    );
    if (request === latest) fill(preview, lines);
  };
  const describeSoon = debounced(describe, 200);
  const update = () => {
    const parts = repeat.value.split(" ");
    for (const [name, label] of Object.entries(labels)) label.hidden = !parts.includes(name);
    time.disabled = labels.hour.hidden === true;
    const [hour, minute] = (time.value || clock).split(":").map(Number);
    /** @type {Record<string, string | number>} */
    const values = { minute, hour, weekday: weekday.value, day: day.value };
    if (repeat.value !== "cron") cron.value = parts.map((part) => values[part] ?? part).join(" ");
    describeSoon();
  };
  update();
  const fields = h("div.pair", {}, h("label", {}, "Repeat", repeat), Object.values(labels), h("label", {}, "Time zone", zone));
  return { element: h("fieldset", { oninput: update }, fields, preview), entered };
}

/** The choice that writes exactly this schedule, and the values of its fields. @param {string} schedule @returns {[string, Record<string, string>]} */
function recognize(schedule) {
  const given = schedule.split(" ");
  for (const pattern of Object.keys(REPEATS)) {
    const parts = pattern.split(" ");
    const fits = parts.length === given.length && parts.every((part, index) => FITS[part]?.(given[index]) ?? part === given[index]);
    if (fits) return [pattern, Object.fromEntries(parts.map((part, index) => [part, given[index]]))];
  }
  return ["cron", {}];
}
