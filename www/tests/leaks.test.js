// A link, the address bar, Embed and a shared file hold the values on show, and nothing behind them.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { goTo, stateIn } from "./support/documents.js";
import { chooseOp, field, pick, resultIs, verdictIs } from "./support/reduce.js";
import { drop, field as editor, paste, reads, region } from "./support/rewrite.js";
import { button, idle, pageTests } from "./support/site.js";

const pageTest = pageTests();

/** Checks each way out, and then opens the link as a visitor would. */
async function leaksNothing(page, secret) {
  await idle(page);
  const address = page.url();
  await button(page, "Share").click();
  const link = await page.getByRole("textbox", { name: "Link" }).inputValue();
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Save to a file").click()]);
  await page.keyboard.press("Escape");
  await button(page, "Embed").click();
  const tag = await page.getByRole("textbox", { name: "HTML" }).inputValue();
  const ways = [stateIn(address), stateIn(link), tag.includes("state=") ? stateIn(tag) : tag, await readFile(await download.path(), "utf8")];
  for (const text of ways) assert.doesNotMatch(text, secret);
  const visitor = await page.context().newPage();
  await visitor.goto(link);
  await page.keyboard.press("Escape");
  return visitor;
}

function safetensors(header, bytes) {
  const text = JSON.stringify(header);
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(text.length)).buffer), Buffer.from(text), Buffer.from(bytes)]);
}

pageTest("a dropped file's other tensors, names and author stay behind, and so do earlier ops", "#/reduce", async (page) => {
  await chooseOp(page, "StridedSlice");
  await field(page, "Slice").fill("x[123:]");
  await chooseOp(page, "Max");
  const header = {
    __metadata__: { author: "SECRET" },
    a: { dtype: "U8", shape: [1, 2], data_offsets: [0, 2] },
    "b SECRET": { dtype: "U8", shape: [1, 1], data_offsets: [2, 3] },
  };
  await pick(page, "SECRET.safetensors", safetensors(header, [4, 5, 123]));
  await verdictIs(page, "Tensor", "valid", /uint8, 1 × 2/);
  const visitor = await leaksNothing(page, /SECRET|123|base64|blob/);
  await verdictIs(visitor, "Tensor", "valid", /uint8, 1 × 2/);
  await button(visitor, "Last step").click();
  await resultIs(visitor, ["5"]);
});

pageTest("the inputs of earlier programs, and the rest of a program's file, stay behind", "#/rewrite", async (page) => {
  await paste(page, "Program", "sum(salaries)");
  await editor(page, "salaries").fill("[123456]");
  await paste(page, "Program", "max(x)");
  await reads(region(await leaksNothing(page, /salaries|123456/), "Result"), /2/);

  // A GraphDef of two nodes, of which only the first is fetched.
  const text = (tag, value) => String.fromCharCode(tag, value.length) + value;
  const placeholder = text(10, "x") + text(18, "Placeholder") + text(42, text(10, "dtype") + text(18, "\x30\x01"));
  const negation = text(10, "SECRET") + text(18, "Neg") + text(26, "x");
  await drop(page, { "SECRET.pb": text(10, placeholder) + text(10, negation) });
  await button(page, "Fetch").click();
  await page.locator(".dropdown-menu.show").getByRole("button", { name: "x", exact: true }).click();
  await reads(region(await leaksNothing(page, /SECRET|base64/), "Result"), /1, -1, -5, 2/);
});

pageTest("a link for learners opens the start of the lesson as written, or is refused", "#/", async (page) => {
  await goTo(page, "Lessons");
  await button(page, "Write a lesson").click();
  await page.getByRole("button", { name: "Another like this" }).click();
  await idle(page);
  await button(page, "Share").click();
  const { mode, seed, predictions } = JSON.parse(stateIn(await page.getByRole("textbox", { name: "For learners" }).inputValue()));
  assert.deepEqual([mode, seed, predictions], ["play", 0, []]);
  await page.keyboard.press("Escape");
  await paste(page, "Lesson text", "---\nstepfold-lesson: 1\n---\n# Broken\n```steps\nop: Summ\n```");
  await button(page, "Share").click();
  await page.getByText(/no link for learners until the lesson is mended\. Line 6/).waitFor();
  assert.equal(await page.getByRole("textbox", { name: "For learners" }).count(), 0);
});
