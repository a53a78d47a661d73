// What Rewrite says of the step that changed the answer.
import assert from "node:assert/strict";
import { field, paste, reads, region } from "./support/rewrite.js";
import { button, idle, pageTests } from "./support/site.js";

const pageTest = pageTests();
const chain = (count, inner) => `${"identity(".repeat(count)}${inner}${")".repeat(count)}`;

pageTest("a change that a later step undoes is found in the background, and drift is a change", "#/rewrite", async (page) => {
  await paste(page, "Rules of optimiser", "(tf.Identity x) => x\n(tf.Neg x) => x");
  await idle(page);
  await page.evaluate(() => {
    window.notes = new Set();
    const record = () => document.querySelectorAll(".sf-steps .sf-caution").forEach((note) => window.notes.add(note.textContent));
    new MutationObserver(record).observe(document.body, { subtree: true, childList: true, characterData: true });
  });
  await paste(page, "Program", `sum(${chain(10, "-(-(x * ones([200, 200])) * x)")})`);
  await idle(page);
  await field(page, "x").fill("3.0");
  await idle(page);
  assert.match(await page.evaluate(() => [...window.notes].join()), /Evaluating step \d+ of/);
  assert.doesNotMatch(await region(page, "Steps").innerText(), /Evaluating/);
  assert.equal(await region(page, "Steps").locator(".sf-is-changed").count(), 2);

  await paste(page, "Program", chain(12, "x.astype(bfloat16)"));
  await paste(page, "Rules of optimiser", "(tf.Identity x) => (tf.Mul x scalar(x, 1.0078125))");
  await idle(page);
  await button(page, "Show me").click();
  await reads(region(page, "Result"), /changed the answer\s+Roundings have added up since step 0/);
});
