// A copy of a workspace in the shape of a slide, out of sight. It is stepped and photographed, so the user's stays as it was.

import { pageFor } from "../page/modules.js";
import { idle } from "../page/pending.js";

/** @param {Element} host @returns {HTMLInputElement | null} */
export const scrubberOf = (host) => host.querySelector(".sf-player .sf-scrubber");

/** @param {string} className */
const div = (className) => Object.assign(document.createElement("div"), { className });

/** @param {AbortSignal} signal */
async function settled(signal) {
  signal.throwIfAborted();
  const done = new AbortController();
  const cancelled = new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason), { signal: done.signal }));
  // A hidden tab lays nothing out, so the first frame waits for the user to come back to it.
  const drawn = async () => {
    do await new Promise(requestAnimationFrame).then(idle);
    while (document.hidden);
  };
  await Promise.race([drawn(), cancelled]).finally(() => done.abort());
}

/**
 * Shows each step of a range in turn, as the player's Next button reaches them.
 * @param {HTMLElement} original the user's workspace
 * @param {import("./open.js").Offer} offer
 * @param {{ from: number, to: number }} range
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<{ slide: HTMLElement, step: number }>}
 */
export async function* slidesOf(original, { workspace, state, step: startingStep, hidesAnswer, engine }, { from, to }, signal) {
  const { Widget } = await pageFor("file" in state ? "" : workspace);
  const studio = Object.assign(div("sf-studio"), { inert: true });
  const slide = studio.appendChild(div("sf-slide"));
  const stage = slide.appendChild(div("sf-slide-stage"));
  const progress = slide.appendChild(div("sf-slide-progress"));
  (original.closest(".sf-widget") ?? document.body).append(studio);
  const options = { hidesForm: true, hidesTools: true, hidesPlayer: true, needsFocus: true, hidesAnswer };
  const copy = new Widget(stage, engine, JSON.stringify({ workspace, state, step: startingStep, options }), () => {});
  try {
    await settled(signal);
    const player = scrubberOf(original) ? playerIn(stage, original) : verdictsIn(stage, copy);
    player.seek(from);
    for (let last = -1; last < to; player.next()) {
      await settled(signal);
      const step = player.arrive();
      if (step > to || step === last) return;
      progress.style.width = `${(100 * (step - from + 1)) / (to - from + 1)}%`;
      yield { slide, step };
      last = step;
      if (step === to) return;
    }
  } finally {
    copy.destroy();
    studio.remove();
  }
}

/** The copy's player, with the settings of the original's. It may be that of an op's stages or cells. @param {Element} stage @param {Element} original */
function playerIn(stage, original) {
  const scrubber = () => {
    const found = scrubberOf(stage);
    if (!found) throw new Error("There are no steps to save until the input is mended.");
    return found;
  };
  const settings = (/** @type {Element} */ host) => /** @type {HTMLSelectElement[]} */ ([...host.querySelectorAll(".sf-player select")]);
  settings(stage).forEach((select, at) => {
    select.selectedIndex = settings(original)[at]?.selectedIndex ?? select.selectedIndex;
    select.dispatchEvent(new Event("change", { bubbles: true, composed: true }));
  });
  return {
    seek: (/** @type {number} */ step) => Object.assign(scrubber(), { value: step }).dispatchEvent(new InputEvent("input", { bubbles: true, composed: true })),
    next: () => /** @type {HTMLElement | null} */ (stage.querySelector(".sf-player [aria-label='Next step']"))?.click(),
    arrive: () => scrubber().valueAsNumber,
  };
}

/** Check has no player. Its step `n` is the verdict on the `n`th rule. @param {Element} stage @param {{ seek: (step: number) => void }} copy */
function verdictsIn(stage, copy) {
  let step = 0;
  return {
    seek: (/** @type {number} */ sought) => copy.seek((step = sought)),
    next: () => copy.seek((step += 1)),
    arrive() {
      const list = stage.querySelector(".sf-verdicts");
      const card = stage.querySelectorAll(".sf-card")[Math.max(0, step - 1)];
      if (!list || !card) throw new Error(`Rule ${step} is not on show. Save an earlier range.`);
      const room = list.getBoundingClientRect();
      const box = card.getBoundingClientRect();
      if (box.bottom > room.bottom) list.scrollTop += box.top - room.top - 8;
      return step;
    },
  };
}
