// The Web Worker that holds the engine. `Engine` in engine.js starts it, and sends one message at a time.

/**
 * @typedef {{ request: unknown } | { json: string } | { blob: string, data: Blob | Uint8Array }} Message
 * @typedef {{ ready: true } | { reply: unknown } | { crash: string }} Response
 * @typedef {object} WasmEngine What www/worker exports.
 * @property {(request: unknown) => unknown} call
 * @property {(request: string) => string} callJson
 * @property {(id: string, bytes: Uint8Array) => void} putBlob
 */

/** @param {{ default: () => Promise<unknown>, Engine: { start: () => WasmEngine } }} wasm */
export function serve(wasm) {
  const loading = wasm.default().then(() => wasm.Engine.start());
  // A failure to load is reported in answer to the first message.
  loading.then(
    () => self.postMessage({ ready: true }),
    () => {},
  );
  self.onmessage = (event) =>
    loading
      .then((engine) => answer(engine, event.data))
      .then(
        (reply) => self.postMessage({ reply }),
        (error) => self.postMessage({ crash: String(error) }),
      );
}

/**
 * @param {WasmEngine} engine
 * @param {Message} message
 */
export async function answer(engine, message) {
  if ("request" in message) return engine.call(message.request);
  if ("json" in message) return engine.callJson(message.json);
  const { blob, data } = message;
  return engine.putBlob(blob, data instanceof Blob ? new Uint8Array(await data.arrayBuffer()) : data);
}
