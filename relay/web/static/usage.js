// The line under an answer that names its models, tokens and cost.

/** @param {Api.ModelMessage[]} replies All of a turn, as each one was paid for. @param {string[]} authors */
export function usageText(replies, authors) {
  const parts = [[...new Set(authors)].map((name) => name.split("/").at(-1)).join(", ")];
  const usages = replies.flatMap(({ usage }) => usage ?? []);
  const total = (/** @type {keyof Api.Usage} */ field) => usages.reduce((sum, usage) => sum + (usage[field] ?? 0), 0);
  const count = (/** @type {keyof Api.Usage} */ field) => total(field).toLocaleString("en");
  if (usages.length > 0) {
    const cached = total("cached") ? ` (${count("cached")} cached)` : "";
    parts.push(`${count("prompt")} tokens in${cached}, ${count("completion")} out`);
  }
  if (usages.some(({ cost }) => cost !== null)) {
    const cost = total("cost");
    parts.push(cost > 0 && cost < 0.0001 ? "<$0.0001" : `$${cost.toFixed(4)}`);
  }
  return parts.filter(Boolean).join(" · ");
}
