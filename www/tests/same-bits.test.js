// Both wasm builds must give the very bits that the native build gives.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { BUILDS, ROOT, pageTests, startEngine } from "./support/site.js";

const pageTest = pageTests();
const lines = (text) => text.split("\n").filter((line) => line.trim());
const linesOf = (file) => lines(readFileSync(join(ROOT, file), "utf8"));

/** JSON.stringify would write -0 as 0. */
const stringify = (value) =>
  JSON.stringify(value, (_, item) => (Object.is(item, -0) ? "negative zero" : item)).replaceAll('"negative zero"', "-0.0");

function conformanceCases() {
  const filters = linesOf("xtask/conformance.txt")
    .map((line) => line.split(/\s+/))
    .filter(([file]) => file === "ops.jsonl")
    .map((words) => new RegExp(words.includes("--only") ? words[words.indexOf("--only") + 1] : ""));
  const cases = linesOf("tests/conformance/ops.jsonl").map((line) => JSON.parse(line));
  return cases.filter(({ id }) => filters.some((filter) => filter.test(id)));
}

function seeded() {
  let state = 1;
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}

/** Runs long enough to take the blocked and SIMD paths, of values whose sum depends on the order. */
function longCases() {
  const random = seeded();
  const shape = [67, 131];
  const tensor = (dtype, draw) => ({ dtype, shape, data: Array.from({ length: shape[0] * shape[1] }, draw) });
  const cases = [];
  for (const dtype of ["float16", "bfloat16", "float32", "float64"]) {
    const spread = tensor(dtype, () => (random() - 0.5) * 10 ** (3 * random() - 2));
    const nearOne = tensor(dtype, () => 1 + (random() - 0.5) / 50);
    const add = (op, input, axisShape, axes) => {
      const inputs = [input, { dtype: "int32", shape: axisShape, data: axes }];
      cases.push({ id: `long/${op}/${dtype}/${axes}`, request: { call: "op", op, inputs, attrs: {} } });
    };
    for (const axes of [[0], [1], [0, 1]]) {
      for (const op of ["Sum", "Mean", "Max", "EuclideanNorm"]) add(op, spread, [axes.length], axes);
      add("Prod", nearOne, [axes.length], axes);
    }
    for (const axis of [0, 1]) for (const op of ["ArgMax", "Cumsum"]) add(op, spread, [], [axis]);
  }
  return cases;
}

const ints = (shape, ...data) => ({ dtype: "int32", shape, data });

/** A case for each loop of the typed kernels. `shaped` gives a tensor of any shape. */
function typedWork(shaped, dtype) {
  const [rows, columns, small] = [shaped(4, 4140), shaped(1030, 9), shaped(5, 67)];
  const image = shaped(1, 7, 9, 18);
  const pool = (op, side, padding) => [op, [image], { ksize: [1, side, side, 1], strides: [1, 2, 2, 1], padding }];
  const filtered = (op, filter, stride) => [op, [image, filter], { strides: [1, stride, stride, 1], padding: "SAME" }];
  const product = (a, b, attrs) => ["MatMul", [a, b], attrs];
  const ofAny = [
    ...["Sum", "Mean", "Prod", "Min", "Max", "ArgMin", "ArgMax"].flatMap((op) => [[op, [rows, ints([], 1)]], [op, [columns, ints([], 0)]]]),
    ...[0, 1].map((axis) => ["Cumsum", [small, ints([], axis)]]),
    ...["Sum", "Max"].map((kind) => [`UnsortedSegment${kind}`, [small, ints([5], 0, 1, 0, 0, 1), ints([], 3)]]),
    ["TopKV2", [rows, ints([], 8)]],
    pool("MaxPool", 2, "VALID"),
    pool("MaxPool", 3, "SAME"),
    product(shaped(9, 30), shaped(30, 21)),
    product(shaped(9, 30), shaped(21, 30), { transpose_b: true }),
    product(shaped(1, 30), shaped(30, 21)),
    product(shaped(21, 30), shaped(30, 1)),
    ...["AddV2", "Sub", "Mul", "Maximum", "Minimum", "Less", "Equal"].map((op) => [op, [small, shaped(67)]]),
    ...["Neg", "Abs", "Relu"].map((op) => [op, [small]]),
    ...["bool", "uint8", "int32", "int64", "float16", "bfloat16", "float32", "float64"].map((DstT) => ["Cast", [small], { DstT }]),
  ];
  const ofFloats = [
    ...["Exp", "Log", "Tanh", "Sigmoid", "Erf", "Sqrt", "Softmax"].map((op) => [op, [small]]),
    ["RealDiv", [small, shaped(67)]],
    pool("AvgPool", 3, "SAME"),
    filtered("Conv2D", shaped(3, 3, 18, 5), 2),
    filtered("DepthwiseConv2dNative", shaped(3, 3, 18, 1), 1),
  ];
  return dtype.includes("float") ? [...ofAny, ...ofFloats] : ofAny;
}

/** In each dtype that has loops of its own, on ordinary values and among ties, both zeros, subnormals, infinities and NaN. */
function typedCases() {
  const random = seeded();
  const odd = [0, -0, 1, 1e-40, -100, "-Infinity", "Infinity", "NaN"];
  const variants = [["float32", 0], ["float32", 0.002], ["float32", 0.5], ["float64", 0.002], ["float16", 0.002], ["bfloat16", 0.002], ["int32", 0], ["int64", 0]];
  return variants.flatMap(([dtype, share]) => {
    const ordinary = () => Math.round(2e4 * random() - 1e4) / (dtype.includes("float") ? 1e3 : 1);
    const draw = () => (random() < share ? odd[Math.floor(8 * random())] : ordinary());
    const shaped = (...shape) => ({ dtype, shape, data: Array.from({ length: shape.reduce((a, b) => a * b) }, draw) });
    const toCase = ([op, inputs, attrs = {}], at) => ({ id: `typed/${dtype}/${share}/${op}/${at}`, request: { call: "op", op, inputs, attrs } });
    return typedWork(shaped, dtype).map(toCase);
  });
}

const recorded = conformanceCases();
const cases = [...recorded, ...longCases(), ...typedCases()];
const requests = cases.map(({ request }) => stringify(request));
const command = process.env.STEPFOLD ?? join(ROOT, "target/debug/stepfold");
const native = lines(execFileSync(command, ["api"], { input: requests.join("\n") + "\n", encoding: "utf8", maxBuffer: 2 ** 30 }));

for (const { bits, skip } of BUILDS) {
  const compare = async (page) => {
    // Builds that refused everything would agree too.
    assert.ok(recorded.length > 0);
    cases.forEach(({ id, expect }, at) => assert.equal("errors" in JSON.parse(native[at]), !!expect?.error, id));

    await startEngine(page, bits);
    const { texts, objectsDiffer } = await page.evaluate(async (joined) => {
      // Strict about the sign of zero, about null, and about objects being plain.
      const same = (a, b) =>
        a !== null && typeof a === "object"
          ? a.constructor === b?.constructor &&
            Object.keys(a).length === Object.keys(b).length &&
            Object.keys(a).every((key) => same(a[key], b[key]))
          : Object.is(a, b);
      const [texts, objectsDiffer] = [[], []];
      for (const [at, request] of joined.split("\n").entries()) {
        texts.push(await window.engine.callJson(request));
        const [expected, reply] = [JSON.parse(texts[at]), await window.engine.call(JSON.parse(request))];
        // A message may quote a number as it was written, and JavaScript cannot tell 2.0 from 2.
        if (expected.errors ? !reply.errors : !same(expected, reply)) objectsDiffer.push(at);
      }
      return { texts: texts.join("\n"), objectsDiffer };
    }, requests.join("\n"));

    // Floats are printed so that they read back exactly, so the same text means the same bits.
    const replies = lines(texts);
    assert.deepEqual(cases.filter((_, at) => replies[at] !== native[at]).map(({ id }) => id), []);
    assert.deepEqual(objectsDiffer.map((at) => cases[at].id), []);
  };
  pageTest(`wasm${bits} agrees with the native build on ${cases.length} requests`, "#/", compare, { skip });
}
