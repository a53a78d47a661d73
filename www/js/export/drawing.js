// Redraws part of the page as plain shapes and text. A screenshot library would wrap the HTML in `foreignObject`,
// which slide programs and vector editors show as nothing.

import { radiusOf, shapesOfBox } from "./boxes.js";
import { colourOf, create, freshId, overlap, paint, placeOf } from "./svg.js";
import { decorationsOf, linesOf, markerOf, textOf } from "./text.js";

/** What is there to be used, and not to be looked at. */
const CONTROLS = [
  ".btn:not(.sf-lesson-buttons > .sf-code), input, select, textarea, .invalid-tooltip",
  ".sf-player, .sf-form-part, .sf-tool-part, .sf-reduce-form, .sf-navigator, .sf-node-actions, .sf-lesson-bar, .sf-predict",
  ".visually-hidden, .sf-air, .cm-layer, .cm-tooltip, .cm-announced",
].join();
/** Their frames would be left half empty without the controls. */
const FRAMELESS = ".sf-panel:not(.sf-lesson-question), .sf-editor-frame, .sf-lessons";
const OF_SVG = ["stroke-width", "stroke-dasharray", "stroke-linejoin", "stroke-linecap", "opacity", "paint-order", "vector-effect", "display"];
const OF_SVG_TEXT = ["font-family", "font-size", "font-weight", "text-anchor", "dominant-baseline"];

/**
 * @typedef {object} Context What an element takes from those round it.
 * @property {number} scale
 * @property {number} turn in degrees
 * @property {DOMRect} sight what is not clipped away
 * @property {number} rightmost where text ends in an ellipsis
 * @property {{ level: number, group: Element }[]} lifted what is painted over the rest, or under it
 */

export class Drawing {
  group = create("g");
  /** The boxes that have something to see in them. @type {DOMRect[]} */
  inked = [];
  #ground;

  /** @param {HTMLElement} root @param {string} ground the computed colour behind it */
  constructor(root, ground) {
    this.#ground = ground;
    // A slide deck may scale the whole page.
    const scale = root.getBoundingClientRect().width / root.offsetWidth;
    const context = { scale, turn: 0, sight: new DOMRect(-1e7, -1e7, 2e7, 2e7), rightmost: Infinity, lifted: [] };
    const restore = replacePseudoElements(root);
    try {
      this.#draw(root, this.group, context);
      stack(this.group, context.lifted);
    } finally {
      restore();
    }
  }

  /** @param {Element} element @param {Element} parent @param {Context} outer */
  #draw(element, parent, outer) {
    const style = getComputedStyle(element);
    if (style.display === "none" || style.visibility === "hidden" || style.opacity === "0" || element.matches(CONTROLS)) return;
    if (style.display !== "contents" && element.checkVisibility?.() === false) return;
    const box = element.getBoundingClientRect();
    const clips = style.overflowX !== "visible" && style.overflowY !== "visible" && style.display !== "inline";
    const sight = clips ? overlap(outer.sight, box) : outer.sight;
    if (!sight) return;
    const isStack = clips || style.zIndex !== "auto" || style.opacity !== "1" || style.isolation === "isolate" || style.transform !== "none";
    const { a, b } = new DOMMatrix(style.transform);
    const isCutShort = style.textOverflow === "ellipsis" && element.scrollWidth > element.clientWidth;
    const context = {
      scale: outer.scale * Math.hypot(a, b) * (parseFloat(style.scale) || 1),
      turn: outer.turn + (parseFloat(style.rotate) || 0),
      sight,
      rightmost: isCutShort ? box.right - parseFloat(style.paddingRight) * outer.scale : outer.rightmost,
      lifted: isStack ? [] : outer.lifted,
    };

    const group = create("g", { opacity: style.opacity === "1" ? undefined : style.opacity });
    if (style.position === "static" && style.zIndex === "auto") parent.append(group);
    else outer.lifted.push({ level: Number(style.zIndex) || 0, group });
    for (const part of element.matches(FRAMELESS) ? [] : element.getClientRects()) {
      const shapes = shapesOfBox(style, part, context.scale);
      const isBlank = shapes.length === 1 && style.backgroundColor === this.#ground;
      if (shapes.length > 0 && overlap(part, outer.sight)) group.append(...shapes);
      if (shapes.length > 0 && !isBlank && !element.matches(".cm-gutters")) this.#ink(part, outer);
    }

    const content = create("g");
    this.#drawContent(element, style, content, context);
    if (isStack) stack(content, context.lifted);
    if (clips && content.childElementCount > 0) {
      const clip = create("clipPath", { id: freshId() }, create("rect", { ...placeOf(box), rx: radiusOf(style, box, context.scale) }));
      content.setAttribute("clip-path", `url(#${clip.id})`);
      group.append(clip, content);
    } else {
      for (const child of [...content.children]) group.append(child);
    }
    if (group.childElementCount === 0) group.remove();
  }

  /** @param {Element} element @param {CSSStyleDeclaration} style @param {Element} content @param {Context} context */
  #drawContent(element, style, content, context) {
    const box = element.getBoundingClientRect();
    const whole = wholeCopyOf(element, style, box, context);
    if (whole) {
      // A drawing with no box of its own lies over others, and may reach past itself.
      const isOverlay = element instanceof SVGSVGElement && !element.hasAttribute("viewBox");
      if (isOverlay || this.#ink(box, context)) content.append(whole);
      return;
    }
    const write = (/** @type {import("./text.js").TextLine} */ line) =>
      this.#ink(line.box, context) && content.append(textOf(line, style, context.scale, context.turn));
    const marker = markerOf(element, style, context.scale);
    if (marker) write(marker);
    /** @type {Text[]} */
    const run = [];
    const endRun = () => linesOf(run.splice(0), style, context.rightmost).forEach(write);
    for (const child of element.childNodes) {
      // A sentence's numbers have elements of their own, and are part of its lines.
      const node = child instanceof Element && child.matches(".sf-number") ? child.firstChild : child;
      if (node instanceof Text) {
        run.push(node);
      } else if (node instanceof Element) {
        endRun();
        this.#draw(node, content, context);
      }
    }
    endRun();
    content.append(...decorationsOf(element, style, context.scale));
  }

  /** Returns whether any of the box is in sight. @param {DOMRect} box @param {Context} context */
  #ink(box, { sight }) {
    const seen = overlap(box, sight);
    if (seen?.width && seen.height) this.inked.push(seen);
    return Boolean(seen);
  }
}

/** @param {Element} group @param {Context["lifted"]} lifted */
function stack(group, lifted) {
  const first = group.firstChild;
  for (const { level, group: layer } of lifted.sort((one, other) => one.level - other.level)) {
    if (layer.childElementCount > 0) group.insertBefore(layer, level < 0 ? first : null);
  }
}

/** For an element that is not made of boxes. @param {Element} element @param {CSSStyleDeclaration} style @param {DOMRect} box @param {Context} context */
function wholeCopyOf(element, style, box, { scale, turn }) {
  if (element instanceof HTMLCanvasElement) {
    if (box.width * box.height * element.width * element.height === 0) return create("g");
    return create("image", { ...placeOf(box), href: sharpCopyOf(element, box), preserveAspectRatio: "none", style: "image-rendering: pixelated" });
  }
  if (!(element instanceof SVGSVGElement) && element.localName !== "math") return undefined;
  const [width, height] = (turn % 180 === 0 ? [box.width, box.height] : [box.height, box.width]).map((side) => side / scale);
  const transform = `translate(${box.x + box.width / 2} ${box.y + box.height / 2}) rotate(${turn}) scale(${scale}) translate(${-width / 2} ${-height / 2})`;
  const copy = /** @type {SVGElement} */ (element.cloneNode(true));
  if (element.localName === "math") {
    // Its bars and roots have no boxes to copy, so a formula alone is left to the viewer.
    Object.assign(copy.style, { display: "block math", mathStyle: style.getPropertyValue("math-style"), fontSize: style.fontSize, color: style.color });
    return create("foreignObject", { width, height, transform, overflow: "visible" }, copy);
  }
  const twins = copy.querySelectorAll("*");
  element.querySelectorAll("*").forEach((part, at) => {
    const own = getComputedStyle(part);
    const paints = { ...paint("fill", own.fill), ...paint("stroke", own.stroke) };
    for (const [name, value] of Object.entries(paints)) if (value !== undefined) twins[at].setAttribute(name, String(value));
    for (const name of part.localName === "text" ? [...OF_SVG, ...OF_SVG_TEXT] : OF_SVG) twins[at].setAttribute(name, own.getPropertyValue(name));
    twins[at].removeAttribute("style");
  });
  const mapping = Object.fromEntries(["viewBox", "preserveAspectRatio"].map((name) => [name, element.getAttribute(name) ?? undefined]));
  const frame = { width: width || 1, height: height || 1, overflow: style.overflowX === "visible" ? "visible" : "hidden", ...mapping };
  return create("g", { transform, color: colourOf(style.color).rgb }, create("svg", frame, ...copy.children));
}

/** A heat map has one pixel for each block, which most viewers would blur. @param {HTMLCanvasElement} canvas @param {DOMRect} box */
function sharpCopyOf(canvas, box) {
  const width = canvas.width * Math.ceil((2 * box.width) / canvas.width);
  const height = canvas.height * Math.ceil((2 * box.height) / canvas.height);
  const copy = Object.assign(document.createElement("canvas"), { width, height });
  const context = /** @type {CanvasRenderingContext2D} */ (copy.getContext("2d"));
  context.imageSmoothingEnabled = false;
  context.drawImage(canvas, 0, 0, width, height);
  return copy.toDataURL();
}

/** The text of a computed `content`, if it has one. @param {Element} owner @param {string} content */
function labelOf(owner, content) {
  if (content.startsWith("attr(")) return owner.getAttribute(content.slice(5, -1));
  return { "open-quote": "“", "close-quote": "”" }[content] ?? /^"(.*?)"( \/.*)?$/.exec(content)?.[1].replaceAll(/\\(.)/g, "$1");
}

/** `::before` and `::after` cannot be measured, so real elements take their places until the function that it returns is called. @param {Element} root */
function replacePseudoElements(root) {
  const found = [...root.querySelectorAll("*")].flatMap((owner) =>
    ["::before", "::after"].flatMap((which) => {
      const style = getComputedStyle(owner, which);
      const label = labelOf(owner, style.content);
      if (typeof label !== "string") return [];
      const twin = Object.assign(document.createElement("span"), { textContent: label });
      for (const name of style) if (!/^(--|content$|animation|transition)/.test(name)) twin.style.setProperty(name, style.getPropertyValue(name));
      return [{ owner, which, twin }];
    }),
  );
  for (const { owner, which, twin } of found) {
    owner.toggleAttribute("data-being-drawn", true);
    owner.insertBefore(twin, which === "::before" ? owner.firstChild : null);
  }
  return () => {
    for (const { owner, twin } of found) {
      owner.removeAttribute("data-being-drawn");
      twin.remove();
    }
  };
}
