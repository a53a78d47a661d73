// Whole models beside ONNX Runtime Web. Their files are those of `cargo xtask models`, served under models/.
import * as ort from "onnxruntime-web/wasm";
import { ask, race } from "../js/bench/kernels.js";
import { MODELS } from "./model-list.js";

const ARRAYS = { float32: Float32Array, int64: BigInt64Array };

/** The elements of a .npy file. @param {Uint8Array} bytes @param {keyof typeof ARRAYS} dtype */
const elementsOf = (bytes, dtype) => new ARRAYS[dtype](bytes.slice(10 + bytes[8] + 256 * bytes[9]).buffer);

/** Both read the model once, outside the timing. */
async function raceModel(engine, { folder, beside, inputs }) {
  const load = async (name) => new Uint8Array(await (await fetch(`models/${folder}/${name}`)).arrayBuffer());
  const files = await Promise.all(["model.onnx", ...beside].map(async (path) => ({ path, data: await load(path) })));
  const before = engine.bytes();
  for (const { path, data } of files) await engine.putBlob(path, data);
  const feeds = {};
  for (const name of inputs) {
    const bytes = await load(`${name}.npy`);
    await engine.putBlob("file", bytes);
    const { dtype, shape } = (await ask(engine, { call: "tensor_load", source: { blob: "file" }, to: name })).Ok.tensor;
    feeds[name] = new ort.Tensor(dtype, elementsOf(bytes, dtype), shape);
  }
  const program = { blob: "model.onnx", beside: beside.map((name) => ({ blob: name, name })) };
  const session = await ort.InferenceSession.create(files[0].data, { externalData: files.slice(1) });
  const field = {
    stepfold: { run: () => ask(engine, { call: "run_kept", program, inputs, to: "y" }) },
    "ONNX Runtime": { run: () => session.run(feeds) },
  };

  await field.stepfold.run();
  await ask(engine, { call: "tensor_write", blob: "y/0", format: "npy", to: "file" });
  const ours = elementsOf(engine.takeBlob("file"), "float32");
  const theirs = (await session.run(feeds))[session.outputNames[0]].data;
  const agrees = ours.length === theirs.length && ours.every((value, at) => Math.abs(value - theirs[at]) <= 1e-3);
  if (!agrees) throw new Error(`ONNX Runtime disagrees on ${folder}.`);

  await race(field, 5);
  const times = await race(field);
  await session.release();
  return { times, file_bytes: files.reduce((sum, { data }) => sum + data.length, 0), grown_bytes: engine.bytes() - before };
}

/** Each has an engine of its own, whose memory then tells its peak. */
export async function raceModels(startEngine) {
  const results = {};
  for (const [name, model] of Object.entries(MODELS)) results[name] = await raceModel(await startEngine(), model);
  return results;
}
