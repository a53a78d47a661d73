// What the page draws over a text: marked ranges, marked lines and notes in the margin. All of them follow edits.
import { RangeSet, StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, GutterMarker, gutter } from "@codemirror/view";

/** @typedef {{range: [number, number], class: string, whole_lines: boolean, title: string | null}} Mark */
/** @typedef {{line: number, class: string, symbol: string, title: string}} Note */
/** @typedef {import("@codemirror/state").Text} Text */

class NoteMarker extends GutterMarker {
  /** @param {Note} note */
  constructor(note) {
    super();
    this.note = note;
  }

  /** @param {NoteMarker} other */
  eq(other) {
    return JSON.stringify(this.note) === JSON.stringify(other.note);
  }

  toDOM() {
    const { symbol, title } = this.note;
    return Object.assign(document.createElement("span"), { className: this.note.class, textContent: symbol, title });
  }
}

/**
 * @param {Text} doc
 * @param {Mark} mark
 */
function decorate(doc, { range, class: className, whole_lines, title }) {
  const [from, to] = [Math.min(range[0], doc.length), Math.min(range[1], doc.length)];
  if (!whole_lines) {
    return from < to ? [Decoration.mark({ class: className, attributes: title ? { title } : {} }).range(from, to)] : [];
  }
  const [first, last] = [doc.lineAt(from).number, doc.lineAt(to).number];
  const line = Decoration.line({ class: className });
  return Array.from({ length: last - first + 1 }, (_, at) => line.range(doc.line(first + at).from));
}

/** @type {import("@codemirror/state").StateEffectType<{marks: Mark[], notes: Note[]}>} */
export const annotate = StateEffect.define();

const drawn = StateField.define({
  create: () => ({ marks: Decoration.none, notes: /** @type {RangeSet<NoteMarker>} */ (RangeSet.empty) }),
  update({ marks, notes }, { changes, effects, newDoc: doc }) {
    const given = effects.find((effect) => effect.is(annotate))?.value;
    if (!given) return { marks: marks.map(changes), notes: notes.map(changes) };
    /** @type {Note[]} */
    const placed = given.notes.filter((/** @type {Note} */ { line }) => line >= 1 && line <= doc.lines);
    return {
      marks: Decoration.set(given.marks.flatMap((/** @type {Mark} */ mark) => decorate(doc, mark)), true),
      notes: RangeSet.of(placed.map((note) => new NoteMarker(note).range(doc.line(note.line).from)), true),
    };
  },
  provide: (field) => EditorView.decorations.from(field, ({ marks }) => marks),
});

/** @param {(line: number) => void} onNote Hears of a click on a note. @param {"before" | "after"} side of the text */
export function annotations(onNote, side) {
  const margin = gutter({
    side,
    class: "sf-editor-notes",
    markers: (view) => view.state.field(drawn).notes,
    domEventHandlers: {
      click(view, { from }) {
        view.state.field(drawn).notes.between(from, from, (_from, _to, { note }) => onNote(note.line));
        return false;
      },
    },
  });
  return [drawn, margin];
}
