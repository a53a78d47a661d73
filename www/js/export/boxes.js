// An element's own box in SVG: its background, borders, outline and hard shadows. Blurred shadows are left out.

import { colourOf, create, freshId, grown, paint, placeOf } from "./svg.js";

const SIDES = ["top", "right", "bottom", "left"];

/**
 * @param {CSSStyleDeclaration} style
 * @param {DOMRect} box
 * @param {number} scale of the element, on the screen
 * @returns {Element[]} from the back to the front
 */
export function shapesOfBox(style, box, scale) {
  const radius = radiusOf(style, box, scale);
  /** @type {(by: number, attributes: import("./svg.js").Attributes) => Element} */
  const rectangle = (by, attributes) => create("rect", { ...placeOf(grown(box, by)), rx: radius ? Math.max(0, radius + by) : undefined, ...attributes });
  /** A line round the box, whose outer edge lies `by` outside it. @type {(by: number, line: Line) => Element} */
  const ring = (by, line) => rectangle(by - line.width / 2, { fill: "none", ...strokeOf(line) });

  const shapes = [];
  if (colourOf(style.backgroundColor).opacity > 0) shapes.push(rectangle(0, paint("fill", style.backgroundColor)));
  const ramp = gradient(style.backgroundImage, box, scale);
  const [, tileWidth] = (style.backgroundRepeat === "no-repeat" && /^([\d.]+)px /.exec(style.backgroundSize)) || [];
  const width = tileWidth ? Math.min(box.width, Number(tileWidth) * scale) : box.width;
  if (ramp) shapes.push(ramp, rectangle(0, { width, fill: `url(#${ramp.id})` }));

  for (const { colour, right, down, spread, isInset } of hardShadows(style.boxShadow, scale)) {
    if (spread > 0) shapes.push(ring(isInset ? 0 : spread, { colour, width: spread, kind: "solid" }));
    else if (right || down) shapes.push(create("rect", { ...placeOf(bar(box, right, down, isInset)), ...paint("fill", colour) }));
  }

  const borders = SIDES.map((side) => lineOf(style, `border-${side}`, scale));
  if (borders[0] && borders.every((border) => JSON.stringify(border) === JSON.stringify(borders[0]))) {
    shapes.push(ring(0, borders[0]));
  } else {
    borders.forEach((border, side) => border && shapes.push(edge(box, side, border)));
  }
  const outline = lineOf(style, "outline", scale);
  if (outline) shapes.push(ring(parseFloat(style.outlineOffset) * scale + outline.width, outline));
  return shapes;
}

/** @param {CSSStyleDeclaration} style @param {DOMRect} box @param {number} scale */
export function radiusOf({ borderTopLeftRadius: radius }, box, scale) {
  const side = Math.min(box.width, box.height);
  return Math.min(side / 2, parseFloat(radius) * (radius.endsWith("%") ? side / 100 : scale));
}

/** @typedef {{ colour: string, width: number, kind: string }} Line */

/** @param {CSSStyleDeclaration} style @param {string} property @param {number} scale @returns {Line | undefined} */
function lineOf(style, property, scale) {
  const kind = style.getPropertyValue(`${property}-style`);
  if (kind === "none") return undefined;
  const colour = style.getPropertyValue(`${property}-color`);
  const width = parseFloat(style.getPropertyValue(`${property}-width`)) * scale;
  return width > 0 && colourOf(colour).opacity > 0 ? { colour, width, kind } : undefined;
}

/** @param {Line} line */
function strokeOf({ colour, width, kind }) {
  const dashes = { dashed: `${3 * width} ${2 * width}`, dotted: `${width} ${width}` }[kind];
  return { ...paint("stroke", colour), "stroke-width": width, "stroke-dasharray": dashes };
}

/** @param {DOMRect} box @param {number} side its place in SIDES @param {Line} line */
function edge(box, side, line) {
  const inner = grown(box, -line.width / 2);
  const x = side === 1 ? inner.right : inner.left;
  const y = side === 2 ? inner.bottom : inner.top;
  const ends = side % 2 === 0 ? { x1: box.left, x2: box.right, y1: y, y2: y } : { x1: x, x2: x, y1: box.top, y2: box.bottom };
  return create("line", { ...ends, ...strokeOf(line) });
}

/** @param {string} computed @param {number} scale */
function hardShadows(computed, scale) {
  const all = [...computed.matchAll(/(\w+\([^)]*\)) (\S+)px (\S+)px 0px (\S+)px( inset)?/g)];
  return all.map(([, colour, right, down, spread, inset]) => ({
    colour,
    right: Number(right) * scale,
    down: Number(down) * scale,
    spread: Number(spread) * scale,
    isInset: Boolean(inset),
  }));
}

/** What shows of a shadow that is moved one way. @param {DOMRect} box @param {number} right @param {number} down @param {boolean} isInset */
function bar(box, right, down, isInset) {
  /** @type {(low: number, high: number, by: number) => number} */
  const start = (low, high, by) => Math.min(by, 0) + (by > 0 === isInset ? low : high);
  return right
    ? new DOMRect(start(box.left, box.right, right), box.y, Math.abs(right), box.height)
    : new DOMRect(box.x, start(box.top, box.bottom, down), box.width, Math.abs(down));
}

/**
 * A computed `linear-gradient` with an angle, as SVG's. A ramp's colours are evenly spaced, and hatching repeats stops in pixels.
 * @param {string} image
 * @param {DOMRect} box
 * @param {number} scale
 */
function gradient(image, box, scale) {
  const [, repeats, degrees, listed] = /^(repeating-)?linear-gradient\(([\d.]+)deg, (.*)\)$/.exec(image) ?? [];
  if (!listed) return undefined;
  const stops = [...listed.matchAll(/(\w+\([^)]*\))(?: ([\d.]+)px)?/g)].map(([, colour, at]) => ({ colour, at: Number(at) * scale }));
  const angle = (Number(degrees) * Math.PI) / 180;
  const right = Math.sin(angle);
  const down = -Math.cos(angle);
  const whole = Math.abs(box.width * right) + Math.abs(box.height * down);
  const length = repeats ? stops[stops.length - 1].at : whole;
  const x1 = box.x + (box.width - right * whole) / 2;
  const y1 = box.y + (box.height - down * whole) / 2;
  const line = { x1, y1, x2: x1 + right * length, y2: y1 + down * length, gradientUnits: "userSpaceOnUse" };
  const element = create("linearGradient", { id: freshId(), ...line, spreadMethod: repeats ? "repeat" : "pad" });
  let offset = 0;
  stops.forEach(({ colour, at }, number) => {
    offset = Math.max(offset, repeats ? at / length : number / (stops.length - 1));
    const { rgb, opacity } = colourOf(colour);
    element.append(create("stop", { offset, "stop-color": rgb, "stop-opacity": opacity }));
  });
  return element;
}
