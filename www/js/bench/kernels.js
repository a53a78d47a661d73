// The benchmark's kernels: their data, stepfold's side of each, and how contestants are timed.

/** @typedef {{ name: string, op: string, shape: number[], fields: Record<string, string> }} Kernel As in bench.json. */
/** @typedef {Pick<import("../engine.js").Engine, "call" | "putBlob" | "takeBlob">} AnyEngine */
/** @typedef {{ run(): unknown, values(): Promise<ArrayLike<number | bigint>>, close(): unknown }} Contestant */
/** @typedef {{ median: number, low: number, high: number }} Timing In milliseconds; `low` and `high` are the quartiles. */

import { npyHeader } from "../reduce/npy.js";

const ROUNDS = 21;
/** A contestant that has used this long is timed no further, once it has three runs. */
const BUDGET_MS = 1500;

/** @returns {Promise<Kernel[]>} */
export const loadKernels = async () => (await fetch("bench.json")).json();

/** Seeded values from 0 to 1. @param {number[]} shape */
export function randomFloats(shape) {
  let state = 1;
  return new Float32Array(shape.reduce((count, size) => count * size)).map(() => (state = (state * 48271) % 2147483647) / 2147483647);
}

/** @param {Kernel} kernel */
export const segmentIds = ({ shape, fields }) => Array.from({ length: shape[0] }, (_, row) => row % Number(fields.num_segments));

/** @param {AnyEngine} engine @param {{ call: string, [field: string]: unknown }} request */
export async function ask(engine, request) {
  const reply = await engine.call(request);
  if (reply.errors?.length) throw new Error(reply.errors[0].message);
  return reply;
}

/**
 * Times the request that the Reduce workspace sends, with its input already read.
 * @type {(engine: AnyEngine, kernel: Kernel, data: Float32Array<ArrayBuffer>) => Promise<Contestant>}
 */
export async function stepfold(engine, kernel, data) {
  await engine.putBlob("bench/x", new Blob([npyHeader("<f4", kernel.shape), data]));
  const ids = kernel.fields.num_segments ? { segment_ids: JSON.stringify(segmentIds(kernel)) } : {};
  const form = await ask(engine, { call: "form", op: kernel.op, fields: { x: "", ...ids, ...kernel.fields } });
  form.inputs[0] = { file: { blob: "bench/x" } };
  return {
    run: () => ask(engine, { call: "reduce", session: "bench", form }),
    async values() {
      await ask(engine, { call: "reduce_save", session: "bench", panel: { output: 0 }, format: "npy", to: "bench/y" });
      const bytes = (await engine.takeBlob("bench/y")) ?? new Uint8Array();
      const { buffer } = bytes.slice(10 + bytes[8] + 256 * bytes[9]);
      return kernel.op === "ArgMax" ? new BigInt64Array(buffer) : new Float32Array(buffer);
    },
    close: () => engine.call({ call: "close", name: "bench" }),
  };
}

/** @param {number[]} times @returns {Timing} */
export function summarise(times) {
  const [low, median, high] = [1, 2, 3].map((quarter) => times.toSorted((a, b) => a - b)[Math.floor((times.length * quarter) / 4)]);
  return { median, low, high };
}

/** Runs them in turn, so that all meet the same conditions. @param {Record<string, { run(): unknown }>} contestants */
export async function race(contestants) {
  const laps = Object.entries(contestants).map(([name, { run }]) => ({ name, run, times: /** @type {number[]} */ ([]) }));
  for (let round = 0; round < ROUNDS; round++) {
    for (const { run, times } of laps) {
      if (times.length >= 3 && times.reduce((sum, time) => sum + time) > BUDGET_MS) continue;
      const start = performance.now();
      await run();
      times.push(performance.now() - start);
    }
  }
  return Object.fromEntries(laps.map(({ name, times }) => [name, summarise(times)]));
}
