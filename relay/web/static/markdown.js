// Markdown as elements, built from marked's tokens. HTML stays text and images become links.

import { copyButton, h } from "./dom.js";
import { dataTable } from "./table.js";
import { lexer } from "./vendor/marked.js";

/** @import { Cell, Table, Token } from "./vendor/marked.js" */
/** @import { Child } from "./dom.js" */

/** @type {Record<string, string>} */
const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"', "#39": "'", nbsp: "\u00a0" };
/** The Markdown that each block was built from. @type {WeakMap<Element, string>} */
const sources = new WeakMap();

/**
 * Shows `text` in `element`. Unchanged blocks are kept, so that the user's selection survives.
 * @param {HTMLElement} element @param {string} text
 */
export function showMarkdown(element, text) {
  /** @type {Token[]} */ let blocks;
  try {
    blocks = lexer(text, { gfm: true, breaks: true }).filter((token) => !["space", "def"].includes(token.type));
  } catch {
    blocks = [{ type: "paragraph", raw: text, tokens: [{ type: "html", raw: text }] }];
  }
  const old = [...element.children];
  const firstChanged = blocks.findIndex((token, index) => sources.get(old[index]) !== token.raw);
  const kept = firstChanged < 0 ? blocks.length : firstChanged;
  for (const child of old.slice(kept)) child.remove();
  for (const token of blocks.slice(kept)) {
    const block = h("div", {}, node(token));
    sources.set(block, token.raw);
    element.append(block);
  }
}

/** @param {Token[]} tokens */
const nodes = (tokens = []) => tokens.flatMap(node);

/** @param {Token} token @returns {Child | Child[]} */
function node(token) {
  switch (token.type) {
    case "paragraph":
      return h("p", {}, nodes(token.tokens));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, {}, nodes(token.tokens));
    case "text":
      if (token.tokens) return nodes(token.tokens);
      return token.text.replace(/&(amp|lt|gt|quot|#39|nbsp);/g, (_, name) => ENTITIES[name]);
    case "escape":
      return token.text;
    case "heading":
      return h(`h${Math.min(token.depth + 1, 6)}`, {}, nodes(token.tokens));
    case "codespan":
      return h("code", {}, token.text);
    case "code":
      return codeBlock(token.text, token.lang);
    case "list":
      return h(token.ordered ? "ol" : "ul", { start: token.start || 1 }, token.items.map(listItem));
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return table(token);
    case "link":
      return link(token.href, nodes(token.tokens));
    case "image":
      // Loading the image would send another host whatever the model put in its URL.
      return link(token.href, [`Image: ${token.text || token.href}`]);
    case "br":
    case "hr":
      return h(token.type);
    case "space":
      return [];
    default:
      return token.raw;
  }
}

/** @param {{tokens: Token[]}} item */
const listItem = (item) => h("li", {}, nodes(item.tokens));

/** @param {string} text @param {string} [language] */
const codeBlock = (text, language) =>
  h("figure", {}, h("figcaption", {}, h("span", {}, language), copyButton(() => text)), h("pre", { tabIndex: 0 }, h("code", {}, text)));

/** @param {Table} token */
function table(token) {
  /** @param {Cell} cell */
  const cellOf = ({ tokens, align }) => {
    const content = h("span", {}, nodes(tokens));
    return { text: content.textContent, content, align: align ?? "left" };
  };
  return dataTable(token.header.map(cellOf), token.rows.map((cells) => cells.map(cellOf)));
}

/** @param {string} href @param {Child[]} content */
function link(href, content) {
  const asset = /^asset:\/\/(\w+)$/.exec(href);
  if (asset) return h("a", { href: `api/assets/${asset[1]}`, download: "" }, content);
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return h("span", {}, content);
  return h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, content);
}
