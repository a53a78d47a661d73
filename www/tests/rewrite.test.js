// The Rewrite workspace, as a new user meets it.
import assert from "node:assert/strict";
import { openDocument } from "./support/documents.js";
import { choose, field, lastStep, paste, reads, region, show, view } from "./support/rewrite.js";
import { button, eventually, pageTests } from "./support/site.js";

const pageTest = pageTests();

pageTest("the front page's gallery leads in one click to the guilty rule", "#/", async (page) => {
  await button(page, "The rule that changed the answer").click();
  await page.getByRole("heading", { name: "skip-monotonic" }).waitFor();
  await reads(region(page, "Result"), /1\s+became\s+2\s+This step changed the answer/);
  await button(page, "Previous step").click();
  await reads(region(page, "Result"), /1\s+Unchanged/);
  await button(page, "Show me").click();
  await show(page, "Match");
  await reads(view(page), /x\s+x\s+\[1, -1, -5, 2\]/);
  await show(page, "Diff");
  await reads(page.locator(".sf-line-removed").first(), /tf\.Relu/);
});

pageTest("rules written as arithmetic keep an expression one, and show what each step costs", "#/rewrite", async (page) => {
  const expression = page.getByRole("group", { name: "The program as an expression" });
  await choose(page, "Examples", "A rule that makes code worse");
  await reads(region(page, "Steps"), /shift-by-adding\s+\(\(a \+ a \+ a - a\) \+ b\) >> 1\s+cost 10\s*▲/);
  await region(page, "Steps").getByRole("button", { name: /double-by-shift/ }).click();
  await reads(expression, /\(a \* 2 \+ b \* 1\) \/\/ 2\s+became\s+\(\(a << 1\) \+ b \* 1\) \/\/ 2/);
});

pageTest("a reduction opens in Reduce on its real inputs", "#/rewrite", async (page) => {
  await button(page, "Step through tf.ArgMin").click();
  await eventually(async () => assert.equal(await field(page, "Tensor").inputValue(), "[1, 0, 0, 2]"));
  await page.getByRole("link", { name: "Rewrite", exact: true }).click();
  await lastStep(page, /skip-monotonic/);
  await show(page, "Diff");
  await field(page, "After").getByText("tf.ArgMin").click();
  await eventually(async () => assert.equal(await field(page, "Tensor").inputValue(), "[1, -1, -5, 2]"));
});

pageTest("a mistake is explained in place, and the last picture stays until it is mended", "#/rewrite", async (page) => {
  await reads(view(page), /tf\.Relu/);
  await paste(page, "Program", "argmin(rleu(x))");
  await page.getByText(/Did you mean relu/).waitFor();
  assert.equal(await field(page, "Program").getAttribute("aria-invalid"), "true");
  await reads(page.locator(".sf-rewrite .sf-stale"), /tf\.Relu/);
  await paste(page, "Program", "sum(x * y)");
  await button(page, "Fill inputs").waitFor();
  await field(page, "y").fill("[1, 1, 1, 10]");
  await reads(region(page, "Result"), /15/);
  assert.equal(await page.locator(".sf-stale").count(), 0);
});

pageTest("the user's text survives an example, another workspace and a reload", "#/rewrite", async (page) => {
  await paste(page, "Program", "max(x) + 100");
  await reads(region(page, "Result"), /102/);
  await choose(page, "Examples", "Two rules that undo each other");
  await reads(region(page, "Steps"), /The rules loop.*push-minus/s);
  await page.getByRole("link", { name: "Reduce", exact: true }).click();
  await page.getByRole("link", { name: "Rewrite", exact: true }).click();
  await page.reload();
  await openDocument(page, "max(x) + 100");
  await reads(region(page, "Result"), /102/);
  await page.reload();
  await reads(field(page, "Program"), /^max\(x\) \+ 100$/);
});

pageTest("rules can be edited, switched off and fired by hand", "#/rewrite", async (page) => {
  await show(page, "Rules");
  await page.getByRole("switch", { name: "skip-monotonic" }).uncheck();
  await eventually(async () => assert.doesNotMatch(await region(page, "Steps").innerText(), /skip-monotonic/));
  await page.getByRole("switch", { name: "skip-monotonic" }).check();

  await button(page, "By hand").click();
  await region(page, "Rules that could fire").getByRole("button", { name: "skip-monotonic" }).click();
  await reads(region(page, "Result"), /1\s+became\s+2/);
  await button(page, "Take back").click();
  await page.getByRole("heading", { name: "As written" }).waitFor();
  await button(page, "By hand").click();

  await paste(page, "Rules of optimiser", "// flip: Wrong on purpose.\n(tf.Relu x) => (tf.Neg x)");
  await lastStep(page, /flip/);
  await reads(region(page, "Result"), /1\s+became\s+3/);
});

pageTest("the text, the graph and the search select each other", "#/rewrite", async (page) => {
  const selected = page.getByRole("complementary", { name: "Selected node" });
  await reads(view(page), /tf\.Relu/);
  await field(page, "Program").getByText("relu").click();
  await reads(selected, /tf\.Relu.*\[1, 0, 0, 2\]/s);
  await view(page).getByRole("button", { name: /^tf\.Identity/ }).click();
  await eventually(async () => {
    assert.equal((await page.locator(".sf-text-selected").allInnerTexts()).join(""), "identity(x)");
  });
  await page.getByRole("searchbox", { name: "Find a node" }).fill("argmin");
  await button(page, "1 found").click();
  await reads(selected, /tf\.ArgMin/);
});

pageTest("the graph pans and zooms", "#/rewrite", async (page) => {
  const box = () => view(page).getByRole("button", { name: /^tf\.Relu/ }).boundingBox();
  const [before, frame] = [await box(), await view(page).boundingBox()];
  await page.mouse.move(frame.x + 20, frame.y + 20);
  await page.mouse.down();
  await page.mouse.move(frame.x + 120, frame.y + 20, { steps: 4 });
  await page.mouse.up();
  await eventually(async () => assert.equal(Math.round((await box()).x - before.x), 100));
  await button(page, "Zoom in").click();
  await eventually(async () => assert.ok((await box()).width > before.width * 1.2));
}, { reducedMotion: "reduce" });
