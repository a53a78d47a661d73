import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { dropOn } from "./support/drop.js";
import { button, eventually, idle, pageTests, ROOT } from "./support/site.js";

const pageTest = pageTests();

const CASES = readFileSync(join(ROOT, "tests/conformance/onnx.jsonl"), "utf8").split("\n");
/** The second of three batch norms has another epsilon. */
const { before, after, inputs } = JSON.parse(CASES.find((line) => line.includes("pair/cnn-epsilon"))).request;
const LAYER = "/2/2.1/BatchNormalization_output_0";

function npy({ shape, data }) {
  const header = `${`{'descr': '<f4', 'fortran_order': False, 'shape': (${shape})}`.padEnd(117)}\n`;
  const start = Buffer.from(`\x93NUMPY\x01\x00\x76\x00${header}`, "latin1");
  return Buffer.concat([start, Buffer.from(new Float32Array(data).buffer)]).toString("base64");
}

async function drop(page, files) {
  await idle(page);
  await dropOn(page.locator("main"), Object.fromEntries(files.map(({ name, base64 }) => [name, Buffer.from(base64, "base64")])));
}

const says = (locator, pattern) => eventually(async () => assert.match(await locator.textContent(), pattern));

pageTest("two dropped models land on the layer and the cell in which they differ", "#/reduce", async (page) => {
  await drop(page, [before, after, { name: "input.npy", base64: npy(inputs[0]) }]);
  const headline = page.locator(".sf-layers-verdict h2");
  const cell = page.locator(".sf-layers-cell p");
  const plot = page.getByRole("slider", { name: "Layer", exact: true });
  await says(headline, new RegExp(`^${LAYER} is the first layer that differs`));
  // ONNX Runtime gives -3.0074964 and -2.9772363 there.
  await says(cell, /^Worst cell \[1, 3, 1, 2\]before\.onnx -3\.00749\d*after\.onnx -2\.97723/);
  assert.equal(await page.locator(".sf-compared [aria-selected=true]").count(), 2);

  await plot.press("ArrowRight");
  await says(page.locator(".sf-layers-sentence"), /^Relu\. On the same operands it gives the same bits\. The layers before it pass on/);
  await idle(page);
  await page.reload();
  await says(page.locator(".sf-layers-sentence"), /^Relu\. On the same operands/);
  await button(page, LAYER).click();
  await says(cell, /^Worst cell \[1, 3, 1, 2\]/);

  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Save this part").click()]);
  assert.match(readFileSync(await download.path(), "latin1"), /first\.onnx[^]*second\.onnx[^]*inputs\.npz/);

  await button(page, "Open in Trace").click();
  await says(page.locator(".sf-pane:not([hidden]) .sf-sources"), /\[1, 3, 1, 2\]/);
  await button(page, "Back to the comparison").click();

  await button(page, "Run it in…").click();
  await page.getByRole("button", { name: "int8 per channel" }).click();
  await says(headline, /^In int8, \S+(Conv|Gemm)\S+ suffers most/);
  await says(page.locator(".sf-layers-verdict p"), /Clipped: \d+\. Lost to zero: \d+/);
  await button(page, "Undo").click();
  await says(headline, /is the first layer that differs/);

  // A link names the files, and goes on once they are dropped.
  await button(page, "Share").click();
  const field = page.getByRole("dialog").getByRole("textbox").first();
  await eventually(async () => assert.match(await field.inputValue(), /#\/trace\?/));
  assert.ok((await field.inputValue()).length < 600);
  await page.goto(await field.inputValue());
  await page.reload();
  await says(page.locator(".sf-pane:not([hidden]) .sf-model-problem").first(), /before\.onnx/);
  await drop(page, [after, before, { name: "input.npy", base64: npy(inputs[0]) }]);
  await says(cell, /before\.onnx -3\.00749\d*after\.onnx -2\.97723/);
});
