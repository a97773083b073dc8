// The owner's dialog for adding, testing and removing models, and the choice on the first start.

import { api } from "./api.js";
import { button, confirmThen, dialog, fill, guarded, h, toast } from "./dom.js";

/** @param {string} calls */
export const formatName = (calls) => ({ text: "! lines", native: "native calls" })[calls] ?? calls;

const PROTOCOLS = {
  openai: "Chat Completions (most servers)",
  responses: "OpenAI Responses",
  anthropic: "Anthropic",
  gemini: "Gemini",
};

/** @param {() => Promise<Api.Models>} reload */
export async function showModels(reload) {
  const list = h("ul.list");
  const draw = async () => {
    const { models } = await reload();
    fill(list, models.map((model, index) => row(model, index === 0, draw)));
  };
  await draw();
  dialog("Models", [list, h("h3", {}, "Add a model"), additionForm(draw)]);
}

/** @param {Api.ModelOffer[]} offers Empty for anyone but the owner. @param {() => Promise<unknown>} reload */
export function offerForm(offers, reload) {
  if (offers.length === 0) return h("p.concern", {}, "The owner of this server has not chosen a model yet.");
  const line = (/** @type {Api.ModelOffer} */ { id, title, note, suggested }) => {
    const name = suggested === null ? null : h("input", { value: suggested, required: true, ariaLabel: `Model at ${title}` });
    const status = h("div", { role: "status" });
    const onsubmit = guarded(async () => {
      await report(status, () => api("POST", "model-offers", { id, model: name?.value.trim() }).then(() => ""));
      await reload();
    });
    const about = h("div.grow", {}, h("strong", {}, title), h("div.muted", {}, note), name, status);
    return h("li", {}, h("form.line", { onsubmit }, about, h("button", { ariaLabel: `Use ${title}` }, "Use")));
  };
  return h(
    "div.offers",
    {},
    h("h3", {}, "Choose a model"),
    h("p.muted.small", {}, "Nothing is sent or downloaded until you choose. You can add more under Models."),
    h("ul.list", {}, offers.map(line)),
  );
}

/** @param {Api.Model} model @param {boolean} isDefault @param {() => Promise<void>} draw */
function row(model, isDefault, draw) {
  const path = /** @type {const} */ (`models/${encodeURIComponent(model.name)}`);
  const status = h("div", { role: "status" });
  const test = () => report(status, () => api("POST", `${path}/test`).then(findings));
  const remove = () =>
    confirmThen(`Remove ${model.label}?`, "Its key goes too. Chats that use it will ask for another model.", "Remove", () => api("DELETE", path).finally(draw));
  const about = h(
    "div.grow",
    {},
    h("strong", {}, model.label),
    isDefault && h("span.badge", {}, "Default"),
    h("div.muted", {}, [model.is_local ? "On this machine" : !model.is_added && "Set on the server", formatName(model.calls)].filter(Boolean).join(" · ")),
    model.problem && h("div.error", {}, model.problem),
  );
  const line = h(
    "div.line",
    {},
    about,
    !model.is_local && Object.assign(button("Test", test), { ariaLabel: `Test ${model.label}` }),
    model.is_added && Object.assign(button("Remove", remove), { ariaLabel: `Remove ${model.label}` }),
  );
  return h("li", {}, line, status);
}

/** @param {() => Promise<void>} draw */
function additionForm(draw) {
  const select = (/** @type {Record<string, string>} */ choices) =>
    h("select", {}, Object.entries(choices).map(([value, text]) => h("option", { value }, text)));
  const dollars = () => h("input", { type: "number", min: "0", step: "any" });
  const model = h("input", { required: true, placeholder: "Such as qwen3:8b", autocapitalize: "off" });
  const protocol = select(PROTOCOLS);
  const address = h("input", { type: "url", placeholder: "Empty for the provider's own" });
  const key = h("input", { type: "password", autocomplete: "new-password", placeholder: "Never shown again" });
  const name = h("input", { placeholder: "The model's own" });
  const size = h("input", { type: "number", min: "512", placeholder: "Ask the server" });
  const calls = select({ "": "The best one known", text: formatName("text"), native: formatName("native") });
  const images = select({ "": "Ask the server", yes: "Yes", no: "No" });
  const temperature = h("input", { type: "number", min: "0", step: "any" });
  const [input, output, cached] = [dollars(), dollars(), dollars()];
  const number = (/** @type {HTMLInputElement} */ field) => (field.value ? field.valueAsNumber : undefined);
  const entered = () => ({
    name: name.value.trim() || model.value.trim(),
    model: model.value.trim(),
    api: protocol.value,
    base_url: address.value.trim() || undefined,
    key: key.value || undefined,
    window: number(size),
    calls: calls.value || undefined,
    images: images.value ? images.value === "yes" : undefined,
    options: { temperature: number(temperature) },
    price: input.value || output.value || cached.value ? { input: number(input), output: number(output), cached: number(cached) } : undefined,
  });

  const status = h("p", { role: "status" });
  const test = () => form.reportValidity() && report(status, () => api("POST", "models/test", entered()).then(findings));
  const add = async () => {
    await api("POST", "models", entered());
    form.reset();
    toast("Added");
    await draw();
    return "";
  };
  const pair = (/** @type {Record<string, HTMLElement>} */ fields) =>
    h("div.pair", {}, Object.entries(fields).map(([label, field]) => h("label", {}, label, field)));
  const more = {
    "Name in the picker": name,
    "Context window, in tokens": size,
    "Call format": calls,
    "Sees images": images,
    Temperature: temperature,
    "$ for a million input tokens": input,
    "$ for a million output tokens": output,
    "$ for a million cached tokens": cached,
  };
  /** @type {HTMLFormElement} */
  const form = h(
    "form.new-model",
    // What a test found no longer holds once a field changes.
    { onsubmit: guarded(() => report(status, add)), oninput: () => fill(status, []) },
    pair({ "Model name": model, Protocol: protocol, Address: address, "API key": key }),
    h("details", {}, h("summary", {}, "More settings"), pair(more)),
    h("div.buttons", {}, h("button.primary", {}, "Add"), button("Test", test)),
    status,
  );
  return form;
}

/** @param {Api.Findings} found */
const findings = ({ window, calls, sees_images }) =>
  `It answers. Window: ${window.toLocaleString("en")} tokens. Call format: ${formatName(calls)}. ${sees_images ? "Sees" : "Does not see"} images.`;

/** Shows how `action` went, in a place that outlasts a toast. @param {HTMLElement} status @param {() => Promise<string>} action */
async function report(status, action) {
  fill(status, [h("span.muted", {}, "Trying…")]);
  fill(status, [await action().then((text) => text && h("span.good", {}, text), (error) => h("span.error", {}, error.message))]);
  status.scrollIntoView({ block: "nearest" });
}
