// Data into and out of the Reduce workspace.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { chooseOp, field, hasValue, holds, pick, resultIs, verdictIs } from "./support/reduce.js";
import { button, pageTests } from "./support/site.js";

const pageTest = pageTests();
const reduceTest = (name, body, options) => pageTest(name, "#/reduce", body, options);

async function saved(page, item) {
  await button(page, "Save").click();
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, item).click()]);
  return readFile(await download.path());
}

reduceTest("a pasted printout brings its dtype", async (page) => {
  await field(page, "Tensor").fill("array([[1, 2],\n       [3, 4]], dtype=uint8)");
  await verdictIs(page, "Tensor", "valid", /uint8, 2 × 2/);
  await hasValue(field(page, "Dtype"), "uint8");
});

reduceTest("a dropped spreadsheet says what was skipped", async (page) => {
  const dataTransfer = await page.evaluateHandle(() => {
    const transfer = new DataTransfer();
    transfer.items.add(new File(["\ufeffa;b\r\n1,5;−2\r\n3;4,25\r\n"], "marks.csv"));
    return transfer;
  });
  await field(page, "Tensor").dispatchEvent("drop", { dataTransfer });
  await verdictIs(page, "Tensor", "valid", /2 × 2/);
  await holds(page.locator(".sf-tensor-field").first(), /header/);
  await button(page, "Last step").click();
  await resultIs(page, ["1.5", "4.25"]);
});

reduceTest("a file of several tensors offers a choice, and their names stay text", async (page) => {
  const header = JSON.stringify({
    a: { dtype: "U8", shape: [1, 2], data_offsets: [0, 2] },
    "<img src=x>": { dtype: "I8", shape: [1, 3], data_offsets: [2, 5] },
  });
  const length = Buffer.from(BigUint64Array.of(BigInt(header.length)).buffer);
  await pick(page, "two.safetensors", Buffer.concat([length, Buffer.from(header), Buffer.of(1, 2, 3, 255, 5)]));
  await field(page, "One of 2").selectOption("<img src=x>");
  await verdictIs(page, "Tensor", "valid", /int8, 1 × 3/);
  await button(page, "Last step").click();
  await resultIs(page, ["5"]);
});

reduceTest("a photo becomes a tensor that can be pooled", async (page) => {
  await chooseOp(page, "MaxPool");
  await pick(page, "photo.png", await page.screenshot({ clip: { x: 0, y: 0, width: 60, height: 40 } }), "image/png");
  await verdictIs(page, "Tensor", "valid", /float32, 1 × 40 × 60 × 3/);
  await page.getByRole("img", { name: "Heat map of result" }).waitFor();
  await pick(page, "broken.png", Buffer.from("no picture"), "image/png");
  await verdictIs(page, "Tensor", "invalid", /cannot read broken.png/);
});

reduceTest("the result is saved as text, CSV and .npy, and the last reads back", async (page) => {
  await field(page, "keep_dims").check();
  await page.getByTitle("result[1, 0]").waitFor();
  assert.equal(String(await saved(page, "Save as text")), "[[9],\n [8]]");
  assert.match(String(await saved(page, "Save as CSV")), /^9\r?\n8\r?\n$/);
  await pick(page, "result.npy", await saved(page, "Save as .npy"));
  await verdictIs(page, "Tensor", "valid", /float32, 2 × 1/);
});

reduceTest("the result is copied", async (page) => {
  await button(page, "Save").click();
  await button(page, "Copy as text").click();
  await page.getByText("Copied.").waitFor();
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), "[9, 8]");
}, { permissions: ["clipboard-read", "clipboard-write"] });

reduceTest("the picture is saved as SVG and PNG", async (page) => {
  await button(page, "Last step").click();
  await resultIs(page, ["9", "8"]);
  const words = await page.evaluate(
    (svg) => [...new DOMParser().parseFromString(svg, "image/svg+xml").querySelectorAll("svg text")].map((text) => text.textContent),
    String(await saved(page, "Save as SVG")),
  );
  for (const expected of ["axis 1 →", "9", "max(7, 8) = 8"]) assert.ok(words.includes(expected), expected);
  const png = await saved(page, "Save as PNG");
  assert.equal(png.toString("latin1", 1, 4), "PNG");
  assert.ok(png.readUInt32BE(16) > 1000);
});
