// The engine for Node. It has the browser engine's requests and runs on the calling thread.

import { readFile } from "node:fs/promises";
import * as bindings from "../wasm/engine32.js";
import { Module } from "./worker/module.js";

/** @type {Promise<unknown> | undefined} */
let loading;

export class Engine {
  /** @type {Promise<Module> | undefined} */
  #module;
  /** A file is read in pieces, and the requests after it must wait for the last. @type {Promise<unknown>} */
  #queue = Promise.resolve();

  /** @param {import("./worker/module.js").Message} message @returns {Promise<any>} */
  #send(message) {
    loading ??= readFile(new URL("../wasm/engine32_bg.wasm", import.meta.url)).then((bytes) => bindings.default({ module_or_path: bytes }));
    const module = (this.#module ??= loading.then(() => new Module(bindings)));
    const answered = this.#queue.then(async () => (await module).answer(message));
    this.#queue = answered.catch(() => {});
    return answered;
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

  /** @param {string} id @returns {Promise<Uint8Array | undefined>} */
  takeBlob(id) {
    return this.#send({ take: id });
  }

  /** @param {string} name */
  close(name) {
    return this.call({ call: "close", name });
  }

  /** Lets go of every session and blob. */
  terminate() {
    this.#module = undefined;
  }
}
