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

/** @typedef {import("../js/bench/kernels.js").Kernel} Kernel */

/** @param {Kernel} kernel @param {Float32Array[]} inputs */
function tensorflow(kernel, inputs) {
  const tensors = inputs.map((data, at) => tf.tensor(data, kernel.shapes[at]));
  const [x, y] = tensors;
  const axis = Number(kernel.fields.axis);
  const compute = {
    Sum: () => tf.sum(x, axis),
    Mean: () => tf.mean(x, axis),
    Max: () => tf.max(x, axis),
    ArgMax: () => tf.argMax(x, axis),
    Softmax: () => tf.softmax(x),
    Cumsum: () => tf.cumsum(x, axis),
    TopKV2: () => tf.topk(x, Number(kernel.fields.k)).values,
    MaxPool: () => tf.maxPool(x, 2, 2, "valid"),
    MatMul: () => tf.matMul(x, y),
    Conv2D: () => tf.conv2d(x, y, 1, "same"),
    DepthwiseConv2dNative: () => tf.depthwiseConv2d(x, y, 1, "same"),
    AddV2: () => tf.add(x, y),
    Exp: () => tf.exp(x),
    Tanh: () => tf.tanh(x),
    Transpose: () => tf.transpose(x),
  }[kernel.op];
  return compute && { run: () => tf.tidy(compute).dispose(), values: async () => tf.tidy(() => compute().dataSync()), close: () => tf.dispose(tensors) };
}

function transposed({ shape, data }, order) {
  return { shape: order.map((axis) => shape[axis]), data: tf.tidy(() => tf.transpose(tf.tensor(data, shape), order).dataSync()) };
}

/** ONNX Runtime and jax-js slide windows over the last two axes. Their data is turned for them, and back, outside the timing. */
function inPeersLayout({ op, shapes }, inputs) {
  const [x, y] = inputs.map((data, at) => ({ shape: shapes[at], data }));
  const filterOrder = { MaxPool: [], Conv2D: [3, 2, 0, 1], DepthwiseConv2dNative: [2, 3, 0, 1] }[op];
  if (!filterOrder) return { first: x, second: y, back: (values) => values };
  const channels = x.shape[3];
  const back = (data) => transposed({ shape: [channels, data.length / channels], data }, [1, 0]).data;
  return { first: transposed(x, [0, 3, 1, 2]), second: y && transposed(y, filterOrder), back };
}

/** ONNX Runtime copies its first input in on each run, and its API offers no way round that. A second is in its model. */
async function onnx(kernel, inputs) {
  const { first: { shape, data }, second: weights, back } = inPeersLayout(kernel, inputs);
  const axis = Number(kernel.fields.axis);
  const convolution = (group) => ({ op: "Conv", attrs: { pads: [1, 1, 1, 1], group } });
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
    MatMul: () => ({ op: "MatMul" }),
    Conv2D: () => convolution(1),
    DepthwiseConv2dNative: () => convolution(shape[1]),
    AddV2: () => ({ op: "Add" }),
    Exp: () => ({ op: "Exp" }),
    Tanh: () => ({ op: "Tanh" }),
    Transpose: () => ({ op: "Transpose" }),
  }[kernel.op]();
  const session = await ort.InferenceSession.create(await model({ ...node, weights, inputs: feeds.map(({ type }) => type) }));
  const run = () => session.run(Object.fromEntries(feeds.map((feed, at) => [`x${at}`, feed])));
  return { run, values: async () => back((await run()).y0.data), close: () => session.release() };
}

/** Each is compiled with `jit`. Its cumsum is left out, since it takes time quadratic in a row's length. */
function jaxJs(kernel, inputs) {
  const [{ numpy, nn, lax }, axis] = [jax, Number(kernel.fields.axis)];
  const compute = {
    Sum: (x) => numpy.sum(x, axis),
    Mean: (x) => numpy.mean(x, axis),
    Max: (x) => numpy.max(x, axis),
    ArgMax: (x) => numpy.argmax(x, axis),
    Softmax: (x) => nn.softmax(x),
    TopKV2(x) {
      const [values, indices] = lax.topK(x, Number(kernel.fields.k));
      indices.dispose();
      return values;
    },
    MaxPool: (x) => lax.reduceWindow(x, numpy.max, [2, 2], [2, 2]),
    MatMul: (x, y) => numpy.matmul(x, y),
    Conv2D: (x, y) => lax.conv(x, y, [1, 1], "SAME"),
    DepthwiseConv2dNative: (x, y) => lax.convGeneralDilated(x, y, [1, 1], "SAME", { featureGroupCount: x.shape[1] }),
    AddV2: (x, y) => numpy.add(x, y),
    Exp: (x) => numpy.exp(x),
    Tanh: (x) => numpy.tanh(x),
    Transpose: (x) => numpy.transpose(x),
  }[kernel.op];
  if (!compute) return undefined;
  const { first, second, back } = inPeersLayout(kernel, inputs);
  const arrays = [first, second].filter(Boolean).map(({ shape, data }) => numpy.array(data, { shape }));
  const compiled = jax.jit(compute);
  const call = () => compiled(...arrays.map((array) => array.ref));
  return {
    run: async () => (await call().blockUntilReady()).dispose(),
    values: async () => back(await call().data()),
    close: () => arrays.forEach((array) => array.dispose()),
  };
}
