// The JavaScript face of the engine: www/js/engine.js, its worker and the wasm shell.
import assert from "node:assert/strict";
import { BUILDS, pageTests, startEngine } from "./support/site.js";

const pageTest = pageTests();

const cumsum = (dtype, data) => ({
  call: "op",
  op: "Cumsum",
  inputs: [{ dtype, shape: [data.length], data }, { dtype: "int32", shape: [], data: [0] }],
  attrs: {},
});
/** Max over no axis returns its input. */
const echo = (dtype, data) => ({
  call: "op",
  op: "Max",
  inputs: [{ dtype, shape: [data.length], data }, { dtype: "int32", shape: [0], data: [] }],
  attrs: { keep_dims: undefined },
});
const call = (page, request) => page.evaluate((request) => window.engine.call(request), request);

for (const { bits, skip } of BUILDS) {
  const engineTest = (name, body) =>
    pageTest(`wasm${bits}: ${name}`, "#/", async (page) => body(await startEngine(page, bits)), { skip });

  engineTest("values cross to the worker and back unchanged", async (page) => {
    const { outputs } = await call(page, echo("float64", [-0, 0, 0.1, 1e300, NaN, -Infinity, "Infinity"]));
    const data = [-0, 0, 0.1, 1e300, "NaN", "-Infinity", "Infinity"];
    assert.deepEqual(outputs, [{ dtype: "float64", shape: [7], data }]);
    const wide = await call(page, echo("int64", [2 ** 53 - 1, "-9223372036854775808", 2n ** 62n]));
    assert.deepEqual(wide.outputs[0].data, [2 ** 53 - 1, "-9223372036854775808", "4611686018427387904"]);
    const typed = await call(page, cumsum("float32", Float32Array.of(1, 2, 3)));
    assert.deepEqual(typed.outputs[0].data, [1, 3, 6]);
  });

  engineTest("a bad request gets errors, and spoils nothing", async (page) => {
    const replies = await page.evaluate(() => {
      const circular = { call: "close" };
      circular.name = circular;
      const requests = [null, { call: "clos" }, { call: "close", name: null }, circular, { call: () => {} }];
      return Promise.all(requests.map((request) => window.engine.call(request)));
    });
    const expected = [/is an object/, /close/, /null/, /nested/, /only data/];
    replies.forEach((reply, at) => assert.match(reply.errors[0].message, expected[at]));
    assert.deepEqual(await call(page, { call: "close", name: "a" }), { found: false });
    assert.equal(await page.evaluate(() => window.engine.generation), 0);
  });

  engineTest("cancelling fails one request, and the blobs stay", async (page) => {
    const seen = await page.evaluate(async () => {
      const { engine } = window;
      const bytes = new TextEncoder().encode("[1, 2, 3]");
      await engine.putBlob("bytes", bytes);
      await engine.putBlob("file", new Blob(["4 5"]));
      await engine.putBlob("closed", new Blob(["6"]));
      await engine.close("closed");
      const cancelled = engine.callJson("{}").catch((error) => error.message);
      const behind = ["bytes", "file", "closed"].map(async (blob) => "outputs" in (await engine.call({ call: "read", source: { blob } })));
      engine.cancel();
      return [bytes.length, await cancelled, await Promise.all(behind), engine.generation];
    });
    assert.deepEqual(seen, [0, "Cancelled. Change the input to run it again.", [true, true, false], 0]);
  });

  engineTest("cancelling stops a long product, and leaves the worker and its other sessions", async (page) => {
    const seen = await page.evaluate(async () => {
      const { engine } = window;
      const open = (session, text) => engine.call({ call: "rewrite_open", session, program: { text } });
      await open("kept", "sum(ones([7]))");
      const long = open("long", `a = ones([2000, 2000])\nsum(a${" @ a".repeat(200)})`).catch((error) => error.message);
      await new Promise((resolve) => engine.watch(() => engine.busy && resolve()));
      engine.cancel();
      const has = async (session) => !(await engine.call({ call: "rewrite_results", session })).errors;
      return [await long, await has("kept"), await has("long"), engine.generation];
    });
    assert.deepEqual(seen, ["Cancelled. Change the input to run it again.", true, false, 0]);
  });
}
