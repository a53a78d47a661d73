// Paints the two layers of a heat map: its values, and what the current step is doing.

/** From the lowest value to the highest. Lightness rises all the way, so a photo still looks like one. `.sf-ramp` shows the same. */
const RAMP = [[22, 18, 54], [52, 72, 140], [38, 140, 148], [124, 198, 128], [250, 244, 176]];
const NOT_FINITE = [255, 64, 129];

/** @type {Record<string, number[]>} */
const STATES = {
  ".": [0, 0, 0, 0],
  p: [140, 142, 160, 225],
  l: [255, 255, 255, 130],
  s: [255, 255, 255, 240],
  k: [255, 120, 200, 230],
};

const SHADES = Array.from({ length: 256 }, (_, shade) => {
  const place = (shade / 255) * (RAMP.length - 1);
  const [low, high] = [RAMP[Math.floor(place)], RAMP[Math.ceil(place)]];
  return [...(shade === 255 ? NOT_FINITE : low.map((part, at) => part + (high[at] - part) * (place % 1))), 255];
});

/**
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 * @param {(at: number) => number[]} colourAt
 */
function paint(canvas, width, height, colourAt) {
  const image = new ImageData(width, height);
  for (let at = 0; at < width * height; at++) image.data.set(colourAt(at), 4 * at);
  Object.assign(canvas, { width, height }).getContext("2d")?.putImageData(image, 0, 0);
}

/** @type {(canvas: HTMLCanvasElement, columns: number, rows: number, base64: string) => void} */
export const paintShades = (canvas, columns, rows, base64) => {
  const shades = atob(base64);
  paint(canvas, columns, rows, (at) => SHADES[shades.charCodeAt(at)]);
};

/** @type {(canvas: HTMLCanvasElement, columns: number, rows: number, states: string) => void} */
export const paintStates = (canvas, columns, rows, states) => paint(canvas, columns, rows, (at) => STATES[states[at]]);
