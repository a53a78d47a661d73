// What loads when, and what happens when data or work is large.
import assert from "node:assert/strict";
import { npyHeader } from "../js/reduce/npy.js";
import { chooseOp, field, holds, pick, sentence, verdictIs } from "./support/reduce.js";
import { BUILDS, button, eventually, pageTests } from "./support/site.js";

const pageTest = pageTests();
const npy = (shape, ...data) => Buffer.concat([npyHeader("|u1", shape), ...data]);
/** It says that it holds 5 GiB, which is enough to need the other engine. */
const pickHuge = (page) => pick(page, "huge.npy", npy([5 * 2 ** 15, 2 ** 15]));

async function worksOn(page) {
  await field(page, "Tensor").fill("[[1, 8, 2]]");
  await verdictIs(page, "Tensor", "valid", /1 × 3/);
  await button(page, "Last step").click();
  await holds(sentence(page), /maximum stays 8/);
}

{
  const modules = new Set();
  const note = (request) => request.url().endsWith(".wasm") && modules.add(/(\w+)_bg/.exec(request.url())[1]);
  const prepare = (page) => (modules.clear(), page.context().on("request", note));
  const loadsInParts = async (page) => {
    await worksOn(page);
    assert.deepEqual([...modules].sort(), ["engine_reduce", "page_reduce"]);

    // Over a megabyte, so that it is read as it arrives.
    await pick(page, "wide.npy", npy([2, 600_000], Buffer.alloc(1_199_999, 3), Buffer.of(9)));
    await verdictIs(page, "Tensor", "valid", /uint8, 2 × 600000/);
    await button(page, "Last step").click();
    await holds(sentence(page), /x\[1, 599999\] is 9/);
    assert.deepEqual([...modules].sort(), ["engine32", "engine_reduce", "page_reduce"]);

    await page.getByRole("link", { name: "Check" }).press("Enter");
    await page.locator(".sf-check").waitFor();
    assert.equal(await page.evaluate(() => document.activeElement.textContent), "Check");
    await page.goBack();
    await holds(sentence(page), /x\[1, 599999\] is 9/);
    await field(page, "Axis").fill("0");
    await verdictIs(page, "Axis", "valid", /size 2/);
    await verdictIs(page, "Tensor", "valid", /uint8, 2 × 600000/);
  };
  pageTest("Reduce starts on the small modules, and keeps its work and its file as the others load", "#/reduce", loadsInParts, { prepare });
}

const moves = async (page) => {
  await pickHuge(page);
  await page.getByText("moved to its 64-bit engine").waitFor();
  await verdictIs(page, "Tensor", "invalid", /truncated: uint8 of shape \[163840, 32768\] takes 5368709120 bytes/);
  await worksOn(page);
};
pageTest("data that outgrows wasm32 moves the page to wasm64", "#/reduce", moves, { skip: BUILDS[1].skip });

/** The probe for Memory64 is the only module that ends in the flag for it. */
function withoutMemory64() {
  const { validate } = WebAssembly;
  WebAssembly.validate = (bytes) => bytes.at(-2) !== 4 && validate(bytes);
}

pageTest(
  "a browser without Memory64 is told that it lacks it",
  "#/reduce",
  async (page) => {
    await pickHuge(page);
    await page.getByText("which this browser lacks").waitFor();
    await verdictIs(page, "Tensor", "invalid", /the limit is 4 GiB/);
    await worksOn(page);
  },
  { prepare: (page) => page.addInitScript(withoutMemory64) },
);

pageTest("long work shows how far it is, and can be cancelled", "#/reduce", async (page) => {
  await chooseOp(page, "MatMul");
  await verdictIs(page, "Tensor", "valid", /×/);
  const square = JSON.stringify(Array(700).fill(Array(700).fill(1)));
  for (const each of await page.locator(".sf-tensor-field textarea").all()) {
    await each.evaluate((area, text) => Object.assign(area, { value: text }).dispatchEvent(new InputEvent("input", { bubbles: true })), square);
  }
  const seen = new Set();
  await eventually(async () => {
    seen.add(await page.getByRole("progressbar").getAttribute("aria-valuenow")).delete(null);
    assert.ok(seen.size > 1);
  });
  await button(page, "Cancel").click();
  await page.getByText("Cancelled").first().waitFor();
  assert.equal(await page.locator(".sf-tensor-field textarea").first().inputValue(), square);
});

pageTest("a worker that dies is replaced, and the input stays", "#/reduce", async (page) => {
  await worksOn(page);
  const [worker] = page.workers();
  // The engine reads each request into its memory through this.
  await worker.evaluate(() => (TextEncoder.prototype.encodeInto = () => new ArrayBuffer(2 ** 60)));
  await field(page, "Tensor").fill("[[5, −6]]");
  await page.getByText("The engine stopped").first().waitFor();
  assert.equal(await field(page, "Tensor").inputValue(), "[[5, −6]]");
  await worksOn(page);
});

pageTest("a file is read to its end, however often garbage is collected", "#/reduce", async (page) => {
  await worksOn(page);
  await page.workers()[0].evaluate(() => void setInterval(globalThis.gc, 1));
  await pick(page, "long.npy", npy([1, 24 << 20], Buffer.alloc((24 << 20) - 1, 3), Buffer.of(9)));
  await verdictIs(page, "Tensor", "valid", /uint8, 1 × 25165824/);
  await button(page, "Last step").click();
  await holds(sentence(page), /is 9/);
});

pageTest("a file too large to keep costs none of the other fields at a reload", "#/reduce", async (page) => {
  const pickLarge = () => pick(page, "large.npy", npy([49, 1 << 20], Buffer.alloc(49 << 20, 3)));
  await pickLarge();
  await page.getByText("large.npy is over 48 MiB").waitFor();
  await field(page, "Axis").fill("-1");
  await verdictIs(page, "Axis", "valid", /size 1048576/);
  await page.reload();
  await verdictIs(page, "Tensor", "invalid", /Open it again/);
  assert.equal(await field(page, "Tensor").getAttribute("placeholder"), "large.npy");
  await pickLarge();
  await verdictIs(page, "Tensor", "valid", /uint8, 49 × 1048576/);
  assert.equal(await field(page, "Axis").inputValue(), "-1");
});

pageTest("a slow file gives way to what is typed after it was picked", "#/reduce", async (page) => {
  await verdictIs(page, "Tensor", "valid", /2 × 3/);
  let release;
  const isHeld = new Promise((resolve) => (release = resolve));
  await page.context().route("**/engine32_bg.wasm", (route) => isHeld.then(() => route.continue()));
  await pick(page, "late.npy", npy([2, 2], Buffer.alloc(4, 3)));
  await field(page, "Tensor").fill("[[1, 8, 2]]");
  release();
  await verdictIs(page, "Tensor", "valid", /1 × 3/);
  await button(page, "Last step").click();
  await holds(sentence(page), /maximum stays 8/);
});

pageTest("cancelled orders are not worked out again when the session reopens", "#/reduce", async (page) => {
  await chooseOp(page, "Sum");
  await pick(page, "long.npy", Buffer.concat([npyHeader("<f4", [1, 1 << 22]), Buffer.alloc(4 << 22, 1)]));
  await verdictIs(page, "Tensor", "valid", /4194304/);
  await page.evaluate(() => {
    const { postMessage } = Worker.prototype;
    window.calls = [];
    Worker.prototype.postMessage = function (message, transfer) {
      window.calls.push(JSON.parse(message.json ?? "{}").call);
      postMessage.call(this, message, transfer);
    };
  });
  await button(page, "Orders").click();
  await page.waitForFunction(() => window.calls.includes("reduce_orders"));
  await button(page, "Cancel").click();
  await page.waitForFunction(() => window.calls.lastIndexOf("reduce_frame") > window.calls.indexOf("reduce_orders"));
  await button(page, "Steps").click();
  await button(page, "Last step").click();
  await holds(sentence(page), /That completes/);
  assert.equal(await page.evaluate(() => window.calls.filter((call) => call === "reduce_orders").length), 1);
});
