// The signal that the other tests wait for. Nothing here polls, so each check fails if the signal comes early.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { field, sentence } from "./support/reduce.js";
import { idle, pageTests } from "./support/site.js";

const pageTest = pageTests();
const texts = async (locator) => (await locator.allTextContents()).join();
const slowModules = (page) => page.context().route(/\.wasm$|\/view-\w+\.js$/, (route) => sleep(400).then(() => route.continue()));

pageTest("the site is idle only once it has loaded, answered and written its address", "#/reduce", async (page) => {
  await idle(page);
  assert.match(await texts(sentence(page)), /^Max/);
  const before = await page.evaluate(() => location.hash);
  await field(page, "Tensor").fill("[[1, 2, 3, 4, 5]]");
  await idle(page);
  assert.match(await texts(page.locator(".sf-player-position")), /of 5/);
  assert.notEqual(await page.evaluate(() => location.hash), before);
  await page.getByRole("link", { name: "Rewrite" }).click();
  await idle(page);
  assert.match(await texts(page.locator(".cm-content")), /argmin/);
  assert.ok((await page.locator(".sf-node-face").count()) > 0);
}, { prepare: slowModules });

pageTest("a widget is idle only once it has drawn", "embed.html#op=Sum&x=[1,2]&axis=0&step=last", async (page) => {
  await idle(page);
  assert.match(await texts(page.getByRole("region", { name: "Result" })), /3/);
}, { prepare: slowModules });
