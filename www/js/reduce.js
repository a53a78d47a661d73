// What the Reduce workspace asks of the browser: measuring, painting and decoding.

export { Choreographer } from "./reduce/choreographer.js";
export { paintShades, paintStates } from "./reduce/heat-map.js";
export { pastedFile, tensorBytes } from "./reduce/tensor-files.js";
