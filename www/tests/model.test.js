// A model in Trace, as an engineer meets it.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { anotherTab, stateIn } from "./support/documents.js";
import { dropFiles, dropOn } from "./support/drop.js";
import { illegible } from "./support/legibility.js";
import { ROOT, button, eventually, idle, pageTests } from "./support/site.js";

const pageTest = pageTests();

const MODEL = join(ROOT, "static/examples/trace/tiny-with-nan.onnx");
const PHOTO = join(ROOT, "www/tests/support/halves.png");

const layers = (page) => page.getByRole("list", { name: "Layers" });
const names = (page) => layers(page).locator("li > button b").allTextContents();
const place = (page) => page.locator(".sf-trace-place b").filter({ visible: true }).innerText();
const settled = (page, action) => action.then(() => idle(page));

pageTest("a model that is dropped on the front page opens on its overview, and leads to its NaN and to a photo's pixels", "#/", async (page) => {
  await page.locator(".sf-cell").first().waitFor();
  await dropOn(page.locator("h1"), { "mine.onnx": await readFile(MODEL) });
  await layers(page).getByText("× 3").waitFor();
  await idle(page);
  assert.equal((await names(page)).join(), "image,stem,conv,act,blocks.0 … 2,conv,norm,act,Add,then 2 more like it,head,pool,Flatten,fc");
  assert.equal(await place(page), "head/fc/Gemm");
  assert.equal(await page.locator(".sf-overview .sf-skip").count(), 1);

  await settled(page, button(page, "First NaN").click());
  assert.equal(await place(page), "blocks.1/norm/BatchNormalization");
  assert.equal(await button(page, "blocks.1").getAttribute("aria-pressed"), "true");
  assert.equal(await page.locator(".sf-trace .sf-picture").filter({ visible: true }).evaluate((it) => it.scrollHeight - it.clientHeight), 0);
  await settled(page, button(page, "Stop following this cell").click());
  assert.match(await page.getByRole("region", { name: "Statistics" }).innerText(), /576 NaN/);
  await settled(page, button(page, "blocks.0").click());
  assert.equal(await place(page), "blocks.0/norm/BatchNormalization");

  const search = page.getByRole("searchbox", { name: "Search the layers" });
  await settled(page, search.fill("conv NaN"));
  assert.deepEqual(await names(page), ["blocks.2/conv/Conv"]);
  await settled(page, search.fill("stem.conv"));
  await settled(page, search.press("Enter"));
  await settled(page, search.fill(""));

  await dropFiles(page, [PHOTO]);
  await page.getByRole("combobox", { name: "Scaling" }).selectOption("0 to 255");
  await idle(page);
  await settled(page, page.getByRole("list", { name: "Largest" }).getByRole("button").first().click());
  assert.match(await page.locator(".sf-photo figcaption").innerText(), /reads [469] of the 576 pixels.*gradient/);
  assert.deepEqual(await page.locator(".sf-trace").filter({ visible: true }).evaluate(illegible), []);

  await page.reload();
  await eventually(async () => assert.equal(await place(page), "stem/conv/Conv"));
  await idle(page);
  assert.match(await layers(page).getByRole("button").first().innerText(), /0 … 255/);

  // A link names the files, and holds neither.
  const link = await eventually(() => (stateIn(page.url()), page.url()));
  assert.deepEqual([JSON.parse(stateIn(link)).file, JSON.parse(stateIn(link)).files[0].file], [{ name: "mine.onnx" }, { name: "halves.png" }]);
  const other = await anotherTab(page, `#/trace?${link.split("?")[1].replace(/step=\d+/, "step=2")}`);
  await other.getByRole("alert").getByText("Drop mine.onnx here").waitFor();
  await other.getByLabel("Open a script or a program").setInputFiles({ name: "mine.onnx", mimeType: "", buffer: await readFile(MODEL) });
  await other.getByText("halves.png is not here").waitFor();
  await eventually(async () => assert.equal(await place(other), "stem/act/Relu"));
});
