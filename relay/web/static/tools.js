// The dialog that shows how an MCP server's tools have changed, and accepts those changes.

import { api } from "./api.js";
import { section } from "./cards.js";
import { dialog, fill, guarded, h, toast, visible } from "./dom.js";

const KINDS = { new: "New", changed: "Changed", removed: "Removed" };

/** @param {string} name @param {() => unknown} then */
export async function reviewTools(name, then) {
  const body = h("div", {}, h("p.muted", { role: "status" }, "Asking the server for its tools…"));
  const box = dialog(`Tools of ${name}`, [body], ".wide");

  /** @param {Api.ToolReview} review @param {string} warning */
  const form = ({ changes, digest }, warning) => {
    const rows = changes.map((change) => ({ change, tick: h("input", { type: "checkbox", checked: true }) }));
    const onsubmit = guarded(async () => {
      const tools = rows.filter(({ tick }) => tick.checked).map(({ change }) => change.tool);
      if (tools.length === 0) throw new Error("Choose a tool first.");
      try {
        await api("POST", `plugins/${name}/tools`, { digest, tools });
      } catch (error) {
        return look(error instanceof Error ? error.message : String(error));
      }
      box.close();
      toast("Accepted");
      await then();
    });
    return h(
      "form",
      { onsubmit },
      warning && h("p.error", { role: "alert" }, warning),
      h("p", {}, "No model sees a change until you accept it. A tool that is marked [read] runs without asking."),
      h("ul.list", {}, rows.map(({ change, tick }) => row(change, tick))),
      h("div.buttons", {}, h("button.primary", {}, "Accept")),
    );
  };
  /** @param {string} warning @returns {Promise<void>} */
  const look = async (warning) => {
    try {
      const review = await api("GET", `plugins/${name}/tools`);
      fill(body, [review.changes.length > 0 ? form(review, warning) : h("p.good", {}, "Its tools are as you accepted them.")]);
    } catch (error) {
      fill(body, [h("pre.error", { role: "alert" }, error instanceof Error ? error.message : String(error))]);
    }
    await then();
  };
  await look("");
}

/** @param {Api.ToolChange} change @param {HTMLInputElement} tick */
const row = ({ tool, kind, before, after }, tick) =>
  h(
    "li",
    {},
    h("label.choice", {}, tick, h("code", {}, visible(tool)), h("span.badge.warn", {}, KINDS[kind])),
    h("div.pair", {}, before && section("Accepted", before), after && section("Offered now", after)),
  );
