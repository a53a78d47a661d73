// Part of the page as an SVG file, and that as pixels. Every format is made of these.

import { FONTS } from "../page/fonts.js";
import { Drawing } from "./drawing.js";
import { create, dataUrl, grown, paint, placeOf } from "./svg.js";

const MARGIN = 24;

/** @typedef {{ svg: Blob, width: number, height: number }} Picture */

/** @type {Promise<string> | undefined} */
let fontFaces;

/** The fonts as data, since a saved picture cannot reach the site. */
async function embeddedFonts() {
  const faces = Object.entries(FONTS).map(async ([family, address]) => {
    const source = address.protocol === "data:" ? address : await dataUrl(new Blob([await (await fetch(address)).arrayBuffer()], { type: "font/woff2" }));
    return `@font-face { font-family: "${family}"; font-weight: 400 750; src: url("${source}"); }`;
  });
  return (await Promise.all(faces)).join("\n");
}

/** @param {DOMRect[]} boxes */
function boundsOf(boxes) {
  if (boxes.length === 0) throw new Error("There is no picture to save yet.");
  const furthest = (/** @type {"left" | "top" | "right" | "bottom"} */ side, /** @type {Math["min"]} */ pick) =>
    boxes.reduce((most, box) => pick(most, box[side]), boxes[0][side]);
  const x = Math.floor(furthest("left", Math.min));
  const y = Math.floor(furthest("top", Math.min));
  return new DOMRect(x, y, Math.ceil(furthest("right", Math.max) - x), Math.ceil(furthest("bottom", Math.max) - y));
}

/** The computed colour of a panel. @param {Element} root */
function groundOf(root) {
  const probe = root.appendChild(document.createElement("span"));
  probe.style.color = "var(--sf-surface)";
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

/**
 * A scene that scrolls on the page is scaled down for as long as `draw` takes, so that no tensor is cut.
 * @template T
 * @param {Element} root
 * @param {() => T} draw
 */
function withScenesFitted(root, draw) {
  const undoings = [...root.querySelectorAll(".sf-picture")].map((room) => {
    const scene = room.firstElementChild;
    if (!(scene instanceof HTMLElement)) return () => {};
    const { scrollLeft, scrollTop } = room;
    const { arrangement } = scene.dataset;
    const fitting = () => Math.min(room.clientWidth / scene.offsetWidth, room.clientHeight / scene.offsetHeight);
    // The page stacks what does not fit, which is for scrolling. One row often shrinks less, but wires would not follow it.
    const asArranged = fitting();
    if (asArranged < 1 && !scene.querySelector(".sf-wire")) scene.dataset.arrangement = "across abreast";
    if (fitting() < asArranged) scene.dataset.arrangement = arrangement;
    const scale = fitting();
    const transformOrigin = `${scene.offsetWidth > room.clientWidth ? "left" : "center"} ${scene.offsetHeight > room.clientHeight ? "top" : "center"}`;
    if (scale < 1) Object.assign(scene.style, { scale, transformOrigin });
    room.scrollTo(0, 0);
    return () => {
      Object.assign(scene.style, { scale: "", transformOrigin: "" });
      if (arrangement) scene.dataset.arrangement = arrangement;
      room.scrollTo(scrollLeft, scrollTop);
    };
  });
  try {
    return draw();
  } finally {
    undoings.forEach((undo) => undo());
  }
}

/**
 * @param {HTMLElement} root
 * @param {"cropped" | "whole"} extent a cropped picture ends just outside what there is to see
 * @returns {Promise<Picture>}
 */
export async function pictureOf(root, extent) {
  const fonts = await (fontFaces ??= embeddedFonts()).catch(() => {
    fontFaces = undefined;
    throw new Error("The fonts could not be loaded. Check the connection, and try again.");
  });
  for (const animation of root.getAnimations({ subtree: true })) {
    if (animation.effect?.getComputedTiming().endTime !== Infinity) animation.finish();
  }
  const ground = groundOf(root);
  const { group, inked } = withScenesFitted(root, () => new Drawing(root, ground));
  const box = extent === "whole" ? root.getBoundingClientRect() : grown(boundsOf(inked), MARGIN);
  const { x, y, width, height } = box;
  const style = create("style", {}, `${fonts}\ntext { white-space: pre; font-variant-ligatures: none; text-rendering: geometricPrecision; }`);
  const backdrop = create("rect", { ...placeOf(grown(box, 1)), ...paint("fill", ground) });
  const svg = create("svg", { viewBox: `${x} ${y} ${width} ${height}`, width, height }, style, backdrop, group);
  svg.setAttributeNS("http://www.w3.org/XML/1998/namespace", "xml:space", "preserve");
  return { svg: new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" }), width, height };
}

/** Draws it over the whole of a canvas, and returns the canvas's context. @param {Picture} picture @param {HTMLCanvasElement} canvas */
export async function rasterise({ svg }, canvas) {
  // The policy that a host page is asked for allows `data:` images, and no `blob:` ones.
  const image = Object.assign(new Image(), { src: await dataUrl(svg) });
  await image.decode();
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { willReadFrequently: true }));
  context.drawImage(image, 0, 0, canvas.width, canvas.height);
  return context;
}
