// What the searches in chats and in memory share: marked words, links and pages.

import { h, visible } from "./dom.js";

/** @param {Api.Span[]} spans */
export const withMarks = (spans) => spans.map(({ text, marked }) => (marked ? h("mark", {}, text) : text));

/** Only a web address becomes a link. @param {string | null} address */
export function savedLink(address) {
  if (!address || !/^https?:\/\//.test(address)) return null;
  return h("a.saved-link.name.small", { href: address, title: address, target: "_blank", rel: "noopener noreferrer" }, visible(address));
}

/**
 * Returns the first `count` results, however few the server gives at a time.
 * @template T
 * @param {number} count
 * @param {(range: string) => Promise<T[]>} request Gets the `limit` and `offset` of a query string.
 */
export async function firstResults(count, request) {
  /** @type {T[]} */ const results = [];
  while (results.length < count) {
    const limit = Math.min(count - results.length, 200);
    const page = await request(`limit=${limit}&offset=${results.length}`);
    results.push(...page);
    if (page.length < limit) break;
  }
  return results;
}
