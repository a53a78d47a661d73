// Saves part of the page as a picture. It becomes plain rectangles and text, which any SVG viewer can draw.

import { download } from "../browser.js";

const MARGIN = 24;
const PNG_SCALE = 2;
const SKIPPED = "button, input, .visually-hidden, .sf-air, .sf-navigator, .invalid-tooltip";
const PAINT = ["fill", "stroke", "stroke-width", "stroke-dasharray", "opacity", "font-family", "font-size", "font-weight", "text-anchor"];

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

/** @param {Blob} svg */
async function rasterise(svg) {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(svg) });
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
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

/** The page's fonts as data, since a saved picture cannot reach the site. */
async function embeddedFonts() {
  const rules = [...document.styleSheets].flatMap((sheet) => [...sheet.cssRules]).filter((rule) => rule instanceof CSSFontFaceRule);
  const embed = async (/** @type {CSSRule} */ { cssText, parentStyleSheet }) => {
    const address = /url\("(.*?)"\)/.exec(cssText)?.[1] ?? "";
    const bytes = new Uint8Array(await (await fetch(new URL(address, parentStyleSheet?.href ?? document.baseURI))).arrayBuffer());
    return cssText.replace(address, `data:font/woff2;base64,${btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""))}`);
  };
  return (await Promise.all(rules.map(embed))).join("\n");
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
  if (element instanceof SVGSVGElement) return copySvg(element, place);
  if (element instanceof HTMLCanvasElement) {
    inked.push(box);
    return create("image", { ...place, href: element.toDataURL(), preserveAspectRatio: "none", style: "image-rendering: pixelated" });
  }
  const border = parseFloat(style.borderTopWidth);
  if (border > 0 || style.backgroundColor !== "rgba(0, 0, 0, 0)") {
    const rx = Math.min(parseFloat(style.borderTopLeftRadius), box.height / 2);
    const dashes = style.borderTopStyle === "solid" ? "none" : `${2 * border} ${2 * border}`;
    const paint = { fill: plainColour(style.backgroundColor), stroke: plainColour(style.borderTopColor), "stroke-width": border };
    drawn.append(create("rect", { ...place, rx, ...paint, "stroke-dasharray": dashes }));
    inked.push(box);
  }
  const label = element.getAttribute("data-text");
  if (label) drawn.append(text(label, box, style, inked));
  for (const child of element.childNodes) {
    if (child instanceof Text) drawn.append(...lines(child).map((line) => text(line.words, line.box, style, inked)));
    else if (child instanceof Element && !child.matches(SKIPPED)) drawn.append(group(child, inked));
  }
  return drawn;
}

/** A computed colour in the notation that every viewer knows. @param {string} colour */
function plainColour(colour) {
  const [red, green, blue, alpha = 1] = colour.match(/[\d.]+/g)?.map(Number) ?? [];
  if (alpha === 0 || red === undefined) return "none";
  const parts = [red, green, blue].map((part) => Math.round(colour.startsWith("color(") ? part * 255 : part));
  return alpha === 1 ? `rgb(${parts})` : `rgba(${parts},${alpha})`;
}

/** A text node's words, line by line as the browser wrapped them. @param {Text} node */
function lines(node) {
  /** @type {{ words: string, box: DOMRect, start: number }[]} */
  const found = [];
  const measure = (/** @type {number} */ start, /** @type {number} */ end) => {
    const range = new Range();
    range.setStart(node, start);
    range.setEnd(node, end);
    return { words: range.toString(), box: range.getBoundingClientRect(), start };
  };
  for (const { index, 0: word } of node.data.matchAll(/\S+/g)) {
    const [last, next] = [found.at(-1), measure(index, index + word.length)];
    if (last && Math.abs(last.box.top - next.box.top) < 2) found[found.length - 1] = measure(last.start, index + word.length);
    else found.push(next);
  }
  return found;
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
