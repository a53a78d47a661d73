// The engine for Node. It has the browser engine's requests and runs on the calling thread.

import { readFile } from "node:fs/promises";
import init, { Engine as WasmEngine } from "../wasm/engine32.js";
import { answer } from "./worker/serve.js";

/** @type {Promise<unknown> | undefined} */
let loading;

export class Engine {
  /** @type {Promise<import("./worker/serve.js").WasmEngine> | undefined} */
  #engine;

  /** @param {import("./worker/serve.js").Message} message @returns {Promise<any>} */
  async #send(message) {
    loading ??= readFile(new URL("../wasm/engine32_bg.wasm", import.meta.url)).then((bytes) => init({ module_or_path: bytes }));
    return answer(await (this.#engine ??= loading.then(() => WasmEngine.start())), message);
  }

  /** @param {{ call: string, [field: string]: unknown }} request @returns {Promise<import("./engine.js").Reply>} */
  call(request) {
    return this.#send({ request });
  }

  /** @param {string} json @returns {Promise<string>} */
  callJson(json) {
    return this.#send({ json });
  }

  /** @param {string} id @param {Blob | Uint8Array} data @returns {Promise<void>} */
  putBlob(id, data) {
    return this.#send({ blob: id, data });
  }

  /** @param {string} name */
  close(name) {
    return this.call({ call: "close", name });
  }

  /** Lets go of every session and blob. */
  terminate() {
    this.#engine = undefined;
  }
}
