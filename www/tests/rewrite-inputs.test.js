// Inputs in Rewrite, and what may happen while one is faulty.
import assert from "node:assert/strict";
import { npyHeader } from "../js/reduce/npy.js";
import { dropOn } from "./support/drop.js";
import { choose, drop, field, lastStep, paste, reads, region, show, view } from "./support/rewrite.js";
import { button, idle, pageTests } from "./support/site.js";

const pageTest = pageTests();
const position = (page) => page.locator(".sf-player-position");

function safetensors(header, ...data) {
  const text = Buffer.from(JSON.stringify(header));
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(text.length)).buffer), text, Buffer.of(...data)]);
}

pageTest("samples suit the program, files fill one input, and neither costs any text", "#/rewrite", async (page) => {
  await paste(page, "Program", "a @ b + c");
  await field(page, "c").fill("[1, 2,, 3]");
  await idle(page);
  await button(page, "Fill inputs").click();
  await idle(page);
  assert.equal(await field(page, "c").inputValue(), "[1, 2,, 3]");
  await field(page, "c").fill("100");
  await reads(region(page, "Result"), /\[\[[\d.]+, [\d.]+, [\d.]+\]/);

  await paste(page, "Program", "sum(a) + c");
  await dropOn(field(page, "a"), { "a.npy": Buffer.concat([npyHeader("|u1", [3]), Buffer.of(1, 2, 3)]) });
  await reads(region(page, "Result"), /106/);
  assert.equal(await field(page, "a").inputValue(), "array([1, 2, 3], dtype=uint8)");
  const arrays = { p: { dtype: "U8", shape: [1], data_offsets: [0, 1] }, q: { dtype: "U8", shape: [2], data_offsets: [1, 3] } };
  await dropOn(field(page, "a"), { "two.safetensors": safetensors(arrays, 7, 10, 20) });
  await reads(region(page, "Result"), /107/);
  await page.getByRole("combobox", { name: "Array for a" }).selectOption({ index: 1 });
  await reads(region(page, "Result"), /130/);
  await dropOn(field(page, "a"), { "paper.pdf": Buffer.from("%PDF-1.7") });
  await reads(page.getByRole("alert"), /paper\.pdf: This is a PDF/);
  assert.match(await field(page, "a").inputValue(), /10, 20/);
  await drop(page, { "table.csv": "1,2\n3,4\n" });
  await page.getByText("Drop it on the input").waitFor();
  assert.equal(await field(page, "Program").innerText(), "sum(a) + c");
});

pageTest("nothing of an earlier input is handed over while a field is faulty", "#/rewrite", async (page) => {
  await show(page, "Compare");
  await paste(page, "Second program", "argmax(x, axis=0)");
  await idle(page);
  assert.ok(await button(page, "Use as my input").isEnabled());
  await field(page, "x").fill("[1, 2");
  await idle(page);
  assert.ok(await button(page, "Use as my input").isDisabled());
  await show(page, "Diff");
  assert.ok(await button(page, "Copy the program as read").isDisabled());
  await show(page, "Graph");
  await button(page, "Step through tf.ArgMin").click();
  await page.getByText("belong to an earlier input").waitFor();
  assert.match(page.url(), /#\/rewrite/);
  await field(page, "x").fill("[1, 2]");
  await show(page, "Diff");
  await idle(page);
  assert.ok(await button(page, "Copy the program as read").isEnabled());
});

pageTest("the player keeps to the filter, which ends with its program, as a fetch does", "#/rewrite", async (page) => {
  await paste(page, "Program", "identity(argmin(relu(identity(identity(x))), axis=0))");
  await lastStep(page, /skip-monotonic/);
  await page.getByRole("searchbox", { name: "Rule or value" }).fill("skip");
  await idle(page);
  for (const key of ["Home", "ArrowLeft", "ArrowRight", "End"]) {
    await button(page, "First step").press(key);
    assert.equal(await position(page).innerText(), "step 3 of 4", key);
  }
  const placeholder = `node { name: "v" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }`;
  await paste(page, "Program", placeholder);
  await idle(page);
  assert.match(await region(page, "Steps").innerText(), /as written/);
  await choose(page, "Fetch", /^v$/);
  await paste(page, "Program", placeholder.replace('"v"', '"w"'));
  await field(page, "w").fill("12");
  await reads(region(page, "Result"), /12/);
});

pageTest("the focus stays with the choices as rules are fired by hand", "#/rewrite", async (page) => {
  const choices = region(page, "Rules that could fire");
  await button(page, "By hand").click();
  await choices.getByRole("button", { name: "skip-monotonic" }).focus();
  for (const [step, next] of [[1, /drop-identity/], [2, /Take back/], [1, /Take back/], [0, /Take back/]]) {
    await page.keyboard.press("Enter");
    await reads(position(page), new RegExp(`step ${step} of`));
    await idle(page);
    assert.match(await choices.locator(":focus").innerText(), next);
  }
});

pageTest("Add rules opens in sight, and offers only files that can be read", "#/rewrite", async (page) => {
  await choose(page, "Examples", "Wasm: a complement");
  await reads(view(page), /Com64/);
  await drop(page, { "ARM.rules": "(Add32 ...) => (ADD ...)", "ARM64.rules": "(Add64 ...) => (ADD ...)" });
  await idle(page);
  for (const width of [1440, 390]) {
    await page.setViewportSize({ width, height: 700 });
    await button(page, "Add rules").click();
    await idle(page);
    const menu = page.locator(".dropdown-menu.show");
    const { y, height } = await menu.boundingBox();
    assert.ok(y >= 0 && y + height <= 700, `${y} + ${height} at ${width} px`);
    assert.deepEqual((await menu.innerText()).match(/\w+\.rules/g), ["ARM64.rules"]);
    await page.keyboard.press("Escape");
  }
});
