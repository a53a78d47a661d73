// One WebAssembly module of the engine, once it has started, and the messages that it answers.

/**
 * @typedef {{ request: any } | { json: string } | { blob: string, data: Blob | Uint8Array } | { take: string }} Message
 * @typedef {typeof import("../../wasm/engine32.js")} Bindings
 * @typedef {object} Host What `Host` in src/base/budget/host.rs is to the engine.
 * @property {(done?: number) => boolean} shouldCancel Hears the share of the work that is done, where that is known.
 * @property {() => void} outgrown Hears that the data needs a 64-bit engine.
 */

/** A file crosses into the engine in pieces of this many bytes, so that it is never in memory twice. */
const PIECE = 8 << 20;

/** Chromium collects a file's reader that only its own pending read refers to, and that read never ends. @type {Set<object>} */
const openReaders = new Set();

/** A failure that leaves the engine sound. */
export class Refusal extends Error {}

export class Module {
  #bindings;
  #engine;
  #host;

  /** @param {Bindings} bindings @param {Host} [host] */
  constructor(bindings, host) {
    this.#bindings = bindings;
    this.#engine = bindings.Engine.start();
    this.#host = host;
    if (host) bindings.setHost(host);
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
      upload = this.#bindings.Upload.start(this.#engine, await firstPiece(data), size);
      let at = PIECE;
      for await (const piece of laterPieces(data)) {
        if (this.#host?.shouldCancel(at / size)) throw new Refusal("The reading was cancelled.");
        upload.extend(piece);
        at += piece.length;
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

function refuseUnreadable() {
  return Promise.reject(new Refusal("The file could not be read, perhaps because it has changed or moved. Choose it again."));
}

/** @param {Blob | Uint8Array} data */
async function firstPiece(data) {
  return data instanceof Blob ? new Uint8Array(await data.slice(0, PIECE).arrayBuffer().catch(refuseUnreadable)) : data.subarray(0, PIECE);
}

/**
 * A file's pieces share one buffer. With a buffer each, gigabytes would wait for the garbage collector.
 * @param {Blob | Uint8Array} data
 */
async function* laterPieces(data) {
  if (!(data instanceof Blob)) {
    for (let at = PIECE; at < data.length; at += PIECE) yield data.subarray(at, at + PIECE);
  } else if (data.size > PIECE) {
    const reader = readerOf(data.slice(PIECE).stream());
    openReaders.add(reader);
    try {
      for (let buffer = new ArrayBuffer(PIECE); ; ) {
        const { done, value } = await reader.read(new Uint8Array(buffer)).catch(refuseUnreadable);
        if (done) return;
        yield value;
        buffer = value.buffer;
      }
    } finally {
      openReaders.delete(reader);
    }
  }
}

/** Where a file's stream takes no buffer of ours, the ordinary reader ignores it. @param {ReturnType<Blob["stream"]>} stream */
function readerOf(stream) {
  try {
    return stream.getReader({ mode: "byob" });
  } catch {
    return stream.getReader();
  }
}
