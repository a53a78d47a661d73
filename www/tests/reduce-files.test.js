// Data into and out of the Reduce workspace.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after } from "node:test";
import { dropOn } from "./support/drop.js";
import { cellsAre, chooseOp, field, hasValue, holds, pick, result, resultIs, sentence, verdictIs } from "./support/reduce.js";
import { button, eventually, idle, listen, pageTests } from "./support/site.js";
import { courseTests } from "./support/course.js";
import { exported } from "./support/export.js";
import { filling } from "./support/legibility.js";
import { npyHeader } from "../js/reduce/npy.js";

const elsewhere = await listen((_, response) => response.writeHead(200, { "Content-Type": "text/css" }).end("p {}"));
after(elsewhere.close);

const pageTest = pageTests();
const reduceTest = (name, body, options) => pageTest(name, "#/reduce", body, options);

async function saved(page, item) {
  await button(page, "Save").click();
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, item).click()]);
  return readFile(await download.path());
}

function safetensors(entries, bytes) {
  const header = JSON.stringify(entries);
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(header.length)).buffer), Buffer.from(header), Buffer.from(bytes)]);
}

reduceTest("a pasted printout brings its dtype", async (page) => {
  await field(page, "Tensor").fill("array([[1, 2],\n       [3, 4]], dtype=uint8)");
  await verdictIs(page, "Tensor", "valid", /uint8, 2 × 2/);
  await hasValue(field(page, "Dtype"), "uint8");
});

reduceTest("a file that is chosen before the page has drawn the last edit is still read", async (page) => {
  await chooseOp(page, "StridedSlice");
  await idle(page);
  await page.evaluate(() => {
    const op = Object.assign(document.querySelector(".sf-op-picker input"), { value: "Max" });
    op.dispatchEvent(new Event("input", { bubbles: true }));
    const transfer = new DataTransfer();
    transfer.items.add(new File(["4,5,6,7"], "row.csv"));
    const picker = Object.assign(document.querySelector(".sf-reduce input[type=file]"), { files: transfer.files });
    picker.dispatchEvent(new Event("change", { bubbles: true }));
  });
  await idle(page);
  assert.equal(await field(page, "Tensor").getAttribute("placeholder"), "row.csv");
});

reduceTest("a dropped spreadsheet says what was skipped", async (page) => {
  await dropOn(field(page, "Tensor"), { "marks.csv": "\ufeffa;b\r\n1,5;−2\r\n3;4,25\r\n" });
  await verdictIs(page, "Tensor", "valid", /2 × 2/);
  await holds(page.locator(".sf-tensor-field").first(), /header/);
  await button(page, "Last step").click();
  await resultIs(page, ["1.5", "4.25"]);
});

reduceTest("a file of several tensors offers a choice, and their names stay text", async (page) => {
  const entries = {
    a: { dtype: "U8", shape: [1, 2], data_offsets: [0, 2] },
    "<img src=x>": { dtype: "I8", shape: [1, 3], data_offsets: [2, 5] },
  };
  await pick(page, "two.safetensors", safetensors(entries, [1, 2, 3, 255, 5]));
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

reduceTest("the picture is saved as SVG and PNG, beside a style sheet from another origin", async (page) => {
  await page.addStyleTag({ url: `${elsewhere.origin}/theme.css` });
  await button(page, "Last step").click();
  await resultIs(page, ["9", "8"]);
  const words = await page.evaluate(
    (svg) => [...new DOMParser().parseFromString(svg, "image/svg+xml").querySelectorAll("svg text")].map((text) => text.textContent),
    String(await exported(page, "SVG")),
  );
  for (const expected of ["axis 1 →", "9", "max(7, 8) = 8"]) assert.ok(words.includes(expected), expected);
  const png = await exported(page, "PNG");
  assert.equal(png.toString("latin1", 1, 4), "PNG");
  assert.ok(png.readUInt32BE(16) > 1000);
}, { friends: [elsewhere.origin] });

reduceTest("the chooser stays when the first tensor does not suit, and a matrix is reshaped for a pool", async (page) => {
  await chooseOp(page, "MaxPool");
  await field(page, "Dtype").selectOption("uint8");
  await field(page, "Tensor").fill("[[1, 2, 3], [4, 5, 6]]");
  await verdictIs(page, "Tensor", "invalid", /needs 4 axes/);
  await button(page, "Reshape to 1 × 2 × 3 × 1").click();
  await button(page, "Last step").click();
  await resultIs(page, ["5", "6"]);
  await hasValue(field(page, "Tensor"), "[[1, 2, 3], [4, 5, 6]]");

  await chooseOp(page, "All");
  const entries = {
    counts: { dtype: "U8", shape: [1, 2], data_offsets: [0, 2] },
    mask: { dtype: "BOOL", shape: [1, 3], data_offsets: [2, 5] },
  };
  await pick(page, "two.safetensors", safetensors(entries, [7, 2, 1, 0, 1]));
  await verdictIs(page, "Tensor", "invalid", /not a bool/);
  await field(page, "One of 2").selectOption("mask");
  await verdictIs(page, "Tensor", "valid", /bool, 1 × 3/);
});

reduceTest("a file dropped on the picture goes to the tensor under it, and a long table is not cut off", async (page) => {
  await dropOn(sentence(page), { "marks.csv": Array.from({ length: 500 }, (_, row) => `${row},${row % 7},3\n`).join("") });
  await verdictIs(page, "Tensor", "valid", /500 × 3/);
  await result(page).getByRole("button", { name: "max 499" }).waitFor();
  await eventually(async () => {
    const { across, down } = await page.locator(".sf-picture").evaluate(filling);
    assert.ok(Math.min(across, down) > 0.8 && Math.max(across, down) <= 1, `${across} × ${down}`);
  });
  await chooseOp(page, "MatMul");
  await button(page, "Reset to example").click();
  await dropOn(page.getByTitle("b[0, 0]"), { "b.txt": "[[1], [10], [100]]" });
  await page.getByTitle("b[0, 1]").waitFor({ state: "detached" });
  await button(page, "Last step").click();
  await resultIs(page, ["321", "654"]);
});

reduceTest("one NaN and one outlier in four million cells are ringed, counted and jumped to", async (page) => {
  const cells = Float32Array.from({ length: 2000 * 2000 }, (_, at) => at % 2000);
  [cells[1234 * 2000 + 567], cells[301 * 2000 + 1501]] = [NaN, 1e9];
  await pick(page, "x.npy", Buffer.concat([npyHeader("<f4", [2000, 2000]), Buffer.from(cells.buffer)]));
  const x = page.locator(".sf-tensor").first();
  await holds(x.locator(".sf-scale"), /^3\.51995\.5$/);
  assert.ok((await x.getByTitle("NaN at x[1234, 567]").boundingBox()).width >= 44);
  await result(page).getByTitle("NaN at result[1234]").waitFor();
  const veil = (canvas) => canvas.getContext("2d").getImageData(0, 0, 1, 1).data[3];
  assert.ok((await result(page).locator("canvas").last().evaluate(veil)) > 0, "a result that is still to come is veiled");
  await button(x, "1 NaN").click();
  await holds(page.getByRole("region", { name: "Bits" }), /x\[1234, 567\] = NaN/);
  await holds(x.getByTitle("x[1234, 567]", { exact: true }), /NaN/);
  await button(x, "Zoom out to the whole map").click();
  await x.getByTitle("outlier at x[301, 1501]").click();
  await holds(page.getByRole("region", { name: "Bits" }), /x\[301, 1501\] = 1000000000/);
});

reduceTest("nothing of the last input can be saved or copied while a field is invalid", async (page) => {
  const waysOut = page.locator(".sf-save .dropdown-item, .sf-snippets button");
  const openWaysAre = async (count) => {
    await button(page, "Save").click();
    await waysOut.first().waitFor();
    await eventually(async () => assert.equal(await waysOut.and(page.locator(":enabled")).count(), count));
    await page.keyboard.press("Escape");
  };
  await page.getByTitle("x[0, 0]").click();
  await field(page, "Cell value").fill("ten");
  await openWaysAre(0);
  await button(page, "Code").click();
  await openWaysAre(10);
  await field(page, "Axis").fill("None");
  await verdictIs(page, "Axis", "invalid", /For every axis, write \[0, 1\]/);
  await openWaysAre(0);
  await field(page, "Axis").fill("0");
  await openWaysAre(10);
  await pick(page, "broken.png", Buffer.from("no picture"), "image/png");
  await openWaysAre(0);
  await field(page, "Tensor").fill("[[1, 2], [3, 0]]");
  assert.equal(String(await saved(page, "Save as text")), "[3, 2]");
});

courseTests()(
  "a widget's picture is saved whole, under the documented policy",
  `<step-fold op="MaxPool" controls="player tools"></step-fold>`,
  async (page) => {
    await page.locator(".sf-padding").first().waitFor();
    const svg = String(await exported(page, "SVG"));
    assert.equal(svg.match(/spreadMethod="repeat"/g).length, 7);
    assert.equal(svg.match(/@font-face/g).length, 2);
    assert.equal((await exported(page, "PNG")).toString("latin1", 1, 4), "PNG");

    await page.locator("step-fold").evaluate((widget) => widget.setAttribute("x", JSON.stringify([Array(20).fill([...Array(20).keys()].map((at) => [at]))])));
    await button(page, "max 19").first().waitFor();
    assert.match(String(await exported(page, "SVG")), /spreadMethod="pad">(<stop [^>]*>){5}<\/linearGradient>.*>max 19</s);
  },
);

reduceTest("a table is shown as it was understood, and its switches settle a doubt and survive a reload", async (page) => {
  await field(page, "Tensor").fill("region,2022,2023\nNorth,1.5,3.5\nSouth,2.5,1700000001\nTotal,4,1700000004.5");
  await verdictIs(page, "Tensor", "invalid", /Line 1.*header of years/);
  const table = page.getByRole("group", { name: "The table as it was understood" });
  await table.getByRole("button", { name: "1 row" }).click();
  await verdictIs(page, "Tensor", "valid", /float64, 2 × 2/);
  await cellsAre(table.locator("tbody td:not(.sf-table-skipped)"), ["1.5", "3.5", "2.5", "1700000001"]);
  await field(page, "Read column 2022").uncheck();
  await table.getByRole("group", { name: "Totals row" }).getByRole("button", { name: "Read" }).click();
  await verdictIs(page, "Tensor", "valid", /float64, vector of 3/);
  await idle(page);
  await page.reload();
  await cellsAre(table.locator("tbody td:not(.sf-table-skipped)"), ["3.5", "1700000001", "1700000004.5"]);

  await field(page, "Dtype").selectOption("int32");
  await field(page, "Tensor").fill("a,b\n1,2\n3,4");
  await verdictIs(page, "Tensor", "valid", /int32, 2 × 2/);
  await pick(page, "gap.csv", Buffer.from("name,a\nann,1\nbob,\n"));
  await verdictIs(page, "Tensor", "invalid", /Line 3: This cell is empty/);
  await pick(page, "formulas.xlsx", await readFile(new URL("../../tests/fixtures/files/formulas.xlsx", import.meta.url)));
  await verdictIs(page, "Tensor", "invalid", /“Uncomputed”: Cell B2/);
  await field(page, "One of 4").selectOption("Computed");
  await verdictIs(page, "Tensor", "valid", /2 × 2/);
});
