// What Trace's view of a model asks of the browser.

import { fromBase64 } from "./documents/format.js";
import { paint } from "./reduce/heat-map.js";

/** How much of its colour a pixel keeps if it is not read, and if it is read but counts for nothing. */
const UNREAD = 0.12;
const READ = 0.3;
const GLOW = [255, 194, 26];

/**
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 * @param {string} colours base64, as in `InputImage`
 * @param {string} light
 */
export function paintImage(canvas, width, height, colours, light) {
  const [bytes, strengths] = [colours, light].map(fromBase64);
  paint(canvas, width, height, (at) => {
    const own = [...bytes.subarray(3 * at, 3 * at + 3)];
    if (strengths.length === 0) return [...own, 255];
    const strength = strengths[at] / 255;
    const kept = strength === 0 ? UNREAD : READ + (1 - READ) * strength;
    const glow = 0.55 * strength ** 2;
    return [...own.map((part, colour) => part * kept * (1 - glow) + GLOW[colour] * glow), 255];
  });
}

/**
 * Scrolls the overview alone, where `scrollIntoView` would move the page too.
 * @param {HTMLElement} list
 * @param {boolean} mayGoFar A model that has just opened is seen from its start, unless it very nearly fits.
 */
export function revealCurrentRow(list, mayGoFar) {
  const row = list.querySelector(".sf-current")?.getBoundingClientRect();
  if (!row) return;
  const { top, bottom } = list.getBoundingClientRect();
  const margin = 1.5 * row.height;
  if (!mayGoFar && row.bottom > bottom + margin) return;
  list.scrollTop += Math.max(0, row.bottom + margin - bottom) - Math.max(0, top - row.top + margin);
}
