// The question whether to send a request, or a list of requests.

import { api } from "./api.js";
import { ArgumentList, valueList } from "./arguments.js";
import { button, guarded, h, visible } from "./dom.js";

/** @param {Api.Approval} approval */
export function approvalForm(approval) {
  const { summary, concern } = approval;
  const rows = approval.rows.length > 1 ? approval.rows : [];
  const ticks = rows.map(() => h("input", { type: "checkbox", checked: true }));
  const values = new ArgumentList(summary, approval.correctable);
  const rowValues = rows.map((row, position) => new ArgumentList(row.summary, row.correctable, `Row ${position}: `));
  const editable = [values, ...rowValues].filter(({ isEditable }) => isEditable);
  const allChanges = () => {
    const byRow = rowValues.map((list, position) => [position, ticks[position].checked && list.changes()]).filter(([, changes]) => changes);
    return byRow.length > 0 ? Object.fromEntries(byRow) : values.changes();
  };
  const reason = h("input", { placeholder: "Reason (optional)", ariaLabel: "Reason for declining", maxLength: 4000 });
  /** @param {object} decision */
  const decide = (decision) => {
    const skip = ticks.flatMap((tick, position) => (tick.checked ? [] : [position]));
    return api("POST", `approvals/${approval.id}`, { ...decision, skip, wait: false });
  };
  /** @param {boolean} always */
  const allow = async (always) => {
    if (!editable.every((list) => list.isComplete())) return;
    const changes = allChanges();
    await decide({ approve: true, always, changes }).catch((error) => {
      if (!changes || error.status !== 400) throw error;
      for (const list of editable.toReversed()) list.showFaults(error.message);
    });
  };
  const decline = guarded(() => decide({ approve: false, reason: reason.value }));
  const destroys = approval.effect === "destructive";
  const grants = approval.grants.map((one) => (one.source ? `pass data from ${one.source} to ${one.plugin}` : `run ${one.plugin} ${one.command}`));
  const question = h("strong");
  const update = () => {
    const ticked = ticks.filter(({ checked }) => checked).length;
    const what = rows.length ? `${ticked < rows.length ? `${ticked} of ` : ""}these ${rows.length} requests` : destroys ? "this" : "this request";
    question.textContent = `Send ${what}?${destroys ? " It cannot be undone." : ""}`;
  };
  update();
  const correct = button("Correct", () => {
    // Backwards, so that the focus ends in the first.
    for (const list of editable.toReversed()) list.edit();
    correct.remove();
  });
  const step = approval.rows.length === 1 && approval.rows[0].summary;
  return h(
    "div.approval",
    { role: "group", ariaLabel: "Approval", tabIndex: -1, onchange: update },
    summary && h("p.action", {}, headline(summary)),
    values.element,
    step && [h("p.muted.small", {}, `It sends: ${visible(step.action)}`), valueList(step.arguments)],
    rows.length > 0 && h("ul.rows", {}, rows.map((row, position) => rowItem(row, ticks[position], rowValues[position], Boolean(concern)))),
    concern && h("p.concern", {}, concern),
    approval.sent_before.length > 0 && h("section", {}, h("h3", {}, "Sent before"), exact(approval.sent_before.join("\n\n"))),
    rows.length === 0 && h("details.exact", { open: !summary || Boolean(concern) }, values.exactTitle, exact(approval.request)),
    h("p", {}, question),
    h(
      "div.buttons",
      {},
      button("Allow once", () => allow(false), destroys ? ".danger" : ".primary"),
      grants.length > 0 && button("Always allow", () => allow(true)),
      editable.length > 0 && correct,
      h("form.decline", { onsubmit: decline }, reason, h("button", {}, "Decline")),
    ),
    grants.length > 0 && h("p.muted.small", {}, `“Always” lets the model ${grants.join(" and ")} without asking.`),
  );
}

/** @param {Api.CallSummary} summary */
const headline = ({ action, service }) => h("span", {}, h("strong", {}, visible(action)), h("span.muted", {}, ` · ${visible(service)}`));

/** @param {string} text */
const exact = (text) => h("pre", { tabIndex: 0 }, visible(text));

/** @param {Api.Row} row @param {HTMLInputElement} tick @param {ArgumentList} values @param {boolean} open */
function rowItem({ label, request, summary }, tick, values, open) {
  // Rows often share their description, so the values tell them apart for a screen reader too.
  tick.ariaLabel = visible(summary ? `${summary.action}: ${label}` : label);
  return h(
    "li",
    {},
    h("label", {}, tick, summary ? headline(summary) : visible(label)),
    values.element,
    h("details.exact", { open }, values.exactTitle, exact(request)),
  );
}
