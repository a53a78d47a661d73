// Gives each message to the smallest module that can answer it, and loads a module when it is first needed.

/**
 * @typedef {import("./module.js").Message} Message
 * @typedef {import("./module.js").Module} Module
 * @typedef {() => Promise<Module>} Loader
 */

/** The calls of `REDUCE_ROUTES` in src/session/lib.rs. */
const REDUCE_CALLS = /^(reduce(_\w+)?|catalog|close|fill|form(_\w+)?|edit_cell)$/;

/** Only the whole engine reads files. @type {(value: unknown, depth?: number) => boolean} */
const namesFile = (value, depth = 0) =>
  typeof value === "object" &&
  value !== null &&
  depth < 5 &&
  Object.entries(value).some(([key, inner]) => key === "blob" || key === "base64" || namesFile(inner, depth + 1));

/** `NEEDS_TABLES` in src/data/lib.rs. */
const NEEDS_TABLES = "Only the whole engine reads tables.";

/** Whether the Reduce module has met a table. @param {any} reply */
const needsTables = (reply) => (typeof reply === "string" ? reply : JSON.stringify(reply?.errors ?? [])).includes(NEEDS_TABLES);

/** A request or a reply as an object, whichever way it came. What is malformed is left for the engine to name. @param {any} value */
function parsed(value) {
  try {
    return typeof value === "string" ? JSON.parse(value) : value;
  } catch {
    return undefined;
  }
}

export class ModuleRouter {
  #loaders;
  /** @type {{ whole?: Module, reduce?: Module }} */
  #started = {};
  /** The sessions that live in the Reduce module. @type {Set<string>} */
  #early = new Set();

  /** @param {{ whole: Loader, reduce?: Loader }} loaders */
  constructor(loaders) {
    this.#loaders = loaders;
  }

  /** @param {Message} message */
  async answer(message) {
    const { whole, reduce } = this.#started;
    if (whole && !reduce) return whole.answer(message);
    if ("take" in message) return reduce?.answer(message) ?? whole?.answer(message);
    const request = "json" in message ? parsed(message.json) : "request" in message ? message.request : undefined;
    const { call, session, name } = request ?? {};
    if (call === "close" && reduce) return this.#close(message, reduce, name);

    // Once the whole engine is here it takes all new work, since it is built for speed.
    const canStaySmall = REDUCE_CALLS.test(call) && (whole ? call !== "reduce" && this.#early.has(session) : !namesFile(request));
    if (canStaySmall && this.#loaders.reduce) {
      const reply = await (this.#started.reduce ??= await this.#loaders.reduce()).answer(message);
      if (call === "reduce") this.#early.add(session);
      if (!needsTables(reply)) return reply;
    }
    const reply = await (this.#started.whole ??= await this.#loaders.whole()).answer(message);
    // A form with a fault leaves the last good one where it is.
    if (call === "reduce" && Number.isFinite(parsed(reply).steps)) this.#early.delete(session);
    return reply;
  }

  /** @param {Message} message @param {Module} reduce @param {unknown} name */
  #close(message, reduce, name) {
    for (const session of this.#early) if (`${session}/`.startsWith(`${name}/`)) this.#early.delete(session);
    const [first, second] = [reduce, this.#started.whole].map((module) => module?.answer(message));
    return parsed(second)?.found ? second : first;
  }
}
