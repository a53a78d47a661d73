// The main flows in Firefox.
import assert from "node:assert/strict";
import { FORMAT_1_NAMES, formatOneProfile, readStorage, writeProfile } from "./support/documents.js";
import { flow, shows, site } from "./support/firefox.js";
import { idle } from "./support/site.js";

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

async function listed(page) {
  await idle(page);
  await page.locator("[name='Your work']").click();
  await page.waitForSelector(".sf-your-work");
  await idle(page);
  const names = await page.$$eval(".sf-document b", (all) => all.map((each) => each.textContent));
  await page.keyboard.press("Escape");
  return names.sort();
}

flow("old work moves into the list, two tabs keep both versions, and a file outlasts a reload", "favicon.svg", async (page) => {
  await page.evaluate(writeProfile, await formatOneProfile());
  await page.goto(`${site.address}#/reduce`);
  assert.deepEqual(await listed(page), FORMAT_1_NAMES);
  const other = await page.browserContext().newPage();
  await other.goto(`${site.address}#/reduce`);
  await retype(other, "textarea", "[[3]]");
  await idle(other);

  await page.bringToFront();
  await page.$eval("textarea", (field) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File(["1,2,3\n4,5,6\n"], "new.csv"));
    field.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
  });
  await shows(page, ".sf-tensor-field", /2 × 3/);
  await idle(page);
  await page.reload();
  await shows(page, ".sf-tensor-field", /2 × 3/);
  assert.deepEqual((await listed(page)).filter((name) => name.startsWith("Max")), ["Max of [[3]]", "Max of new.csv"]);
});

flow("a folder of rule files is dropped, kept and forgotten", "#/rewrite", async (page) => {
  // No driver can drag a folder in, so the drop gets its entries from a stand-in.
  await (await page.waitForSelector(".sf-rewrite")).evaluate((workspace) => {
    const file = (name) => ({ isFile: true, name, file: (give) => give(new File(["// SECRET\n"], name)) });
    const folder = (...entries) => ({ isDirectory: true, createReader: () => ({ readEntries: (give) => give(entries.splice(0, 2)) }) });
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([], "_gen"));
    DataTransferItem.prototype.webkitGetAsEntry = () => folder(file("a.rules"), file("main.go"), folder(file("b.rules")));
    workspace.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
  });
  await shows(page, "body", /remembers 2 rule files/);
  await idle(page);
  await page.reload();
  assert.deepEqual(await listed(page), ["a.rules", "b.rules"]);
  await page.locator("button::-p-text(Add rules)").click();
  await page.locator("button::-p-text(Forget my files)").click();
  await idle(page);
  assert.doesNotMatch(await page.evaluate(readStorage), /SECRET/);
});

flow("the front page leads to the guilty rule", "#/", async (page) => {
  await shows(page, "main", /scores/);
  await page.locator("button::-p-text(The rule that changed the answer)").click();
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
