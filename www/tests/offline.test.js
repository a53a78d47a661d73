// The site without its server, and from one release to the next.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { anotherTab } from "./support/documents.js";
import { field, hasValue, resultIs } from "./support/reduce.js";
import { ROOT, button, startSite } from "./support/site.js";

const skip = process.env.STEPFOLD_DEV ? "not in a development build" : false;

test("a release is replaced whole, and then works offline", { skip }, async (context) => {
  const folder = mkdtempSync(join(tmpdir(), "stepfold-site-"));
  cpSync(join(ROOT, "dist"), folder, { recursive: true });
  const site = await startSite({ folder });
  context.after(() => site.close().then(() => rmSync(folder, { recursive: true })));
  const { page, faults } = await site.open("#/reduce", { serviceWorkers: "allow" });
  await field(page, "Tensor").fill("[[5, 6]]");
  await page.waitForFunction(() => navigator.serviceWorker.controller);

  const markers = (tab) => tab.evaluate(() => [globalThis.isNewScript === true, getComputedStyle(document.body).order === "7"]);
  appendFileSync(join(folder, "js/main.js"), "\nglobalThis.isNewScript = true;");
  appendFileSync(join(folder, "styles/main.css"), "\nbody { order: 7 }");
  execFileSync(process.execPath, [join(ROOT, "www/offline.js"), folder]);
  // The tab of the first visit goes on to a link, and puts the update off. A third tab must not force it.
  await page.evaluate((link) => (location.hash = link), readFileSync(join(ROOT, "tests/formats/1/links.txt"), "utf8").split("\n")[0]);
  const other = await anotherTab(page, "#/reduce");
  await button(page, "Later").click();
  await page.evaluate(() => (window.isSameVisit = true));
  const third = await anotherTab(page, "#/reduce");
  await button(third, "Update").waitFor();
  await third.close();
  assert.ok(await page.evaluate(() => window.isSameVisit));
  assert.deepEqual(await markers(other), [false, false]);
  await Promise.all([page.waitForEvent("load"), button(other, "Update").click()]);
  await other.close();
  await hasValue(field(page, "Tensor"), "[[41, 42, 40]]");
  await page.goBack();
  await hasValue(field(page, "Tensor"), "[[5, 6]]");
  assert.deepEqual(await markers(page), [true, true]);

  site.stopServing();
  await page.reload();
  await button(page, "Last step").click();
  await resultIs(page, ["6"]);
  await page.getByRole("link", { name: "Rewrite" }).click();
  await page.locator(".cm-editor").first().waitFor();
  await page.getByRole("link", { name: "Lessons" }).click();
  await page.getByText("Ties in argmax").click();
  await page.getByLabel("Your prediction").waitFor();
  assert.deepEqual(faults, []);
});
