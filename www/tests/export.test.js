// Export, and the page that Share saves. Each file is read back by a decoder that is not stepfold's.
import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { pathToFileURL } from "node:url";
import { inflateSync } from "node:zlib";
import axe from "axe-core";
import { toFragment } from "../js/documents/format.js";
import { goTo, traces } from "./support/documents.js";
import { exportDialog, exported } from "./support/export.js";
import { holds } from "./support/reduce.js";
import { button, idle, pageTests } from "./support/site.js";

const pageTest = pageTests();
const scratch = mkdtempSync(join(tmpdir(), "stepfold-export-"));
after(() => rmSync(scratch, { recursive: true }));

const MARKUP = "</script><img src=x onerror=alert(1)> $& <!--";
const state = { code: `# ${MARKUP}\ny = x + 1\nz = y * 2\nw = z.sum()`, inputs: { x: { text: "[10, 20]" }, earlier: { text: "[98765]" } } };
const LINK = await toFragment({ workspace: "trace", state: JSON.stringify(state), step: 3 });

const wordsIn = (page, svg) =>
  page.evaluate((svg) => [...new DOMParser().parseFromString(svg, "image/svg+xml").querySelectorAll("text")].map((text) => text.textContent), String(svg));

/** Runs in the page. Each frame's size and time, its first pixel, and how far the bar along its foot has come. */
async function framesOf(base64) {
  const decoder = new ImageDecoder({ type: "image/gif", data: await (await fetch(`data:;base64,${base64}`)).arrayBuffer() });
  await Promise.all([decoder.tracks.ready, decoder.completed]);
  const frames = [];
  for (let frameIndex = 0; frameIndex < decoder.tracks.selectedTrack.frameCount; frameIndex += 1) {
    const { image } = await decoder.decode({ frameIndex });
    const { displayWidth: width, displayHeight: height } = image;
    const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
    context.drawImage(image, 0, 0);
    const foot = new Uint32Array(context.getImageData(0, height - 2, width, 1).data.buffer);
    const done = Math.round((100 * foot.filter((pixel) => pixel === foot[0]).length) / width);
    frames.push(`${width}×${height} ${image.duration / 1e6} s rgba(${context.getImageData(0, 0, 1, 1).data}) ${done}%`);
    image.close();
  }
  return frames;
}

/** The pixels of each page, found through the file's table of objects. */
function pagesOf(pdf) {
  const text = pdf.toString("latin1");
  const table = text.slice(Number(/startxref\n(\d+)/.exec(text)[1]));
  const offsets = [...table.matchAll(/^(\d{10}) 00000 n $/gm)].map(([, offset]) => Number(offset));
  offsets.forEach((offset, at) => assert.ok(text.startsWith(`${at + 1} 0 obj`, offset)));
  const images = [...text.matchAll(/FlateDecode \/Length (\d+) >>\nstream\n/g)];
  assert.match(text, new RegExp(`/Count ${images.length} `));
  return images.map(({ index, 0: head, 1: length }) => inflateSync(pdf.subarray(index + head.length, index + head.length + Number(length))));
}

pageTest("steps and views are exported from every workspace, and the user's work stays as it was", LINK, async (page) => {
  await holds(page.locator(".sf-player-position"), /step 3 of 4/);
  const before = await traces(page);
  const gif = await exported(page, "GIF", { "From step": 3, "Seconds a step": 1 });
  assert.deepEqual(await page.evaluate(framesOf, gif.toString("base64")), ["1920×1080 1 s rgba(26,29,46,255) 50%", "1920×1080 2.5 s rgba(26,29,46,255) 100%"]);
  const words = await wordsIn(page, await exported(page, "SVG"));
  for (const expected of [`# ${MARKUP}`, "line 3", "42"]) assert.ok(words.some((each) => each.includes(expected.slice(0, 30))), expected);
  assert.ok(!words.includes("Step into"));

  const dialog = await exportDialog(page, "PDF", { "From step": 3, "To step": 1 });
  await page.evaluate(axe.source);
  assert.deepEqual(await dialog.evaluate(async (element) => (await window.axe.run(element)).violations.map(({ id }) => id)), []);
  await button(dialog, "Save").click();
  await holds(dialog.getByRole("alert"), /ends before it starts/);
  await dialog.getByLabel("From step").fill("0");
  // In one task, so that the file cannot be finished first.
  await button(dialog, "Save").evaluate((save) => [save.click(), save.click()]);
  await holds(dialog.getByRole("status"), /Cancelled/);
  await page.keyboard.press("Escape");
  assert.equal(await page.locator(".sf-studio").count(), 0);
  assert.equal(await traces(page), before);

  await goTo(page, "Reduce");
  const video = await exported(page, "Video", { "From step": 6, "Seconds a step": 0.5 });
  const described = await page.evaluate(async (bytes) => {
    const video = Object.assign(document.createElement("video"), { src: URL.createObjectURL(new Blob([Uint8Array.from(bytes)])) });
    await new Promise((resolve, reject) => Object.assign(video, { onloadeddata: resolve, onerror: reject }));
    return [video.videoWidth, video.videoHeight, Math.round(video.duration)];
  }, [...video]);
  assert.deepEqual(described, [1920, 1080, 2]);

  await goTo(page, "Rewrite");
  const pages = pagesOf(await exported(page, "PDF", { "From step": 1 }));
  assert.deepEqual(pages.map(({ length }) => length), Array(2).fill(2880 * 1620 * 3));
  assert.ok(!pages[0].subarray(0, 2880 * 1500 * 3).equals(pages[1].subarray(0, 2880 * 1500 * 3)));

  await goTo(page, "Check");
  assert.ok((await wordsIn(page, await exported(page, "SVG"))).includes("After the rule"));
}, { colorScheme: "dark" });

pageTest("Share's web page opens from disk, offline, and holds only what was on show", LINK, async (page) => {
  await idle(page);
  await button(page, "Share").click();
  const [download] = await Promise.all([page.waitForEvent("download", { timeout: 240_000 }), button(page, "Save as a web page").click()]);
  const path = join(scratch, download.suggestedFilename());
  await download.saveAs(path);
  assert.doesNotMatch(readFileSync(path, "utf8"), /"earlier"|\[98765\]|<img/);
  await page.context().setOffline(true);
  await page.goto(pathToFileURL(path).href);
  await holds(page.locator(".sf-player-position"), /step 3 of 4/);
  assert.equal(await page.locator(".cm-line").first().textContent(), `# ${MARKUP}`);
  await button(page, "Next step").click();
  await holds(page.locator(".sf-results .sf-cell").first(), /^64/);
}, { friends: ["null"] });
