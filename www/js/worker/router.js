// Gives each message to the smallest module that can answer it, and loads a module when it is first needed.

/**
 * @typedef {import("./module.js").Message} Message
 * @typedef {import("./module.js").Module} Module
 * @typedef {() => Promise<Module>} Loader
 */

/** What `Engine::for_reducing` and `Engine::for_tracing` answer, in src/session/lib.rs. @type {Record<string, RegExp>} */
const CALLS_OF_PART = {
  reduce: /^(reduce(_(frame|map|export|save|result))?|catalog|close|fill|form(_\w+)?|edit_cell)$/,
  trace: /^(trace_(open|frame|results|line|step_into)|reduce_(frame|map)|close)$/,
};

/** Only the whole engine reads files. A generated tensor is large, and Reduce's part has no typed kernels. @type {(value: unknown, depth?: number) => boolean} */
const namesLargeData = (value, depth = 0) =>
  typeof value === "object" &&
  value !== null &&
  depth < 5 &&
  Object.entries(value).some(([key, inner]) => ["blob", "base64", "generated"].includes(key) || namesLargeData(inner, depth + 1));

/** As in src/protocol/problem.rs. */
const NEEDS_WHOLE_ENGINE = "Only the whole engine reads tables.";

/** Whether a part has met a table, or a program that is not Python. @param {any} reply */
const needsWhole = (reply) => (typeof reply === "string" ? reply : JSON.stringify(reply?.errors ?? [])).includes(NEEDS_WHOLE_ENGINE);

/** A request or a reply as an object, whichever way it came. What is malformed is left for the engine to name. @param {any} value */
function parsed(value) {
  try {
    return typeof value === "string" ? JSON.parse(value) : value;
  } catch {
    return undefined;
  }
}

/** @param {unknown} reply */
const hasSteps = (reply) => Number.isFinite(parsed(reply)?.steps);

export class ModuleRouter {
  #loadWhole;
  #partLoaders;
  /** @type {Module | undefined} */
  #whole;
  /** The first part that is asked for. A second would be a download that the whole soon makes useless. @type {{ name: string, module: Module } | undefined} */
  #part;
  /** The sessions that live in that part, each with the message that opened it. @type {Map<string, Message>} */
  #early = new Map();

  /** @param {Loader} loadWhole @param {Record<string, Loader>} partLoaders */
  constructor(loadWhole, partLoaders) {
    this.#loadWhole = loadWhole;
    this.#partLoaders = partLoaders;
  }

  /** @param {Message} message */
  async answer(message) {
    if (this.#whole && !this.#part) return this.#whole.answer(message);
    if ("take" in message) return this.#part?.module.answer(message) ?? this.#whole?.answer(message);
    const request = "json" in message ? parsed(message.json) : "request" in message ? message.request : undefined;
    const { call, session, name, into } = request ?? {};
    if (call === "close" && this.#part) return this.#close(message, this.#part.module, name);
    const opens = call === "reduce" || call === "trace_open";
    const opened = opens ? session : into;

    const candidates = this.#part ? [this.#part.name] : Object.keys(this.#partLoaders);
    const able = candidates.find((part) => CALLS_OF_PART[part].test(call));
    // Once the whole engine is here it takes all new work, since it is built for speed.
    if (able && (this.#whole ? !opens && this.#early.has(session) : !namesLargeData(request))) {
      this.#part ??= { name: able, module: await this.#partLoaders[able]() };
      const reply = await this.#part.module.answer(message);
      if (!needsWhole(reply)) {
        if (opened !== undefined && (!this.#early.has(opened) || hasSteps(reply))) this.#early.set(opened, message);
        return reply;
      }
    }
    this.#whole ??= await this.#loadWhole();
    // A call that the part lacks needs its session here too.
    const opening = able || opens ? undefined : this.#early.get(session);
    if (opening) await this.#whole.answer(opening);
    const reply = await this.#whole.answer(message);
    // A form with a fault leaves the last good one where it is.
    if (opened !== undefined && hasSteps(reply)) this.#early.delete(opened);
    return reply;
  }

  /** @param {Message} message @param {Module} part @param {unknown} name */
  #close(message, part, name) {
    for (const session of this.#early.keys()) if (`${session}/`.startsWith(`${name}/`)) this.#early.delete(session);
    const [first, second] = [part, this.#whole].map((module) => module?.answer(message));
    return parsed(second)?.found ? second : first;
  }
}
