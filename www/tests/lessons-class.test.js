// A lesson before a class: presented, tapped on a phone, and printed.
import assert from "node:assert/strict";
import { illegible } from "./support/legibility.js";
import { resultIs } from "./support/reduce.js";
import { button, idle, pageTests } from "./support/site.js";
import { WIDE_LESSON } from "./support/wide-lesson.js";

const pageTest = pageTests();
const HEAD = "---\nstepfold-lesson: 1\n---\n# Mine\n";
const SUM = "op: Sum\nx: [40000, 37777]\naxis: 0";
const block = (kind, fields = "") => `\n\`\`\`${kind}\n${fields}\n\`\`\`\n`;

async function write(page, text) {
  await button(page, "Write a lesson").click();
  await page.getByRole("textbox", { name: "Lesson text" }).fill(text);
  await idle(page);
}

async function click(page, name) {
  await button(page, name).click();
  await idle(page);
}

async function press(page, key, times = 1) {
  for (let done = 0; done < times; done += 1) {
    await page.keyboard.press(key);
    await idle(page);
  }
}

pageTest("the editor's lesson is presented and played with its answers hidden, each time", "#/lessons", async (page) => {
  await write(page, `${HEAD}${block("predict", `ask: How much?\n${SUM}`)}It is {{answer}}.`);
  const shows = async () => /77777/.test(await page.locator("main").innerHTML());
  assert.equal(await shows(), true);
  for (const [enter, leave] of [["Present", "Stop presenting"], ["Play as a learner", "Edit"]].flatMap((way) => [way, way])) {
    await click(page, enter);
    assert.equal(await shows(), false, enter);
    await click(page, "Just show me");
    assert.equal(await shows(), true);
    await click(page, leave);
  }
});

pageTest("the page keys step a lesson's final example", "#/lessons", async (page) => {
  await write(page, HEAD + block("predict", `ask: How much?\n${SUM}`) + block("steps"));
  await click(page, "Present");
  const position = page.locator(".sf-player-position");
  // The first press gives the answer, and the second brings the example into sight.
  await press(page, "PageDown", 5);
  assert.equal(await position.innerText(), "step 2 of 2");
  await press(page, "PageUp", 2);
  assert.equal(await position.innerText(), "step 0 of 2");
  await press(page, "PageUp");
  assert.equal(await page.locator(".sf-judgement").count(), 0);
}, { reducedMotion: "reduce" });

pageTest("a double tap on Continue answers nothing, and a reset brings the lesson's example back", "#/lessons", async (page) => {
  await write(page, HEAD + block("steps", SUM) + block("predict", "ask: How much?\nchoices: 77777 | 1") + block("try"));
  await click(page, "Play as a learner");
  // Where the second tap lands depends on the screen, so it is aimed at each new button in the moment that it appears.
  await page.evaluate(() => {
    const takesTap = (choice) => {
      choice.scrollIntoView({ block: "center", behavior: "instant" });
      const { x, y, width, height } = choice.getBoundingClientRect();
      return document.elementFromPoint(x + width / 2, y + height / 2) === choice;
    };
    new MutationObserver(() => {
      const choices = [...document.querySelectorAll(".sf-lesson-buttons button")];
      if (choices.length > 0) window.taken ??= choices.map(takesTap);
    }).observe(document.body, { childList: true, subtree: true });
  });
  await button(page, "Continue").tap();
  await idle(page);
  assert.deepEqual(await page.evaluate(() => window.taken), [false, false, false]);
  await button(page, "77777").tap();
  await page.locator(".sf-graded-right").waitFor();

  const example = page.locator(".sf-lesson-example-try");
  const tensor = example.getByLabel("Tensor", { exact: true });
  await tensor.fill("[1, 2]");
  await idle(page);
  await page.reload();
  await click(page, "Reset to example");
  assert.equal(await tensor.inputValue(), "[40000, 37777]");
  await example.getByRole("button", { name: "Last step" }).click();
  await resultIs(example, ["77777"]);
}, { viewport: { width: 390, height: 844 }, hasTouch: true });

pageTest("eight versions are eight different sheets, or the page says how many there are", "#/lessons", async (page) => {
  const sheets = async () => {
    await click(page, "Worksheet");
    await page.getByLabel("Versions").selectOption("8 versions");
    await idle(page);
    return page.locator(".sf-sheet-questions").allInnerTexts();
  };
  await page.getByRole("button", { name: /on six machines/ }).click();
  assert.equal(new Set(await sheets()).size, 8);
  await click(page, "Back to the lesson");
  await click(page, "All lessons");
  await write(page, HEAD + block("predict", `ask: How much?\n${SUM}\nvary x: shuffle`));
  assert.equal((await sheets()).length, 2);
  assert.match(await page.locator(".sf-lesson-note").innerText(), /only 2 different worksheets/);
});

pageTest("a lesson's text can be read on a phone, on a projector and on paper", "#/lessons", async (page) => {
  const faults = [];
  const inspect = async (name, ...widths) => {
    for (const width of widths) {
      await page.setViewportSize({ width, height: 900 });
      const found = await page.locator(".sf-lessons").evaluate(illegible);
      faults.push(...found.map((fault) => `${name} at ${width} px: ${fault}`));
    }
  };
  /** A key holds all of its worksheet's numbers. A4 is 672 px wide between the margins. */
  const inspectKey = async (name) => {
    await button(page, "Worksheet").click();
    await page.getByLabel("What to print").selectOption("Worksheet, then key");
    await page.locator(".sf-sheet").nth(1).waitFor();
    await inspect(name, 390, 1440);
    await page.emulateMedia({ media: "print" });
    await inspect(`${name} in print`, 672);
    // Paper does not scroll.
    const cutOff = await page.locator(".sf-lesson-grid, .sf-sheet").evaluateAll((all) => all.filter((each) => each.scrollWidth > each.clientWidth + 3).length);
    if (cutOff > 0) faults.push(`${name} is cut off in print`);
    await page.emulateMedia({ media: "screen" });
    await button(page, "Back to the lesson").click();
    await button(page, "All lessons").click();
  };
  await idle(page);
  await inspect("the list", 390, 1440);
  const cards = page.locator(".sf-lesson-card");
  for (let at = 0, count = await cards.count(); at < count; at += 1) {
    await cards.nth(at).click();
    await inspectKey(`lesson ${at + 1}`);
  }
  await write(page, WIDE_LESSON);
  await click(page, "Play as a learner");
  await click(page, "Just show me");
  await inspect("wide numbers", 390, 1440);
  await inspectKey("wide numbers");
  assert.deepEqual(faults, []);
});
