// Scales a picture to its room, joins what a step reads to what it writes, and moves the value between them.

import { wire } from "./wire.js";

/**
 * Font sizes, in pixels where the page's is 16. Everything in a scene is measured in em, so these scale it.
 * Only whole sizes are tried, since a browser is slow to set text in a size that it has not used.
 */
const SMALLEST = 11;
const LARGEST = 56;
const LARGEST_IN_A_COLUMN = 28;
/** In a column the picture keeps to this many pixels, so that the player stays in sight, unless its numbers would be tiny. */
const HEIGHT_IN_A_COLUMN = 430;
const SMALL_ENOUGH_TO_GROW = 14;
/** Left to right reads best, so another arrangement must make the numbers clearly larger. */
const ARRANGEMENTS = [
  { name: "across", appeal: 1 },
  { name: "across aside", appeal: 0.95, needs: ".sf-tensor-foot" },
  { name: "between", appeal: 0.95, needs: ".sf-tensor + .sf-tensor" },
  { name: "across abreast", appeal: 0.8, needs: ".sf-tensor + .sf-tensor" },
  { name: "down", appeal: 0.8 },
  { name: "down abreast", appeal: 0.78, needs: ".sf-tensor + .sf-tensor" },
  // Wires cross a wrapped picture, so it is only for numbers that would be small.
  { name: "wrapped", appeal: 0.75, worthUpTo: 26 },
];
/** A picture that must shrink below this share of its size is arranged anew. */
const LEAST_SHARE = 0.7;
const MOST_WIRES = 12;
const FLIGHT_MS = 320;

const still = matchMedia("(prefers-reduced-motion: reduce)");
const printing = matchMedia("print");

/** @typedef {import("./wire.js").Box} Box */
/** @typedef {{ name: string, appeal: number, needs?: string, worthUpTo?: number }} Arrangement */

export class Choreographer {
  #picture;
  #scene;
  #observer;
  #arrangements;
  #largest;
  #layout = "";
  #arrangedFor = "";
  #arrangedSize = LARGEST;
  #height = 0;
  #step = -1;
  #size = LARGEST;
  /** The characters in the longest value that an accumulator has held. It keeps room for them, so as to hold still. */
  #longest = 0;
  /** Whether the picture is as high as its scene needs, as in a narrow column. */
  #grows = false;

  /** @param {HTMLElement} picture @param {Arrangement[]} arrangements */
  constructor(picture, arrangements = ARRANGEMENTS, largest = LARGEST) {
    this.#arrangements = arrangements;
    this.#largest = largest;
    this.#picture = picture;
    this.#scene = /** @type {HTMLElement} */ (picture.firstElementChild);
    // Fitting may resize the picture, which must not happen inside the observer's own call.
    this.#observer = new ResizeObserver(() => requestAnimationFrame(this.#resized));
    this.#observer.observe(picture);
    this.#observer.observe(this.#scene);
    document.fonts.addEventListener("loadingdone", this.#redraw);
    // No frame is drawn between laying a page out for paper and printing it.
    printing.addEventListener("change", this.#resized);
  }

  stop() {
    this.#observer.disconnect();
    document.fonts.removeEventListener("loadingdone", this.#redraw);
    printing.removeEventListener("change", this.#resized);
  }

  /**
   * @param {string} layout the same for all steps that should share a scale
   * @param {number} step
   */
  show(layout, step) {
    const isSame = layout === this.#layout;
    const lengths = [...this.#scene.querySelectorAll(".sf-register-value")].map(({ textContent }) => textContent.length);
    this.#longest = Math.max(isSame ? this.#longest : 0, ...lengths);
    this.#scene.style.setProperty("--sf-longest", String(this.#longest));
    if (isSame) this.#shrinkToFit();
    else this.#arrange();
    const legs = this.#legs();
    this.#drawWires(legs);
    // A value still in flight belongs to the step that was left, and may be a hidden answer.
    if (!isSame || step !== this.#step) this.#scene.querySelector(".sf-air")?.replaceChildren();
    if (isSame && step === this.#step + 1 && !still.matches) this.#fly(legs);
    [this.#layout, this.#step] = [layout, step];
  }

  #redraw = () => {
    this.#arrange();
    this.#drawWires(this.#legs());
  };

  #resized = () => {
    const isSame = this.#circumstances() === this.#arrangedFor;
    if (isSame && (this.#grows || this.#picture.offsetHeight === this.#height)) this.#shrinkToFit();
    else if (!isSame || !this.#makeWay()) this.#arrange();
    this.#drawWires(this.#legs());
  };

  /** A panel that opens under the picture only shrinks it, so that its parts stay in place. False if that will not do. */
  #makeWay() {
    const height = this.#picture.offsetHeight;
    if (height > this.#height) return false;
    this.#height = height;
    if (!this.#fits()) this.#fit(SMALLEST, this.#size - 1);
    return this.#fits() && this.#size >= LEAST_SHARE * this.#arrangedSize;
  }

  /** What an arrangement depends on besides the frame and the height: the width, and what was found in large tensors, which comes later. */
  #circumstances() {
    this.#grows = getComputedStyle(this.#picture).getPropertyValue("--sf-grows") !== "";
    const findings = [...this.#scene.querySelectorAll(".sf-findings")].map(({ textContent }) => textContent);
    return [this.#picture.offsetWidth, this.#grows, ...findings].join();
  }

  #shrinkToFit() {
    if (this.#fits()) return;
    if (this.#fit(SMALLEST, this.#size) === SMALLEST) this.#arrange();
  }

  #room() {
    return this.#grows ? HEIGHT_IN_A_COLUMN : this.#picture.clientHeight;
  }

  #fits() {
    const mayGrow = this.#grows && this.#size <= SMALL_ENOUGH_TO_GROW;
    return this.#scene.offsetWidth <= this.#picture.clientWidth && (mayGrow || this.#scene.offsetHeight <= this.#room());
  }

  #arrange() {
    this.#arrangedFor = this.#circumstances();
    this.#height = this.#picture.offsetHeight;
    if (this.#picture.clientWidth === 0) return;
    const most = this.#grows ? LARGEST_IN_A_COLUMN : this.#largest;
    // Where nothing fits, the narrowest arrangement leaves only one way to scroll.
    let best = { name: "wrapped", size: SMALLEST, score: 0 };
    for (const { name, appeal, needs = "*", worthUpTo = most } of this.#arrangements) {
      const needed = Math.max(SMALLEST, Math.ceil(best.score / appeal));
      if (needed > Math.min(most, worthUpTo) || !this.#scene.querySelector(needs)) continue;
      this.#scene.dataset.arrangement = name;
      this.#resize(needed);
      if (!this.#fits()) continue;
      const size = this.#fit(needed, most);
      // In a column, a picture that pushes the player out of sight loses by it.
      const score = size * appeal * Math.sqrt(Math.min(1, this.#room() / this.#scene.offsetHeight));
      if (score > best.score) best = { name, size, score };
    }
    this.#scene.dataset.arrangement = best.name;
    this.#resize(best.size);
    this.#arrangedSize = best.size;
  }

  /** Gives the scene the largest size from `low` to `high` that fits, and returns it. @param {number} low @param {number} high */
  #fit(low, high) {
    while (low < high) {
      // The scene grows nearly in step with its font, so its present size foretells the answer.
      const spare = Math.min(this.#picture.clientWidth / this.#scene.offsetWidth, this.#room() / this.#scene.offsetHeight);
      const isWrapped = this.#scene.dataset.arrangement === "wrapped";
      const guess = isWrapped ? (low + high) / 2 : this.#size * spare;
      const size = Math.min(high, Math.max(low + 1, Math.round(guess)));
      this.#resize(size);
      if (this.#fits()) low = size;
      else high = size - 1;
    }
    this.#resize(low);
    return low;
  }

  /** @param {number} size */
  #resize(size) {
    this.#scene.style.fontSize = `${(this.#size = size) / 16}em`;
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
    const wires = legs.filter(({ from, to }) => from !== to).map((leg) => ({ ...leg, parts: wire(end(leg.from), end(leg.to), this.#size * 0.375) }));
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
