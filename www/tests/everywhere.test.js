// What holds in every workspace: it is accessible, it fits a phone, and text stays text.
import assert from "node:assert/strict";
import axe from "axe-core";
import { button, pageTests } from "./support/site.js";

const pageTest = pageTests();

/** Each place, with something that shows only once it has loaded. */
const PLACES = [
  ["#/", ".sf-exhibit:last-child .sf-cell"],
  ["#/trace", ".sf-cell"],
  ["#/reduce", ".sf-cell"],
  ["#/rewrite", ".sf-player"],
  ["#/check", ".cm-content"],
  ["#/lessons", "text=Ties in argmax"],
];

async function violations(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run());
  return violations.flatMap(({ id, nodes }) => nodes.map(({ target }) => `${id}: ${target}`));
}

async function settle(page, loaded) {
  await page.locator(loaded).first().waitFor();
  await page.waitForLoadState("networkidle");
}

async function isAccessible(page) {
  for (const [colorScheme, width] of [["light", 1440], ["dark", 1440], ["dark", 390]]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 900 });
    await page.locator(`html[data-bs-theme=${colorScheme}]`).waitFor();
    await page.waitForFunction(() => document.getAnimations().length === 0);
    assert.deepEqual(await violations(page), [], `${colorScheme}, ${width} px`);
  }
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  await page.setViewportSize({ width: 1440, height: 900 });
}

const MARKUP = `"><img id="planted" src="x"><script>console.error("ran")</script>`;

async function keepsMarkupAsText(page) {
  const fields = page.locator("main").locator("textarea, input:not([type]), input[type=text], input[type=search], .cm-content[contenteditable=true]").filter({ visible: true });
  await fields.first().waitFor();
  // From the last, since a broken program takes its input fields away.
  for (const field of (await fields.all()).reverse()) {
    await field.fill(MARKUP);
    await page.waitForTimeout(300);
    assert.equal(await page.locator("#planted").count(), 0);
  }
}

for (const [route, loaded] of PLACES) {
  pageTest(`${route} passes axe in both themes, fits 390 px, and keeps typed markup as text`, route, async (page) => {
    await settle(page, loaded);
    await isAccessible(page);
    if (route === "#/lessons") {
      await button(page, "Write a lesson").click();
      await page.locator(".sf-lesson-example-try .sf-cell").first().waitFor();
      await isAccessible(page);
    }
    await keepsMarkupAsText(page);
  }, { reducedMotion: "reduce" });
}

pageTest("Reduce's other views and the dialogs pass axe", "#/reduce", async (page) => {
  await page.getByLabel("Axis", { exact: true }).fill("-1");
  // Embed previews the view that is open.
  const views = [["Orders", ".sf-tree"], ["Code", "pre"], ["Embed", "step-fold pre"], ["Steps", ".sf-cell"]];
  for (const [name, loaded] of [...views, ["Share", ".sf-qr"], ["Your work", ".sf-document"], ["Embed", "step-fold .sf-cell"]]) {
    await button(page, name).click();
    await settle(page, loaded);
    assert.deepEqual(await violations(page), [], name);
    await page.keyboard.press("Escape");
  }
}, { reducedMotion: "reduce" });
