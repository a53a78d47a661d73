// Worksheets and keys, printed from Firefox.
import assert from "node:assert/strict";
import { inflateSync } from "node:zlib";
import { flow } from "./support/firefox.js";
import { illegible } from "./support/legibility.js";
import { idle } from "./support/site.js";
import { WIDE_LESSON } from "./support/wide-lesson.js";

async function click(page, words) {
  await page.locator(`button::-p-text(${words})`).click();
  await idle(page);
}

async function choose(page, name, option) {
  await page.$eval(`select[aria-label='${name}']`, (select, option) => {
    select.selectedIndex = [...select.options].findIndex(({ text }) => text === option);
    select.dispatchEvent(new Event("change", { bubbles: true }));
  }, option);
  await idle(page);
}

/** Firefox compresses the objects of its PDF. */
async function printedPages(page) {
  const pdf = Buffer.from(await page.pdf({ format: "A4" })).toString("latin1");
  const packed = pdf.matchAll(/\/ObjStm.*?stream\r?\n(.*?)endstream/gs);
  const objects = [pdf, ...Array.from(packed, ([, stream]) => inflateSync(Buffer.from(stream, "latin1")).toString("latin1"))];
  return objects.join().match(/\/Type\s*\/Page\b/g).length;
}

flow("each worksheet and each key prints on a page of its own, and wide numbers stay whole", "#/lessons", async (page) => {
  await click(page, "Order changes a float sum");
  await click(page, "Worksheet");
  assert.doesNotMatch(await page.$eval(".sf-sheet", (sheet) => sheet.textContent), /16777218/);
  assert.equal(await printedPages(page), 1);
  await choose(page, "What to print", "Worksheet, then key");
  await choose(page, "Versions", "2 versions");
  assert.equal(await printedPages(page), 4);

  await click(page, "Back to the lesson");
  await click(page, "All lessons");
  await click(page, "Write a lesson");
  await page.$eval(".sf-lesson-bar input[type=file]", (input, text) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([text], "wide.md"));
    input.files = transfer.files;
    input.dispatchEvent(new Event("change", { bubbles: true }));
  }, WIDE_LESSON);
  await idle(page);
  await click(page, "Worksheet");
  await page.setViewport({ width: 672, height: 900 });
  assert.match(await page.$eval(".sf-sheet", (sheet) => sheet.textContent), /Wide/);
  assert.deepEqual(await page.$eval(".sf-sheet", illegible), []);
  assert.equal(await printedPages(page), 1);
});
