// Which requests are not worth finishing, and which sessions must be opened again. A stopped request takes its session with it.

/**
 * @typedef {import("../worker/module.js").Message} Message
 * @typedef {object} Demand
 * @property {"now" | "later" | "never"} need When its sender needs the reply. The sender keeps it up to date.
 * @property {boolean} [isLost] Set here, once the session that the request opened is gone.
 * @typedef {{ message: Message, demand?: Demand, session?: string, opens?: boolean }} Request
 */

/** The calls that make a session, or make it anew. */
const OPENING = /^\{"call":"(reduce|\w+_open)"/;
/** The call that goes on with an opening. */
const CONTINUING = /^\{"call":"rewrite_evaluate"/;
/** A request that works in a session names it first, or first in its `at`. */
const SESSION = /^\{"call":"\w+",(?:"at":\{)?"session":"([^"]*)/;

/** @param {string} json */
export const sessionOf = (json) => ({ session: SESSION.exec(json)?.[1], opens: OPENING.test(json) });

/** @param {Request} request */
const isNeededNow = ({ demand }) => (demand?.need ?? "now") === "now";

export class StaleWork {
  /** The milliseconds that it took to open each session of this worker. @type {Map<string, number>} */
  #openingTimes = new Map();
  /** The demand of the request that opened each. @type {Map<string, Demand>} */
  #openers = new Map();
  /** Milliseconds for reading each blob, which a new worker must do again. @type {Map<string, number>} */
  #readingTimes = new Map();
  /** Sessions that went with a stopped request or a worker, and have not been opened again. @type {Set<string>} */
  #lost = new Set();

  /** @param {Request} request @param {number} millis */
  answered({ message, demand, session, opens }, millis) {
    if ("blob" in message) this.#readingTimes.set(message.blob, millis);
    if (session === undefined || !(opens || ("json" in message && CONTINUING.test(message.json)))) return;
    this.#openingTimes.set(session, millis + (opens ? 0 : (this.#openingTimes.get(session) ?? 0)));
    if (opens && demand) this.#openers.set(session, demand);
    this.#lost.delete(session);
  }

  /** @param {(name: string) => boolean} isClosed */
  forget(isClosed) {
    for (const names of [this.#openingTimes, this.#openers, this.#readingTimes, this.#lost]) {
      for (const name of names.keys()) if (isClosed(name)) names.delete(name);
    }
  }

  /** @param {Request} request */
  stopped({ session, opens }) {
    if (session === undefined || !(opens || this.#openingTimes.has(session))) return;
    const opener = this.#openers.get(session);
    if (opener) opener.isLost = true;
    this.#openers.delete(session);
    this.#openingTimes.delete(session);
    this.#lost.add(session);
  }

  workerLost() {
    for (const session of this.#openingTimes.keys()) this.#lost.add(session);
    this.#openers.clear();
    this.#openingTimes.clear();
  }

  /** The milliseconds that a new worker would need to read the files again. */
  get rereadingTime() {
    return [...this.#readingTimes.values()].reduce((sum, each) => sum + each, 0);
  }

  /** Whether a request is into a lost session. Its sender asks again once that is open. @param {Request} request */
  lacksSession({ session, opens }) {
    return session !== undefined && !opens && this.#lost.has(session);
  }

  /**
   * Whether to stop `running`. It gets as long as it would take to open its session again, so a slow step never
   * costs a slower session.
   * @param {Request} running
   * @param {number} millis
   * @param {Request[]} waiting
   */
  shouldStop({ demand, session, opens }, millis, waiting) {
    if (!demand) return false;
    const isReopened = waiting.some((next) => next.opens && next.session === session);
    const holdsUp = waiting.some(isNeededNow);
    const isStale = demand.need === "never" || isReopened || (demand.need === "later" && holdsUp);
    const reopening = opens || isReopened ? 0 : (this.#openingTimes.get(session ?? "") ?? 0);
    return isStale && millis > reopening;
  }
}
