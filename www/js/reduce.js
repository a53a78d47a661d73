// What the Reduce workspace asks of the browser: measuring, painting and decoding.

export { Choreographer } from "./reduce/choreographer.js";
export { paintShades, paintStates } from "./reduce/heat-map.js";
export { pastedFile, tensorBytes } from "./reduce/tensor-files.js";

/**
 * @param {Element} element
 * @param {string} name ends in `.svg` or `.png`
 */
export async function savePicture(element, name) {
  await (await import("./reduce/snapshot.js")).savePicture(element, name);
}
