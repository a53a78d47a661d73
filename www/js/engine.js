// The engine in a Web Worker: `await new Engine().call({ call: "op", … })`.

import { CancelSignal } from "./engine/cancel-signal.js";
import { StaleWork, sessionOf } from "./engine/stale-work.js";
import { track } from "./page/pending.js";

/**
 * @typedef {import("./worker/module.js").Message} Message
 * @typedef {import("./engine/stale-work.js").Request} Request
 * @typedef {Request & { resolve: (reply: any) => void, reject: (error: Error) => void, deadline?: number }} Job A stopped one has a deadline.
 * @typedef {{ message: string, field?: string, line?: number, column?: number }} Problem
 * @typedef {{ errors?: Problem[], [field: string]: any }} Reply
 */

/** How long a request runs before the engine counts as busy, in milliseconds. */
const PATIENCE = 400;
/** Milliseconds between two looks at whether a long request is still needed. */
const REVIEW_INTERVAL = 100;
/** Milliseconds that a stopped request has to end in. After that its worker is replaced. */
const GRACE = 2000;

/** The smallest module with a 64-bit table and a 64-bit memory, which early implementations did not both have. */
const MEMORY64_PROBE = Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0, 4, 4, 1, 0x70, 4, 0, 5, 3, 1, 4, 0);
const CANCELLED = "Cancelled. Change the input to run it again.";
const OVERTAKEN = "The work changed before this could be done. Try it again.";
const MOVED = "This data outgrows 32-bit WebAssembly, so stepfold has moved to its 64-bit engine.";
const CANNOT_MOVE = "This data needs 64-bit WebAssembly (Memory64), which this browser lacks. A current Chrome, Edge or Firefox has it.";

/** Only these hold data that the user gave. A program may name sizes that nobody wants computed. @param {Message} message */
const holdsData = (message) => "blob" in message || ("json" in message && /^\{"call":"(reduce"|fill"|trace_open".*"program":\{"blob")/.test(message.json));

/** Tells a sender with a `Demand` to ask again, if it still wants the reply. */
const displaced = () => new DOMException("Newer work took its place.", "AbortError");

let namesGiven = 0;

/** Each address is written out in full, which is how bundlers recognise a worker. @param {32 | 64} bits */
function startWorker(bits) {
  if (new URL(import.meta.url).origin !== self.origin) {
    // A worker must come from the page's origin, but it may import from another.
    const script = `import ${JSON.stringify(import.meta.url.replace(/[^/]*$/, `worker${bits}.js`))};`;
    // A sandboxed frame or a file has no origin, and there Chromium starts no module from a blob.
    const hasOrigin = self.origin !== "null" && location.protocol !== "file:";
    const type = "text/javascript";
    const address = hasOrigin ? URL.createObjectURL(new Blob([script], { type })) : `data:${type},${encodeURIComponent(script)}`;
    return new Worker(address, { type: "module" });
  }
  if (bits === 64) return new Worker(new URL("./worker64.js", import.meta.url), { type: "module" });
  return new Worker(new URL("./worker32.js", import.meta.url), { type: "module" });
}

/**
 * Answers requests in order. A faulty request resolves to `{ errors }`. A promise is rejected when a blob cannot be
 * held, or when its request was cancelled or brought the worker down. A cancelled request closes the session that it
 * worked in, and no other. After a crash, the next request gets a new worker with the same blobs.
 */
export class Engine {
  /** Starts a 32-bit worker where there is no site to load one from. @type {(() => Worker) | undefined} */
  static startCarriedWorker;

  /** How many workers have been lost. Sessions do not outlive their worker. */
  generation = 0;
  /** How many times sessions may have been lost, with a worker or with a stopped request. */
  losses = 0;
  /** Whether the current request has been running for long. */
  busy = false;
  /** Whether the worker has the WebAssembly that the current request needs. Until then, that waits. */
  loaded = false;
  /** The share of the current piece of work that is done, where that is known. @type {number | undefined} */
  done;
  /** What the user should know about the engine that runs, if anything. @type {string | undefined} */
  notice;

  /** @type {Set<() => void>} */
  #watchers = new Set();
  /** @type {32 | 64} */
  #bits;
  #mayWiden;
  /** @type {Worker | undefined} */
  #worker;
  /** @type {Job | undefined} */
  #running;
  /** @type {Job[]} */
  #waiting = [];
  /** What the worker holds, as handles that the browser may keep on disk. @type {Map<string, Blob>} */
  #blobs = new Map();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  #staleWork = new StaleWork();
  /** @type {CancelSignal | undefined} */
  #signal;
  /** When the worker began on the current request, with its WebAssembly loaded. */
  #startedAt = 0;

  /** @param {{ bits?: 32 | 64 | "auto" }} [options] The 64-bit build holds more than 4 GiB, and needs Memory64. "auto" moves to it when data does. */
  constructor({ bits = 32 } = {}) {
    this.#bits = bits === 64 ? 64 : 32;
    this.#mayWiden = bits === "auto" && !Engine.startCarriedWorker;
    this.#worker = this.#start();
  }

  /**
   * @param {{ call: string, [field: string]: unknown }} request
   * @returns {Promise<Reply>}
   */
  call(request) {
    if (request?.call === "close") {
      const isClosed = (/** @type {string} */ id) => `${id}/`.startsWith(`${request.name}/`);
      for (const id of this.#blobs.keys()) if (isClosed(id)) this.#blobs.delete(id);
      this.#staleWork.forget(isClosed);
    }
    return this.#send({ request });
  }

  /**
   * `call` on JSON text. To free a blob, use `close`.
   * @param {string} json
   * @param {Request["demand"]} [demand] With one, the request may give way to newer work, and is then rejected with an AbortError.
   * @returns {Promise<string>}
   */
  callJson(json, demand) {
    return this.#send({ json }, { demand, ...sessionOf(json) });
  }

  /**
   * Keeps bytes for later requests to name as `{ blob: id }`. An array's buffer is transferred, which empties it.
   * @param {string} id
   * @param {Blob | Uint8Array<ArrayBuffer>} data
   * @returns {Promise<void>}
   */
  putBlob(id, data) {
    this.#blobs.set(id, data instanceof Blob ? data : new Blob([data]));
    return this.#send({ blob: id, data });
  }

  /**
   * Removes a blob that a request has written, and gives its bytes.
   * @param {string} id
   * @returns {Promise<Uint8Array<ArrayBuffer> | undefined>}
   */
  takeBlob(id) {
    this.#blobs.delete(id);
    return this.#send({ take: id });
  }

  /** A name for a session or a blob that nothing else in the page has. */
  freshName() {
    return `w${namesGiven++}`;
  }

  /** Whether the current request is the reading of a file. */
  get isReading() {
    return this.#running !== undefined && "blob" in this.#running.message;
  }

  /**
   * Frees the session and the blob of this name.
   * @param {string} name
   */
  close(name) {
    return this.call({ call: "close", name });
  }

  /** What `putBlob` was given. @param {string} id */
  blob(id) {
    return this.#blobs.get(id);
  }

  /**
   * Calls `watcher` when one of the fields above changes, until the function that it returns is called.
   * @param {() => void} watcher
   */
  watch(watcher) {
    this.#watchers.add(watcher);
    return () => void this.#watchers.delete(watcher);
  }

  /** Stops the request that is running, if there is one. Those that wait behind it still run. */
  cancel() {
    if (this.#running && this.#running.deadline === undefined) this.#stop(this.#running, new Error(CANCELLED), GRACE);
  }

  /** Stops every request and frees the worker's memory. */
  terminate() {
    const message = "The engine was shut down.";
    this.#blobs.clear();
    for (const job of this.#waiting.splice(0)) job.reject(new Error(message));
    this.#lose(message);
  }

  #changed() {
    for (const watcher of [...this.#watchers]) watcher();
  }

  #start() {
    const worker = Engine.startCarriedWorker?.() ?? startWorker(this.#bits);
    this.#signal = new CancelSignal();
    worker.onerror = () => this.#lose("The engine could not be loaded. Check the connection, and reload the page.");
    worker.onmessageerror = () => this.#lose("The reply was too large for the page to receive. Try a smaller input.");
    worker.onmessage = (/** @type {MessageEvent<import("./worker/serve.js").Response>} */ { data }) => {
      if ("crash" in data) {
        const cause = this.loaded ? "stopped, perhaps for lack of memory. Try a smaller input" : "could not start. Check the connection, and reload the page";
        return this.#lose(`The engine ${cause}. (${data.crash})`);
      }
      if ("isOutgrown" in data) return this.#finish(data);
      if ("loaded" in data) this.#startedAt = performance.now();
      Object.assign(this, data);
      if (this.busy) this.#changed();
    };
    return worker;
  }

  /** @param {import("./worker/serve.js").Outcome} outcome */
  #finish(outcome) {
    const job = /** @type {Job} */ (this.#running);
    if (job.deadline !== undefined) return this.#next();
    const isOutgrown = outcome.isOutgrown && this.#mayWiden && this.#bits === 32 && holdsData(job.message);
    if (isOutgrown && WebAssembly.validate(MEMORY64_PROBE)) {
      [this.#bits, this.notice, this.#running] = [64, MOVED, undefined];
      this.#waiting.unshift(job);
      return this.#lose(MOVED);
    }
    if ("reply" in outcome) {
      this.#staleWork.answered(job, performance.now() - this.#startedAt);
      job.resolve(outcome.reply);
    } else {
      if ("blob" in job.message) this.#blobs.delete(job.message.blob);
      job.reject(new Error(isOutgrown ? CANNOT_MOVE : outcome.refusal));
    }
    if (isOutgrown && "reply" in outcome) {
      this.notice = CANNOT_MOVE;
      this.#changed();
    }
    this.#next();
  }

  /**
   * @param {Message} message
   * @param {Omit<Request, "message">} [about]
   * @returns {Promise<any>}
   */
  #send(message, about) {
    const reply = new Promise((resolve, reject) => {
      const job = { message, ...about, resolve, reject };
      if (job.demand && this.#staleWork.lacksSession(job)) return reject(displaced());
      this.#waiting.push(job);
      if (!this.#running) this.#next();
    });
    return track(reply);
  }

  #next() {
    clearTimeout(this.#timer);
    if (!this.#worker && this.#waiting.length > 0) {
      this.#worker = this.#start();
      const ignore = () => {};
      const isWaiting = (/** @type {string} */ id) => this.#waiting.some(({ message }) => "blob" in message && message.blob === id);
      const held = [...this.#blobs].filter(([id]) => !isWaiting(id));
      this.#waiting.unshift(...held.map(([blob, data]) => ({ message: { blob, data }, resolve: ignore, reject: ignore })));
    }
    const job = (this.#running = this.#waiting.shift());
    this.done = undefined;
    this.#setBusy(false);
    if (!job) return;
    this.#startedAt = performance.now();
    this.#timer = setTimeout(() => this.#review(job), PATIENCE);
    const { message } = job;
    try {
      const transfer = "data" in message && !(message.data instanceof Blob) ? [message.data.buffer] : [];
      this.#worker?.postMessage({ ...message, signal: this.#signal?.addresses }, transfer);
      // The array is empty now, and the job may have to be sent again.
      if ("blob" in message) message.data = this.#blobs.get(message.blob) ?? new Blob();
    } catch (error) {
      job.resolve({ errors: [{ message: `A request holds only data. (${error})` }] });
      this.#next();
    }
  }

  /** Lets a long request go on, or stops it for newer work. @param {Job} job */
  #review(job) {
    const millis = performance.now() - this.#startedAt;
    if (job.deadline === undefined && this.loaded && millis > PATIENCE && this.#staleWork.shouldStop(job, millis, this.#waiting)) {
      this.#stop(job, displaced(), GRACE + this.#staleWork.rereadingTime);
    }
    // The last resort, for work that never polls or a worker that cannot see the signal.
    if (job.deadline !== undefined && this.loaded && performance.now() > Math.max(job.deadline, this.#startedAt + GRACE)) return this.#lose(CANCELLED);
    this.#timer = setTimeout(() => this.#review(job), REVIEW_INTERVAL);
    this.#setBusy(job.deadline === undefined);
  }

  /**
   * Fails the running request at once, and tells the worker to leave it.
   * @param {Job} job
   * @param {Error} why
   * @param {number} grace
   */
  #stop(job, why, grace) {
    job.deadline = performance.now() + grace;
    this.#signal?.raise();
    this.#fail(job, why);
    this.busy = false;
    this.#reportLoss();
  }

  /** @param {Job} job @param {Error} why */
  #fail(job, why) {
    // Sending it again would only end the same way.
    if ("blob" in job.message) this.#blobs.delete(job.message.blob);
    job.reject(why);
    this.#staleWork.stopped(job);
  }

  /** Turns away the requests into lost sessions. Their senders open those again. */
  #reportLoss() {
    const lacksSession = (/** @type {Job} */ job) => this.#staleWork.lacksSession(job);
    for (const job of this.#waiting.filter(lacksSession)) job.reject(job.demand ? displaced() : new Error(OVERTAKEN));
    this.#waiting = this.#waiting.filter((job) => !lacksSession(job));
    this.losses += 1;
    this.#changed();
  }

  /** Gives up the worker, and fails the request that it was running. @param {string} why */
  #lose(why) {
    if (this.#worker) this.#worker.onmessage = this.#worker.onmessageerror = this.#worker.onerror = null;
    this.#worker?.terminate();
    this.#worker = undefined;
    this.#signal?.dispose();
    this.loaded = false;
    if (this.#running && this.#running.deadline === undefined) this.#fail(this.#running, new Error(why));
    this.#staleWork.workerLost();
    this.generation += 1;
    this.#reportLoss();
    this.#next();
  }

  /** @param {boolean} busy */
  #setBusy(busy) {
    if (busy === this.busy) return;
    this.busy = busy;
    this.#changed();
  }
}
