// The Trace workspace and the front page, as a learner and a teacher meet them.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { npyHeader } from "../js/reduce/npy.js";
import { dropOn } from "./support/drop.js";
import { courseTests } from "./support/course.js";
import { anotherTab, goTo, listed, stateIn } from "./support/documents.js";
import { illegible } from "./support/legibility.js";
import { choose, field, paste, reads, region } from "./support/rewrite.js";
import { ROOT, button, eventually, idle, pageTests } from "./support/site.js";

const pageTest = pageTests();
const courseTest = courseTests();

const shown = (page, selector) => page.locator(selector).filter({ visible: true });
const tensor = (page, name) => shown(page, ".sf-trace .sf-tensor").filter({ has: page.locator(`figcaption b:text-is("${name}")`) }).last();
const textsOf = async (cells) => (await cells.allTextContents()).map((text) => text.trim());
const cellsOf = (page, name, which = ".sf-cell") => textsOf(tensor(page, name).locator(which));
const litLine = (page) => shown(page, ".sf-lit-line").innerText();
const position = (page) => shown(page, ".sf-player-position").innerText();
const variable = (page, name) => shown(page, ".sf-variable").filter({ has: page.locator(`b:text-is("${name}")`) });

/** Does something, and waits for all that follows from it. */
const settled = (page, action) => action.then(() => idle(page));
const run = (page, code) => settled(page, paste(page, "Code", code));
const press = (page, name) => settled(page, button(page, name).click());
const clickLine = (page, text) => settled(page, shown(page, ".cm-line").filter({ hasText: text }).first().click());

const SUMS = `import numpy as np
a = np.array([[10], [20]])
b = np.array([1, 2, 3])
c = (a + b) * 2
total = c.sum(axis=1)
print(total)`;

pageTest("a script steps by op and by line, into an op and back, and a cell leads to its sources", "#/trace", async (page) => {
  await run(page, SUMS);
  await reads(region(page, "Output"), /\[ ?72 132\]/);
  assert.deepEqual(await textsOf(page.locator(".sf-shape-note")).then((notes) => notes.slice(0, 4)), ["[2, 1]", "[3]", "[2, 3]", "[2]"]);

  await clickLine(page, "c = ");
  assert.deepEqual(await cellsOf(page, "c"), ["22", "24", "26", "42", "44", "46"]);
  await press(page, "Previous step");
  assert.deepEqual(await cellsOf(page, "a", ".sf-ghost"), ["10", "10", "20", "20"]);
  assert.equal(await region(page, "Output").count(), 0);
  await clickLine(page, "b = ");
  await page.getByRole("combobox", { name: "Step size" }).selectOption("By line");
  await press(page, "Next step");
  assert.equal(await tensor(page, "c").count(), 1);
  await press(page, "Next step");
  assert.match(await litLine(page), /^total/);

  const outside = await position(page);
  await press(page, "Step into");
  await press(page, "Last step");
  assert.equal(await position(page), "step 6 of 6");
  await reads(shown(page, ".sf-formula"), /86 \+ 46 = 132/);
  await press(page, "Next step");
  assert.equal(await position(page), outside);

  await tensor(page, "total").getByRole("gridcell").first().press("ArrowRight");
  await settled(page, page.keyboard.press("Enter"));
  assert.deepEqual(await cellsOf(page, "c", ".sf-lit"), ["42", "44", "46"]);
  await reads(variable(page, "a"), /1 lit/);
  await reads(region(page, "Sources"), /total\[1\] = 132[^]*42 \+ 44 \+ 46/);
  await settled(page, page.locator(".sf-term").nth(1).click());
  await reads(region(page, "Sources"), /c\[1, 1\] = 44/);
  assert.match(await litLine(page), /^c = /);

  const twin = await anotherTab(page, new URL(page.url()).hash);
  await reads(region(twin, "Sources"), /c\[1, 1\] = 44/);
  await twin.close();
  await settled(page, variable(page, "b").click());
  await settled(page, tensor(page, "b").getByRole("gridcell").first().click());
  await press(page, "Effects");
  await reads(variable(page, "c"), /2 lit/);
  await reads(variable(page, "total"), /2 lit/);
});

pageTest("faults have a place and a picture, a NaN has its reasons, and gradients stand beside values", "#/trace", async (page) => {
  await run(page, "a = torch.ones(2, 3)\nb = torch.ones(4, 2)\nc = a + b");
  assert.equal(await field(page, "Code").getAttribute("aria-invalid"), "true");
  await reads(page.locator(".sf-trace .invalid-feedback"), /Line 3/);
  assert.deepEqual(await textsOf(page.locator("tbody .sf-clashing")), ["3", "2"]);
  await clickLine(page, "a = ");
  assert.equal((await cellsOf(page, "a")).length, 6);
  await press(page, "First NaN");
  await reads(page.locator(".sf-trouble"), /No op makes a NaN/);

  await choose(page, "Examples", "A NaN hunt");
  await idle(page);
  await press(page, "First NaN");
  await reads(page.locator(".sf-trouble"), /weights\[2, 0\][^]*line 9[^]*line 8/);
  assert.match(await litLine(page), /^weights/);
  assert.deepEqual(await cellsOf(page, "weights", ".sf-is-nan"), ["NaN", "NaN", "NaN"]);

  await run(page, "x = torch.tensor([1., -2.], requires_grad=True)\nloss = (x.relu() * 3 + x).sum()\nloss.backward()");
  await page.getByRole("combobox", { name: "Decimals" }).selectOption("1 decimal");
  await idle(page);
  assert.deepEqual(await cellsOf(page, "∂loss/∂x"), ["4.0", "1.0"]);
  assert.deepEqual(await cellsOf(page, "x"), ["1.0", "-2.0"]);

  await choose(page, "Examples", "Layer norm and batch norm");
  await idle(page);
  await press(page, "Step into");
  assert.ok((await page.getByRole("list", { name: "Stages" }).getByRole("button").count()) > 2);
  await settled(page, page.keyboard.press("Escape"));
  assert.equal(await page.getByRole("list", { name: "Stages" }).count(), 0);

  await choose(page, "Examples", "Views and strides");
  await reads(page.locator(".sf-storage"), /strides \(3, 1\) → \(1, 3\)[^]*not contiguous/);
  await press(page, "Present");
  await settled(page, page.keyboard.press("PageDown"));
  assert.match(await litLine(page), /^packed/);
});

pageTest("inputs take text and files, work is kept and undone, and programs go to Rewrite and back", "#/trace", async (page) => {
  await run(page, "y = x.sum(axis=0)");
  await settled(page, field(page, "x").fill("[[1, 2], [3, 4]]"));
  assert.deepEqual(await cellsOf(page, "y"), ["4", "6"]);
  await settled(page, dropOn(field(page, "x"), { "marks.npy": [...npyHeader("|u1", [2, 2]), 5, 6, 7, 8] }));
  assert.deepEqual(await cellsOf(page, "y"), ["12", "14"]);
  assert.doesNotMatch(stateIn(page.url()), /blob/);
  const twin = await anotherTab(page, new URL(page.url()).hash);
  assert.deepEqual(await cellsOf(twin, "y"), ["12", "14"]);
  await twin.close();
  await press(page, "Undo");
  await settled(page, page.reload());
  assert.deepEqual(await cellsOf(page, "y"), ["4", "6"]);
  assert.deepEqual(await listed(page), ["y = x.sum(axis=0)"]);

  await press(page, "Send to Rewrite");
  await reads(region(page, "Result"), /\[4, 6\]/);
  await choose(page, "Examples", "A rule that changes the answer");
  await idle(page);
  await press(page, "First step");
  await page.locator(".sf-node-face").filter({ hasText: "Relu" }).click();
  await press(page, "Open in Trace");
  assert.match(await litLine(page), /Relu/);
  assert.deepEqual(await textsOf(shown(page, ".sf-results .sf-cell")), ["1", "0", "0", "2"]);

  await settled(page, dropOn(field(page, "Code"), { "mine.py": Buffer.from("z = np.arange(3) ** 2\r\n") }));
  assert.deepEqual(await cellsOf(page, "z"), ["0", "1", "4"]);
});

pageTest("every lecture script runs, and is drawn up to its last step", "#/trace", async (page) => {
  const cases = (await readFile(join(ROOT, "tests/conformance/python.jsonl"), "utf8")).trim().split("\n").map((line) => JSON.parse(line));
  const lectures = cases.filter(({ id, expect }) => id.startsWith("lecture/") && expect.outputs);
  assert.ok(lectures.length >= 20);
  for (const { id, request } of lectures) {
    await run(page, request.program.text);
    assert.equal(await field(page, "Code").getAttribute("aria-invalid"), "false", id);
    const last = Number(await page.getByRole("slider", { name: "Position" }).getAttribute("max"));
    assert.ok(last > 0, id);
    // A training loop has thousands of steps, so each script is drawn only at its start, its middle and its end.
    for (const step of [1, Math.ceil(last / 2), last]) {
      await page.getByRole("slider", { name: "Position" }).fill(String(step));
      await page.locator(`.sf-trace .sf-scene[data-step="${step}"]`).waitFor({ state: "attached" });
    }
    assert.notEqual(await shown(page, ".sf-sentence").innerText(), "", id);
  }
}, { reducedMotion: "reduce" });

{
  const modules = new Set();
  const note = (request) => request.url().endsWith(".wasm") && modules.add(/(\w+)_bg/.exec(request.url())[1]);
  const prepare = (page) => page.context().on("request", note);
  pageTest("the front page plays on the small modules, keeps an edit, and leads on", "#/", async (page) => {
    await reads(shown(page, ".sf-player-position"), /step ([6-9]|1\d) of/);
    await eventually(async () => assert.equal(await page.locator(".sf-exhibit:has(.sf-cell)").count(), 6));
    await run(page, "mine = np.arange(3).sum()");
    await press(page, "Step into");
    await shown(page, ".sf-register").first().waitFor();
    assert.deepEqual([...modules].sort(), ["engine_trace", "page_trace"]);

    await settled(page, page.reload());
    assert.equal(await field(page, "Code").innerText(), "mine = np.arange(3).sum()");
    await settled(page, goTo(page, "Trace"));
    assert.equal(await field(page, "Code").innerText(), "mine = np.arange(3).sum()");
    await settled(page, goTo(page, "stepfold"));
    assert.match(await field(page, "Code").innerText(), /import torch/);
    await press(page, "A convolution");
    assert.match(await litLine(page), /conv2d/);
    for (const width of [390, 1440]) {
      await settled(page, page.setViewportSize({ width, height: 900 }));
      assert.deepEqual(await page.locator("main").evaluate(illegible), [], `${width} px`);
    }

    await settled(page, page.goBack());
    await page.getByRole("link", { name: "Read the manual" }).click();
    await page.getByRole("link", { name: "Embedding", exact: true }).click();
    await page.getByRole("heading", { name: "The widget" }).waitFor();
  }, { prepare });
}

const WIDGETS = `<step-fold code="y = X * 2" x="[1, 2]" step="last"></step-fold>
  <step-fold>
    for i in range(2):
        z = torch.arange(3) + i
    z
  </step-fold>`;

courseTest("a widget takes code as an attribute or as its content", WIDGETS, async (page) => {
  const [first, second] = await page.locator("step-fold").all();
  const resultOf = (widget) => widget.evaluate(async (element) => (await element.ready, element.result?.[0].data));
  await resultOf(first);
  await eventually(async () => assert.deepEqual(await textsOf(first.locator(".sf-results .sf-cell")), ["2", "4"]));
  assert.deepEqual(await resultOf(second), [1, 2, 3]);
  await second.evaluate((element) => (element.textContent = "np.ones(2) + 4"));
  assert.deepEqual(await resultOf(second), [5, 5]);
});
