// Undo and redo, with one entry for each action, and the edits that once took more than they should.
import assert from "node:assert/strict";
import { goTo, listed } from "./support/documents.js";
import { chooseOp, field, hasValue, loadExample, pick, verdictIs } from "./support/reduce.js";
import { field as editor, paste, reads, region } from "./support/rewrite.js";
import { button, idle, pageTests } from "./support/site.js";

const pageTest = pageTests();
const undo = (page) => page.keyboard.press("ControlOrMeta+z");

/** As slowly as the engine answers, so that each keystroke is an edit of its own. */
async function typeSlowly(page, text) {
  for (const character of text) {
    await page.keyboard.type(character);
    await idle(page);
  }
}

pageTest("a cell edit, each fill and each file are one entry, which outlast a change of module", "#/reduce", async (page) => {
  const tensor = field(page, "Tensor");
  await tensor.fill("[[2, 3]]");
  await idle(page);
  await page.getByTitle("x[0, 0]", { exact: true }).click();
  await field(page, "Cell value").waitFor();
  await idle(page);
  await typeSlowly(page, "250");
  await hasValue(tensor, "[[250, 3]]");
  await button(page, "Undo").click();
  await hasValue(tensor, "[[2, 3]]");
  await button(page, "Redo").click();

  await button(page, "Fill").click();
  for (const pattern of [/^Range/, /^Ties/]) {
    await page.getByRole("button", { name: pattern }).click();
    await idle(page);
  }
  await page.keyboard.press("Escape");
  for (const count of [3, 4, 5]) {
    await pick(page, `${count}.csv`, Buffer.from(`${Array(count).fill(1)}\n`.repeat(2)));
    await verdictIs(page, "Tensor", "valid", new RegExp(`2 × ${count}`));
  }
  await goTo(page, "Check");
  await page.locator(".sf-check").waitFor();
  await goTo(page, "Reduce");
  await idle(page);
  for (const shape of [/2 × 4/, /2 × 3/]) {
    await undo(page);
    await verdictIs(page, "Tensor", "valid", shape);
  }
  for (const text of ["[[5, 5]]", "[[0, 1]]", "[[250, 3]]"]) {
    await undo(page);
    await hasValue(tensor, text);
  }
  for (const key of ["z", "z", "z", "z", "Shift+z", "Shift+z"]) await tensor.press(`ControlOrMeta+${key}`);
  await idle(page);
  assert.equal(await tensor.inputValue(), "[[250, 3]]");

  await loadExample(page, "Order changes a float sum");
  await idle(page);
  assert.ok(await button(page, "Undo").isDisabled());
  await page.goBack();
  await idle(page);
  await button(page, "Redo").click();
  await hasValue(tensor, "[[0, 1]]");
});

pageTest("a fourth replica and a typed slice outlast another op and a reload", "#/reduce", async (page) => {
  const tensors = page.locator(".sf-tensor-field textarea");
  await chooseOp(page, "AllReduce");
  await button(page, "Add one more").last().click();
  await tensors.nth(3).fill("[7, 7, 7]");
  await chooseOp(page, "StridedSlice");
  await field(page, "Slice").fill("x[::-1]");
  await chooseOp(page, "Max");
  await idle(page);
  await page.reload();
  await chooseOp(page, "AllReduce");
  await hasValue(tensors.nth(3), "[7, 7, 7]");
  await chooseOp(page, "StridedSlice");
  await hasValue(field(page, "Slice"), "x[::-1]");
});

pageTest("hand firings outlast a space and can be undone, and Fill inputs spares a typo", "#/rewrite", async (page) => {
  const position = page.locator(".sf-player-position");
  await button(page, "By hand").click();
  for (const [at, rule] of ["drop-identity", "skip-monotonic"].entries()) {
    await idle(page);
    await region(page, "Rules that could fire").getByRole("button", { name: rule }).click();
    await reads(position, new RegExp(`step ${at + 1} of ${at + 1}`));
  }
  await editor(page, "Program").click();
  await page.keyboard.press("ControlOrMeta+Home");
  await typeSlowly(page, " ");
  assert.equal(await position.innerText(), "step 2 of 2");
  await undo(page);
  await reads(editor(page, "Program"), /^argmin/);
  await undo(page);
  await reads(position, /step 1 of 1/);
  await page.keyboard.press("Control+y");
  await reads(position, /step 2 of 2/);

  await paste(page, "Program", "x + y");
  await editor(page, "x").fill("[1, 2, 3,, 4]");
  await idle(page);
  await button(page, "Fill inputs").click();
  await idle(page);
  assert.equal(await editor(page, "x").inputValue(), "[1, 2, 3,, 4]");
  assert.notEqual(await editor(page, "y").inputValue(), "");
});

pageTest("Ctrl+Z in one lesson leaves the others alone", "#/lessons", async (page) => {
  const text = editor(page, "Lesson text");
  const lesson = (title) => `---\nstepfold-lesson: 1\n---\n# ${title}`;
  await button(page, "Write a lesson").click();
  await paste(page, "Lesson text", lesson("First"));
  await page.locator(".sf-lesson-bar input[type=file]").setInputFiles({ name: "b.md", mimeType: "text/markdown", buffer: Buffer.from(lesson("Second")) });
  await reads(text, /Second/);
  await text.press("ControlOrMeta+End");
  await typeSlowly(page, "ly");
  await undo(page);
  await undo(page);
  await typeSlowly(page, "!");
  assert.deepEqual(await listed(page), ["First", "Second!"]);
  await button(page, "All lessons").click();
  assert.deepEqual(await page.locator(".sf-shelf button").allInnerTexts(), ["Second!", "First"]);
});

pageTest("a widget's form has an undo of its own", "embed.html#op=Sum&x=[1,2]&axis=0&controls=form", async (page) => {
  await field(page, "Tensor").fill("[5, 6]");
  await idle(page);
  await undo(page);
  await hasValue(field(page, "Tensor"), "[1,2]");
  await button(page, "Redo").click();
  await hasValue(field(page, "Tensor"), "[5, 6]");
});
