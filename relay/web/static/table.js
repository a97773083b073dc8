// A table that can be sorted, and downloaded as CSV.

import { api } from "./api.js";
import { button, fill, h, visible } from "./dom.js";

/** @import { Child } from "./dom.js" */
/** @typedef {{text: string, content: Child | Child[], align?: string}} TableCell */

const NUMBER = /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i;
// With the full-width signs, which some spreadsheets also take for the start of a formula.
const FORMULA = /^(\s*[=+\-@＝＋－＠]|[\t\r\n])/;
const MOST_DRAWN = 1000;
const collator = new Intl.Collator(undefined, { numeric: true });

/** @param {Api.ResultTable} table */
export function resultTable({ name, columns, rows, total, asset, note }) {
  /** @param {string[]} texts */
  const cells = (texts) => texts.map((text) => ({ text, content: visible(text) }));
  const all = async () => (await api("GET", `assets/${asset}/table`)).rows.map(cells);
  return dataTable(cells(columns), rows.map(cells), { name, note, total, all });
}

/**
 * @param {TableCell[]} header @param {TableCell[][]} rows
 * @param {{name?: string, note?: string, total?: number, all?: () => Promise<TableCell[][]>}} [about] `all` gets the rows if some are missing.
 */
export function dataTable(header, rows, { name = "", note = "", total = rows.length, all } = {}) {
  const body = h("tbody");
  const count = h("span.muted.small.grow");
  const isNumeric = (/** @type {number} */ column) => rows.every((row) => !row[column].text || NUMBER.test(row[column].text));
  const aligns = header.map(({ align }, column) => align ?? (isNumeric(column) ? "right" : "left"));
  const draw = () => {
    const drawn = rows.slice(0, MOST_DRAWN);
    fill(body, drawn.map((row) => h("tr", {}, row.map(({ content }, column) => h(`td.align-${aligns[column]}`, {}, content)))));
    const amount = `${drawn.length < total ? `${drawn.length} of ` : ""}${total} ${total === 1 ? "row" : "rows"}`;
    count.textContent = [visible(name), amount, note].filter(Boolean).join(" · ");
  };
  const complete = async () => {
    if (all && rows.length < total) rows = await all();
  };
  /** @param {number} column */
  const sort = async (column) => {
    await complete();
    const sign = titles[column].ariaSort === "ascending" ? -1 : 1;
    for (const title of titles) title.ariaSort = null;
    titles[column].ariaSort = sign > 0 ? "ascending" : "descending";
    const compare = isNumeric(column) ? compareNumbers : collator.compare;
    // Empty cells come last in both directions.
    rows.sort(({ [column]: one }, { [column]: other }) => Number(!one.text) - Number(!other.text) || sign * compare(one.text, other.text));
    draw();
  };
  const titles = header.map(({ text }, column) =>
    h(`th.align-${aligns[column]}`, { scope: "col" }, button(visible(text) || `Column ${column + 1}`, () => sort(column), ".link")),
  );
  const download = async () => {
    await complete();
    const href = URL.createObjectURL(new Blob([csv([header, ...rows])], { type: "text/csv" }));
    h("a", { href, download: `${name || "table"}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  draw();
  return h(
    "div.data",
    {},
    h("div.table", { tabIndex: 0 }, h("table", {}, h("thead", {}, h("tr", {}, titles)), body)),
    h("div.line", {}, count, button("Download CSV", download, ".quiet")),
  );
}

/** Long whole numbers that round to the same float are told apart by their digits. @param {string} one @param {string} other */
const compareNumbers = (one, other) => Number(one) - Number(other) || (one.startsWith("-") ? -1 : 1) * collator.compare(one, other);

/** The mark at its start makes Excel read UTF-8. @param {TableCell[][]} rows */
const csv = (rows) => `\ufeff${rows.map((row) => `${row.map(csvCell).join(",")}\r\n`).join("")}`;

/** @param {TableCell} cell */
function csvCell({ text }) {
  if (NUMBER.test(text)) return text;
  return `"${FORMULA.test(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
}
