// The part of wasm-bindgen's output for www/worker that the scripts use.

export default function init(options?: { module_or_path: BufferSource }): Promise<unknown>;
export const Engine: { start(): import("../js/worker/serve.js").WasmEngine };
