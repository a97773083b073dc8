// A click may put another button under the pointer: Stop for Send, or the next to-do's Done.

/** Keeps the second half of a double click from pressing a button that the first half did not press. */
export function guardDoubleClicks() {
  /** @type {Element | null} */ let pressed = null;
  const check = (/** @type {MouseEvent} */ event) => {
    const button = event.target instanceof Element ? event.target.closest("button") : null;
    if (event.detail <= 1) {
      pressed = button;
    } else if (button && button !== pressed) {
      event.preventDefault();
      event.stopPropagation();
    }
  };
  addEventListener("click", check, { capture: true });
}
