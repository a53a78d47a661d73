// Makes each kind of file: of the view as it is, or of a range of steps.

import { pictureOf, rasterise } from "./picture.js";

/**
 * @typedef {object} Writer
 * @property {(context: CanvasRenderingContext2D, seconds: number) => Promise<void>} add takes what the canvas now shows
 * @property {() => Promise<Blob>} finish
 * @property {() => Promise<void>} [abandon]
 * @typedef {(canvas: HTMLCanvasElement) => Promise<Writer>} WriterMaker
 */

export const MOST_STEPS = 200;
/** The last step stays for longer, so that a loop is seen to end. */
const LAST_STEP_EXTRA_SECONDS = 1.5;
const PNG_SCALE = 2;
/** Past these, a canvas stays blank in some browser. */
const MOST_PIXELS = 1 << 24;
const LONGEST_SIDE = 1 << 14;

export const OF_STEPS = {
  gif: { width: 1920, load: () => import("./gif.js") },
  video: { width: 1920, load: () => import("./video.js") },
  pdf: { width: 2880, load: () => import("./pdf.js") },
};

/** @param {HTMLElement} host @param {string} format `svg` or `png` */
export async function fileOfView(host, format) {
  const picture = await pictureOf(host, "cropped");
  if (format === "svg") return picture.svg;
  const { width, height } = picture;
  const scale = Math.min(PNG_SCALE, Math.sqrt(MOST_PIXELS / (width * height)), LONGEST_SIDE / Math.max(width, height));
  const canvas = Object.assign(document.createElement("canvas"), { width: width * scale, height: height * scale });
  await rasterise(picture, canvas);
  /** @type {Blob | null} */
  const png = await new Promise((resolve) => canvas.toBlob(resolve));
  if (!png) throw new Error("The browser could not draw the picture. Try SVG.");
  return png;
}

/**
 * @param {AsyncIterable<{ slide: HTMLElement, step: number }>} slides
 * @param {{ format: keyof typeof OF_STEPS, seconds: number, canvas: HTMLCanvasElement, onstep: (step: number) => void }} options
 */
export async function fileOfSteps(slides, { format, seconds, canvas, onstep }) {
  const { width, load } = OF_STEPS[format];
  Object.assign(canvas, { width, height: (width * 9) / 16 });
  const { writerOn } = await load().catch(() => Promise.reject(new Error("The encoder could not be loaded. Check the connection, and reload the page.")));
  const writer = await writerOn(canvas);
  try {
    /** A frame is written once it is known whether it is the last. @type {CanvasRenderingContext2D | undefined} */
    let unwritten;
    let count = 0;
    for await (const { slide, step } of slides) {
      if (++count > MOST_STEPS) throw new Error(`A file holds up to ${MOST_STEPS} steps. End the range before step ${step}.`);
      if (unwritten) await writer.add(unwritten, seconds);
      unwritten = await rasterise(await pictureOf(slide, "whole"), canvas);
      onstep(step);
    }
    if (!unwritten) throw new Error("The player stops at no step in this range.");
    await writer.add(unwritten, seconds + LAST_STEP_EXTRA_SECONDS);
    return await writer.finish();
  } catch (error) {
    await writer.abandon?.();
    throw error;
  }
}
