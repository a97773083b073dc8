// The form that makes a routine, or changes one.

import { api } from "./api.js";
import { button, dialog, fill, guarded, h, iconButton, toast } from "./dom.js";
import { ownZone, scheduleField, select } from "./schedule-field.js";

const TRIGGERS = { schedule: "On a schedule", webhook: "When a webhook is called", reminders: "When a reminder is due" };

/** @param {Api.Routine | null} routine @param {() => Promise<unknown>} saved */
export async function editRoutine(routine, saved) {
  const plugins = (await api("GET", "plugins")).plugins;
  const callable = plugins.filter(({ name, callable }) => callable && name !== "routines");
  const name = h("input", { value: routine?.name ?? "", required: true, maxLength: 100 });
  const trigger = select(TRIGGERS, (routine?.webhook && "webhook") || (routine?.reminders && "reminders") || "schedule");
  const schedule = scheduleField(routine?.schedule ?? "0 8 * * *", routine?.zone ?? ownZone());
  const signing = signingField(routine?.signed ?? false);
  const prompt = h("textarea", { value: routine?.prompt ?? "", required: true, rows: 3, placeholder: "Such as: What is due today?" });
  const assistants = [...plugins.filter(({ members }) => members).map(({ name }) => name), routine?.assistant ?? ""];
  const assistant = select({ "": "Relay", ...Object.fromEntries(assistants.filter(Boolean).map((one) => [one, one])) }, routine?.assistant ?? "");
  const writers = callable.filter(({ members }) => !members);
  const allow = allowField(writers, routine?.allow ?? []);
  const sources = sourcesField(callable, routine?.sources ?? []);
  const notify = callField(writers, routine?.notify ?? "", "Send through", "Nothing; I read it here", 'Such as topic=alerts message="{answer}"');
  const work = h(
    "fieldset",
    {},
    h("label", {}, "What to do", prompt),
    h("label", {}, "Assistant", assistant),
    h("h3", {}, "Writes that it may send without asking"),
    hint("Any other write waits for your approval, and so does anything that cannot be undone."),
    allow.element,
    sources.element,
  );
  const forReminders = h("fieldset", {}, hint("Each reminder is sent as it comes due, through the command below."));

  const showTrigger = () => {
    const shown = new Map([
      [schedule.element, trigger.value === "schedule"],
      [signing.element, trigger.value === "webhook"],
      [forReminders, trigger.value === "reminders"],
      [work, trigger.value !== "reminders"],
    ]);
    // A disabled field is not required.
    for (const [fields, isShown] of shown) fields.hidden = fields.disabled = !isShown;
    notify.command.required = trigger.value === "reminders";
  };
  trigger.onchange = showTrigger;
  showTrigger();

  const entered = () => ({
    name: name.value,
    schedule: null,
    webhook: trigger.value === "webhook",
    reminders: trigger.value === "reminders",
    notify: notify.entered() || null,
    zone: routine?.zone ?? ownZone(),
    ...(trigger.value === "schedule" && schedule.entered()),
    ...(trigger.value === "webhook" && signing.entered()),
    ...(trigger.value === "reminders"
      ? { prompt: "", assistant: null, allow: [], sources: [] }
      : { prompt: prompt.value, assistant: assistant.value || null, allow: allow.entered(), sources: sources.entered() }),
  });
  const problem = h("p.error", { role: "alert" });
  const save = async () => {
    try {
      await (routine ? api("PATCH", `routines/${routine.id}`, entered()) : api("POST", "routines", entered()));
    } catch (error) {
      problem.textContent = error instanceof Error ? error.message : String(error);
      return problem.scrollIntoView({ block: "nearest" });
    }
    box.close();
    toast("Saved");
    await saved();
  };
  const form = h(
    "form.routine",
    { onsubmit: guarded(save), oninput: () => fill(problem, []) },
    h("div.pair", {}, h("label", {}, "Name", name), h("label", {}, "Runs", trigger)),
    [schedule.element, signing.element, forReminders, work],
    h("h3", {}, "Where else the answer goes"),
    notify.element,
    problem,
    h("div.buttons", {}, h("button.primary", {}, "Save"), button("Cancel", () => box.close())),
  );
  const box = dialog(routine ? "Edit routine" : "New routine", [form]);
  name.focus();
}

/** @param {string} text */
const hint = (text) => h("p.muted.small", {}, text);

/** @param {boolean} isSigned */
function signingField(isSigned) {
  const placeholder = isSigned ? "Set; type to replace it" : "Optional; never shown again";
  const secret = h("input", { type: "password", autocomplete: "new-password", placeholder });
  const drop = h("input", { type: "checkbox" });
  drop.onchange = () => Object.assign(secret, { disabled: drop.checked });
  const element = h(
    "fieldset",
    {},
    h("label", {}, "Signing secret", secret),
    isSigned && h("label.choice", {}, drop, "Stop checking signatures"),
    hint("The list of routines shows the address to call. With a secret, the sender must also sign each delivery, as GitHub and Gitea do."),
  );
  const entered = () => (drop.checked ? { signing_secret: null } : { signing_secret: secret.value || undefined });
  return { element, entered };
}

/** @param {Api.Plugin[]} plugins @param {string[]} lines */
function allowField(plugins, lines) {
  /** @type {Set<ReturnType<typeof callField>>} */ const fields = new Set();
  const list = h("div");
  const add = (/** @type {string} */ line) => {
    const field = callField(plugins, line, "Allowed write", "Choose…", "Any; or fix some, as name=value");
    const remove = () => {
      fields.delete(field);
      row.remove();
      adder.focus();
    };
    const row = h("div.line.allowed", {}, field.element, iconButton("close", "Remove this write", remove));
    fields.add(field);
    list.append(row);
    return field;
  };
  const adder = button("Allow a write", () => add("").command.focus());
  for (const line of lines) add(line);
  return { element: h("div", {}, list, adder), entered: () => [...fields].map((field) => field.entered()).filter(Boolean) };
}

/** @param {Api.Plugin[]} plugins @param {string[]} chosen */
function sourcesField(plugins, chosen) {
  const names = new Set([...plugins.map(({ name }) => name), ...chosen]);
  const boxes = [...names].map((value) => h("input", { type: "checkbox", value, checked: chosen.includes(value) }));
  const element = h(
    "details",
    { open: chosen.length > 0 },
    h("summary", {}, "Data from other plugins"),
    hint("Once it has read from another plugin, an allowed write asks after all, unless you tick that plugin here."),
    boxes.map((box) => h("label.choice", {}, box, box.value)),
  );
  return { element, entered: () => boxes.filter((box) => box.checked).map((box) => box.value) };
}

/**
 * A choice among the plugins' writes, and arguments for the chosen one.
 * @param {Api.Plugin[]} plugins @param {string} line @param {string} label @param {string} none @param {string} placeholder
 */
function callField(plugins, line, label, none, placeholder) {
  const [, chosen = "", rest = ""] = /^\s*!?(\S+\s*\S*)\s*(.*)$/s.exec(line) ?? [];
  const writes = new Map(plugins.flatMap(({ name, commands }) => commands.filter(({ effect }) => effect === "write").map((one) => [`${name} ${one.name}`, one])));
  // One that was written elsewhere, or whose plugin is gone, is kept as it is.
  const names = [...new Set([...writes.keys(), chosen])].filter(Boolean);
  const command = select({ "": none, ...Object.fromEntries(names.map((one) => [one, one])) }, chosen);
  const values = h("input", { value: rest, placeholder, autocapitalize: "off", spellcheck: false });
  const valuesLabel = h("label", {}, "Arguments", values);
  const about = hint("");
  const describe = () => {
    const found = writes.get(command.value);
    const takes = found?.args.map(({ name, required }) => (required ? `${name} (required)` : name)).join(", ");
    about.textContent = [found?.description, takes && `Takes ${takes}`].filter(Boolean).join(" · ");
    valuesLabel.hidden = !command.value;
  };
  command.onchange = describe;
  describe();
  const element = h("div.grow", {}, h("div.pair", {}, h("label", {}, label, command), valuesLabel), about);
  return { element, command, entered: () => command.value && `${command.value} ${values.value}`.trim() };
}
