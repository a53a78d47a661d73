// The site without its server, and from one release to the next.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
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
  // The tab of the first visit stays open, and must follow the update that another tab starts.
  const other = await page.context().newPage();
  await other.goto(site.address + "#/reduce");
  await button(other, "Update").waitFor();
  assert.deepEqual(await markers(other), [false, false]);
  await Promise.all([page.waitForEvent("load"), button(other, "Update").click()]);
  await other.close();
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
