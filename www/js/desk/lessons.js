// The Lessons workspace holds two things at once: the lesson that is open, and the user's own text.

/** @typedef {import("./work.js").Work} Work */

/** @type {(work: Work, change: (state: Record<string, unknown>) => object) => Work} */
const changed = (work, change) => (work.workspace === "lessons" ? { ...work, state: JSON.stringify(change(JSON.parse(work.state))) } : work);

/** What is on show, so that a draft does not travel with the link to a built-in lesson. @param {Work} work */
export const withoutDraft = (work) => changed(work, (state) => (state.lesson || state.mode === "index" ? { ...state, text: null } : state));

/** The open lesson as a class should first see it. Any other work stays as it is. @param {Work} work */
export function forLearners(work) {
  const fresh = changed(withoutDraft(work), (state) => (state.mode === "index" ? state : { ...state, mode: "play", predictions: [], continued: 0, examples: undefined }));
  return fresh.state === withoutDraft(work).state ? withoutDraft(work) : { ...fresh, step: 0 };
}

/** `work`, with the text of `own` if it brings none itself. @param {Work} work @param {Work | undefined} own */
export const withDraftOf = (work, own) =>
  own ? changed(work, (state) => ((state.lesson || state.mode === "index") && !state.text ? { ...state, text: JSON.parse(own.state).text } : state)) : work;

/** Which of the workspace's pages is open. Back and Forward go between them. @param {Work} work */
export function pageOf(work) {
  if (work.workspace !== "lessons") return "";
  const { mode, lesson, text } = JSON.parse(work.state);
  return mode === "index" || !(lesson || text) ? "index" : `${mode} ${lesson}`;
}

/** `present` at the page that `earlier` was on. Its text stays, and so does its progress unless the lesson is another. @param {Work} present @param {Work} earlier */
export function turnedTo(present, earlier) {
  const { mode, lesson } = JSON.parse(earlier.state);
  if (pageOf(earlier) === "index") return changed(present, (state) => ({ ...state, mode: "index" }));
  const { lesson: open, text } = JSON.parse(present.state);
  return lesson === open ? changed(present, (state) => ({ ...state, mode })) : changed(earlier, (state) => ({ ...state, text: text ?? state.text }));
}
