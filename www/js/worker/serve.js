// The Web Worker that holds the engine. `Engine` in engine.js starts it, and sends one message at a time.

import { Module, Refusal } from "./module.js";
import { Switchboard } from "./switchboard.js";

/**
 * @typedef {import("./module.js").Bindings} Bindings
 * @typedef {{ loaded: boolean } | { done: number }} Notice What the worker says while it is at a message.
 * @typedef {({ reply: unknown } | { refusal: string }) & { isOutgrown: boolean }} Outcome
 * @typedef {Notice | Outcome | { crash: string }} Response
 */

/** Milliseconds between two reports of progress. */
const REPORT_INTERVAL = 100;

/** @param {Bindings} whole @param {Bindings} [reduce] a smaller module, for as long as that is enough */
export function serve(whole, reduce) {
  let [isOutgrown, lastReport] = [false, 0];
  const tell = (/** @type {Response} */ response, /** @type {Transferable[]} */ transfer = []) => self.postMessage(response, { transfer });

  /** @param {import("./module.js").News} news */
  function hear(news) {
    if (news === "outgrown") isOutgrown = true;
    else if (performance.now() - lastReport > REPORT_INTERVAL) {
      lastReport = performance.now();
      tell({ done: news });
    }
  }

  /** @param {Bindings} bindings */
  const loader = (bindings) => async () => {
    tell({ loaded: false });
    await bindings.default();
    tell({ loaded: true });
    return new Module(bindings, hear);
  };
  const switchboard = new Switchboard({ whole: loader(whole), reduce: reduce && loader(reduce) });

  // A message that cannot be received gets no `message` event, and its sender would wait for ever.
  self.onmessageerror = () => tell({ crash: "The request could not be received." });
  self.onmessage = ({ data }) => {
    [isOutgrown, lastReport] = [false, performance.now()];
    switchboard.answer(data).then(
      (reply) => tell({ reply, isOutgrown }, reply instanceof Uint8Array ? [reply.buffer] : []),
      (error) => tell(error instanceof Refusal ? { refusal: error.message, isOutgrown } : { crash: String(error) }),
    );
  };
}
