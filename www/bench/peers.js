// The peers' side of each kernel, on their WebAssembly back ends and one thread. One that lacks the op gives nothing.
import * as jax from "@jax-js/jax";
import { setThreadsCount, setWasmPaths } from "@tensorflow/tfjs-backend-wasm";
import * as tf from "@tensorflow/tfjs-core";
import * as ort from "onnxruntime-web/wasm";
import { segmentIds } from "../js/bench/kernels.js";
import { FLOAT, INT64, model } from "./onnx.js";

export async function startPeers() {
  const folder = new URL("peers/", document.baseURI).href;
  setWasmPaths(folder);
  setThreadsCount(1);
  await tf.setBackend("wasm");
  Object.assign(ort.env.wasm, { wasmPaths: folder, numThreads: 1 });
  await jax.init("wasm");
  jax.defaultDevice("wasm");
  return { "TensorFlow.js": tensorflow, "ONNX Runtime": onnx, "jax-js": jaxJs };
}

/** @param {import("../js/bench/kernels.js").Kernel} kernel @param {Float32Array} data */
function tensorflow(kernel, data) {
  const [x, axis] = [tf.tensor(data, kernel.shape), Number(kernel.fields.axis)];
  const compute = {
    Sum: () => tf.sum(x, axis),
    Mean: () => tf.mean(x, axis),
    Max: () => tf.max(x, axis),
    ArgMax: () => tf.argMax(x, axis),
    Softmax: () => tf.softmax(x),
    Cumsum: () => tf.cumsum(x, axis),
    UnsortedSegmentSum: () => tf.unsortedSegmentSum(x, segmentIds(kernel), Number(kernel.fields.num_segments)),
    TopKV2: () => tf.topk(x, Number(kernel.fields.k)).values,
    MaxPool: () => tf.maxPool(x, 2, 2, "valid"),
  }[kernel.op];
  return compute && { run: () => tf.tidy(compute).dispose(), values: async () => tf.tidy(() => compute().dataSync()), close: () => x.dispose() };
}

/** ONNX Runtime copies its input in on each run, and its API offers no way round that. Its pools take only NCHW. */
async function onnx(kernel, data) {
  const axis = Number(kernel.fields.axis);
  const node = {
    Sum: { op: "ReduceSum", constant: [axis] },
    Mean: { op: "ReduceMean", attrs: { axes: [axis] } },
    Max: { op: "ReduceMax", attrs: { axes: [axis] } },
    ArgMax: { op: "ArgMax", attrs: { axis }, outputs: [INT64] },
    Softmax: { op: "Softmax" },
    Cumsum: { op: "CumSum", constant: axis },
    TopKV2: { op: "TopK", constant: [Number(kernel.fields.k)], outputs: [FLOAT, INT64] },
  }[kernel.op];
  if (!node) return undefined;
  const [session, x] = [await ort.InferenceSession.create(model(node)), new ort.Tensor("float32", data, kernel.shape)];
  return { run: () => session.run({ x }), values: async () => (await session.run({ x })).y0.data, close: () => session.release() };
}

/** Only its reductions and its softmax are measured, each compiled with `jit`. */
function jaxJs(kernel, data) {
  const [{ numpy, nn }, axis] = [jax, Number(kernel.fields.axis)];
  const compute = { Sum: numpy.sum, Mean: numpy.mean, Max: numpy.max, ArgMax: numpy.argmax, Softmax: (x) => nn.softmax(x) }[kernel.op];
  if (!compute) return undefined;
  const [x, compiled] = [numpy.array(data, { shape: kernel.shape }), jax.jit((input) => compute(input, axis))];
  return {
    run: async () => (await compiled(x.ref).blockUntilReady()).dispose(),
    values: () => compiled(x.ref).data(),
    close: () => x.dispose(),
  };
}
