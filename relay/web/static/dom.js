// Builds elements. Strings only ever become text nodes, so nothing from outside can be markup.

const ICONS = {
  bookmark: "M7 4h10v16l-5-4-5 4z",
  check: "M5 12.5l4.5 4.5L19 7.5",
  chevron: "M9 6l6 6-6 6",
  chip: "M7 7h10v10H7zM10 3v4M14 3v4M10 17v4M14 17v4M3 10h4M3 14h4M17 10h4M17 14h4",
  clip: "M20 11.5l-8 8a5 5 0 01-7-7l8.5-8.5a3.3 3.3 0 014.7 4.7L9.8 17a1.7 1.7 0 01-2.4-2.4L15 7",
  clock: "M12 3a9 9 0 100 18 9 9 0 000-18zM12 7v5l3 2",
  close: "M6 6l12 12M18 6L6 18",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  exit: "M14 4h5v16h-5M10 8l-4 4 4 4M6 12h9",
  file: "M6 3h8l4 4v14H6zM14 3v4h4",
  key: "M8 11a4 4 0 100 8 4 4 0 000-8zM11 12l8-8M16 7l3 3",
  keyboard: "M3 6h18v12H3zM7 10h.01M11 10h.01M15 10h2M8 14h8",
  menu: "M4 7h16M4 12h16M4 17h16",
  pencil: "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
  plug: "M9 3v5M15 3v5M6 8h12v3a6 6 0 01-12 0zM12 17v4",
  plus: "M12 5v14M5 12h14",
  retry: "M5 12a7 7 0 102.2-5.1L4 10M4 5v5h5",
  shield: "M12 3l7 3v6c0 4-3 7.5-7 9-4-1.5-7-5-7-9V6z",
  stop: "M8 8h8v8H8z",
  sun: "M12 3a9 9 0 100 18 9 9 0 000-18zM12 3v18M12 8h8M12 12h9M12 16h8",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  up: "M12 19V5M6 11l6-6 6 6",
};

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {keyof typeof ICONS} IconName */

/** Finds an element of index.html. @template {string} Id @param {Id} id */
export const $ = (id) => /** @type {ElementWithId<Id>} */ (document.getElementById(id));

/**
 * @template {string} Selector
 * @param {Selector} selector A tag, with any classes after dots.
 * @param {Partial<ElementFor<Selector>>} [properties]
 * @param {...(Child | Child[])} children
 */
export function h(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  fill(element, children.flat());
  return /** @type {ElementFor<Selector>} */ (element);
}

/** @param {HTMLElement} element @param {Child[]} children */
export function fill(element, children) {
  element.replaceChildren();
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @param {IconName} name */
export function icon(name) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(svg.namespaceURI, "path")).setAttribute("d", ICONS[name]);
  return svg;
}

/** @param {string} label @param {() => unknown} action @param {"" | `.${string}`} [classes] */
export const button = (label, action, classes = "") =>
  h(`button${classes}`, { type: "button", onclick: guarded(action) }, label);

/** @param {IconName} name @param {string} label @param {() => unknown} action */
export const iconButton = (name, label, action) =>
  h("button.icon", { type: "button", title: label, ariaLabel: label, onclick: guarded(action) }, icon(name));

/** Returns undefined where the browser offers no clipboard: over plain HTTP to another machine. @param {() => string} text */
export const copyButton = (text) =>
  navigator.clipboard &&
  iconButton("copy", "Copy", async () => {
    await navigator.clipboard.writeText(text());
    toast("Copied");
  });

/**
 * Wraps `action` as a handler that shows errors in a toast, and ignores events while `action` is running.
 * @param {() => unknown} action
 */
export function guarded(action) {
  let busy = false;
  return /** @param {Event} [event] */ async (event) => {
    if (event?.type === "submit") event.preventDefault();
    if (busy) return;
    busy = true;
    try {
      await action();
    } catch (error) {
      toast(error instanceof Error ? error.message : String(error), true);
    } finally {
      busy = false;
    }
  };
}

let toastTimer = 0;

/** @param {string} text @param {boolean} [isError] */
export function toast(text, isError = false) {
  const element = $("toast");
  element.textContent = text;
  element.classList.toggle("bad", isError);
  // Reopening the toast puts it above any dialog that was opened after it.
  element.togglePopover(false);
  element.togglePopover(true);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.togglePopover(false), isError ? 9000 : 2000);
}

/** @param {string} title @param {Child[]} content @param {"" | `.${string}`} [classes] @returns {HTMLDialogElement} */
export function dialog(title, content, classes = "") {
  const close = iconButton("close", "Close", () => element.close());
  const element = h(
    `dialog${classes}`,
    { ariaLabel: title, onclose: () => element.remove() },
    h("header", {}, h("h2", {}, title), close),
    h("div.content", {}, content),
  );
  document.body.append(element);
  element.showModal();
  return element;
}

/** @param {string} title @param {string} text @param {string} verb @param {() => unknown} action */
export function confirmThen(title, text, verb, action) {
  const proceed = async () => {
    await action();
    box.close();
  };
  const cancel = button("Cancel", () => box.close());
  const box = dialog(title, [h("p", {}, text), h("div.buttons", {}, button(verb, proceed, ".danger"), cancel)], ".small");
  cancel.focus();
}

/** @param {() => unknown} action @param {number} milliseconds */
export function debounced(action, milliseconds) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(guarded(action), milliseconds);
  };
}

/** Escapes characters that reorder or hide text, which could disguise a request. @param {string} text */
export const visible = (text) =>
  text.replace(/[\u200b\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);
