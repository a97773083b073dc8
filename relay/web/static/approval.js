// The question whether to send a request, or a list of requests.

import { api } from "./api.js";
import { button, guarded, h, visible } from "./dom.js";

/** @param {Api.Approval} approval */
export function approvalForm(approval) {
  const rows = approval.rows.length > 1 ? approval.rows : [];
  const ticks = rows.map(() => h("input", { type: "checkbox", checked: true }));
  const reason = h("input", { placeholder: "Reason for the model (optional)", ariaLabel: "Reason for declining", maxLength: 4000 });
  /** @param {{approve: boolean, always?: boolean, reason?: string}} decision */
  const decide = (decision) => {
    const skip = ticks.flatMap((tick, position) => (tick.checked ? [] : [position]));
    return api("POST", `approvals/${approval.id}`, { ...decision, skip, wait: false });
  };
  const decline = guarded(() => decide({ approve: false, reason: reason.value }));
  const destroys = approval.effect === "destructive";
  const grants = approval.grants.map((one) => (one.source ? `pass data from ${one.source} to ${one.plugin}` : `run ${one.plugin} ${one.command}`));
  const heading = h("strong");
  const count = () => {
    const ticked = ticks.filter(({ checked }) => checked).length;
    const what = rows.length ? `${ticked < rows.length ? `${ticked} of ` : ""}these ${rows.length} requests` : destroys ? "this" : "this request";
    heading.textContent = `Send ${what}?${destroys ? " It cannot be undone." : ""}`;
  };
  count();
  return h(
    "div.approval",
    { role: "group", ariaLabel: "Approval", onchange: count },
    h("p", {}, heading),
    approval.concern && h("p.concern", {}, approval.concern),
    approval.sent_before.length > 0 && h("section", {}, h("h3", {}, "Sent before"), h("pre", { tabIndex: 0 }, visible(approval.sent_before.join("\n\n")))),
    rows.length ? rowList(rows, ticks) : h("pre", { tabIndex: 0 }, visible(approval.request)),
    h(
      "div.buttons",
      {},
      button("Allow once", () => decide({ approve: true }), destroys ? ".danger" : ".primary"),
      grants.length > 0 && button("Always allow", () => decide({ approve: true, always: true })),
      h("form.decline", { onsubmit: decline }, reason, h("button", {}, "Decline")),
    ),
    grants.length > 0 && h("p.muted.small", {}, `“Always” lets the model ${grants.join(" and ")} without asking.`),
  );
}

/** @param {Api.Row[]} rows @param {HTMLInputElement[]} ticks */
function rowList(rows, ticks) {
  const item = (/** @type {Api.Row} */ { label, request }, /** @type {number} */ position) => {
    const exact = h("details", {}, h("summary.muted.small", {}, visible(request.split("\n")[0])), h("pre", { tabIndex: 0 }, visible(request)));
    return h("li", {}, h("label", {}, ticks[position], visible(label)), exact);
  };
  return h("ul.rows", {}, rows.map(item));
}
