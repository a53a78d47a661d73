// One WebAssembly module of the engine, once it has started, and the messages that it answers.

/**
 * @typedef {{ request: any } | { json: string } | { blob: string, data: Blob | Uint8Array } | { take: string }} Message
 * @typedef {typeof import("../../wasm/engine32.js")} Bindings
 * @typedef {number | "outgrown"} News The share of the work that is done, or that the data needs a 64-bit engine.
 */

/** A file crosses into the engine in pieces of this many bytes, so that it is never in memory twice. */
const PIECE = 8 << 20;

/** A failure that leaves the engine sound. */
export class Refusal extends Error {}

export class Module {
  #bindings;
  #engine;
  #hear;

  /** @param {Bindings} bindings @param {(news: News) => void} [hear] */
  constructor(bindings, hear) {
    this.#bindings = bindings;
    this.#engine = bindings.Engine.start();
    this.#hear = hear;
    if (hear) bindings.listen(hear);
  }

  /** @param {Message} message @returns {any} */
  answer(message) {
    if ("request" in message) return this.#engine.call(message.request);
    if ("json" in message) return this.#engine.callJson(message.json);
    if ("take" in message) return this.#engine.takeBlob(message.take);
    return this.#put(message.blob, message.data);
  }

  /** @param {string} id @param {Blob | Uint8Array} data */
  async #put(id, data) {
    const size = data instanceof Blob ? data.size : data.length;
    let upload;
    try {
      upload = this.#bindings.Upload.start(await pieceOf(data, 0), size);
      for (let at = PIECE; at < size; at += PIECE) {
        this.#hear?.(at / size);
        upload.extend(await pieceOf(data, at));
      }
      const whole = upload;
      upload = undefined;
      this.#engine.putUpload(id, whole);
    } catch (error) {
      upload?.free();
      throw typeof error === "string" ? new Refusal(error) : error;
    }
  }
}

/** @param {Blob | Uint8Array} data @param {number} at */
async function pieceOf(data, at) {
  if (!(data instanceof Blob)) return data.subarray(at, at + PIECE);
  const piece = await data.slice(at, at + PIECE).arrayBuffer().catch(() => {
    throw new Refusal("The file could not be read, perhaps because it has changed or moved. Choose it again.");
  });
  return new Uint8Array(piece);
}
