// The <step-fold> element, in a page of another origin with aggressive styles and a strict policy.
import assert from "node:assert/strict";
import { courseTests } from "./support/course.js";
import { exported } from "./support/export.js";
import { holds, resultIs, sentence } from "./support/reduce.js";
import { button, eventually, idle, pageTests } from "./support/site.js";

const courseTest = courseTests();
const MAX = `<step-fold op="Max" x="[[3, 9, 4], [7, 1, 8]]" axis="1"></step-fold>`;
const widget = (page) => page.locator("step-fold").first();
const set = (page, name, value) => widget(page).evaluate((element, pair) => element.setAttribute(...pair), [name, value]);
const stateOf = (each) => each.evaluate(async (element) => (await element.ready, [element.step, element.steps, element.result?.[0].data ?? element.verdicts ?? undefined]));
const state = (page) => stateOf(widget(page));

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

const MISSPELT = [
  [`op="Sum" x="[1, 2]" axis="0" hide_answer`, /named “hide_answer”. Write hide-answer/],
  [`program="x * 7" x="[11]" hideanswer`, /named “hideanswer”. Write hide-answer/],
  [`program="x * 7" x="[11]" hide-anwser`, /named “hide-anwser”. With this program, there are x, .*hide-answer/],
  [`rules="(Sub8 x x) => (Const8 [0])" hidden-answer`, /named “hidden-answer”/],
  [`lesson="axis" varient="2"`, /named “varient”.*variant/],
  [`state="#/reduce?v=1&s=abc" control="all"`, /named “control”.*controls/],
  [`op="Max" theme="drak"`, /theme cannot be “drak”/],
];

courseTest("a misspelt attribute or theme shows its message, and nothing else", MISSPELT.map(([tag]) => `<step-fold ${tag}></step-fold>`).join(""), async (page) => {
  const all = await page.locator("step-fold").all();
  for (const [at, each] of all.entries()) {
    assert.deepEqual(await stateOf(each), [0, 0, undefined]);
    assert.match(await each.getByRole("alert").innerText(), MISSPELT[at][1]);
  }
  for (const [theme, alerts] of [["dark", 0], ["", 1]]) {
    await all.at(-1).evaluate((element, theme) => element.setAttribute("theme", theme), theme);
    await idle(page);
    assert.equal(await all.at(-1).getByRole("alert").count(), alerts);
  }
});

const OWN_LESSON = "---\nstepfold-lesson: 1\n---\n# Week two\n\n```try\nop: Sum\nx: [20, 22]\naxis: 0\n```";

courseTest("the documented policy allows a teacher's own lesson, and saving its picture", `<step-fold lesson="week-2.md"></step-fold>`, async (page) => {
  assert.deepEqual(await state(page), [0, 0, [42]]);
  for (const [format, start] of [["PNG", /^.PNG/s], ["SVG", /<svg/]]) {
    assert.match((await exported(page, format)).toString("latin1"), start);
  }
  assert.match((await exported(page, "GIF", { "From step": 2 })).toString("latin1"), /^GIF89a/);
}, { files: { "week-2.md": OWN_LESSON } });

courseTest("styles leak neither way, it fits 320 px, and it follows the theme", `<p>Text</p>${MAX}`, async (page) => {
  await holds(sentence(page), /^Max/);
  const look = (element) => ["color", "fontSize", "fontStyle", "letterSpacing", "textTransform"].map((name) => getComputedStyle(element)[name]);
  assert.deepEqual(await sentence(page).evaluate(look), ["rgb(29, 31, 51)", "17px", "normal", "normal", "none"]);
  assert.deepEqual(await page.evaluate(() => [document.styleSheets.length, document.adoptedStyleSheets.length, document.documentElement.attributes.length]), [1, 0, 0]);
  const overflows = (element) => element.scrollWidth > element.clientWidth;
  assert.deepEqual([await page.locator("html").evaluate(overflows), await page.locator(".sf-picture").evaluate(overflows)], [false, false]);
  await page.evaluate(() => document.body.classList.add("dark"));
  await eventually(async () => assert.equal((await sentence(page).evaluate(look))[0], "rgb(236, 237, 246)"));
  await page.evaluate(() => document.body.classList.remove("dark"));
  await eventually(async () => assert.equal((await sentence(page).evaluate(look))[0], "rgb(29, 31, 51)"));
  await page.evaluate(() => document.head.insertAdjacentHTML("beforeend", '<meta name="color-scheme" content="light dark">'));
  await page.emulateMedia({ colorScheme: "dark" });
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

const SLOW = `<step-fold program="sum(matmul(x * transpose(x), x * transpose(x)))" x="[[${Array(3000).fill(1)}]]"></step-fold>`;

courseTest("a removed widget's long request holds up no other", MAX, async (page) => {
  await state(page);
  await page.evaluate((html) => document.body.insertAdjacentHTML("afterbegin", html), SLOW);
  const slow = widget(page);
  await slow.scrollIntoViewIfNeeded();
  await button(slow, "Cancel").waitFor();
  await slow.evaluate((element) => element.remove());
  await set(page, "axis", "0");
  await holds(sentence(page), /along axis 0/);
  assert.deepEqual(await state(page), [0, 6, [7, 9, 8]]);
});

courseTest("playing stops when autoplay is taken away", MAX.replace("axis", "autoplay axis"), async (page) => {
  await button(page, "Pause").waitFor();
  await widget(page).evaluate((element) => element.removeAttribute("autoplay"));
  await button(page, "Play").waitFor();
  assert.ok((await state(page))[0] < 6);
});

courseTest("autoplay runs to the end", `<step-fold op="Sum" x="[1, 2]" axis="0" autoplay></step-fold>`, (page) => resultIs(page, ["3"]));

const OTHERS = `<step-fold program="argmin(relu(x))" x="[1, -1, -5, 2]" rules="(tf.ArgMin (tf.Relu x) a) => (tf.ArgMin x a)" step="last"></step-fold>
  <step-fold program="(Com64 x)" x="5" rules="go-wasm"></step-fold>
  <step-fold rules="(Add8 x (Const8 [77])) => x"></step-fold>
  <step-fold lesson="argmax-ties" step="last"></step-fold>`;

courseTest("it holds programs, rules to check and lessons, in 320 px", OTHERS, async (page) => {
  const [, go, check, lesson] = await page.locator("step-fold").all();
  assert.deepEqual(await state(page), [1, 1, [2]]);
  assert.equal(await go.evaluate(async (element) => (await element.ready, BigInt.asIntN(64, BigInt(element.result[0].data[0])))), -6n);
  assert.deepEqual([await stateOf(check), await stateOf(lesson)], [[1, 1, ["refuted"]], [4, 4, [1]]]);
  await holds(check.locator(".sf-host"), /refuted/);
  await eventually(async () => assert.equal(await page.locator(".sf-busy").count(), 0));
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 320);
}, { viewport: { width: 320, height: 900 } });

courseTest("a lesson starts at its step, seeks without moving the page, and tells its steps", `<step-fold lesson="argmax-ties" step="1"></step-fold>`, async (page) => {
  assert.deepEqual(await state(page), [1, 4, [1]]);
  await widget(page).evaluate((element) => {
    window.heard = [];
    element.addEventListener("step", ({ detail }) => window.heard.push(detail.step));
    return element.seek(99);
  });
  await button(page, "Another like this").waitFor();
  assert.deepEqual(await page.evaluate(() => [scrollY, document.activeElement.localName]), [0, "body"]);
  await page.getByLabel("Tensor", { exact: true }).fill("[1, 2, 9]");
  await eventually(async () => assert.deepEqual(await state(page), [4, 4, [2]]));
  await button(page, "Another like this").click();
  await button(page, "Just show me").waitFor();
  assert.deepEqual(await state(page), [0, 4, undefined]);
  await button(page, "Just show me").click();
  await eventually(async () => assert.deepEqual(await page.evaluate(() => window.heard), [4, 0, 1]));
  await set(page, "variant", "5");
  await holds(page.locator(".sf-lesson-head"), /Variant 5/);
});

courseTest("Back from a closer look returns to where the lesson was", `<step-fold lesson="wrong-rule"></step-fold>`, async (page) => {
  await page.getByLabel("Your prediction").fill("2");
  await page.keyboard.press("Enter");
  await button(page, "Step through tf.ArgMin").click();
  await holds(sentence(page), /ArgMin/);
  await button(page, "Back").click();
  await holds(page.locator(".sf-judgement"), /Not this time/);
});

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

const pageTest = pageTests();
const code = (page) => page.getByRole("textbox", { name: "HTML" });
const tagIs = (page, pattern) => eventually(async () => assert.match((await code(page).inputValue()).replace(/.*\n/, ""), pattern));

pageTest("the Embed dialog previews a readable tag, and its iframe shows the same, even in a sandbox", "#/reduce", async (page) => {
  await page.getByLabel("Tensor", { exact: true }).fill("[[41, 42]]");
  await holds(page.locator(".sf-player-position"), /of 2/);
  await button(page, "Embed").click();
  assert.deepEqual(await state(page), [0, 2, [42]]);
  assert.match(await code(page).inputValue(), /^<script type="module" src=".*\/some\/course\/widget.js"><\/script>\n/);
  await page.getByLabel("Starting step").selectOption("Start at the end");
  await page.getByRole("checkbox", { name: "Player" }).uncheck();
  await tagIs(page, /^<step-fold op="Max" x="\[\[41, 42\]\]" axis="1" step="last" controls="none"><\/step-fold>$/);
  assert.deepEqual(await state(page), [2, 2, [42]]);
  await page.getByLabel("As an iframe").check();
  await tagIs(page, /^<iframe/);
  const sandboxed = (await code(page).inputValue()).replace("<iframe", '<iframe sandbox="allow-scripts"');
  await page.evaluate((html) => document.body.insertAdjacentHTML("afterbegin", html), sandboxed);
  await holds(page.frameLocator("iframe").getByRole("region", { name: "Result" }), /42/);
});

pageTest("Embed spells the other workspaces too, and gives a teacher's own lesson as learners see it", "#/rewrite", async (page) => {
  const embeds = async (pattern, expected) => {
    await button(page, "Embed").click();
    await tagIs(page, pattern);
    assert.deepEqual(await state(page), expected);
    await page.keyboard.press("Escape");
  };
  await page.getByLabel("x", { exact: true }).fill("[7, -1, -3]");
  await embeds(/^<step-fold program="argmin.*" rules=".*" x="\[7, -1, -3\]">/s, [0, 2, [2]]);
  await page.getByRole("link", { name: "Check" }).click();
  await page.locator(".sf-check .cm-content").fill('(Add8 x (Const8 [77])) => x // "><img src=x>');
  await embeds(/^<step-fold rules="\(Add8 .* => x \/\/ &quot;>&lt;img src=x>"><\/step-fold>$/, [1, 1, ["refuted"]]);
  await page.getByRole("link", { name: "Lessons" }).click();
  await button(page, "Write a lesson").click();
  await embeds(/^<step-fold state="\/lessons\?/, [0, 3, undefined]);
  await button(page, "All lessons").click();
  await page.getByText("Ties in argmax").click();
  await embeds(/^<step-fold lesson="argmax-ties">/, [0, 4, undefined]);
});

courseTest("a seek follows the attribute before it, and a move keeps the step", MAX, async (page) => {
  await state(page);
  await widget(page).evaluate((element) => (element.setAttribute("x", "[[1, 2, 3], [4, 5, 6]]"), element.seek(4)));
  await holds(sentence(page), /x\[1, 0\] is 4/);
  await widget(page).evaluate((element) => element.parentNode.prepend(element));
  assert.deepEqual(await state(page), [4, 6, [3, 6]]);
});

courseTest("an input's name may have capitals, which HTML forgets", `<step-fold program="X + 1" X="[1, 2]"></step-fold>`, async (page) => {
  assert.deepEqual((await state(page))[2], [2, 3]);
});

pageTest("it has a width in any layout, names its regions apart, and opens a lesson's links itself", "embed.html#op=Max", async (page) => {
  const lesson = "---\nstepfold-lesson: 1\n---\n# A\n\nGo [there](#/reduce).";
  await page.route("**/linked.md", (route) => route.fulfill({ body: lesson }));
  const hosts = ["display: flex", "display: grid; place-items: center", "display: table-cell"];
  await page.evaluate((html) => (document.body.innerHTML = html), hosts.map((style) => `<div style="${style}">${MAX}</div>`).join(""));
  for (const each of await page.locator("step-fold").all()) {
    await stateOf(each);
    assert.ok((await each.boundingBox()).width >= 260);
  }
  const names = await page.getByRole("region", { name: "Picture" }).evaluateAll((all) => all.map((each) => each.ariaLabel));
  assert.equal(new Set(names).size, hosts.length);
  await page.evaluate(() => (document.body.innerHTML = '<step-fold lesson="linked.md"></step-fold>'));
  await page.getByRole("link", { name: "there" }).click();
  await holds(sentence(page), /^Max works/);
  assert.match(page.url(), /#op=Max$/);
});
