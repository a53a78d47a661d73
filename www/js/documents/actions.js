// Numbers the user's actions, so that each is one entry for Undo. A click, a paste or a drop is an action, and so is a
// run of typing in one field.

/** In a field of several lines, a longer pause ends a run. */
const PAUSE_MILLIS = 2000;
const MODIFIERS = ["Shift", "Control", "Alt", "AltGraph", "Meta", "CapsLock"];

let action = 0;
/** @type {{ field: EventTarget, isDeleting: boolean, time: number } | undefined} */
let run;

export const currentAction = () => action;

function beginAction() {
  action += 1;
  run = undefined;
}

/** @param {KeyboardEvent} event */
function pressed(event) {
  const { key = "", timeStamp: time } = event;
  const [field] = event.composedPath();
  const isOneLine = field instanceof HTMLInputElement && field.role !== "combobox";
  const isDeleting = key === "Backspace" || key === "Delete";
  const isCharacter = [...key].length === 1 || ["Dead", "Process", "Unidentified"].includes(key);
  if (MODIFIERS.includes(key)) return;
  // AltGr comes as Control with Alt.
  if ((event.ctrlKey && !event.altKey) || event.metaKey || (key === "Enter" && !isOneLine)) return beginAction();
  // Moving on ends the run but begins no action, since the engine may still be answering the last keystroke.
  if (!isCharacter && !isDeleting) return void (run = undefined);
  const goesOn = run?.field === field && (isOneLine || (run.isDeleting === isDeleting && time - run.time < PAUSE_MILLIS));
  if (!goesOn) beginAction();
  run = { field, isDeleting, time };
}

/** A choice from a list, dictation and the like come with no key. @param {Event} event */
function changed(event) {
  const isTyped = event instanceof InputEvent && (event.isComposing || [...(event.data ?? "")].length <= 1);
  if (!isTyped || run?.field !== event.composedPath()[0]) beginAction();
}

addEventListener("keydown", pressed, true);
addEventListener("input", changed, true);
for (const kind of ["click", "cut", "paste", "drop"]) addEventListener(kind, beginAction, true);
