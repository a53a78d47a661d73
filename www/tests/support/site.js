// Serves dist/ and opens it in Chromium, watching for what must never happen on any page.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import { listen, staticFiles } from "../../server.js";

export { listen };
export const ROOT = fileURLToPath(new URL("../../../", import.meta.url));

/** The site is served below the root, so that an absolute URL in it fails. */
const BASE = "/some/course/";
/** Only to catch a hang, so it is generous. */
const PATIENCE_MS = 60_000;
/**
 * The first two load pages of the browser's own into every context, which costs more than most tests do. Chromium
 * heeds only one such list, so the rest are those of Playwright's that bear on these tests.
 */
const UNWANTED_FEATURES = [
  ...["WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "AimEnabled", "LensOverlay", "MediaRouter", "OptimizationHints"],
  ...["NetworkTimeServiceQuerying", "PreconnectToSearch", "HttpsUpgrades", "PaintHolding", "DestroyProfileOnBrowserClose"],
  ...["AvoidUnnecessaryBeforeUnloadCheckSync", "AvoidCorsURLLoaderRestartOnRedirect", "SuppressFullscreenFromUnfocusedView"],
];

export const onPath = (...names) =>
  process.env.PATH.split(delimiter).flatMap((folder) => names.map((name) => join(folder, name))).find(existsSync);

/** The extras are `headers` for the site's files, and `pages` of the same host by their paths. */
export async function serveSite(folder = join(ROOT, "dist"), { headers, pages = {} } = {}) {
  const files = staticFiles(folder, headers);
  const server = await listen((request, response) => {
    const { pathname } = new URL(request.url, "http://site");
    if (pathname in pages) return response.writeHead(200, { "Content-Type": "text/html" }).end(pages[pathname]);
    if (!pathname.startsWith(BASE)) return response.writeHead(404).end();
    files(Object.assign(request, { url: pathname.slice(BASE.length - 1) }), response);
  });
  return { ...server, address: server.origin + BASE };
}

export async function startSite({ folder, ...extras } = {}) {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? onPath("chromium"),
    args: [
      ...["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic", "--disable-gpu"],
      `--disable-features=${UNWANTED_FEATURES}`,
      "--js-flags=--expose-gc",
    ],
  });
  const server = await serveSite(folder, extras);
  const { origin, address } = server;
  return {
    address,
    stopServing: server.close,
    /** A fresh page at `route`, and a list that fills with its console errors and requests to other origins. */
    async open(route, { prepare, friends = [], ...options } = {}) {
      const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, serviceWorkers: "block", ...options });
      context.setDefaultTimeout(PATIENCE_MS);
      const faults = [];
      context.on("console", (message) => message.type() === "error" && faults.push(`console: ${message.text()}`));
      context.on("weberror", (error) => faults.push(`uncaught: ${error.error().stack}`));
      const isForeign = (url) => url.origin !== origin && !friends.includes(url.origin);
      const note = (request) => faults.push(`another origin: ${request.url()}`);
      // Any route turns the browser's cache off.
      if (extras.headers) context.on("request", (request) => isForeign(new URL(request.url())) && note(request));
      else await context.route(isForeign, (foreign) => (note(foreign.request()), foreign.abort()));
      const page = await context.newPage();
      await prepare?.(page);
      await page.goto(new URL(route, address).href);
      return { page, faults };
    },
    async close() {
      await browser.close();
      server.close();
    },
  };
}

/**
 * Returns `pageTest(name, route, async (page) => …, options)`, whose tests share one browser. The options are those of
 * Playwright's `newContext`; `prepare(page)`, which runs before the page loads; and `friends`, other origins to allow.
 */
export function pageTests() {
  let starting;
  after(async () => (await starting)?.close());
  return (name, route, body, { skip, ...options } = {}) =>
    test(name, { skip }, async () => {
      const site = await (starting ??= startSite());
      await visit(await site.open(route, options), body);
    });
}

/** Runs `body` on a page that `open` gave, and closes it. A fault is reported first, as the likely cause of any failed step. */
export async function visit({ page, faults }, body) {
  try {
    await body(page);
  } finally {
    await page.context().close();
    assert.deepEqual(faults, []);
  }
}

/** Waits until the site, or every widget that has started, has nothing left to do. It takes a frame or a Firefox page too. */
export function idle(page) {
  return page.evaluate((patience) => {
    const hang = new Promise((_, reject) => setTimeout(() => reject(new Error("The page never became idle.")), patience));
    return Promise.race([globalThis[Symbol.for("stepfold.idle")](), hang]);
  }, PATIENCE_MS);
}

export const button = (page, name) => page.getByRole("button", { name, exact: true });

/** Repeats `check` until it stops throwing, since the page answers a moment after each action. */
export async function eventually(check) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  }
}

/** The engine's builds. A development build has no wasm64. */
export const BUILDS = [
  { bits: 32, skip: false },
  { bits: 64, skip: process.env.STEPFOLD_DEV ? "not in a development build" : false },
];

/** Gives the page an engine of the test's own, as `window.engine`. */
export async function startEngine(page, bits) {
  await page.evaluate(async (bits) => {
    const { Engine } = await import(new URL("js/engine.js", document.baseURI).href);
    window.engine = new Engine({ bits });
  }, bits);
  return page;
}
