// A hidden answer is in no text, attribute or download, whichever way the reader turns.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { courseTests } from "./support/course.js";
import { exported } from "./support/export.js";
import { button, idle } from "./support/site.js";

const courseTest = courseTests();
const hiding = (attributes) => `<step-fold ${attributes} controls="all" hide-answer></step-fold>`;

/** Every text, attribute and value. A length in pixels may hold any digits, so secrets are matched as whole numbers. */
async function markup(widget) {
  await widget.evaluate((element) => element.ready);
  await idle(widget.page());
  return widget.evaluate(({ shadowRoot }) => shadowRoot.innerHTML + [...shadowRoot.querySelectorAll("input, textarea")].map(({ value }) => value));
}

async function save(page, name) {
  await button(page, "Save").click();
  await button(page, name).click();
}

courseTest("an op's result cannot be seen, saved or copied before the last step", hiding(`op="Sum" x="[[40000, 30000, 7777]]" axis="1" step="2"`), async (page) => {
  const [widget, secret, downloads] = [page.locator("step-fold"), /\b77777\b/, []];
  page.on("download", (download) => downloads.push(download));
  assert.doesNotMatch(await markup(widget), secret);
  await page.getByRole("region", { name: "Result" }).locator(".sf-cell").click();
  assert.doesNotMatch(await markup(widget), secret);
  assert.equal(await page.getByRole("button", { name: /^(Gradient|Orders)$/ }).count(), 0);
  await page.evaluate(() => navigator.clipboard.writeText("nothing"));
  for (const name of ["Copy as text", "Copy as CSV", "Save as text", "Save as CSV", "Save as .npy"]) {
    await save(page, name);
    assert.match(await markup(widget), /This would show the answer/);
  }
  assert.deepEqual([downloads, await page.evaluate(() => navigator.clipboard.readText())], [[], "nothing"]);
  const saved = async (name) => {
    const [download] = await Promise.all([page.waitForEvent("download"), save(page, name)]);
    return readFile(await download.path(), "utf8");
  };
  assert.doesNotMatch(String(await exported(page, "SVG")), secret);
  await button(page, "Export").click();
  assert.equal(await page.getByLabel("To step").getAttribute("max"), "2");
  await page.keyboard.press("Escape");
  await button(page, "Code").click();
  assert.doesNotMatch(await markup(widget), secret);
  await button(page, "Steps").click();

  await button(page, "Next step").click();
  assert.match(await markup(widget), secret);
  assert.match(await saved("Save as text"), secret);
  await button(page, "Orders").waitFor();
  await button(page, "First step").click();
  assert.doesNotMatch(await markup(widget), secret);
  await button(page, "Show the answer").click();
  assert.match(await markup(widget), secret);
}, { permissions: ["clipboard-read", "clipboard-write"] });

const ROWS = JSON.stringify(Array.from({ length: 600 }, (_, row) => [70000 + row, 7178]));

courseTest("a heat map's legend keeps the result's range back", hiding(`op="Sum" x="${ROWS}" axis="1"`), async (page) => {
  const [widget, range] = [page.locator("step-fold"), /\b(77178|77777)\b/];
  assert.doesNotMatch(await markup(widget), range);
  assert.match(await markup(widget), /\b70599\b/);
  await button(page, "Last step").click();
  assert.match(await markup(widget), range);
  await button(page, "First step").click();
  assert.doesNotMatch(await markup(widget), range);
});

const RULES = "(tf.Neg (tf.Neg x)) => x\n(tf.Abs (tf.Abs x)) => (tf.Abs x)";

courseTest("no tab of a program gives its values or its later firings", hiding(`program="sum(abs(abs(-(-(x * 7)))))" x="[11111]" rules="${RULES}"`), async (page) => {
  const [widget, secret] = [page.locator("step-fold"), /\b77777\b|It fits here/];
  assert.deepEqual(await widget.evaluate(async (element) => (await element.ready, element.result[0].data)), [77777]);
  for (const step of [0, 1]) {
    await widget.evaluate((element, step) => element.seek(step), step);
    await idle(page);
    for (const tab of await page.getByRole("tab").all()) {
      await tab.click();
      assert.doesNotMatch(await markup(widget), secret, await tab.innerText());
    }
    await page.getByRole("tab", { name: "Rules" }).click();
    assert.equal((await markup(widget)).split("fired 1×").length - 1, step);
    await page.getByRole("tab", { name: "Graph" }).click();
    await page.locator(".sf-node-face", { hasText: "tf.Sum" }).dispatchEvent("click");
    assert.doesNotMatch(await markup(widget), secret);
    assert.equal(await page.getByRole("button", { name: /^(Step through|Open in Reduce)/, includeHidden: true }).count(), 0);
  }
  await button(page, "Show the answer").click();
  assert.match(await markup(widget), /\b77777\b/);
  await page.getByRole("tab", { name: "Compare" }).waitFor();
  await page.getByRole("button", { name: /^Step through/, includeHidden: true }).first().waitFor({ state: "attached" });
});

const UNFIRED = hiding(`program="x * 7" x="[11111]"`) + hiding(`rules="(Add8 x (Const8 [77])) => x\n(Sub8 x x) => (Const8 [0])"`);

courseTest("a program that no rule changes, and a rule's verdict, stay hidden until they are asked for", UNFIRED, async (page) => {
  const [program, check] = await page.locator("step-fold").all();
  assert.doesNotMatch(await markup(program), /\b77777\b/);
  await button(program, "Show the answer").click();
  assert.match(await markup(program), /\b77777\b/);
  assert.doesNotMatch(await markup(check), /refuted|proved/);
  assert.deepEqual(await check.evaluate(({ verdicts, result }) => [verdicts, result]), [["refuted", "proved"], null]);
  await check.evaluate((element) => element.seek(1));
  assert.match(await markup(check), /refuted/);
  assert.doesNotMatch(await markup(check), /proved/);
  await button(check, "Show the answer").click();
  assert.match(await markup(check), /proved/);
});
