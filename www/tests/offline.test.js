// The site without its server, and the site and a course page from one release to the next.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, cpSync, existsSync, mkdtempSync, readFileSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { anotherTab } from "./support/documents.js";
import { field, hasValue, resultIs } from "./support/reduce.js";
import { ROOT, button, eventually, idle, startSite } from "./support/site.js";

const scratch = mkdtempSync(join(tmpdir(), "stepfold-releases-"));
after(() => rmSync(scratch, { recursive: true }));
const releaseIn = (site) => readdirSync(site).find((name) => name.startsWith("release-"));

/** Runs the build's own steps on a copy of the sources, whose scripts and styles say which release they are. */
function build(number) {
  const [sources, site] = [join(scratch, `sources-${number}`), join(scratch, `site-${number}`)];
  const parts = ["index.html", "LICENSE", "package.json", "static", "www/js", "www/src", "www/package"];
  for (const part of [...parts, ...["bundle", "lessons", "trim", "portable", "release", "offline"].map((name) => `www/${name}.js`)]) {
    cpSync(join(ROOT, part), join(sources, part), { recursive: true });
  }
  symlinkSync(join(ROOT, "node_modules"), join(sources, "node_modules"));
  for (const script of ["main", "widget", "worker32"]) appendFileSync(join(sources, `www/js/${script}.js`), `globalThis.release = ${number};`);
  appendFileSync(join(sources, "static/styles/main.css"), `body { order: ${number} }`);
  const run = (step) => execFileSync(process.execPath, [`www/${step}.js`, site], { cwd: sources });
  run("bundle");
  cpSync(join(ROOT, "dist", releaseIn(join(ROOT, "dist")), "wasm"), join(site, "wasm"), { recursive: true });
  run("release");
  run("offline");
  return site;
}

const COURSE = `<!doctype html><link rel="icon" href="data:,"><script type="module" src="some/course/widget.js"></script>
  <step-fold op="Sum" x="[1, 2]" axis="0" step="last"></step-fold>`;
const releases = [build(1), build(2)];

/** Serves the first release as GitHub Pages would, until `publish` puts the second in its place. */
async function host(context) {
  const folder = join(mkdtempSync(join(scratch, "host-")), "site");
  symlinkSync(releases[0], folder);
  const site = await startSite({ folder, headers: { "Cache-Control": "max-age=600" }, pages: { "/week-2.html": COURSE } });
  context.after(site.close);
  const publish = () => {
    rmSync(folder);
    symlinkSync(releases[1], folder);
  };
  return { site, publish };
}

/** The releases of the page's script and of its worker. */
async function running(page) {
  await idle(page);
  // Playwright learns of a worker some time after it has started.
  return eventually(() => Promise.all([page, page.workers().at(-1)].map((each) => each.evaluate(() => globalThis.release))));
}

test("a release is replaced whole, on the site and in a course page, and then works offline", async (context) => {
  const { site, publish } = await host(context);
  const { page, faults } = await site.open("#/reduce", { serviceWorkers: "allow" });
  await field(page, "Tensor").fill("[[5, 6]]");
  await page.waitForFunction(() => navigator.serviceWorker.controller);

  // This page is outside the service worker's scope, and the engine's worker is inside.
  const course = await page.context().newPage();
  await course.goto(new URL("/week-2.html", site.address).href);
  assert.deepEqual(await running(course), [1, 1]);
  publish();
  // As when its ten minutes are up, while the files that came later are still fresh.
  await course.evaluate(() => fetch("/some/course/widget.js", { cache: "reload" }).then((response) => response.text()));
  await course.reload();
  assert.deepEqual(await running(course), [2, 2]);
  await resultIs(course, ["3"]);
  await course.close();

  // The tab of the first visit goes on to a link, and puts the update off. A third tab must not force it.
  await page.evaluate((link) => (location.hash = link), readFileSync(join(ROOT, "tests/formats/1/links.txt"), "utf8").split("\n")[0]);
  const other = await anotherTab(page, "#/reduce");
  await button(page, "Later").click();
  await page.evaluate(() => (window.isSameVisit = true));
  const third = await anotherTab(page, "#/reduce");
  await button(third, "Update").waitFor();
  await third.close();
  assert.ok(await page.evaluate(() => window.isSameVisit));
  assert.deepEqual(await running(other), [1, 1]);
  await Promise.all([page.waitForEvent("load"), button(other, "Update").click()]);
  await other.close();
  await hasValue(field(page, "Tensor"), "[[41, 42, 40]]");
  await page.goBack();
  await hasValue(field(page, "Tensor"), "[[5, 6]]");
  assert.deepEqual([await running(page), await page.evaluate(() => getComputedStyle(document.body).order)], [[2, 2], "2"]);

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

test("a course page whose release has left the server says so, and a reload mends it", async (context) => {
  const { site, publish } = await host(context);
  const { page, faults } = await site.open("/week-2.html");
  assert.deepEqual(await running(page), [1, 1]);
  assert.deepEqual(faults, []);
  publish();
  const addLesson = () => page.evaluate(() => document.body.insertAdjacentHTML("afterbegin", '<step-fold lesson="nan"></step-fold>'));
  await Promise.all([page.waitForEvent("requestfinished", (request) => request.url().endsWith("/course/widget.js")), addLesson()]);
  assert.match(await page.getByRole("alert").first().innerText(), /reload the page/);
  await page.reload();
  await addLesson();
  await page.locator(".sf-lesson-question").waitFor();
  assert.deepEqual(await running(page), [2, 2]);
});

test("the site tells GitHub Pages to leave its lessons as they are", () => assert.ok(existsSync(join(ROOT, "dist/.nojekyll"))));
