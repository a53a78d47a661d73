// Paints the two layers of a heat map: its values, and what the current step is doing.

/** From the lowest value to the highest. Lightness rises all the way, so a photo still looks like one. `.sf-ramp` shows the same. */
const RAMP = [[22, 18, 54], [52, 72, 140], [38, 140, 148], [124, 198, 128], [250, 244, 176]];
/** The shades above the ramp's, from 252 on, take the colours of these properties. */
const MARKED = ["--sf-outlier", "--sf-minus-inf", "--sf-inf", "--sf-nan"];
const TOP_SHADE = 251;

/** @type {Record<string, number[]>} */
const STATES = {
  ".": [0, 0, 0, 0],
  p: [140, 142, 160, 225],
  l: [255, 255, 255, 130],
  s: [255, 255, 255, 240],
  k: [255, 120, 200, 230],
};

const SHADES = Array.from({ length: TOP_SHADE + 1 }, (_, shade) => {
  const place = (shade / TOP_SHADE) * (RAMP.length - 1);
  const [low, high] = [RAMP[Math.floor(place)], RAMP[Math.ceil(place)]];
  return [...low.map((part, at) => part + (high[at] - part) * (place % 1)), 255];
});

/** @param {string} hex such as `#ff8000` */
const opaque = (hex) => [...[1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16)), 255];

/**
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 * @param {(at: number) => number[]} colourAt
 */
export function paint(canvas, width, height, colourAt) {
  const image = new ImageData(width, height);
  for (let at = 0; at < width * height; at++) image.data.set(colourAt(at), 4 * at);
  Object.assign(canvas, { width, height }).getContext("2d")?.putImageData(image, 0, 0);
}

/** @type {(canvas: HTMLCanvasElement, columns: number, rows: number, base64: string) => void} */
export const paintShades = (canvas, columns, rows, base64) => {
  const shades = atob(base64);
  const style = getComputedStyle(canvas);
  const colours = [...SHADES, ...MARKED.map((name) => opaque(style.getPropertyValue(name)))];
  paint(canvas, columns, rows, (at) => colours[shades.charCodeAt(at)]);
};

/** @type {(canvas: HTMLCanvasElement, columns: number, rows: number, states: string) => void} */
export const paintStates = (canvas, columns, rows, states) => paint(canvas, columns, rows, (at) => STATES[states[at]]);
