import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { dropOn } from "./support/drop.js";
import { choose, field, paste, reads, region } from "./support/rewrite.js";
import { ROOT, button, eventually, pageTests } from "./support/site.js";

const pageTest = pageTests();
const GALLERY = JSON.parse(readFileSync(join(ROOT, "static/examples/gallery.json"), "utf8"));

const verdicts = (page) => region(page, "Verdicts");
const exhibit = (page, title) => region(page, "Gallery").getByRole("button", { name: title }).click();

pageTest("every rule of the gallery is refuted, and its counterexample opens in Rewrite", "#/check", async (page) => {
  for (const { title, wrong } of GALLERY) {
    await exhibit(page, title);
    const name = wrong[0].match(/[\w-]+(?=:)/)[0];
    await reads(verdicts(page), new RegExp(`refuted[^]*${name}, line[^]*After the rule`));
    await button(page, "Open in Rewrite").first().click();
    await reads(region(page, "Steps"), new RegExp(name));
    await reads(page.locator("main"), /changed|sign of zero/i);
    await page.getByRole("link", { name: "Check", exact: true }).click();
  }
});

pageTest("a mend that is offered can be added, and is then proved", "#/check", async (page) => {
  await exhibit(page, "Doubling, then shifting");
  await reads(verdicts(page), /With && c < 31 it is proved/);
  await button(page, "Add it").click();
  await reads(field(page, "Rules"), /&& c < 31 =>/);
  await reads(verdicts(page), /✓ proved\s+for all inputs/);
});

pageTest("a broken rule hides no other verdict, and an example loses no typing", "#/check", async (page) => {
  await paste(page, "Rules", "(Neg8 (Neg8 x)) => x\n(Com8 x) =>\n\n(Floor (Ceil x)) => (Ceil x)\n(Neg8 x) => x");
  await reads(verdicts(page), /1 refuted[^]*1 proved[^]*1 tested/);
  await reads(region(page, "Rules to check"), /Line 2/);
  await button(page, "≈ 1 tested").click();
  await reads(verdicts(page), /no counterexample in [\d,]+ cases/);
  assert.equal(await verdicts(page).getByRole("listitem").count(), 1);
  await exhibit(page, "Adding zero");
  await reads(verdicts(page), /Adding zero/);
  await page.goBack();
  await reads(field(page, "Rules"), /Floor \(Ceil x\)/);
});

pageTest("a dropped file's name tells its target, and a binary one is refused", "#/check", async (page) => {
  await dropOn(verdicts(page), { "RISCV64.rules": "(NEG (NEG x)) => x\n" });
  await reads(region(page, "Rules to check"), /1 rule for Go, RISCV64/);
  await reads(verdicts(page), /proved/);
  await dropOn(verdicts(page), { "photo.png": [137, 80, 255, 254] });
  await reads(page.getByRole("alert"), /photo.png is not text/);
  await reads(field(page, "Rules"), /NEG/);
});

pageTest("verdicts arrive one at a time, and can be paused", "#/check", async (page) => {
  await choose(page, "Built-in sets", /^tf-to-hlo/);
  const bar = page.getByRole("progressbar", { name: "Rules checked" });
  await eventually(async () => assert.ok(Number(await bar.getAttribute("aria-valuenow")) >= 1));
  await button(page, "Pause").click();
  await reads(verdicts(page), /Resume[^]*paused/);
});

pageTest("a rule being edited in Rewrite shows its verdict in the margin", "#/check", async (page) => {
  await exhibit(page, "Doubling, then shifting");
  await reads(verdicts(page), /merge-doubling, line/);
  await button(page, "Open in Rewrite").click();
  await page.getByRole("button", { name: /^AMD64.rules/ }).click();
  await paste(page, "Rules of AMD64.rules", "(NEGQ (NEGQ x)) => x");
  await reads(page.locator(".sf-editor-notes .sf-margin-proved"), /✓/);
  await paste(page, "Rules of AMD64.rules", "(NEGQ x) => x");
  await reads(page.locator(".sf-margin-verdict"), /Line 1 is refuted: x = 1/);
  await button(page, "Open in Check").click();
  await reads(verdicts(page), /refuted[^]*\(NEGQ x\) => x/);
});
