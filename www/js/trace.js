// What the Trace workspace asks of the browser: measuring, painting and moving the focus.

import { Choreographer } from "./reduce/choreographer.js";
import { paint } from "./reduce/heat-map.js";

export { keepForModel, openInTrace } from "./page/model-drops.js";

/** An equation reads best on one line, so another arrangement must make the numbers clearly larger. */
const ARRANGEMENTS = [
  { name: "across abreast", appeal: 1 },
  { name: "across abreast paired", appeal: 0.95, needs: ".sf-pair" },
  { name: "across", appeal: 0.8, needs: ".sf-tensors > .sf-tensor ~ .sf-tensor" },
  { name: "down abreast", appeal: 0.8, needs: ".sf-tensors" },
  { name: "wrapped", appeal: 0.7, worthUpTo: 20 },
];
/** In pixels. Steps differ in how much they draw, and a lower ceiling keeps the scale from leaping between them. */
const LARGEST = 36;

/** @param {HTMLElement} picture */
export const choreographerFor = (picture) => new Choreographer(picture, ARRANGEMENTS, LARGEST);

/** `Thumbnail::OUTLIER` and the constants after it take the colours of these properties. */
const FIRST_SPECIAL = 124;
const SPECIALS = ["--sf-masked", "--sf-masked", "--sf-inf", "--sf-nan"];

/**
 * Paints each block in its sign's colour, as strongly as its size, so that the ground shows through in either theme.
 * @param {HTMLCanvasElement} canvas
 * @param {number} columns
 * @param {number} rows
 * @param {Int8Array} shades from -100 to 100
 * @param {Uint8Array} lit empty while no cell is followed
 */
export function paintTints(canvas, columns, rows, shades, lit) {
  const style = getComputedStyle(canvas);
  const colourOf = (/** @type {string} */ name) => [1, 3, 5].map((at) => parseInt(style.getPropertyValue(name).slice(at, at + 2), 16));
  const [positive, negative, light, ...specials] = ["--sf-positive", "--sf-negative", "--sf-light", ...SPECIALS].map(colourOf);
  // The means of large blocks are small, and would hardly show.
  const strongest = shades.reduce((most, shade) => (shade < FIRST_SPECIAL ? Math.max(most, Math.abs(shade)) : most), 10);
  // Where most cells are lit, the light keeps their pattern.
  const least = lit.filter(Boolean).length > shades.length / 2 ? 70 : 255;
  paint(canvas, columns, rows, (at) => {
    const shade = shades[at];
    if (lit[at]) return [...light, least + (255 - least) * Math.min(1, Math.abs(shade) / strongest)];
    const strength = lit.length > 0 ? 0.25 : 1;
    if (shade >= FIRST_SPECIAL) return [...specials[shade - FIRST_SPECIAL], 255 * strength];
    return [...(shade < 0 ? negative : positive), (255 * Math.abs(shade) * strength) / strongest];
  });
}

/** Arrows move the focus among a tensor's cells, and Enter or Space follows one. @param {KeyboardEvent} event */
export function moveAmongCells(event) {
  const cell = /** @type {HTMLElement} */ (event.target);
  const cells = [...(cell.closest(".sf-slabs")?.querySelectorAll(".sf-cell") ?? [])];
  const columns = cell.parentElement?.querySelectorAll(".sf-cell").length ?? 1;
  const offset = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
  if (offset) /** @type {HTMLElement | undefined} */ (cells[cells.indexOf(cell) + offset])?.focus();
  else if (event.key === "Enter" || event.key === " ") cell.click();
  else return;
  event.preventDefault();
}

/** After a click by the pointer, the arrows should step, and not move among cells. @param {MouseEvent} event */
export function focusPicture(event) {
  const picture = /** @type {HTMLElement | null} */ (/** @type {Element} */ (event.target).closest(".sf-picture"));
  if (event.detail > 0) picture?.focus({ preventScroll: true });
}

/** Scrolls the strip alone, where `scrollIntoView` would move the page too. @param {HTMLElement} strip */
export function revealNewest(strip) {
  const newest = /** @type {HTMLElement | null} */ (strip.querySelector(".sf-new"));
  if (!newest) return;
  const leastScroll = newest.offsetLeft + newest.offsetWidth - strip.clientWidth;
  strip.scrollLeft = Math.min(Math.max(strip.scrollLeft, leastScroll), newest.offsetLeft);
}
