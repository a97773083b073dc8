// A picture of which entries were inferred from which, from left to right.

import { guarded, h } from "./dom.js";
import { withLocalTime } from "./time.js";

const [WIDTH, HEIGHT, ACROSS, DOWN] = [150, 48, 200, 60];

/**
 * @param {Api.Entry[]} entries Oldest first, so that each comes after its sources.
 * @param {number} current
 * @param {(uri: string) => string} titleOf
 * @param {(id: number) => unknown} open
 */
export function provenance(entries, current, titleOf, open) {
  /** @type {Map<number, {column: number, x: number, y: number}>} */ const places = new Map();
  /** @type {number[]} */ const heights = [];
  /** @type {string[]} */ const arrows = [];
  const boxes = entries.map((entry) => {
    const parents = entry.inferred_from.map((id) => places.get(id)).filter((place) => place !== undefined);
    const column = Math.max(-1, ...parents.map((parent) => parent.column)) + 1;
    heights[column] = (heights[column] ?? 0) + 1;
    const [x, y] = [column * ACROSS, (heights[column] - 1) * DOWN];
    places.set(entry.id, { column, x, y });
    for (const parent of parents) {
      const [fromX, fromY, toY] = [parent.x + WIDTH, parent.y + HEIGHT / 2, y + HEIGHT / 2];
      arrows.push(`M${fromX} ${fromY}C${fromX + 25} ${fromY} ${x - 25} ${toY} ${x - 2} ${toY}m-6 -4l6 4l-6 4`);
    }
    const box = h(
      "button.node",
      { type: "button", title: entry.done === null ? entry.line : withLocalTime(entry.line), ariaCurrent: entry.id === current ? "true" : null, onclick: guarded(() => open(entry.id)) },
      h("span.name", {}, `${titleOf(entry.type)} ${entry.id}`),
      h("span.name.muted.small", {}, entry.agent ?? entry.source),
    );
    Object.assign(box.style, { left: `${x}px`, top: `${y}px`, width: `${WIDTH}px`, height: `${HEIGHT}px` });
    return box;
  });
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  svg.appendChild(document.createElementNS(svg.namespaceURI, "path")).setAttribute("d", arrows.join(""));
  Object.assign(svg.style, { width: `${(heights.length - 1) * ACROSS + WIDTH}px`, height: `${Math.max(...heights) * DOWN}px` });
  return h("div.provenance", { role: "group", ariaLabel: "Provenance" }, svg, boxes);
}
