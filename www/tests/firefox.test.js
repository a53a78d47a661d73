// The main flows in Firefox. Puppeteer drives it, since Playwright needs a build of its own.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import puppeteer from "puppeteer-core";
import { onPath, serveSite } from "./support/site.js";

const site = await serveSite();
const browser = await puppeteer.launch({
  browser: "firefox",
  executablePath: process.env.FIREFOX ?? onPath("firefox-esr", "firefox"),
  defaultViewport: { width: 1440, height: 900 },
  timeout: 120_000,
});
after(() => browser.close().then(site.close));

const flow = (name, route, body) =>
  test(name, async () => {
    const context = await browser.createBrowserContext();
    const [page, faults] = [await context.newPage(), []];
    page.setDefaultTimeout(90_000);
    page.on("pageerror", (error) => faults.push(error.message));
    await page.goto(site.address + route);
    await body(page).finally(() => context.close());
    assert.deepEqual(faults, []);
  });

const shows = (page, selector, pattern) =>
  page.waitForFunction((selector, source) => new RegExp(source, "is").test(document.querySelector(selector)?.textContent), {}, selector, pattern.source);

async function retype(page, selector, text) {
  await page.locator(selector).click();
  await page.keyboard.down("Control");
  await page.keyboard.press("a");
  await page.keyboard.up("Control");
  await page.keyboard.type(text);
}

flow("a matrix is typed, mended, reduced and kept", "#/reduce", async (page) => {
  await retype(page, "textarea", "[[1, 5], [8]]");
  await shows(page, ".sf-tensor-field", /This row has 1 value/);
  await retype(page, "textarea", "[[1, 5], [8, 6]]");
  await shows(page, ".sf-player", /of 4/);
  await page.locator("[aria-label='Last step']").click();
  await shows(page, ".sf-sentence", /x\[1, 1\] is 6, less than 8/);
  await page.reload();
  await shows(page, ".sf-sentence", /x\[1, 1\] is 6, less than 8/);
});

flow("the front page leads to the guilty rule", "#/", async (page) => {
  await shows(page, "main", /made it 2/);
  await page.locator("button::-p-text(Show me the rule)").click();
  await shows(page, ".sf-rewrite [aria-label=Result]", /1\s*became\s*2/);
});

flow("a wrong rule is refuted", "#/check", async (page) => {
  await retype(page, ".cm-content", "(Add8 x (Const8 [77])) => x");
  await shows(page, "main", /\[77\].*refuted/);
});

flow("the widget runs", "embed.html#op=Sum&x=[1,2]&axis=0&step=last", async (page) => {
  const seen = await (await page.waitForSelector("step-fold")).evaluate(async (widget) => (await widget.ready, [widget.step, widget.result[0].data]));
  assert.deepEqual(seen, [2, [3]]);
});
