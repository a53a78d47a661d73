// What the Reduce workspace asks of the browser: measuring, painting and decoding.

import { track } from "./page/pending.js";

export { Choreographer } from "./reduce/choreographer.js";
export { paintShades, paintStates } from "./reduce/heat-map.js";
export { pastedFile, tensorBytes } from "./reduce/tensor-files.js";

/**
 * @param {Element} element
 * @param {string} name ends in `.svg` or `.png`
 */
export async function savePicture(element, name) {
  await track(import("./reduce/snapshot.js").then((snapshot) => snapshot.savePicture(element, name)));
}
