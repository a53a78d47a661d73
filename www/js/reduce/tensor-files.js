// Files on their way to the engine. Only images need work here, since the browser has their decoders.

import { npyHeader } from "./npy.js";

/** A photo is scaled down to this, so that pooling it stays instant. */
const LONGEST_SIDE = 512;

/**
 * The file that a paste holds. A spreadsheet puts a picture beside the text of copied cells, and then the text wins.
 * @param {ClipboardEvent} event
 */
export function pastedFile(event) {
  const file = event.clipboardData?.getData("text/plain") ? undefined : event.clipboardData?.files[0];
  if (file) event.preventDefault();
  return file;
}

/**
 * The file itself, or for an image a .npy of float32 [1, height, width, 3] with values from 0 to 255.
 * @param {File} file
 * @returns {Promise<Blob>}
 */
export async function tensorBytes(file) {
  if (!file.type.startsWith("image/")) return file;
  const image = await createImageBitmap(file).catch(() => {
    throw new Error(`The browser cannot read ${file.name} as an image. Save it as PNG or JPEG.`);
  });
  const scale = Math.min(1, LONGEST_SIDE / Math.max(image.width, image.height));
  const [width, height] = [image.width, image.height].map((side) => Math.max(1, Math.round(side * scale)));
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(width, height).getContext("2d"));
  Object.assign(context, { fillStyle: "white", imageSmoothingQuality: "high" }).fillRect(0, 0, width, height);
  context.drawImage(image, 0, 0, width, height);
  const colours = context.getImageData(0, 0, width, height).data.filter((_, at) => at % 4 !== 3);
  return new Blob([npyHeader("<f4", [1, height, width, 3]), Float32Array.from(colours)]);
}
