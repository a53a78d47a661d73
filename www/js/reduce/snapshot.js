// Saves part of the page as a picture. It becomes plain rectangles and text, which any SVG viewer can draw.

import { download } from "../browser.js";
import { FONTS } from "../page/fonts.js";

const MARGIN = 24;
const PNG_SCALE = 2;
const SKIPPED = ".btn, input, .visually-hidden, .sf-air, .sf-navigator, .invalid-tooltip";
const PAINT = ["fill", "stroke", "stroke-width", "stroke-dasharray", "stroke-linejoin", "opacity", "font-family", "font-size", "font-weight", "text-anchor"];

/**
 * @param {Element} element
 * @param {string} name ends in `.svg` or `.png`
 */
export async function savePicture(element, name) {
  const svg = await trace(element);
  const blob = new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
  const file = name.endsWith(".png") ? await rasterise(blob) : blob;
  download(name, file.type, new Uint8Array(await file.arrayBuffer()));
}

/** @param {Blob} blob @returns {Promise<string>} */
const dataUrl = (blob) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });

/** @param {Blob} svg */
async function rasterise(svg) {
  // The policy that a host page is asked for allows `data:` images, and no `blob:` ones.
  const image = Object.assign(new Image(), { src: await dataUrl(svg) });
  await image.decode();
  const canvas = new OffscreenCanvas(image.width * PNG_SCALE, image.height * PNG_SCALE);
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {string} [text]
 */
function create(tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) {
    element.setAttribute(name, String(typeof value === "number" ? Math.round(value * 100) / 100 : value));
  }
  element.textContent = text;
  return element;
}

/** @param {Element} root */
async function trace(root) {
  /** @type {DOMRect[]} */
  const inked = [];
  const drawing = group(root, inked);
  const [x, y] = [Math.min(...inked.map((box) => box.left)) - MARGIN, Math.min(...inked.map((box) => box.top)) - MARGIN];
  const width = Math.ceil(Math.max(...inked.map((box) => box.right)) + MARGIN - x);
  const height = Math.ceil(Math.max(...inked.map((box) => box.bottom)) + MARGIN - y);
  const svg = create("svg", { viewBox: `${x} ${y} ${width} ${height}`, width, height });
  const fill = getComputedStyle(root).getPropertyValue("--sf-surface");
  svg.append(create("style", {}, await embeddedFonts()), create("rect", { x, y, width, height, fill }), drawing);
  return svg;
}

/** The fonts as data, since a saved picture cannot reach the site. One that cannot be fetched is left to the viewer. */
async function embeddedFonts() {
  const faces = Object.entries(FONTS).map(async ([family, address]) => {
    const font = new Blob([await (await fetch(address)).arrayBuffer()], { type: "font/woff2" });
    return `@font-face { font-family: "${family}"; font-weight: 400 750; src: url("${await dataUrl(font)}"); }`;
  });
  return (await Promise.all(faces.map((face) => face.catch(() => "")))).join("\n");
}

/**
 * @param {Element} element
 * @param {DOMRect[]} inked gathers the boxes that were drawn in
 * @returns {Element}
 */
function group(element, inked) {
  const [style, box] = [getComputedStyle(element), element.getBoundingClientRect()];
  const drawn = create("g", style.opacity === "1" ? {} : { opacity: style.opacity });
  const place = { x: box.x, y: box.y, width: box.width, height: box.height };
  if (style.display === "none" || style.visibility === "hidden") return drawn;
  if (element instanceof SVGSVGElement) {
    if (element.hasAttribute("viewBox")) inked.push(box);
    return copySvg(element, place);
  }
  if (element instanceof HTMLCanvasElement) {
    inked.push(box);
    return create("image", { ...place, href: element.toDataURL(), preserveAspectRatio: "none", style: "image-rendering: pixelated" });
  }
  const border = parseFloat(style.borderTopWidth);
  const ramp = gradient(style.backgroundImage, box);
  if (border > 0 || ramp || style.backgroundColor !== "rgba(0, 0, 0, 0)") {
    const rx = Math.min(parseFloat(style.borderTopLeftRadius), box.height / 2);
    const dashes = { dashed: `${3 * border} ${2 * border}`, dotted: `${border} ${border}` }[style.borderTopStyle] ?? "none";
    const fill = ramp ? `url(#${ramp.id})` : plainColour(style.backgroundColor);
    const paint = { fill, stroke: plainColour(style.borderTopColor), "stroke-width": border };
    if (ramp) drawn.append(ramp);
    drawn.append(create("rect", { ...place, rx, ...paint, "stroke-dasharray": dashes }));
    inked.push(box);
  }
  const label = element.getAttribute("data-text");
  if (label) drawn.append(text(label, box, style, inked));
  // A sentence's numbers have elements of their own, and are part of its lines.
  const nodes = [...element.childNodes].map((child) => (child instanceof Element && child.matches(".sf-number") ? child.firstChild : child));
  drawn.append(...lines(nodes.filter((node) => node instanceof Text)).map((line) => text(line.words, line.box, style, inked)));
  for (const child of nodes) {
    if (child instanceof Element && !child.matches(SKIPPED)) drawn.append(group(child, inked));
  }
  return drawn;
}

let gradients = 0;

/**
 * A computed `linear-gradient` with an angle, as SVG's. A ramp's colours are evenly spaced, and hatching repeats stops in pixels.
 * @param {string} image
 * @param {DOMRect} box
 */
function gradient(image, box) {
  const [, repeats, degrees, listed] = /^(repeating-)?linear-gradient\(([\d.]+)deg, (.*)\)$/.exec(image) ?? [];
  if (!listed) return undefined;
  const stops = [...listed.matchAll(/(\w+\([^)]*\))(?: ([\d.]+)px)?/g)].map(([, colour, at]) => ({ colour, at: Number(at) }));
  const angle = (Number(degrees) * Math.PI) / 180;
  const [right, down] = [Math.sin(angle), -Math.cos(angle)];
  const whole = Math.abs(box.width * right) + Math.abs(box.height * down);
  const length = repeats ? stops[stops.length - 1].at : whole;
  const x1 = box.x + (box.width - right * whole) / 2;
  const y1 = box.y + (box.height - down * whole) / 2;
  const line = { x1, y1, x2: x1 + right * length, y2: y1 + down * length, gradientUnits: "userSpaceOnUse" };
  const element = create("linearGradient", { id: `gradient-${gradients++}`, ...line, spreadMethod: repeats ? "repeat" : "pad" });
  let offset = 0;
  stops.forEach(({ colour, at }, number) => {
    offset = Math.max(offset, repeats ? at / length : number / (stops.length - 1));
    const plain = plainColour(colour);
    element.append(create("stop", { offset, ...(plain === "none" ? { "stop-opacity": 0 } : { "stop-color": plain }) }));
  });
  return element;
}

/** A computed colour in the notation that every viewer knows. @param {string} colour */
function plainColour(colour) {
  const [red, green, blue, alpha = 1] = colour.match(/[\d.]+/g)?.map(Number) ?? [];
  if (alpha === 0 || red === undefined) return "none";
  const parts = [red, green, blue].map((part) => Math.round(colour.startsWith("color(") ? part * 255 : part));
  return alpha === 1 ? `rgb(${parts})` : `rgba(${parts},${alpha})`;
}

/** The words of neighbouring text nodes, line by line as the browser wrapped them. @param {Text[]} nodes */
function lines(nodes) {
  /** @type {{ range: Range, box: DOMRect }[]} */
  const found = [];
  for (const node of nodes) {
    for (const { index, 0: word } of node.data.matchAll(/\S+/g)) {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + word.length);
      const box = range.getBoundingClientRect();
      const last = found.at(-1);
      if (last && Math.abs(last.box.top - box.top) < box.height / 2) {
        last.range.setEnd(node, index + word.length);
        last.box.width = box.right - last.box.left;
      } else {
        found.push({ range, box });
      }
    }
  }
  return found.map(({ range, box }) => ({ words: range.toString(), box }));
}

/**
 * @param {string} words
 * @param {DOMRect} box
 * @param {CSSStyleDeclaration} style
 * @param {DOMRect[]} inked
 */
function text(words, box, style, inked) {
  const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
  const font = { "font-family": style.fontFamily, "font-size": style.fontSize, "font-weight": style.fontWeight };
  const turn = style.writingMode.startsWith("vertical") && { transform: `rotate(90 ${x} ${y})` };
  inked.push(box);
  return create("text", { x, y: y + 0.35 * parseFloat(style.fontSize), "text-anchor": "middle", fill: plainColour(style.color), ...font, ...turn }, words);
}

/**
 * @param {SVGSVGElement} original
 * @param {Record<string, number>} place
 */
function copySvg(original, place) {
  const viewBox = original.getAttribute("viewBox");
  const copy = create("svg", { ...place, overflow: "visible", ...(viewBox && { viewBox }) });
  copy.append(.../** @type {Element} */ (original.cloneNode(true)).children);
  const twins = copy.querySelectorAll("*");
  original.querySelectorAll("*").forEach((element, at) => {
    const style = getComputedStyle(element);
    for (const name of PAINT) twins[at].setAttribute(name, style.getPropertyValue(name));
  });
  return copy;
}
