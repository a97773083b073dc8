// Completes a manifest's field names and values from its JSON Schema.

import { syntaxTree } from "./vendor/codemirror.js";

/** @typedef {import("./vendor/codemirror.js").SyntaxNode} SyntaxNode */
/** @typedef {(string | null)[]} Path The names from the root down. Null stands for an item of a list. */

/** A schema, and those that it refers to or offers as alternatives. @param {Api.Schema} root @param {Api.Schema | undefined} schema @returns {Api.Schema[]} */
function expanded(root, schema) {
  if (typeof schema !== "object") return [];
  const named = schema.$ref ? root.$defs?.[schema.$ref.replace("#/$defs/", "")] : undefined;
  return [schema, ...[named, ...(schema.anyOf ?? []), ...(schema.oneOf ?? [])].flatMap((one) => expanded(root, one))];
}

/** @param {Api.Schema} root @param {Path} path */
function schemasAt(root, path) {
  let found = [root];
  for (const name of path) {
    found = found.flatMap((one) => expanded(root, name === null ? one.items : (one.properties?.[name] ?? one.additionalProperties)));
  }
  return found;
}

/** @param {SyntaxNode} property @param {string} text */
function nameOf(property, text) {
  const name = property.getChild("PropertyName");
  return name ? text.slice(name.from + 1, name.to - 1) : "";
}

/** @param {SyntaxNode} container @param {string} text */
function pathTo(container, text) {
  /** @type {Path} */ const path = [];
  for (let node = container.parent; node; node = node.parent) {
    if (node.name === "Property") path.unshift(nameOf(node, text));
    if (node.name === "Array") path.unshift(null);
  }
  return path;
}

/** @param {Api.Schema[]} schemas @param {string[]} present @param {string} suffix */
const fieldOptions = (schemas, present, suffix) =>
  schemas
    .flatMap((one) => Object.entries(one.properties ?? {}))
    .filter(([name]) => !present.includes(name))
    .map(([name, { description }]) => ({ label: `"${name}"`, apply: `"${name}"${suffix}`, info: description }));

/** @param {Api.Schema[]} schemas */
const valueOptions = (schemas) =>
  schemas
    .flatMap((one) => one.enum ?? one.examples ?? (one.type === "boolean" ? [true, false] : []))
    .map((value) => ({ label: JSON.stringify(value), apply: JSON.stringify(value) }));

/** @param {Api.Schemas} schemas @returns {import("./vendor/codemirror.js").CompletionSource} */
export const completionFrom = (schemas) => (context) => {
  const { state, pos, explicit } = context;
  const text = state.doc.toString();
  const typed = context.matchBefore(/"?[\w$-]*/);
  if (!typed || (typed.from === pos && !explicit)) return null;

  // What is being typed is rarely valid JSON yet, so the text before it says whether it is a name or a value.
  const before = text.slice(0, typed.from).trimEnd();
  const mark = syntaxTree(state).resolveInner(before.length, -1);
  if (!["{", "[", ",", ":"].includes(mark.name) || !mark.parent) return null;
  const container = mark.parent;
  const isAssistant = syntaxTree(state).topNode.getChild("Object")?.getChildren("Property").some((one) => nameOf(one, text) === "plugins");
  const root = isAssistant ? schemas.assistant : schemas.manifest;
  const path = pathTo(container, text);
  const rest = typed.from < pos && text[typed.from] === '"' ? (/^[\w$-]*"/.exec(text.slice(pos, pos + 200))?.[0] ?? "") : "";
  const end = pos + rest.length;

  let options = valueOptions(schemasAt(root, [...path, container.name === "Property" ? nameOf(container, text) : null]));
  if (container.name === "Object") {
    const others = container.getChildren("Property").filter((one) => one.from !== typed.from);
    const suffix = /^\s*:/.test(text.slice(end, end + 200)) ? "" : ": ";
    options = fieldOptions(schemasAt(root, path), others.map((one) => nameOf(one, text)), suffix);
  }
  // A choice also replaces the closing quote, which the editor may have added already.
  /** @param {string} insert @returns {import("./vendor/codemirror.js").Apply} */
  const replacing = (insert) => (view) => view.dispatch({ changes: { from: typed.from, to: end, insert }, selection: { anchor: typed.from + insert.length } });
  return { from: typed.from, options: options.map((option) => ({ ...option, apply: replacing(option.apply) })) };
};
