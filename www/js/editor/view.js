// A CodeMirror view that shows what the page tells it to, and reports what the user does.
import { defaultKeymap } from "@codemirror/commands";
import { bracketMatching } from "@codemirror/language";
import { lintKeymap, setDiagnostics } from "@codemirror/lint";
import { Annotation, Compartment, EditorState } from "@codemirror/state";
import { EditorView, keymap, lineNumbers, placeholder } from "@codemirror/view";
import { annotate, annotations } from "./annotations.js";
import { colours } from "./syntax.js";

/**
 * @typedef {object} Setup
 * @property {string} label
 * @property {import("./syntax.js").Syntax} syntax
 * @property {boolean} read_only
 * @property {boolean} is_traced
 * @property {string | null} placeholder
 * @property {string | null} described_by
 * @property {boolean} invalid
 */
/**
 * @typedef {object} Settings All positions are in UTF-16 units.
 * @property {Setup} setup
 * @property {{range: [number, number], message: string, severity: "error" | "warning"}[]} underlines
 * @property {import("./annotations.js").Mark[]} marks
 * @property {import("./annotations.js").Note[]} notes
 * @property {number | null} reveal
 */
/** @typedef {(event: "input" | "cursor" | "click" | "note", value: string | number) => void} Listener */

const fromPage = Annotation.define();

/** @param {unknown} a @param {unknown} b */
const differ = (a, b) => JSON.stringify(a) !== JSON.stringify(b);

export class View {
  #view;
  #listener;
  #setup = new Compartment();
  /** @type {Partial<Settings>} */
  #shown = {};
  #text = "";
  /** Texts reported to the page and not yet heard back. One that returns late must not undo newer typing. @type {string[]} */
  #echoes = [];

  /**
   * @param {HTMLElement} parent
   * @param {Listener} listener
   */
  constructor(parent, listener) {
    this.#listener = listener;
    const report = EditorView.updateListener.of(({ docChanged, selectionSet, state, transactions }) => {
      if (transactions.some((transaction) => transaction.annotation(fromPage))) return;
      if (docChanged) {
        const text = state.doc.toString();
        this.#echoes.push(text);
        listener("input", text);
      } else if (selectionSet) {
        listener("cursor", state.selection.main.head);
      }
    });
    const pointer = EditorView.domEventHandlers({
      click(event, view) {
        if (view.state.selection.main.empty) listener("click", view.posAtCoords(event, false));
      },
      // A dropped file is the workspace's to open. CodeMirror would paste it.
      drop: (event) => Boolean(event.dataTransfer?.files.length),
    });
    this.#view = new EditorView({
      parent,
      extensions: [
        this.#setup.of([]),
        bracketMatching(),
        keymap.of([...defaultKeymap, ...lintKeymap]),
        EditorView.lineWrapping,
        report,
        pointer,
      ],
    });
  }

  /**
   * @param {string} text
   * @param {Settings} settings
   */
  update(text, settings) {
    const replaced = this.#takeText(text);
    const [view, shown] = [this.#view, this.#shown];
    const { setup, underlines, marks, notes, reveal } = (this.#shown = settings);
    const within = (/** @type {number} */ at) => Math.min(at, view.state.doc.length);
    if (differ(setup, shown.setup)) view.dispatch({ effects: this.#setup.reconfigure(configure(setup, this.#listener)) });
    if (replaced || differ([marks, notes], [shown.marks, shown.notes])) view.dispatch({ effects: annotate.of({ marks, notes }) });
    if (replaced || differ(underlines, shown.underlines)) {
      const placed = underlines.map(({ range, ...rest }) => ({ from: within(range[0]), to: within(range[1]), ...rest }));
      view.dispatch(setDiagnostics(view.state, placed));
    }
    if (reveal !== null && !view.hasFocus && (replaced || reveal !== shown.reveal)) this.#reveal(within(reveal));
  }

  destroy() {
    this.#view.destroy();
  }

  /** Returns whether the document was replaced. @param {string} text */
  #takeText(text) {
    if (text === this.#text) return false;
    this.#text = text;
    const echo = this.#echoes.lastIndexOf(text);
    this.#echoes = echo < 0 ? [] : this.#echoes.slice(echo + 1);
    if (echo >= 0) return false;
    const changes = difference(this.#view.state.doc.toString(), text);
    // After an undo, typing goes on where the text changed.
    const selection = this.#view.hasFocus ? { anchor: changes.from + changes.insert.length } : undefined;
    this.#view.dispatch({ changes, selection, scrollIntoView: Boolean(selection), annotations: fromPage.of(true) });
    return true;
  }

  /** Scrolls the editor alone, where `scrollIntoView` would move the page too. @param {number} at */
  #reveal(at) {
    this.#view.requestMeasure({
      read: (view) => view.lineBlockAt(Math.min(at, view.state.doc.length)),
      write({ top, bottom }, { scrollDOM }) {
        const { scrollTop, clientHeight } = scrollDOM;
        if (top < scrollTop || bottom > scrollTop + clientHeight) scrollDOM.scrollTop = top - clientHeight / 3;
      },
    });
  }
}

/** The one stretch of `before` to replace, so that it reads `after`. @param {string} before @param {string} after */
function difference(before, after) {
  const shorter = Math.min(before.length, after.length);
  let from = 0;
  while (from < shorter && before[from] === after[from]) from += 1;
  let kept = 0;
  while (kept < shorter - from && before.at(-1 - kept) === after.at(-1 - kept)) kept += 1;
  return { from, to: before.length - kept, insert: after.slice(from, after.length - kept) };
}

/** @param {Setup} setup @param {Listener} listener */
function configure(setup, listener) {
  const attributes = {
    "aria-label": setup.label,
    "aria-invalid": String(setup.invalid),
    tabindex: "0",
    ...(setup.described_by && { "aria-describedby": setup.described_by }),
  };
  return [
    colours(setup.syntax),
    setup.read_only ? [EditorState.readOnly.of(true), EditorView.editable.of(false)] : [],
    setup.read_only && !setup.is_traced ? [] : lineNumbers(),
    annotations((line) => listener("note", line), setup.is_traced ? "after" : "before"),
    setup.placeholder ? placeholder(setup.placeholder) : [],
    EditorView.contentAttributes.of(attributes),
  ];
}
