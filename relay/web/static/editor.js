// The workbench's editor. This file and CodeMirror are loaded only when the workbench opens.

import { h } from "./dom.js";
import { completionFrom } from "./schema-completion.js";
import * as cm from "./vendor/codemirror.js";

// The page's colours are inherited, so one theme serves both light and dark.
const THEME = cm.EditorView.theme({
  "&": { height: "100%", background: "var(--panel)" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.5" },
  ".cm-content": { caretColor: "var(--text)" },
  ".cm-gutters": { border: "0", background: "var(--panel)", color: "var(--muted)" },
  ".cm-tooltip, .cm-panels": { border: "1px solid var(--line)", background: "var(--raised)", color: "var(--text)" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li[aria-selected]": { background: "var(--accent)", color: "var(--on-accent)" },
  ".cm-textfield, .cm-button": { background: "var(--page)", color: "var(--text)" },
  ".cm-panel.cm-search [name=close]": { color: "var(--text)" },
  // CodeMirror draws these two with data: images, which the page's policy forbids.
  ".cm-lintRange-error": { backgroundImage: "none", textDecoration: "underline wavy var(--bad)" },
  ".cm-lint-marker-error": { content: "normal", margin: "3px 0", scale: "0.7", borderRadius: "50%", background: "var(--bad)" },
  ".tok-propertyName": { color: "var(--accent)" },
  ".tok-number, .tok-bool, .tok-keyword": { color: "var(--warn)" },
});

export class Editor {
  element = h("div.editor.code");
  #view;

  /** @param {string} text @param {Api.Schemas} schemas @param {() => void} onChange */
  constructor(text, schemas, onChange) {
    // In a shadow root CodeMirror needs no <style> element, which the page's policy forbids.
    const root = this.element.attachShadow({ mode: "open" });
    const extensions = [
      THEME,
      cm.json(),
      cm.lineNumbers(),
      cm.lintGutter(),
      cm.history(),
      cm.indentOnInput(),
      cm.closeBrackets(),
      cm.bracketMatching(),
      cm.highlightSpecialChars(),
      cm.syntaxHighlighting(cm.classHighlighter),
      cm.autocompletion({ override: [completionFrom(schemas)], icons: false }),
      // Tab is not bound, so that it leaves the editor.
      cm.keymap.of([...cm.closeBracketsKeymap, ...cm.defaultKeymap, ...cm.historyKeymap, ...cm.searchKeymap]),
      cm.EditorView.lineWrapping,
      cm.EditorView.contentAttributes.of({ "aria-label": "Manifest", tabindex: "0" }),
      cm.EditorView.updateListener.of(({ docChanged }) => docChanged && onChange()),
    ];
    this.#view = new cm.EditorView({ doc: text, extensions, root, parent: root });
  }

  get text() {
    return this.#view.state.doc.toString();
  }

  /** The change can be undone. */
  set text(insert) {
    this.#view.dispatch({ changes: { from: 0, to: this.#view.state.doc.length, insert } });
  }

  /** @param {Api.Review["faults"]} faults */
  mark(faults) {
    const marks = faults.map(({ line, message }) => ({ ...this.#range(line), severity: "error", message }));
    this.#view.dispatch(cm.setDiagnostics(this.#view.state, marks));
  }

  /** @param {number} line */
  goTo(line) {
    this.#view.dispatch({ selection: { anchor: this.#range(line).from }, scrollIntoView: true });
    this.#view.focus();
  }

  close() {
    this.#view.destroy();
  }

  /** A line without its indentation. @param {number} number */
  #range(number) {
    const { doc } = this.#view.state;
    const { text, to } = doc.line(Math.min(Math.max(number, 1), doc.lines));
    return { from: to - text.trimStart().length, to };
  }
}
