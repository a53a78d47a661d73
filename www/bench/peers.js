// The peers' side of each kernel, on their WebAssembly back ends and one thread. One that lacks the op gives nothing.
import * as jax from "@jax-js/jax";
import { setThreadsCount, setWasmPaths } from "@tensorflow/tfjs-backend-wasm";
import * as tf from "@tensorflow/tfjs-core";
import * as ort from "onnxruntime-web/wasm";
import { segmentIds } from "../js/bench/kernels.js";
import { model } from "./onnx.js";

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
    TopKV2: () => tf.topk(x, Number(kernel.fields.k)).values,
    MaxPool: () => tf.maxPool(x, 2, 2, "valid"),
  }[kernel.op];
  return compute && { run: () => tf.tidy(compute).dispose(), values: async () => tf.tidy(() => compute().dataSync()), close: () => x.dispose() };
}

/** ONNX Runtime and jax-js pool over the last two axes. Their data is turned for them, and back, outside the timing. */
function turned(values, rows) {
  const columns = values.length / rows;
  return Float32Array.from(values, (_, at) => values[(at % rows) * columns + Math.floor(at / rows)]);
}

function inPeersLayout({ op, shape }, data) {
  if (op !== "MaxPool") return { shape, data, back: (values) => values };
  const [batch, height, width, channels] = shape;
  return { shape: [batch, channels, height, width], data: turned(data, height * width), back: (values) => turned(values, channels) };
}

/** ONNX Runtime copies its input in on each run, and its API offers no way round that. */
async function onnx(kernel, floats) {
  const [{ shape, data, back }, axis] = [inPeersLayout(kernel, floats), Number(kernel.fields.axis)];
  const x = new ort.Tensor("float32", data, shape);
  const integers = (values, dims) => new ort.Tensor("int64", BigInt64Array.from(values, BigInt), dims);
  const along = (op) => ({ op, feeds: [x, integers([axis], [1])] });
  const scatter = (reduction, start) => {
    const dims = [Number(kernel.fields.num_segments), shape[1]];
    const blank = new ort.Tensor("float32", new Float32Array(dims[0] * dims[1]).fill(start), dims);
    return { op: "ScatterND", attrs: { reduction }, feeds: [blank, integers(segmentIds(kernel), [shape[0], 1]), x] };
  };
  const { feeds = [x], ...node } = {
    Sum: () => along("ReduceSum"),
    Mean: () => along("ReduceMean"),
    Max: () => along("ReduceMax"),
    ArgMax: () => ({ op: "ArgMax", attrs: { axis }, outputs: ["int64"] }),
    Softmax: () => ({ op: "Softmax" }),
    Cumsum: () => ({ op: "CumSum", feeds: [x, integers([axis], [])] }),
    UnsortedSegmentSum: () => scatter("add", 0),
    UnsortedSegmentMax: () => scatter("max", -Infinity),
    TopKV2: () => ({ op: "TopK", feeds: [x, integers([kernel.fields.k], [1])], outputs: ["float32", "int64"] }),
    MaxPool: () => ({ op: "MaxPool", attrs: { kernel_shape: [2, 2], strides: [2, 2] } }),
  }[kernel.op]();
  const session = await ort.InferenceSession.create(model({ ...node, inputs: feeds.map(({ type }) => type) }));
  const run = () => session.run(Object.fromEntries(feeds.map((feed, at) => [`x${at}`, feed])));
  return { run, values: async () => back((await run()).y0.data), close: () => session.release() };
}

/** Each is compiled with `jit`. Its cumsum is left out, since it takes time quadratic in a row's length. */
function jaxJs(kernel, floats) {
  const [{ numpy, nn, lax }, axis] = [jax, Number(kernel.fields.axis)];
  const compute = {
    Sum: numpy.sum,
    Mean: numpy.mean,
    Max: numpy.max,
    ArgMax: numpy.argmax,
    Softmax: (x) => nn.softmax(x),
    TopKV2(x) {
      const [values, indices] = lax.topK(x, Number(kernel.fields.k));
      indices.dispose();
      return values;
    },
    MaxPool: (x) => lax.reduceWindow(x, numpy.max, [2, 2], [2, 2]),
  }[kernel.op];
  if (!compute) return undefined;
  const { shape, data, back } = inPeersLayout(kernel, floats);
  const [x, compiled] = [numpy.array(data, { shape }), jax.jit((input) => compute(input, axis))];
  return {
    run: async () => (await compiled(x.ref).blockUntilReady()).dispose(),
    values: async () => back(await compiled(x.ref).data()),
    close: () => x.dispose(),
  };
}
