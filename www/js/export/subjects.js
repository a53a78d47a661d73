// What there is to export on show: a workspace, or a lesson and each of its examples.

import { scrubberOf } from "./studio.js";

/**
 * @typedef {object} Subject
 * @property {string} name
 * @property {HTMLElement} host
 * @property {import("./open.js").Offer} offer
 * @property {Steps} [steps] where it has any to save
 *
 * @typedef {object} Steps
 * @property {number} first the first that is worth a slide
 * @property {number} present
 * @property {number} last the last that may be saved
 * @property {boolean} isCutShort whether later ones are left out, since they would show a hidden answer
 * @property {boolean} hasStrides whether the player passes over some
 */

/** @param {HTMLElement} host @param {string} name @returns {Subject} */
function subjectOf(host, name) {
  const question = new CustomEvent("sf-export", { detail: /** @type {import("./open.js").Offer} */ ({}) });
  host.dispatchEvent(question);
  const offer = question.detail;
  const scrubber = offer.workspace === "lessons" ? null : scrubberOf(host);
  if (!scrubber && (offer.workspace !== "check" || offer.steps === 0)) return { name, host, offer };
  const present = scrubber?.valueAsNumber ?? offer.step;
  const isCutShort = offer.hidesAnswer && offer.step < offer.steps;
  const last = isCutShort ? present : Number(scrubber?.max ?? offer.steps);
  const stride = /** @type {HTMLSelectElement | null} */ (host.querySelector(".sf-player [aria-label='Step size']"));
  // Trace has nothing to draw at step 0.
  const first = Math.min(last, Number(offer.workspace === "trace"));
  return { name, host, offer, steps: { first, present, last, isCutShort, hasStrides: Boolean(stride?.selectedIndex) } };
}

/** `likeliest` is the place of the one that fills most of the window. @param {HTMLElement} host */
export function subjectsIn(host) {
  const nested = /** @type {HTMLElement[]} */ ([...host.querySelectorAll(".sf-host")]).filter((each) => each.offsetHeight > 0);
  const subjects = [...nested.map((example, at) => subjectOf(example, `Example ${at + 1}`)), subjectOf(host, "The whole lesson")];
  const heights = nested.map((example) => example.getBoundingClientRect()).map(({ top, bottom }) => Math.min(bottom, innerHeight) - Math.max(top, 0));
  return { subjects, likeliest: Math.max(0, heights.indexOf(Math.max(...heights))) };
}
