// The Web Worker that holds the engine. `Engine` in engine.js starts it, and sends one message at a time.

/**
 * @typedef {{ request: unknown } | { json: string } | { blob: string, data: Blob | Uint8Array }} Message
 * @typedef {{ ready: true } | { reply: unknown } | { crash: string }} Response
 * @typedef {object} WasmEngine What www/worker exports.
 * @property {(request: unknown) => unknown} call
 * @property {(request: string) => string} callJson
 * @property {(id: string, bytes: Uint8Array) => void} putBlob
 */

/** @returns {Promise<WasmEngine>} */
async function load() {
  const bits = new URL(import.meta.url).searchParams.get("bits") === "64" ? 64 : 32;
  const wasm = await import(new URL(`../wasm/engine${bits}.js`, import.meta.url).href);
  await wasm.default();
  return wasm.Engine.start();
}

const loading = load();
// A failure to load is reported in answer to the first message.
loading.then(
  () => self.postMessage({ ready: true }),
  () => {},
);

/** @param {Message} message */
async function answer(message) {
  const engine = await loading;
  if ("request" in message) return engine.call(message.request);
  if ("json" in message) return engine.callJson(message.json);
  const { blob, data } = message;
  return engine.putBlob(blob, data instanceof Blob ? new Uint8Array(await data.arrayBuffer()) : data);
}

self.onmessage = (event) =>
  answer(event.data).then(
    (reply) => self.postMessage({ reply }),
    (error) => self.postMessage({ crash: String(error) }),
  );
