// A model in Rewrite: its files, its listing, and the file that is saved.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { field, reads, region } from "./support/rewrite.js";
import { ROOT, button, idle, pageTests } from "./support/site.js";

const pageTest = pageTests();
const file = (name, buffer) => ({ name, mimeType: "application/octet-stream", buffer });
const model = file("add.onnx", readFileSync(join(ROOT, "tests/fixtures/models/outside.onnx")));
const weights = file("w.bin", Buffer.from(Float32Array.of(10, 20).buffer));

pageTest("a model asks for its weights by name, runs with them, and is saved whole", "#/rewrite", async (page) => {
  const open = (files) => page.getByLabel("Program or rule files").setInputFiles(files);
  const runs = async () => {
    await reads(page.locator(".sf-program"), /An ONNX model/);
    await idle(page);
    await field(page, "x").fill("[1, 2]");
    await reads(region(page, "Result"), /11,?\s+22/);
  };
  await open(model);
  await reads(page.locator(".sf-program"), /keeps its weights in w\.bin/);
  await open([weights, model]);
  await runs();
  await reads(page.locator(".sf-sets"), /onnx-simplify/);

  await idle(page);
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Save as .onnx").click()]);
  assert.equal(download.suggestedFilename(), "add-rewritten.onnx");
  await open(file("whole.onnx", readFileSync(await download.path())));
  await reads(page.locator(".sf-program"), /whole\.onnx/);
  await runs();
});
