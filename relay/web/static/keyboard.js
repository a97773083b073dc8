// Keystrokes for the common moves, and a place for the focus when its control disappears.

import { $, dialog, h, toast } from "./dom.js";

const CONTROLS = "button, a[href], input, textarea, select, summary";

// Alt with Shift, as browsers keep most keys with Ctrl or Alt alone for themselves.
const SHORTCUTS = [
  { key: "N", title: "New chat", control: "new-chat", run: () => $("new-chat").click() },
  { key: "F", title: "Search chats", control: "search", run: goToSearch },
  { key: "Y", title: "Go to the waiting approval", run: goToApproval },
];

function goToSearch() {
  if (!$("search").checkVisibility()) $("menu").click();
  $("search").focus();
}

/** To the card and not to its button, so that a stray Enter allows nothing. */
function goToApproval() {
  const card = $("thread").querySelector(".approval");
  if (card instanceof HTMLElement) card.focus();
  else toast("Nothing is waiting for you.");
}

function showShortcuts() {
  const keys = [...SHORTCUTS.map(({ key, title }) => [`Alt+Shift+${key}`, title]), ["Enter", "Send"], ["Shift+Enter", "New line"], ["Esc", "Stop the reply"]];
  const entries = keys.flatMap(([key, title]) => [h("dt", {}, h("kbd", {}, key)), h("dd", {}, title)]);
  dialog("Keyboard shortcuts", [h("dl.values", {}, entries)], ".small");
}

$("open-shortcuts").onclick = showShortcuts;
for (const { key, title, control } of SHORTCUTS) {
  if (control) Object.assign($(control), { title: `${title} (Alt+Shift+${key})`, ariaKeyShortcuts: `Alt+Shift+${key}` });
}
addEventListener("keydown", (event) => {
  if (!event.altKey || !event.shiftKey || event.ctrlKey || event.metaKey) return;
  // With Option on a Mac, or in another script, `key` is no Latin letter.
  const letter = /^[a-z]$/i.test(event.key) ? event.key.toUpperCase() : event.code.replace("Key", "");
  const shortcut = SHORTCUTS.find(({ key }) => key === letter);
  if (!shortcut || $("app").hidden || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  shortcut.run();
});

/** The focused element and its ancestors, as they were when it got the focus. @type {HTMLElement[]} */
let focusPath = [];

/** @param {Element} element */
const isUsable = (element) => element.checkVisibility() && !element.matches(":disabled");

/** Moves the focus to what is left around its control. Never to a button, which a second Enter would press. */
function keepFocus() {
  const [control, ...around] = focusPath;
  const active = document.activeElement;
  if (!control || isUsable(control) || (active !== control && active !== document.body)) return;
  const box = [...document.querySelectorAll("dialog[open]")].at(-1);
  const near = around.find((one) => isUsable(one) && (box ? box.contains(one) : one.matches("main *, nav, nav *"))) ?? box;
  // On a phone, the focus in the message box would bring up the keyboard.
  const isTyping = !box && !matchMedia("(pointer: coarse)").matches && (!near || near.closest("#composer"));
  const target = isTyping ? $("text") : (near ?? $("scroller"));
  if (!(target instanceof HTMLElement)) return;
  if (!target.matches(`${CONTROLS}, [tabindex]`)) target.tabIndex = -1;
  target.focus({ preventScroll: true });
}

addEventListener("focusin", (event) => {
  focusPath = event.composedPath().filter((one) => one instanceof HTMLElement);
});
// A click on plain text gives the focus up on purpose.
addEventListener("pointerdown", (event) => {
  if (event.target instanceof Node && !focusPath[0]?.contains(event.target)) focusPath = [];
});
// After the frame, so that code which places the focus itself comes first.
new MutationObserver(() => requestAnimationFrame(keepFocus)).observe(document.body, {
  subtree: true,
  childList: true,
  attributeFilter: ["hidden", "disabled", "open", "class"],
});
