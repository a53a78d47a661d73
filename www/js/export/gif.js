// Frames as a GIF. Each holds only the pixels that changed, in a palette of its own.

import { GIFEncoder, nearestColorIndex, quantize } from "gifenc";

const UNCHANGED = 0;
const MOST_COLOURS = 255;
/** The commonest colours are kept exactly, so that flat areas match from frame to frame. The rest are the edges of letters. */
const EXACT_COLOURS = 128;

/** @param {number} pixel */
const partsOf = (pixel) => [pixel & 255, (pixel >> 8) & 255, (pixel >> 16) & 255];

/** @param {Uint32Array} pixels @param {Uint32Array | undefined} before */
function coloursByCount(pixels, before) {
  /** @type {Map<number, number>} */
  const counts = new Map();
  for (let at = 0, end = 0; at < pixels.length; at = end) {
    let changed = 0;
    for (; pixels[end] === pixels[at]; end += 1) changed += Number(pixels[end] !== before?.[end]);
    if (changed > 0) counts.set(pixels[at], (counts.get(pixels[at]) ?? 0) + changed);
  }
  return [...counts].sort((one, other) => other[1] - one[1]).map(([colour]) => colour);
}

/** @param {number[]} colours the commonest first */
function paletteOf(colours) {
  if (colours.length <= MOST_COLOURS) return colours.map(partsOf);
  const rare = new Uint8Array(Uint32Array.from(colours.slice(EXACT_COLOURS)).buffer);
  return [...colours.slice(0, EXACT_COLOURS).map(partsOf), ...quantize(rare, MOST_COLOURS - EXACT_COLOURS)];
}

/** @type {import("./formats.js").WriterMaker} */
export async function writerOn({ width, height }) {
  const encoder = GIFEncoder();
  /** @type {Uint32Array | undefined} */
  let before;
  return {
    async add(context, seconds) {
      const pixels = new Uint32Array(context.getImageData(0, 0, width, height).data.buffer);
      const colours = coloursByCount(pixels, before);
      const palette = paletteOf(colours);
      const indexOf = new Map(colours.map((colour) => [colour, 1 + nearestColorIndex(palette, partsOf(colour))]));
      const indices = new Uint8Array(pixels.length);
      for (let at = 0; at < pixels.length; at += 1) {
        if (pixels[at] !== before?.[at]) indices[at] = indexOf.get(pixels[at]) ?? UNCHANGED;
      }
      const leaveInPlace = 1;
      const options = { delay: 1000 * seconds, transparent: Boolean(before), transparentIndex: UNCHANGED, dispose: leaveInPlace };
      encoder.writeFrame(indices, width, height, { palette: [[0, 0, 0], ...palette], ...options });
      before = pixels;
    },
    async finish() {
      encoder.finish();
      return new Blob([encoder.bytes()], { type: "image/gif" });
    },
  };
}
