// The form for a question that an MCP server asks in the middle of a call.

import { api } from "./api.js";
import { button, guarded, h, visible } from "./dom.js";

const INPUT_TYPES = new Map([["email", "email"], ["uri", "url"], ["date", "date"]]);
const YES_OR_NO = [{ value: true, title: "Yes" }, { value: false, title: "No" }];

/** @typedef {{element: HTMLElement, read: () => unknown}} Control `read` gives undefined for a field that is left out. */
/** @typedef {{value: unknown, title: string}} Choice */

/** @param {Api.Approval} approval @param {Api.Form} form */
export function question(approval, { schema }) {
  const controls = Object.entries(schema.properties ?? {}).map(([name, field]) => ({
    name,
    ...control(name, field, schema.required?.includes(name) ?? false),
  }));
  const problem = h("p.error", { role: "alert" });
  const decide = (/** @type {object} */ decision) => api("POST", `approvals/${approval.id}`, { ...decision, wait: false });
  const onsubmit = guarded(async () => {
    const answers = Object.fromEntries(controls.map(({ name, read }) => [name, read()]));
    problem.textContent = "";
    await decide({ approve: true, answers }).catch((error) => {
      problem.textContent = error.message;
    });
  });
  return h(
    "form.approval.form",
    { onsubmit, ariaLabel: "Question", tabIndex: -1 },
    h("p.asks", {}, visible(approval.concern ?? "")),
    controls.map(({ element }) => element),
    problem,
    h("div.buttons", {}, h("button.primary", {}, controls.length > 0 ? "Send answer" : "Agree"), button("Decline", () => decide({ approve: false }))),
    h("p.muted.small", {}, `The answer goes to the server of ${approval.call.plugin}. Never enter a password here.`),
  );
}

/** @param {string} name @param {Api.Field} field @param {boolean} required @returns {Control} */
function control(name, field, required) {
  const title = [visible(field.title || name), !required && h("span.muted", {}, " (optional)")];
  const about = field.description && h("span.muted.small", {}, visible(field.description));
  if (field.type === "array" && choicesOf(field.items ?? {}).length > 0) {
    const { boxes, read } = several(field, required);
    return { element: h("fieldset", {}, h("legend", {}, title), about, boxes), read };
  }
  const choices = field.type === "boolean" ? YES_OR_NO : choicesOf(field);
  const { element, read } = choices.length > 0 ? oneOf(choices, field, required) : typed(field, required);
  return { element: h("label", {}, h("span", {}, title), element, about), read };
}

/** @param {Api.Field} field @returns {Choice[]} */
function choicesOf(field) {
  const titled = (field.oneOf ?? field.anyOf ?? []).filter((one) => one.const !== undefined);
  return [
    ...titled.map((one) => ({ value: one.const, title: one.title ?? String(one.const) })),
    ...(field.enum ?? []).map((value, index) => ({ value, title: String(field.enumNames?.[index] ?? value) })),
  ];
}

/** Nothing is chosen for the user but the server's default. @param {Choice[]} choices @param {Api.Field} field @param {boolean} required */
function oneOf(choices, field, required) {
  const options = choices.map(({ value, title }, index) => h("option", { value: String(index), selected: value === field.default }, visible(title)));
  const hasDefault = choices.some(({ value }) => value === field.default);
  const element = h("select", { required }, !hasDefault && h("option", { value: "" }), options);
  return { element, read: () => (element.value ? choices[Number(element.value)].value : undefined) };
}

/** @param {Api.Field} field @param {boolean} required */
function several(field, required) {
  const defaults = Array.isArray(field.default) ? field.default : [];
  const choices = choicesOf(field.items ?? {}).map((one) => ({ ...one, box: h("input", { type: "checkbox", checked: defaults.includes(one.value) }) }));
  const read = () => {
    const values = choices.filter(({ box }) => box.checked).map(({ value }) => value);
    return values.length > 0 || required || defaults.length > 0 ? values : undefined;
  };
  return { boxes: choices.map(({ box, title }) => h("label.choice", {}, box, visible(title))), read };
}

/** A number is sent as it was typed, so that the browser rounds nothing. @param {Api.Field} field @param {boolean} required */
function typed(field, required) {
  const usual = field.default ?? "";
  const value = typeof usual === "string" ? usual : JSON.stringify(usual);
  const isNumber = field.type === "number" || field.type === "integer";
  const element = h("input", { type: isNumber ? "number" : (INPUT_TYPES.get(field.format ?? "") ?? "text"), value, required, autocomplete: "off" });
  if (isNumber) Object.assign(element, { step: field.type === "integer" ? "1" : "any", min: field.minimum ?? "", max: field.maximum ?? "" });
  if (field.format === "date-time") element.placeholder = "2030-01-31T09:00:00Z";
  // A default that was cleared must not come back unseen.
  return { element, read: () => (element.value || value ? element.value : undefined) };
}
