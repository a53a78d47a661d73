// A model in Trace: the wait for any layer's values, and the engine's memory. run.js times the drop.
import { ask, randomFloats } from "../js/bench/kernels.js";
import { MODELS } from "./model-list.js";

async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

async function seeModel(engine, { folder, beside }) {
  const before = engine.bytes();
  let file_bytes = 0;
  for (const name of ["model.onnx", ...beside, "inputs.npz"]) {
    const data = await (await fetch(`models/${folder}/${name}`)).blob();
    await engine.putBlob(name, data);
    file_bytes += data.size;
  }
  const [program, ...files] = ["model.onnx", ...beside, "inputs.npz"].map((name) => ({ blob: name, name }));
  const session = "bench";
  const start = performance.now();
  const { steps, problems } = await ask(engine, { call: "trace_open", session, program, feed: { files: files.map((file) => ({ file })) } });
  const run_ms = performance.now() - start;
  if (problems.length > 0) throw new Error(problems[0].message);

  // Every layer, in a seeded order that keeps nothing at hand for the next.
  const order = [...randomFloats([steps])].map((key, at) => [key, at + 1]).sort(([a], [b]) => a - b);
  const times = [];
  for (const [, step] of order) {
    const show = async () => {
      for (const call of ["trace_frame", "trace_statistics", "trace_overview"]) await ask(engine, { call, session, step });
    };
    times.push(await timed(show));
  }
  times.sort((a, b) => a - b);
  const grown_bytes = engine.bytes() - before;

  const { key, index } = (await ask(engine, { call: "trace_statistics", session, step: steps })).values[0].largest[0];
  const lighting = { key, index, reach: "sources" };
  const sources_ms = await timed(() => ask(engine, { call: "trace_frame", session, step: steps, lighting }));
  const image_ms = await timed(() => ask(engine, { call: "trace_image", session, lighting }));
  const layer = { layers: steps, median_layer_ms: times[steps >> 1], slowest_layer_ms: times.at(-1) };
  return { run_ms, ...layer, file_bytes, grown_bytes, grown_over_file: grown_bytes / file_bytes, sources_ms, image_ms };
}

/** Each has an engine of its own, whose memory then tells its peak. */
export async function seeModels(startEngine) {
  const results = {};
  for (const [name, model] of Object.entries(MODELS)) results[name] = await seeModel(await startEngine(), model);
  return results;
}
