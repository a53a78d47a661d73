// Text in SVG, line by line as the browser set it.

import { create, paint } from "./svg.js";

/** @typedef {{ words: string, box: DOMRect }} TextLine */

const ruler = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(1, 1).getContext("2d"));

/** @param {Text} node @param {number} start @param {number} length */
function rangeOf(node, start, length) {
  const range = new Range();
  range.setStart(node, start);
  range.setEnd(node, start + length);
  return range;
}

/** Words, or their characters where a word is broken or cut. @param {Text} node @param {number} rightmost */
function* piecesOf(node, rightmost) {
  for (const { index, 0: word } of node.data.matchAll(/\S+/g)) {
    const range = rangeOf(node, index, word.length);
    const boxes = range.getClientRects();
    if (boxes.length === 1 && boxes[0].right <= rightmost) yield range;
    else for (const { index: at, 0: character } of word.matchAll(/./gu)) yield rangeOf(node, index + at, character.length);
  }
}

/**
 * @param {Text[]} nodes neighbours in one style
 * @param {CSSStyleDeclaration} style
 * @param {number} rightmost where an ellipsis takes the place of the rest
 * @returns {TextLine[]}
 */
export function linesOf(nodes, style, rightmost) {
  const isUpright = !style.writingMode.startsWith("vertical");
  /** @type {{ range: Range, box: DOMRect, isCut?: boolean }[]} */
  const lines = [];
  for (const range of nodes.flatMap((node) => [...piecesOf(node, rightmost)])) {
    const box = [...range.getClientRects()].at(-1);
    if (!box) continue;
    const last = lines.at(-1);
    const goesOn = last && (isUpright ? Math.abs(last.box.top - box.top) < box.height / 2 : Math.abs(last.box.left - box.left) < box.width / 2);
    if (box.right > rightmost) {
      if (goesOn) last.isCut = true;
    } else if (goesOn) {
      last.range.setEnd(range.endContainer, range.endOffset);
      last.box = new DOMRect(last.box.x, last.box.y, box.right - last.box.x, box.bottom - last.box.y);
    } else {
      lines.push({ range, box });
    }
  }
  return lines.map(({ range, box, isCut }) => {
    const spaced = range.toString().replaceAll(/^(pre|pre-wrap|break-spaces)$/.test(style.whiteSpace) ? /\n/g : /[ \t\n]+/g, " ");
    const words = style.textTransform === "uppercase" ? spaced.toUpperCase() : spaced;
    return { words: isCut ? `${[...words].slice(0, -1).join("")}…` : words, box };
  });
}

/** The share of a line's height that lies above its baseline. @param {CSSStyleDeclaration} style */
function ascentOf(style) {
  ruler.font = `100px ${style.fontFamily}`;
  const { fontBoundingBoxAscent: above = 80, fontBoundingBoxDescent: below = 20 } = ruler.measureText("x");
  return above / (above + below);
}

/** @param {TextLine} line @param {CSSStyleDeclaration} style @param {number} scale @param {number} turn in degrees */
export function textOf({ words, box }, style, scale, turn) {
  const degrees = turn + (style.writingMode.startsWith("vertical") ? 90 : 0);
  const [length, height] = degrees % 180 === 0 ? [box.width, box.height] : [box.height, box.width];
  const x = box.x + box.width / 2;
  const y = box.y + box.height / 2;
  const attributes = {
    x: x - length / 2,
    y: y + height * (ascentOf(style) - 0.5),
    // A viewer that ignores the file's fonts still gives each line its room.
    textLength: length,
    transform: degrees ? `rotate(${degrees} ${x} ${y})` : undefined,
    "font-family": style.fontFamily,
    "font-size": parseFloat(style.fontSize) * scale,
    "font-weight": style.fontWeight,
    "font-style": style.fontStyle === "normal" ? undefined : style.fontStyle,
    style: style.fontVariantNumeric === "normal" ? undefined : `font-variant-numeric: ${style.fontVariantNumeric}`,
    ...paint("fill", style.color),
  };
  // XML cannot hold these, however they are written.
  return create("text", attributes, words.replaceAll(/(?!\t)[\p{Cc}\p{Cs}\ufffe\uffff]/gu, "\ufffd"));
}

/** The lines under or through an element's text. @param {Element} element @param {CSSStyleDeclaration} style @param {number} scale */
export function decorationsOf(element, style, scale) {
  if (style.textDecorationLine === "none") return [];
  const contents = new Range();
  contents.selectNodeContents(element);
  const height = (parseFloat(style.textDecorationThickness) || 1) * scale;
  const share = style.textDecorationLine === "line-through" ? 0.55 : 0.95;
  const line = (/** @type {DOMRect} */ box) =>
    create("rect", { x: box.x, y: box.y + share * box.height, width: box.width, height, ...paint("fill", style.textDecorationColor) });
  return [...contents.getClientRects()].map(line);
}

/** A list item's bullet or number, before its first line. @param {Element} item @param {CSSStyleDeclaration} style @param {number} scale */
export function markerOf(item, style, scale) {
  if (item.localName !== "li" || style.display !== "list-item" || style.listStyleType === "none") return undefined;
  const first = document.createTreeWalker(item, NodeFilter.SHOW_TEXT, (node) => (node.nodeValue?.trim() ? 1 : 3)).nextNode();
  const beside = first instanceof Text && linesOf([first], style, Infinity)[0]?.box;
  if (!beside) return undefined;
  const words = style.listStyleType === "decimal" ? `${[...(item.parentElement?.children ?? [])].indexOf(item) + 1}.` : "•";
  const size = parseFloat(style.fontSize) * scale;
  const width = 0.45 * size * words.length;
  return { words, box: new DOMRect(item.getBoundingClientRect().x - width - 0.4 * size, beside.y, width, beside.height) };
}
