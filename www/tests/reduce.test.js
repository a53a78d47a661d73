// The Reduce workspace, as a new user meets it.
import assert from "node:assert/strict";
import { cellsAre, chooseOp, field, hasValue, holds, loadExample } from "./support/reduce.js";
import { resultIs, sentence, verdictIs } from "./support/reduce.js";
import { filling, illegible } from "./support/legibility.js";
import { button, eventually, idle, pageTests, startEngine } from "./support/site.js";

const pageTest = pageTests();
const reduceTest = (name, body, options) => pageTest(name, "#/reduce", body, options);
const cell = (page, name) => page.getByTitle(name, { exact: true });

reduceTest("type a matrix, break it, read the message, mend it and step to the end", async (page) => {
  await hasValue(field(page, "Op"), "Max");
  await verdictIs(page, "Tensor", "valid", /^float32, 2 × 3$/);
  await field(page, "Tensor").fill("[[1, 5], [8, 2], [4, 4]]");
  await verdictIs(page, "Tensor", "valid", /3 × 2/);

  await field(page, "Tensor").fill("[[1, 5], [8], [4, 4]]");
  await verdictIs(page, "Tensor", "invalid", /Column 10: This row has 1 value, but the first has 2/);
  assert.equal(await page.locator(".sf-stale .sf-cell").count(), 9);
  await field(page, "Tensor").fill("[[1, 5], [8, 6], [4, 4]]");
  await verdictIs(page, "Tensor", "valid", /3 × 2/);

  for (let step = 0; step < 4; step++) await button(page, "Next step").click();
  await holds(sentence(page), /x\[1, 1\] is 6, less than 8/);
  await cellsAre(page.locator(".sf-cell.sf-read, .sf-cell.sf-written"), ["6", "8"]);
  await resultIs(page, ["5", "8"]);
  await button(page, "Last step").click();
  await resultIs(page, ["5", "8", "4"]);
  await holds(sentence(page), /a tie/);
});

reduceTest("a fault that lies between fields is shown in the one to change", async (page) => {
  await field(page, "Axis").fill("2");
  await verdictIs(page, "Axis", "invalid", /no axis 2: x has 2 axes/);
  await field(page, "Tensor").fill("[[[1, 300]]]");
  await verdictIs(page, "Axis", "valid", /axis 2, of size 2/);
  await field(page, "Dtype").selectOption("int8");
  await verdictIs(page, "Tensor", "invalid", /300 does not fit in int8/);
  await chooseOp(page, "UnsortedSegmentSum");
  await button(page, "Reset to example").click();
  await field(page, "num_segments").fill("3");
  await verdictIs(page, "Segment ids", "invalid", /is 3, but num_segments is 3/);
});

reduceTest("the user's text outlasts another op, a fill and a reload", async (page) => {
  const text = "[[2, 7],\n [6, 1]]";
  await field(page, "Tensor").fill(text);
  await field(page, "Op").fill("argm");
  await page.getByRole("option", { name: "ArgMin", exact: true }).click();
  await holds(sentence(page), /^ArgMin/);
  await button(page, "Fill").click();
  await field(page, "Shape").fill("1 x 3");
  await page.getByRole("button", { name: "Range" }).click();
  await hasValue(field(page, "Tensor"), "[[0, 1, 2]]");
  await button(page, "Undo").click();
  await hasValue(field(page, "Tensor"), text);
  await page.reload();
  await hasValue(field(page, "Tensor"), text);
  await button(page, "Last step").click();
  await resultIs(page, ["0", "1"]);
});

reduceTest("pointing shows where a result came from, and where an element goes", async (page) => {
  await cell(page, "result[1]").hover();
  await cellsAre(page.locator(".sf-linked"), ["7", "1", "8"]);
  await cell(page, "x[0, 2]").hover();
  await cellsAre(page.locator(".sf-linked"), ["9"]);
});

reduceTest("a cell shows its bits and is edited in place", async (page) => {
  await cell(page, "x[0, 0]").click();
  await holds(page.getByRole("region", { name: "Bits" }), /0x40400000/);
  await field(page, "Cell value").fill("ten");
  await holds(page.locator(".sf-cell .invalid-tooltip"), /not a number/);
  await field(page, "Cell value").fill("12");
  await hasValue(field(page, "Tensor"), "[[12, 9, 4],\n [7, 1, 8]]");
  await page.keyboard.press("Tab");
  await hasValue(field(page, "Cell value"), "9");
  await page.keyboard.press("Escape");
  await field(page, "Cell value").waitFor({ state: "hidden" });
  await page.keyboard.press("End");
  await resultIs(page, ["12", "8"]);
});

reduceTest("stepping by result cell skips the elements", async (page) => {
  await field(page, "Step size").selectOption("By result cell");
  await button(page, "Next step").click();
  await holds(page.locator(".sf-player-position"), /step 3 of 6/);
  await resultIs(page, ["9"]);
});

reduceTest("orders are compared, and a switch changes the answer", async (page) => {
  await loadExample(page, "Order changes a float sum");
  await holds(sentence(page), /^Sum/);
  await button(page, "Orders").click();
  await holds(page.getByRole("region", { name: "Sequential" }), /16777216off by 1 ulpStep 2 rounds first/);
  await page.getByRole("region", { name: "Reversed" }).getByRole("button").click();
  await button(page, "Last step").click();
  await resultIs(page, ["16777218"]);

  await loadExample(page, "A tie in ArgMax");
  await holds(sentence(page), /^ArgMax/);
  await button(page, "Last step").click();
  await resultIs(page, ["1"]);
  await page.getByText("Conventions").click();
  await field(page, "Ties").selectOption("Last wins");
  await resultIs(page, ["3"]);
});

reduceTest("a slice and its fields keep in step", async (page) => {
  await chooseOp(page, "StridedSlice");
  await hasValue(field(page, "Slice"), "x[-2:9, ::-2]");
  await field(page, "Slice").fill("x[1:, ::-1]");
  await hasValue(field(page, "Strides"), "[1, -1]");
  await field(page, "Strides").fill("[2, -1]");
  await hasValue(field(page, "Slice"), "x[1::2, ::-1]");
});

reduceTest("a million elements are a heat map that zooms to the numbers", async (page) => {
  await loadExample(page, "A million elements");
  await page.getByRole("img", { name: "Heat map of x" }).waitFor();
  await page.getByRole("slider", { name: "Position" }).fill("654322");
  await holds(sentence(page), /^x\[654, 321\] is/);
  assert.equal(await page.locator(".sf-cell").count(), 0);
  await button(page, "Zoom in to the numbers").first().click();
  await eventually(async () => assert.match(await cell(page, "x[654, 321]").getAttribute("class"), /sf-read/));
});

/** An A4 page leaves about 700 px between its margins. */
const MEDIA = [
  { media: "screen", width: 1440, height: 900 },
  { media: "screen", width: 390, height: 844 },
  { media: "print", width: 700, height: 1000 },
];

/** All that a picture's size depends on: its tensors' rows, columns and labels, and the lengths of its other values. */
function outlineOf(scene) {
  const parts = scene.querySelectorAll(".sf-slabs, .sf-grid-row, .sf-axis, .sf-register-value, .sf-figure, .sf-figure-table");
  return [...parts].map((part) => part.getAttribute("style") ?? part.dataset.text ?? (part.role || part.textContent.length)).join();
}

async function showOn(page, { media, width, height }) {
  await Promise.all([page.setViewportSize({ width, height }), page.emulateMedia({ media })]);
  // The picture hears of its size in one frame, and is fitted in the next.
  await page.evaluate(async () => {
    for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
  });
}

reduceTest("every op's example steps to its end, fills its panel, and can be read on a phone, a desktop and paper", async (page) => {
  const { ops } = await (await startEngine(page, 32)).evaluate(() => window.engine.call({ call: "catalog" }));
  assert.ok(ops.length > 127);
  const faults = [];
  const outlines = new Set();
  let media = MEDIA;
  for (const { name } of ops) {
    await chooseOp(page, name);
    await page.locator(`.sf-show-body:not(.sf-stale) [data-op="${name}"][data-step="0"]`).waitFor();
    await idle(page);
    await page.locator('[aria-label="Last step"]').dispatchEvent("click");
    const last = await page.locator('[aria-label="Position"]').getAttribute("max");
    await page.locator(`[data-op="${name}"][data-step="${last}"]`).waitFor();
    const cells = await page.locator('[aria-label="Result"] .sf-cell').evaluateAll((all) => all.map((each) => each.className));
    assert.ok(cells.length > 0 && !cells.join().includes("sf-pending"), name);
    // Changing the medium is slow, so ops whose pictures have one outline share that part.
    const outline = await page.locator(".sf-scene").evaluate(outlineOf);
    const tried = outlines.has(outline) ? media.slice(0, 1) : media;
    if (tried === media) media = media.toReversed();
    outlines.add(outline);
    for (const [at, medium] of tried.entries()) {
      if (at > 0) await showOn(page, medium);
      const found = await page.locator(".sf-reduce").evaluate(illegible);
      const { across, down, size } = await page.locator(".sf-picture").evaluate(filling);
      if (across > 1 || down > 1) found.push("is cut off");
      if (medium.width === 1440 && Math.max(across, down) < 0.9 && size < 56) found.push("leaves its panel empty");
      faults.push(...found.map((fault) => `${name} at ${medium.width} px: ${fault}`));
    }
  }
  assert.deepEqual(faults, []);
}, { reducedMotion: "reduce" });

reduceTest("long numbers stay whole and legible in a sentence, the bits and the orders", async (page) => {
  await chooseOp(page, "Sum");
  await field(page, "Tensor").fill("[[-1.2345678e-20, 16777216, 0.1, -1e-40]]");
  await idle(page);
  await button(page, "Last step").click();
  await cell(page, "x[0, 3]").click();
  for (const [tab, shown] of [["Steps", ".sf-bits"], ["Orders", ".sf-tree"]]) {
    await button(page, tab).click();
    await page.locator(shown).first().waitFor();
    for (const medium of MEDIA) {
      await showOn(page, medium);
      assert.deepEqual(await page.locator(".sf-reduce").evaluate(illegible), [], `${tab} at ${medium.width} px`);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), medium.width);
    }
  }
});

reduceTest("five axes fit a phone", async (page) => {
  await loadExample(page, "Five axes");
  await cell(page, "x[1, 1, 1, 1, 2]").waitFor();
  const overflows = (element) => element.scrollWidth > element.clientWidth;
  assert.deepEqual([await page.locator("html").evaluate(overflows), await page.locator(".sf-picture").evaluate(overflows)], [false, false]);
}, { viewport: { width: 390, height: 844 } });
