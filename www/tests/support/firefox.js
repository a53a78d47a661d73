// Opens dist/ in Firefox. Puppeteer drives it, since Playwright needs a build of its own.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import puppeteer from "puppeteer-core";
import { onPath, serveSite } from "./site.js";

export const site = await serveSite();
const browser = await puppeteer.launch({
  browser: "firefox",
  executablePath: process.env.FIREFOX ?? onPath("firefox-esr", "firefox"),
  defaultViewport: { width: 1440, height: 900 },
  timeout: 120_000,
});
after(() => browser.close().then(site.close));

/** A test on a fresh page at `route`. */
export const flow = (name, route, body) =>
  test(name, async () => {
    const context = await browser.createBrowserContext();
    const [page, faults] = [await context.newPage(), []];
    page.setDefaultTimeout(90_000);
    page.on("pageerror", (error) => faults.push(error.message));
    await page.goto(site.address + route);
    await body(page).finally(() => context.close());
    assert.deepEqual(faults, []);
  });

export const shows = (page, selector, pattern) =>
  page.waitForFunction((selector, source) => new RegExp(source, "is").test(document.querySelector(selector)?.textContent), {}, selector, pattern.source);
