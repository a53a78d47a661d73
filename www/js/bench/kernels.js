// The benchmark's kernels: their data, stepfold's side of each, and how contestants are timed.

/**
 * @typedef {object} Kernel As in bench.json.
 * @property {string} name
 * @property {string} op
 * @property {number[][]} shapes Those of the op's first inputs, which are random.
 * @property {Record<string, string>} fields The rest of its form.
 * @property {boolean} [onlyReads] Whether its result is too small to matter, so that a plain read is its limit.
 * @property {boolean} [needsFloats] Whether the op refuses integers.
 */
/** @typedef {Pick<import("../engine.js").Engine, "call" | "putBlob" | "takeBlob">} AnyEngine */
/** @typedef {{ run(): unknown, values(): Promise<ArrayLike<number | bigint>>, close(): unknown }} Contestant */
/** @typedef {{ typical: number, low: number, high: number }} Timing In milliseconds; `low` and `high` are the quartiles. */

import { npyHeader } from "../reduce/npy.js";

const ROUNDS = 41;
/** A contestant that has used this long is timed no further, once it has three runs. */
const BUDGET_MS = 800;

/** @returns {Promise<Kernel[]>} */
export const loadKernels = async () => (await fetch("bench.json")).json();

/** Seeded values from 0 to 1. @param {number[]} shape */
export function randomFloats(shape) {
  const values = new Float32Array(shape.reduce((count, size) => count * size));
  let state = values.length;
  for (let at = 0; at < values.length; at++) {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    values[at] = (state >>> 8) / 2 ** 24;
  }
  return values;
}

/** @param {Kernel} kernel */
export const segmentIds = ({ shapes, fields }) => Array.from({ length: shapes[0][0] }, (_, row) => row % Number(fields.num_segments));

/** @param {AnyEngine} engine @param {{ call: string, [field: string]: unknown }} request */
export async function ask(engine, request) {
  const reply = await engine.call(request);
  if (reply.errors?.length) throw new Error(reply.errors[0].message);
  return reply;
}

/**
 * Times the request that the Reduce workspace sends, with its input already read.
 * @param {AnyEngine} engine
 * @param {Kernel} kernel
 * @param {Float32Array<ArrayBuffer>[] | string} inputs their elements, or a dtype in which the engine is to make them
 * @returns {Promise<Contestant>}
 */
export async function stepfold(engine, kernel, inputs) {
  const session = typeof inputs === "string" ? `bench-${inputs}` : "bench";
  const ids = kernel.fields.num_segments ? { segment_ids: JSON.stringify(segmentIds(kernel)) } : {};
  const form = await ask(engine, { call: "form", op: kernel.op, fields: { ...ids, ...kernel.fields } });
  for (const [at, shape] of kernel.shapes.entries()) {
    if (typeof inputs === "string") {
      form.inputs[at] = { generated: { pattern: "random", dtype: inputs, shape: shape.join(), seed: at } };
    } else {
      await engine.putBlob(`${session}/x${at}`, new Blob([npyHeader("<f4", shape), inputs[at]]));
      form.inputs[at] = { file: { blob: `${session}/x${at}` } };
    }
  }
  const dtype = typeof inputs === "string" ? inputs : "float32";
  Object.assign(form, { dtype, adapts: false });
  const verdict = await ask(engine, { call: "reduce", session, form });
  if (verdict.dtype !== dtype) throw new Error(`${kernel.name} ran in ${verdict.dtype}, and not in ${dtype}.`);
  return {
    run: () => ask(engine, { call: "reduce", session, form }),
    async values() {
      await ask(engine, { call: "reduce_save", session, panel: { output: 0 }, format: "npy", to: `${session}/y` });
      const bytes = (await engine.takeBlob(`${session}/y`)) ?? new Uint8Array();
      const { buffer } = bytes.slice(10 + bytes[8] + 256 * bytes[9]);
      return kernel.op === "ArgMax" ? new BigInt64Array(buffer) : new Float32Array(buffer);
    },
    close: () => engine.call({ call: "close", name: session }),
  };
}

/**
 * The typical time is the mean of the middle half. A browser's clock ticks in tenths of a millisecond, which is too
 * coarse for a median.
 * @param {number[]} times @returns {Timing}
 */
function summarise(times) {
  const quarter = Math.floor(times.length / 4);
  const middle = times.toSorted((a, b) => a - b).slice(quarter, times.length - quarter);
  return { typical: middle.reduce((sum, time) => sum + time) / middle.length, low: middle[0], high: middle[middle.length - 1] };
}

/** Runs them in turn, so that all meet the same conditions. @param {Record<string, { run(): unknown }>} contestants */
export async function race(contestants, rounds = ROUNDS) {
  const laps = Object.entries(contestants).map(([name, { run }]) => ({ name, run, times: /** @type {number[]} */ ([]) }));
  for (let round = 0; round < rounds; round++) {
    for (const { run, times } of laps) {
      if (times.length >= 3 && times.reduce((sum, time) => sum + time) > BUDGET_MS) continue;
      const start = performance.now();
      await run();
      times.push(performance.now() - start);
    }
  }
  return Object.fromEntries(laps.map(({ name, times }) => [name, summarise(times)]));
}
