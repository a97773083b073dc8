// Starts the page, and opens the conversation that the URL names.

import { ApiError, api, sendMessage } from "./api.js";
import { guardDoubleClicks } from "./clicks.js";
import { Composer } from "./composer.js";
import { $, button, debounced, fill, guarded, h, icon, toast } from "./dom.js";
import { Draft } from "./draft.js";
import { showKeys, showPermissions } from "./account.js";
import { showRoutines } from "./routines.js";
import { refreshRuns } from "./runs.js";
import { showMemory } from "./memory.js";
import { showModels } from "./models.js";
import { Picker } from "./picker.js";
import { hasToolsToReview, showPlugins } from "./plugins.js";
import { showReminders } from "./reminders.js";
import { currentUser, leave, restart, setUser } from "./session.js";
import { offerExport, remove, rename, showChats } from "./sidebar.js";
import { onChange, startStream } from "./stream.js";
import { Thread } from "./thread.js";
import { zone } from "./time.js";

const THEMES = ["system", "light", "dark"];

/** @type {Chat} */ let chat = { title: "", plugins_off: [] };
/** @type {Thread | null} */ let thread = null;
/** @type {Api.Plugin[]} */ let plugins = [];
let latestReading = 0;

const isOn = (/** @type {string} */ name) => !chat.plugins_off.includes(name);
const chosen = () => plugins.find(({ name }) => name === chat.assistant);
const active = () => plugins.filter(({ name, callable }) => callable && isOn(name) && (chosen()?.members?.includes(name) ?? true));

const picker = new Picker(() => chat);
const composer = new Composer(active, (hasImage) => picker.setHasImage(hasImage), send);

/** @param {Draft} draft */
async function send(draft) {
  // Another chat may be opened while the files upload.
  const own = chat;
  // Sent with each message, so that the model on this screen answers, whatever another tab picked.
  const model = picker.forSending(draft.text.trim());
  await draft.send(async (message) => {
    const id = own.id ?? (await create(own, draft, model));
    await sendMessage(id, { ...message, model }).catch((error) => {
      picker.reload().catch(() => {});
      throw error;
    });
  });
  reloadChats().catch(() => {});
}

/** Stores a new chat, with its first message still a draft. @param {Chat} own @param {Draft} draft @param {string | undefined} model */
async function create(own, draft, model) {
  const made = await api("POST", "conversations", { zone: zone(), plugins_off: own.plugins_off, assistant: own.assistant, model });
  Object.assign(own, made);
  draft.moveTo(made.id);
  if (chat === own) history.pushState(null, "", `#${made.id}`);
  if (chat === own || !chat.id) open(chat);
  return made.id;
}

/** @param {Chat} next */
function open(next) {
  thread?.close();
  chat = next;
  thread = chat.id ? new Thread(chat.id, onThreadState, () => picker.forSending()) : null;
  composer.show(Draft.of(chat.id));
  draw();
}

/** Takes the open chat's title, model and switches from the server. */
async function reloadChat() {
  const own = chat;
  if (!own.id) return;
  const reading = ++latestReading;
  const { model } = own;
  try {
    const stored = await api("GET", `conversations/${own.id}?messages=false`);
    // A model that was picked meanwhile is newer than this reading.
    if (reading === latestReading) Object.assign(own, stored, own.model !== model && { model: own.model });
    draw();
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 404)) throw error;
    await leaveDeleted(own);
  }
}

const reloadChats = () => Promise.all([reloadChat(), showChats(chat.id)]);

/** What was not yet sent moves to a new chat. @param {Chat} deleted */
async function leaveDeleted(deleted) {
  if (chat.id !== deleted.id) return;
  toast("The chat was deleted.");
  const draft = Draft.of(deleted.id);
  if (!draft.isEmpty) draft.moveTo();
  history.replaceState(null, "", location.pathname);
  await route();
}

function onThreadState() {
  draw();
  if (thread?.running) return;
  showReminders();
  // A call may have shown that an MCP server has changed its tools.
  if (plugins.some(({ mcp }) => mcp)) reloadPlugins().catch(() => {});
  // A turn may have shown what the model's server knows of it.
  picker.reload().catch(() => {});
}

function draw() {
  $("title").textContent = chat.title || "New chat";
  document.title = chat.title ? `${chat.title} · Relay` : "Relay";
  $("chat-actions").hidden = !chat.id;
  $("welcome").hidden = Boolean(chat.id);
  $("send").hidden = Boolean(thread?.running);
  $("stop").hidden = !thread?.running;
  $("open-memory").hidden = !plugins.some(({ name }) => name === "memory");
  const assistants = plugins.filter(({ members }) => members);
  const choice = (/** @type {Api.Plugin} */ { name, description }) => h("option", { value: name, title: description }, name);
  fill($("assistant"), [h("option", { value: "" }, "Relay"), ...assistants.map(choice)]);
  Object.assign($("assistant"), { value: chat.assistant ?? "", hidden: assistants.length === 0, disabled: Boolean(chat.id) });
  picker.draw();
  const on = active();
  setLabel("choose-plugins", on.length === 1 ? on[0].name : `${on.length || "No"} plugins`);
  $("choose-plugins").classList.toggle("alerted", on.some((plugin) => plugin.problem || hasToolsToReview(plugin)));

  for (const toggle of document.querySelectorAll("input")) if (toggle.role === "switch" && toggle.name) toggle.checked = isOn(toggle.name);

  const assistant = chosen();
  const ready = (assistant?.examples.length ? [assistant] : on).filter(({ needs }) => !needs);
  const examples = [0, 1, 2, 3].flatMap((index) => ready.map(({ name, examples }) => ({ name, ask: examples[index] })));
  // An example may change something, so a click puts it in the message box and does not send it.
  const suggest = (/** @type {{name: string, ask: string}} */ { name, ask }) => {
    const element = button(ask, () => {
      composer.set(ask);
      $("text").focus();
    });
    element.append(h("span.muted.small", {}, name));
    return element;
  };
  fill($("suggestions"), examples.filter(({ ask }) => ask).slice(0, 4).map(suggest));
}

/** Sets the text after a button's icon. @param {string} id @param {string} text */
function setLabel(id, text) {
  const label = $(id).lastChild;
  if (label) label.textContent = text;
}

async function reloadPlugins() {
  const listing = await api("GET", "plugins");
  plugins = listing.plugins;
  draw();
  return listing;
}

/** @param {string} name @param {boolean} on */
async function setOn(name, on) {
  const own = chat;
  const show = (/** @type {boolean} */ isOn) => {
    // What is being read now may be from before this change.
    latestReading++;
    own.plugins_off = [...own.plugins_off.filter((other) => other !== name), ...(isOn ? [] : [name])];
    draw();
  };
  show(on);
  if (!own.id) return;
  await api("PATCH", `conversations/${own.id}`, { plugins: { [name]: on } }).catch((error) => {
    show(!on);
    // It may have been saved all the same.
    reloadChat().catch(() => {});
    throw error;
  });
  await reloadChat();
}

/** @returns {Promise<void>} */
async function route() {
  // A #connect link only opens the plugins dialog. The user must click to start the sign-in.
  const plugin = /^#connect=([\w-]+)/.exec(location.hash)?.[1];
  if (plugin) {
    history.replaceState(null, "", location.pathname + (sessionStorage.getItem("back") ?? ""));
    sessionStorage.removeItem("back");
    await route();
    return openPlugins(plugin);
  }
  const id = location.hash.slice(1);
  showSidebar(false);
  const found = id && (await api("GET", `conversations/${encodeURIComponent(id)}?messages=false`).catch((error) => toast(error.message, true)));
  if (id !== location.hash.slice(1)) return;
  open(found || { title: "", plugins_off: [] });
  if (!matchMedia("(pointer: coarse)").matches) $("text").focus();
  await showChats(chat.id);
}

/** @param {boolean} shown Matters only on a narrow screen; a wide one always shows the sidebar. */
function showSidebar(shown) {
  $("app").classList.toggle("with-sidebar", shown);
  $("menu").ariaExpanded = String(shown);
  if (shown) $("new-chat").focus();
}

/** @param {string} theme */
function setTheme(theme) {
  localStorage.setItem("theme", theme);
  document.documentElement.dataset.theme = theme;
  setLabel("theme", `Theme: ${theme}`);
}

/** @param {string} key */
const signIn = (key) => api("POST", "session", undefined, { Authorization: `Bearer ${key.trim()}` });

/** @param {import("./api.js").ApiError} error */
function showRefusal(error) {
  $("sign-in-error").textContent = error.status === 401 ? "That is not the key." : error.message;
}

async function start() {
  const key = /^#key=(.+)/.exec(location.hash)?.[1];
  if (key) {
    history.replaceState(null, "", location.pathname);
    await signIn(decodeURIComponent(key)).catch(showRefusal);
  }
  $("key").value = "";
  const session = await api("GET", "session").catch((error) => {
    if (error.status !== 401) toast(error.message, true);
    return null;
  });
  if (!session?.model) return;
  setUser(session.user);
  $("user").textContent = session.user === "owner" ? "" : session.user;
  $("open-keys").hidden = !session.has_keys;
  // Before the message box shows, as a message could start a download that nobody chose.
  await picker.reload();
  composer.show(Draft.of(location.hash.slice(1)));
  $("sign-in").hidden = true;
  $("app").hidden = false;
  refreshRuns();
  await Promise.all([reloadPlugins(), route(), showReminders()]).finally(startStream);
}

/** A page that shows one user cannot become another's, so a sign-in link loads it anew. */
const onHashChange = () => (location.hash.startsWith("#key=") ? restart() : currentUser() && route());

const newChat = () => {
  history.pushState(null, "", location.pathname);
  return route();
};
const stop = async () => {
  if (thread?.running) await api("POST", `conversations/${chat.id}/stop`);
};
const openPlugins = (/** @type {string} */ opened) => showPlugins({ reload: reloadPlugins, isOn, setOn }, opened);
const clicks = {
  "new-chat": newChat,
  "open-plugins": () => openPlugins(""),
  "choose-plugins": () => openPlugins(""),
  "open-memory": showMemory,
  "open-models": () => showModels(() => picker.reload()),
  "open-routines": showRoutines,
  "open-keys": showKeys,
  "open-permissions": showPermissions,
  "sign-out": () => api("DELETE", "session").then(leave),
  theme: () => setTheme(THEMES[(THEMES.indexOf(localStorage.getItem("theme") ?? "") + 1) % THEMES.length]),
  menu: () => showSidebar(true),
  scrim: () => showSidebar(false),
  rename: () => rename(chat, () => showChats(chat.id).then(draw)),
  export: () => offerExport(chat),
  delete: () => remove(chat, leaveDeleted),
  stop,
};
for (const [id, action] of Object.entries(clicks)) $(id).onclick = guarded(action);
for (const element of document.querySelectorAll("[data-icon]")) {
  element.prepend(icon(/** @type {import("./dom.js").IconName} */ (element.getAttribute("data-icon"))));
}

$("assistant").onchange = () => {
  chat.assistant = $("assistant").value || null;
  draw();
};
$("search").oninput = debounced(() => showChats(chat.id), 200);
$("sign-in").onsubmit = guarded(() => signIn($("key").value).then(start, showRefusal));
addEventListener("hashchange", onHashChange);
// A manifest or a model may have changed while the page was in the background.
addEventListener("focus", () => {
  if (!$("app").hidden) Promise.all([reloadPlugins(), picker.reload()]).catch(() => {});
});
addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || event.defaultPrevented || document.querySelector("dialog[open]")) return;
  // In a field of its own, or over the open sidebar, Esc means something else.
  const isInField = event.target instanceof Element && event.target.matches("input, select, textarea:not(#text)");
  if ($("app").classList.contains("with-sidebar")) showSidebar(false);
  else if (!isInField) guarded(stop)(event);
});
addEventListener("signed-out", (event) => {
  if (currentUser()) return restart();
  setUser(null);
  $("oidc").hidden = event.detail !== "oidc";
  $("sign-in").hidden = false;
  $("key").focus();
});

onChange("conversations", reloadChats);
// An assistant may have been renamed or removed.
onChange("plugins", () => Promise.all([reloadPlugins(), reloadChat()]));
onChange("reminders", showReminders);
guardDoubleClicks();
setTheme(localStorage.getItem("theme") ?? "system");
guarded(start)();
