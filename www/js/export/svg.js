// The pieces of an SVG file, in the notations that every viewer knows.

/** @typedef {Record<string, string | number | undefined>} Attributes */

let idsGiven = 0;

export const freshId = () => `part-${idsGiven++}`;

/** @param {string} tag @param {Attributes} [attributes] @param {...(Node | string)} children */
export function create(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) element.setAttribute(name, String(typeof value === "number" ? Math.round(value * 100) / 100 : value));
  }
  element.append(...children);
  return element;
}

/** @param {DOMRect} box @returns {Attributes} */
export const placeOf = ({ x, y, width, height }) => ({ x, y, width, height });

/** @param {DOMRect} box @param {number} by */
export const grown = ({ x, y, width, height }, by) => new DOMRect(x - by, y - by, Math.max(0, width + 2 * by), Math.max(0, height + 2 * by));

/** Nothing, if they do not meet. @param {DOMRect} one @param {DOMRect} other */
export function overlap(one, other) {
  const x = Math.max(one.left, other.left);
  const y = Math.max(one.top, other.top);
  const width = Math.min(one.right, other.right) - x;
  const height = Math.min(one.bottom, other.bottom) - y;
  return width >= 0 && height >= 0 ? new DOMRect(x, y, width, height) : undefined;
}

/** A computed colour as `rgb(…)` and an opacity. @param {string} computed */
export function colourOf(computed) {
  const [red, green, blue, opacity = 1] = computed.match(/\d[\d.]*(e-\d+)?/g)?.map(Number) ?? [0, 0, 0, 0];
  const parts = [red, green, blue].map((part) => Math.round(computed.startsWith("color(") ? part * 255 : part));
  return { rgb: `rgb(${parts})`, opacity };
}

/** @param {"fill" | "stroke"} property @param {string} computed @returns {Attributes} */
export function paint(property, computed) {
  const { rgb, opacity } = colourOf(computed);
  return opacity === 0 ? { [property]: "none" } : { [property]: rgb, [`${property}-opacity`]: opacity < 1 ? opacity : undefined };
}

/** @param {Blob} blob @returns {Promise<string>} */
export const dataUrl = (blob) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
