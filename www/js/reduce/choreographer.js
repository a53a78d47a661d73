// Scales a picture to its room, joins what a step reads to what it writes, and moves the value between them.

import { wire } from "./wire.js";

/** Font sizes, as multiples of the page's. Everything in a scene is measured in em, so these scale it. */
const SMALLEST = 0.6;
const COMFORTABLE = 1.15;
const AMPLE = 1.8;
const LARGEST = 2.5;
const LARGEST_IN_A_COLUMN = 1.5;
/** In a column the picture keeps to this many pixels, so that the player stays in sight, unless its numbers would be tiny. */
const HEIGHT_IN_A_COLUMN = 430;
const SMALL_ENOUGH_TO_GROW = 0.8;
/** Left to right reads best, so another arrangement must make the numbers clearly larger. */
const ARRANGEMENTS = [
  { name: "across", appeal: 1 },
  { name: "across abreast", appeal: 0.95 },
  { name: "down", appeal: 0.82 },
  { name: "down abreast", appeal: 0.8 },
];
const MOST_WIRES = 12;
const FLIGHT_MS = 320;

const still = matchMedia("(prefers-reduced-motion: reduce)");

/** @typedef {import("./wire.js").Box} Box */

export class Choreographer {
  #picture;
  #scene;
  #observer;
  #layout = "";
  #step = -1;
  #size = LARGEST;
  /** Whether the picture is as high as its scene needs, as in a narrow column. */
  #grows = false;

  /** @param {HTMLElement} picture */
  constructor(picture) {
    this.#picture = picture;
    this.#scene = /** @type {HTMLElement} */ (picture.firstElementChild);
    // Fitting may resize the picture, which must not happen inside the observer's own call.
    this.#observer = new ResizeObserver(() => requestAnimationFrame(this.#redraw));
    this.#observer.observe(picture);
    document.fonts.addEventListener("loadingdone", this.#redraw);
  }

  stop() {
    this.#observer.disconnect();
    document.fonts.removeEventListener("loadingdone", this.#redraw);
  }

  /**
   * @param {string} layout the same for all steps that should share a scale
   * @param {number} step
   */
  show(layout, step) {
    const isSame = layout === this.#layout;
    if (!isSame) this.#arrange();
    else if (!this.#fits()) this.#fit(this.#size);
    const legs = this.#legs();
    this.#drawWires(legs);
    if (isSame && step === this.#step + 1 && !still.matches) this.#fly(legs);
    [this.#layout, this.#step] = [layout, step];
  }

  #redraw = () => {
    this.#arrange();
    this.#drawWires(this.#legs());
  };

  #room() {
    return this.#grows ? HEIGHT_IN_A_COLUMN : this.#picture.clientHeight;
  }

  #fits() {
    const mayGrow = this.#grows && this.#size <= SMALL_ENOUGH_TO_GROW;
    return this.#scene.offsetWidth <= this.#picture.clientWidth && (mayGrow || this.#scene.offsetHeight <= this.#room());
  }

  #arrange() {
    if (this.#picture.clientWidth === 0) return;
    this.#grows = getComputedStyle(this.#picture).getPropertyValue("--sf-grows") !== "";
    const most = this.#grows ? LARGEST_IN_A_COLUMN : LARGEST;
    // Sizes grow nearly in step with the font, so one measurement foretells how large an arrangement can be.
    const foretell = (/** @type {string} */ name) => {
      this.#scene.dataset.arrangement = name;
      const down = this.#room() / this.#scene.offsetHeight;
      return Math.min(AMPLE, most, this.#size * Math.min(down, this.#picture.clientWidth / this.#scene.offsetWidth));
    };
    this.#resize(COMFORTABLE);
    const tried = ARRANGEMENTS.map(({ name, appeal }) => ({ name, score: appeal * foretell(name) }));
    const best = tried.reduce((best, next) => (next.score > best.score ? next : best));
    this.#scene.dataset.arrangement = best.name;
    const size = this.#fit(most);
    if (size >= COMFORTABLE) return;
    const isTall = this.#scene.offsetHeight > this.#room();
    this.#scene.dataset.arrangement = "wrapped";
    if (this.#fit(most) < size * 1.15 && size > SMALLEST && !isTall) {
      this.#scene.dataset.arrangement = best.name;
      this.#resize(size);
    }
  }

  /** Gives the scene the largest size that fits, up to `most`, and returns it. @param {number} most */
  #fit(most) {
    let [low, high] = [SMALLEST, most];
    for (let size = most; high - low > 0.04; size = (low + high) / 2) {
      this.#resize(size);
      if (this.#fits()) low = size;
      else high = size;
    }
    this.#resize(low);
    return low;
  }

  /** @param {number} size */
  #resize(size) {
    this.#scene.style.fontSize = `${(this.#size = size)}em`;
  }

  /** Where this step's values travel: from what it reads, through the accumulator if there is one, to what it writes. */
  #legs() {
    const all = (/** @type {string} */ selector) => [...this.#scene.querySelectorAll(selector)].slice(0, MOST_WIRES);
    // Only the nearest part that is read gets wires, since those from further back would cross it.
    const partOf = (/** @type {Element | undefined} */ cell) => cell?.closest(".sf-parts > *");
    const [read, writes] = [all(".sf-read"), all(".sf-written")];
    const reads = read.filter((cell) => partOf(cell) === partOf(read.at(-1)));
    // A value that a heap refuses was compared with its root.
    const [hub] = [...all(".sf-active"), ...all(".sf-figure-node:not(.sf-device)")];
    const leg = (/** @type {Element} */ from, /** @type {Element} */ to, isWrite = false) => ({ from, to, isWrite });
    if (hub) return [...reads.map((read) => leg(read, hub)), ...writes.map((write) => leg(hub, write, true))];
    if (reads.length === writes.length) return reads.map((read, at) => leg(read, writes[at]));
    const ends = writes.length > 0 ? writes : all(".sf-target");
    return reads.flatMap((read) => ends.map((end) => leg(read, end))).slice(0, MOST_WIRES);
  }

  /** @param {Element} element @returns {Box} */
  #box(element) {
    const [{ left, top, width, height }, origin] = [element.getBoundingClientRect(), this.#scene.getBoundingClientRect()];
    // A slide deck may scale the whole page.
    const scale = origin.width / this.#scene.offsetWidth || 1;
    const [x, y] = [left - origin.left + width / 2, top - origin.top + height / 2];
    return { x: x / scale, y: y / scale, width: width / scale, height: height / scale };
  }

  /** @param {{ from: Element, to: Element, isWrite: boolean }[]} legs */
  #drawWires(legs) {
    const end = (/** @type {Element} */ element) => {
      // Inputs that stand side by side count as one grid, so that a wire passes between the rows of them all.
      const grid = element.closest(".sf-abreast") ?? element.closest(".sf-slabs, .sf-map") ?? element;
      return { box: this.#box(element), grid: this.#box(grid) };
    };
    const wires = legs.filter(({ from, to }) => from !== to).map((leg) => ({ ...leg, parts: wire(end(leg.from), end(leg.to), this.#size * 6) }));
    // The lines lie under the cells, and their heads over them.
    this.#scene.querySelectorAll(".sf-wires").forEach((layer, at) => {
      const paths = wires.map(({ parts, isWrite }) => {
        const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
        path.setAttribute("d", parts[at]);
        path.setAttribute("class", `${at === 0 ? "sf-wire" : "sf-wire-head"} ${isWrite ? "sf-to-result" : ""}`);
        return path;
      });
      layer.replaceChildren(...paths);
    });
  }

  /** @param {{ from: Element, to: Element, isWrite: boolean }[]} legs */
  #fly(legs) {
    const air = this.#scene.querySelector(".sf-air");
    air?.replaceChildren();
    for (const { from, to, isWrite } of legs) {
      const text = (isWrite ? to : from).textContent?.trim();
      if (!text || from === to) continue;
      const chip = Object.assign(document.createElement("span"), { className: isWrite ? "sf-to-result" : "", textContent: text });
      const at = (/** @type {Box} */ { x, y }) => `calc(${x}px - 50%) calc(${y}px - 50%)`;
      const [start, end] = [at(this.#box(from)), at(this.#box(to))];
      air?.append(chip);
      const keyframes = [{ translate: start, opacity: 1 }, { opacity: 1, offset: 0.85 }, { translate: end, opacity: 0 }];
      const flight = chip.animate(keyframes, { duration: FLIGHT_MS, delay: isWrite ? FLIGHT_MS : 0, easing: "ease-in-out" });
      flight.onfinish = () => chip.remove();
    }
  }
}
