// Knows whether the page has work in hand. Whatever will change the page later, unprompted, registers here.

/** Yew draws for this many milliseconds, and then leaves the rest to a timer. */
const YEW_SLICE = 16;

/** @type {Set<Promise<void>>} */
const pending = new Set();
let holdsTaken = 0;

/** Counts as work until the function that it returns is called. @returns {() => void} */
export function hold() {
  let resolve = () => {};
  /** @type {Promise<void>} */
  const released = new Promise((settle) => (resolve = settle));
  pending.add(released);
  holdsTaken += 1;
  return () => {
    pending.delete(released);
    resolve();
  };
}

/** Counts as work until it settles. @template T @param {Promise<T>} work */
export const track = (work) => work.finally(hold());

/** A timer that counts as work. Returns a function that cancels it. @param {() => void} action @param {number} milliseconds */
export function later(action, milliseconds) {
  const release = hold();
  const timer = setTimeout(() => {
    release();
    action();
  }, milliseconds);
  return () => {
    clearTimeout(timer);
    release();
  };
}

/** Whether all that was to be drawn and measured has been. */
async function isDrawn() {
  // An observer hears of a size in one frame, and acts in the next. A hidden tab has no frames, and slow timers.
  for (let frame = 0; frame < 2 && !document.hidden; frame += 1) await new Promise(requestAnimationFrame);
  const start = Date.now();
  await new Promise((resolve) => setTimeout(resolve));
  // Timers run in order, so a shorter wait than a slice means that Yew has left nothing to one.
  return document.hidden || Date.now() - start < YEW_SLICE;
}

/** Resolves once no work is left. */
export async function idle() {
  for (;;) {
    await Promise.all([...pending, document.fonts.ready]);
    const before = holdsTaken;
    // The second look covers the frames after the last drawing.
    const isStill = (await isDrawn()) && (await isDrawn());
    if (isStill && pending.size === 0 && holdsTaken === before) return;
  }
}

// A symbol, so that a page that holds a widget gains no name.
Object.assign(globalThis, { [Symbol.for("stepfold.idle")]: idle });
