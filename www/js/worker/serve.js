// The Web Worker that holds the engine. `Engine` in engine.js starts it, and sends one message at a time.

import { isRaised } from "../engine/cancel-signal.js";
import { Module, Refusal } from "./module.js";
import { ModuleRouter } from "./router.js";

/**
 * @typedef {import("./module.js").Bindings} Bindings
 * @typedef {{ loaded: boolean } | { done: number }} Notice What the worker says while it is at a message.
 * @typedef {({ reply: unknown } | { refusal: string }) & { isOutgrown: boolean }} Outcome
 * @typedef {Notice | Outcome | { crash: string }} Response
 */

/** Milliseconds between two reports of progress, each with a look at the cancel signal. */
const POLL_INTERVAL = 100;
/** A request that is quicker than this pays for no poll. */
const FIRST_POLL = 300;

const post = (/** @type {Response} */ response, /** @type {Transferable[]} */ transfer = []) => self.postMessage(response, { transfer });

/** Watches over one request. */
class RequestMonitor {
  isOutgrown = false;
  #nextPoll = performance.now() + FIRST_POLL;
  #signal;

  /** @param {import("../engine/cancel-signal.js").Addresses} signal */
  constructor(signal) {
    this.#signal = signal;
  }

  /** @param {number} [done] */
  shouldCancel(done) {
    if (performance.now() < this.#nextPoll) return false;
    if (done !== undefined) post({ done });
    const isCancelled = isRaised(this.#signal);
    this.#nextPoll = performance.now() + POLL_INTERVAL;
    return isCancelled;
  }
}

/** @param {Bindings} whole @param {Record<string, Bindings>} [parts] smaller modules, for as long as one is enough */
export function serve(whole, parts = {}) {
  /** @type {RequestMonitor} */
  let monitor;
  /** @type {import("./module.js").Host} */
  const host = { shouldCancel: (done) => monitor.shouldCancel(done), outgrown: () => void (monitor.isOutgrown = true) };

  /** @param {Bindings} bindings */
  const loader = (bindings) => async () => {
    post({ loaded: false });
    await bindings.default();
    post({ loaded: true });
    return new Module(bindings, host);
  };
  const router = new ModuleRouter(loader(whole), Object.fromEntries(Object.entries(parts).map(([name, part]) => [name, loader(part)])));

  // A message that cannot be received gets no `message` event, and its sender would wait for ever.
  self.onmessageerror = () => post({ crash: "The request could not be received." });
  self.onmessage = ({ data }) => {
    monitor = new RequestMonitor(data.signal);
    router.answer(data).then(
      (reply) => post({ reply, isOutgrown: monitor.isOutgrown }, reply instanceof Uint8Array ? [reply.buffer] : []),
      (error) => post(error instanceof Refusal ? { refusal: error.message, isOutgrown: monitor.isOutgrown } : { crash: String(error) }),
    );
  };
}
