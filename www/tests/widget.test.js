// The <step-fold> element, in a page of another origin with aggressive styles and a strict policy.
import assert from "node:assert/strict";
import { courseTests } from "./support/course.js";
import { button, holds, resultIs, sentence } from "./support/reduce.js";
import { eventually, pageTests } from "./support/site.js";

const courseTest = courseTests();
const MAX = `<step-fold op="Max" x="[[3, 9, 4], [7, 1, 8]]" axis="1"></step-fold>`;
const widget = (page) => page.locator("step-fold").first();
const set = (page, name, value) => widget(page).evaluate((element, pair) => element.setAttribute(...pair), [name, value]);
const state = (page) => widget(page).evaluate(async (element) => (await element.ready, [element.step, element.steps, element.result?.[0].data]));

courseTest("properties, events and live attributes", MAX, async (page) => {
  assert.deepEqual(await state(page), [0, 6, [9, 8]]);
  const heard = await widget(page).evaluate(async (element) => {
    const heard = [];
    for (const kind of ["step", "result", "error"]) element.addEventListener(kind, ({ detail }) => heard.push([kind, detail.step ?? detail.message ?? detail.outputs]));
    await element.seek(99);
    element.setAttribute("axis", "0");
    await element.ready;
    element.setAttribute("axis", "2");
    await element.ready;
    return heard;
  });
  assert.deepEqual(heard.slice(0, 3), [["step", 6], ["step", 0], ["result", [{ dtype: "float32", shape: [3], data: [7, 9, 8] }]]]);
  assert.match(String(heard.slice(3)), /^error,There is no axis 2/);
  await holds(page.getByRole("alert").filter({ visible: true }), /no axis 2/);

  await set(page, "axis", "1");
  await set(page, "step", "3");
  assert.deepEqual(await state(page), [3, 6, [9, 8]]);
  await resultIs(page, ["9"]);
  await set(page, "controls", "form");
  await page.getByLabel("Tensor", { exact: true }).fill("[[1, 2]]");
  await eventually(async () => assert.deepEqual(await state(page), [2, 2, [2]]));
  assert.equal(await button(page, "Next step").count(), 0);
});

courseTest("a bad attribute shows its message in place, as text", `<step-fold op="<b>Mx</b>"></step-fold>`, async (page) => {
  const alert = page.getByRole("alert");
  await holds(alert, /no op named "<b>Mx<\/b>"/);
  await set(page, "op", "Max");
  await holds(sentence(page), /^Max/);
  for (const [name, value, message] of [["controls", "knobs", /cannot hold “knobs”/], ["state", "#/reduce?v=1&s=abc", /damaged/]]) {
    await set(page, name, value);
    await holds(alert, message);
  }
});

courseTest("styles leak neither way, it fits 320 px, and it follows the theme", `<p>Text</p>${MAX}`, async (page) => {
  await holds(sentence(page), /^Max/);
  const look = (element) => ["color", "fontSize", "fontStyle", "letterSpacing", "textTransform"].map((name) => getComputedStyle(element)[name]);
  assert.deepEqual(await sentence(page).evaluate(look), ["rgb(29, 31, 51)", "17px", "normal", "normal", "none"]);
  assert.deepEqual(await page.evaluate(() => [document.styleSheets.length, document.adoptedStyleSheets.length, document.documentElement.attributes.length]), [1, 0, 0]);
  const overflows = (element) => element.scrollWidth > element.clientWidth;
  assert.deepEqual([await page.locator("html").evaluate(overflows), await page.locator(".sf-picture").evaluate(overflows)], [false, false]);
  await page.evaluate(() => document.body.classList.add("dark"));
  await eventually(async () => assert.equal((await sentence(page).evaluate(look))[0], "rgb(236, 237, 246)"));
}, { viewport: { width: 320, height: 900 } });

courseTest("it takes keys only while it has the focus", `<p>Text</p>${MAX}`, async (page) => {
  await state(page);
  await page.keyboard.press("ArrowRight");
  await sentence(page).click();
  await page.keyboard.press("ArrowRight");
  await holds(sentence(page), /x\[0, 0\] is 3/);
  await page.getByText("Text", { exact: true }).click();
  await page.keyboard.press("ArrowRight");
  assert.deepEqual(await state(page), [1, 6, [9, 8]]);
});

courseTest("the answer stays hidden until it is asked for", MAX.replace("axis", "hide-answer axis"), async (page) => {
  await state(page);
  assert.doesNotMatch(await page.getByRole("region", { name: "Result" }).textContent(), /[98]/);
  await button(page, "Show the answer").click();
  await resultIs(page, ["9", "8"]);
});

courseTest("autoplay runs to the end", `<step-fold op="Sum" x="[1, 2]" axis="0" autoplay></step-fold>`, (page) => resultIs(page, ["3"]));

const OTHERS = `<step-fold program="argmin(relu(x))" x="[1, -1, -5, 2]" rules="(tf.ArgMin (tf.Relu x) a) => (tf.ArgMin x a)" step="last"></step-fold>
  <step-fold program="(Com64 x)" x="5" rules="go-wasm"></step-fold>
  <step-fold rules="(Add8 x (Const8 [77])) => x"></step-fold>
  <step-fold lesson="argmax-ties"></step-fold>`;

courseTest("it holds programs, rules to check and lessons, in 320 px", OTHERS, async (page) => {
  const [, go, check, lesson] = await page.locator("step-fold").all();
  assert.deepEqual(await state(page), [1, 1, [2]]);
  assert.equal(await go.evaluate(async (element) => (await element.ready, BigInt.asIntN(64, BigInt(element.result[0].data[0])))), -6n);
  for (const [each, words] of [[check, /refuted/i], [lesson, /Ties in argmax/]]) {
    await each.scrollIntoViewIfNeeded();
    await holds(each.locator(".sf-host").first(), words);
  }
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 320);
}, { viewport: { width: 320, height: 900 } });

courseTest("twenty share one engine, start when scrolled to, and end it when removed", MAX.repeat(20), async (page) => {
  await holds(sentence(page).first(), /^Max/);
  assert.ok((await sentence(page).count()) < 6);
  for (const each of await page.locator("step-fold").all()) {
    await each.scrollIntoViewIfNeeded();
    await holds(sentence(each), /^Max/);
  }
  assert.equal(page.workers().length, 1);
  await page.evaluate(() => document.body.replaceChildren());
  await eventually(() => assert.equal(page.workers().length, 0));
});

pageTests()("the Embed dialog previews its tag, and its iframe shows the same", "#/reduce", async (page) => {
  await page.getByLabel("Tensor", { exact: true }).fill("[[41, 42]]");
  await holds(page.locator(".sf-player-position"), /of 2/);
  await button(page, "Embed").click();
  assert.deepEqual(await state(page), [0, 2, [42]]);
  const code = page.getByRole("textbox", { name: "HTML" });
  assert.match(await code.inputValue(), /^<script type="module" src=".*\/some\/course\/widget.js"><\/script>\n<step-fold /);
  await page.getByLabel("As an iframe").check();
  await page.evaluate((html) => document.body.insertAdjacentHTML("beforeend", html), await code.inputValue());
  await holds(page.frameLocator("iframe").getByRole("region", { name: "Result" }), /42/);
});
