// Text in Rewrite, Check and the front page can be read on a phone, on a projector and on paper.
import assert from "node:assert/strict";
import { illegible } from "./support/legibility.js";
import { choose, field, paste, reads, region, show } from "./support/rewrite.js";
import { button, idle, pageTests } from "./support/site.js";

const pageTest = pageTests();
/** The last is the printable width of A4. */
const SURFACES = [[390, "screen"], [720, "print"], [1440, "screen"]];
const AWKWARD = "[-1.2345678e-7, -inf, 3.4028235e38, -0.33333334, 1.1754944e-38, -16777215]";

async function isLegible(page, what) {
  for (const [width, media] of SURFACES) {
    await page.setViewportSize({ width, height: 900 });
    await page.emulateMedia({ media });
    await idle(page);
    assert.deepEqual(await page.locator("main").evaluate(illegible), [], `${what} at ${width} px`);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, what);
  }
}

pageTest("no text is under 11 px, no number is broken, and the graph fills its panel", "#/", async (page) => {
  await isLegible(page, "the front page");

  await button(page, "The rule that changed the answer").click();
  await field(page, "x").fill(AWKWARD);
  await reads(region(page, "Result"), /became/);
  await isLegible(page, "a small graph");
  const [frame, edges] = await Promise.all([".sf-viewport", ".sf-edges"].map((part) => page.locator(`.sf-rewrite ${part}`).boundingBox()));
  assert.ok(Math.max(edges.width / frame.width, edges.height / frame.height) > 0.85);
  await paste(page, "Program", "-relu(identity(x))");
  await show(page, "Match");
  await isLegible(page, "long values");
  await choose(page, "Examples", "Layer norm from JAX");
  await isLegible(page, "a large graph");
  await choose(page, "Examples", "Comparing a program");
  await isLegible(page, "two graphs");

  await page.getByRole("link", { name: "Check", exact: true }).click();
  await paste(page, "Rules", "(Mul64 x (Const64 [c])) && c < -0x7000000000000000 => x");
  await reads(region(page, "Verdicts"), /refuted/);
  await isLegible(page, "a counterexample");
}, { reducedMotion: "reduce" });
