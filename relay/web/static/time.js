// Times, in this browser's zone and language.

/** Read each time, as a laptop may travel with the page open. */
export const zone = () => Intl.DateTimeFormat().resolvedOptions().timeZone;

const DAY = /** @type {const} */ ({ weekday: "short", year: "numeric", month: "short", day: "numeric" });

/** @param {string} iso A date, or a time with its offset. */
export function localTime(iso) {
  // A bare date would be read as midnight in UTC, which is the day before in the Americas.
  if (iso.length === 10) return new Date(`${iso}T00:00`).toLocaleDateString([], DAY);
  return new Date(iso).toLocaleString([], { ...DAY, hour: "numeric", minute: "2-digit" });
}

/** The text of a to-do ends with its reminder. @param {string} text */
export const withLocalTime = (text) => text.replace(/(?<=^|\n| · )\d{4}-\d\d-\d\d(T[\d:.]+(Z|[+-]\d\d:\d\d))?$/i, (iso) => localTime(iso));
