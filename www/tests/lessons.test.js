import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { inflateSync } from "node:zlib";
import { gatherLessons } from "../lessons.js";
import { ROOT, eventually, idle, pageTests, startEngine } from "./support/site.js";

const pageTest = pageTests();
const FIXTURE = join(ROOT, "tests/formats/1/lesson.md");

const button = (page, name) => page.getByRole("button", { name }).first();
const question = (page, at) => page.locator(".sf-lesson-question").nth(at);
const says = (locator, pattern) => eventually(async () => assert.match(await locator.innerText(), pattern));

async function predict(page, at, text) {
  await question(page, at).getByLabel("Your prediction").fill(text);
  await page.keyboard.press("Enter");
}

const answerBox = (within) => within.getByRole("textbox", { name: "Your answer" });

async function answer(within, text) {
  await answerBox(within).fill(text);
  await within.getByRole("button", { name: "Check", exact: true, disabled: false }).dispatchEvent("click");
}

async function write(page, text) {
  await page.getByRole("textbox", { name: "Lesson text" }).fill(text);
}

pageTest("every lesson plays to its end", "#/lessons", async (page) => {
  await startEngine(page, 32);
  const call = (request) => page.evaluate((request) => window.engine.call(request), request);
  const { lessons } = await call({ call: "lessons", files: gatherLessons(join(ROOT, "static/lessons")).lessons });
  assert.equal(lessons.length, 28);
  await page.locator(".sf-lesson-card").first().click();
  for (const [number, { id, text }] of lessons.entries()) {
    const { parts } = await call({ call: "lesson", text });
    for (const [at, part] of parts.entries()) {
      const shown = page.locator(".sf-lesson-part").nth(at);
      if (part.question) {
        const { choices, key } = part.question;
        await shown.waitFor();
        assert.equal(await page.locator(".sf-lesson-part").count(), at + 1, `${id} shows what follows a question`);
        if (choices.length > 0) {
          const grades = await Promise.all(choices.map((prediction) => call({ call: "lesson_judge", key, prediction })));
          await shown.locator("button").nth(grades.findIndex(({ grade }) => grade === "right")).dispatchEvent("click");
        } else {
          await shown.locator("input").fill(key.answer);
          await page.keyboard.press("Enter");
        }
        await shown.locator(".sf-graded-right").waitFor();
      } else if (part.exercise) {
        const { solution, traps } = part.exercise.task;
        await answer(shown, traps[0][0]);
        await shown.locator(".sf-graded-wrong .sf-hint").waitFor();
        assert.equal(await page.locator(".sf-lesson-part").count(), at + 1, `${id} goes on after a wrong answer`);
        await answer(shown, solution);
        await shown.locator(".sf-graded-right").waitFor();
        assert.equal(await shown.locator(".sf-solution").count(), 0, id);
      } else if (part.steps) {
        await says(shown.locator(".sf-player-position"), /step 0 of [1-9]/);
        await idle(page);
        await page.keyboard.press("End");
        await says(shown.locator(".sf-player-position"), /step (\d+) of \1$/);
        await shown.locator(".sf-lesson-pause button").dispatchEvent("click");
      } else if (part.try) {
        await shown.locator(".is-valid, .sf-trace .sf-cell").first().waitFor({ state: "attached" });
        assert.equal(await shown.locator(".is-invalid").count(), 0, id);
      }
    }
    await page.locator(number + 1 < lessons.length ? ".sf-lesson-end .btn-primary" : ".sf-lesson-back").dispatchEvent("click");
    await page.locator(".sf-lesson-end").waitFor({ state: "detached" });
  }
  assert.equal(await page.locator(".sf-finished").count(), 28);
});

pageTest("a miss gets a helpful word, progress survives a reload, and a variant starts afresh", "#/lessons", async (page) => {
  await button(page, /Without keepdims/).click();
  await predict(page, 0, "[[1, 2");
  await question(page, 0).locator(".invalid-feedback").waitFor();
  await predict(page, 0, "[[-4, 0], [-7, 0]]");
  await says(question(page, 0), /Not this time.*what the author wanted/s);
  await button(page, "Continue").click();
  await predict(page, 1, "[5, 9]");
  await says(question(page, 1), /Nearly.*values are right, but the shape is not/s);
  const given = () => question(page, 0).locator(".sf-lesson-given").first().innerText();
  const written = await given();
  await idle(page);
  await page.reload();
  await says(question(page, 1), /Nearly/);
  await button(page, "Show a solution").click();
  await button(page, "Another like this").click();
  await question(page, 0).getByLabel("Your prediction").waitFor();
  assert.notEqual(await given(), written);
});

pageTest("a wrong answer is traced on its smallest input, and what a learner wrote is never lost", "#/lessons", async (page) => {
  const exercise = page.locator(".sf-lesson-exercise");
  const reach = async () => {
    const next = page.getByRole("button", { name: /^(Just show me|Continue)/ });
    while (await next.or(exercise).first().waitFor().then(() => next.count())) await next.dispatchEvent("click").then(() => idle(page));
  };
  await button(page, /Without keepdims/).click();
  await button(page, "PyTorch").click();
  await says(question(page, 0), /x\.amax\(dim=1\)/);
  await button(page, "Worksheet").click();
  await says(page.locator(".sf-sheet"), /PyTorch.*Normalise each row/is);
  assert.doesNotMatch(await page.locator(".sf-sheet").innerHTML(), /x\.sum/);
  await page.getByLabel("What to print").selectOption("Key");
  await says(page.locator(".sf-sheet"), /x\.sum\(dim=1, keepdim=True\)/);
  await button(page, "Back to the lesson").click();
  await reach();
  assert.doesNotMatch(await page.locator("main").innerHTML(), /x\.sum/);
  await answer(exercise, "total = x.sum()\nx / total");
  await says(exercise, /Not yet.*whole matrix.*Your result.*0\.5.*The right result/s);
  await button(page, "Trace my code").click();
  await says(page.locator(".sf-own-steps"), /x = torch\.tensor\(\[\[1\.0\].*result = x \/ total.*step (\d+) of \1/s);
  await answerBox(exercise).fill("oops");
  await says(exercise, /Before your last change/i);
  await page.keyboard.press("Control+z");
  await says(answerBox(exercise), /x \/ total/);
  await idle(page);
  await page.reload();
  await says(exercise, /x \/ total.*Not yet/s);

  const other = await page.context().newPage();
  await other.goto(page.url().replace(/#.*/, "#/lessons"));
  await page.close();
  await button(other, /Why softmax/).click();
  await other.getByRole("button", { name: "PyTorch", pressed: true }).waitFor();
  await other.locator("math mfrac, math msup").first().waitFor();
  await button(other, "All lessons").click();
  await button(other, /Without keepdims/).click();
  for (const name of ["Just show me", "Continue", "Just show me"]) await button(other, name).click();
  await other.getByText("Your earlier answers").click();
  await other.getByRole("listitem").filter({ hasText: "x / total" }).getByRole("button").click();
  await says(answerBox(other), /x \/ total/);
});

pageTest("a teacher opens, changes, saves and plays a lesson", "#/lessons", async (page) => {
  await button(page, "Write a lesson").click();
  const [preview, source] = [page.getByRole("region", { name: "Preview" }), page.locator(".sf-lesson-source")];
  await says(preview, /the answer is \[3, 4, 8\]/);
  await page.locator(".sf-lesson-bar input[type=file]").setInputFiles(FIXTURE);
  await says(preview, /Every part of version 1/);
  const text = await readFile(FIXTURE, "utf8");
  await write(page, text.replace("op: Sum", "op: Summ"));
  await says(source, /Line 20.*Did you mean Sum/);
  await write(page, text.replace("op: Sum", "op: Prod"));
  await says(preview, /\[2, 15\]/);
  const [saved] = await Promise.all([page.waitForEvent("download"), button(page, /^Save$/).click()]);
  assert.equal(saved.suggestedFilename(), "every-part-of-version-1.md");
  assert.equal(await readFile(await saved.path(), "utf8"), text.replace("op: Sum", "op: Prod"));
  await button(page, "Play as a learner").click();
  await predict(page, 0, "2 15");
  await says(question(page, 0), /Right/);
});

pageTest("markup in a lesson and in a prediction stays text", "#/lessons", async (page) => {
  const markup = '<img src="missing.png" onerror="console.error(1)"><script>console.error(2)</script>';
  await button(page, "Write a lesson").click();
  const block = ["```let", `t: ${markup}`, "```", "```predict", `ask: ${markup}`, "answer: t", "show: t", "```"];
  await write(page, ["---", "stepfold-lesson: 1", `topic: ${markup}`, `belief: ${markup}`, "---", `# ${markup}`, "", markup, "", ...block].join("\n"));
  await button(page, "Play as a learner").click();
  await predict(page, 0, `${markup}!`);
  await says(question(page, 0), /Not this time/);
  assert.equal((await page.locator(".sf-lesson").textContent()).split(markup).length - 1, 8);
  assert.equal(await page.locator(".sf-lessons :is(img, script)").count(), 0);
});

pageTest("a worksheet holds no answer, and each key has its own page", "#/lessons", async (page) => {
  await button(page, /Order changes a float sum/).click();
  await button(page, "Worksheet").click();
  await says(page.locator(".sf-sheet"), /right to left/);
  assert.doesNotMatch(await page.locator(".sf-sheet").innerText(), /16777218|rounds back/);
  await page.getByLabel("What to print").selectOption("Worksheet, then key");
  await page.getByLabel("Versions").selectOption("2 versions");
  await says(page.locator(".sf-sheet").nth(3), /Key · Variant 1/i);
  await says(page.locator(".sf-sheet").nth(2), /16777218/);
  assert.equal((await page.pdf()).toString("latin1").match(/\/Type \/Page\b/g).length, 4);
});

pageTest("a clicker leads through a presented lesson", "#/lessons", async (page) => {
  await button(page, /The mean of integers/).click();
  await question(page, 0).waitFor();
  await button(page, "Present").click();
  await eventually(async () => {
    await page.keyboard.press("PageDown");
    assert.equal(await page.locator(".sf-lesson-end").count(), 1);
  });
  await says(page.locator(".sf-player-position").first(), /step (\d+) of \1$/);
  await page.locator(".sf-solution").waitFor();
  await eventually(async () => {
    await page.keyboard.press("PageUp");
    assert.equal(await page.locator(".sf-judgement").count(), 0);
  });
});

pageTest("a clicker brings a question into sight before it gives the answer", "#/lessons", async (page) => {
  await button(page, /NaN in max/).click();
  await question(page, 0).waitFor();
  await button(page, "Present").click();
  await page.getByRole("img", { name: "QR code" }).waitFor();
  const isInSight = () => question(page, 0).evaluate((element) => element.getBoundingClientRect().bottom < innerHeight + 20);
  assert.equal(await isInSight(), false);
  await page.keyboard.press("PageDown");
  await eventually(async () => assert.ok(await isInSight()));
  assert.equal(await page.locator(".sf-judgement").count(), 0);
}, { viewport: { width: 1280, height: 600 }, reducedMotion: "reduce" });

pageTest("what a teacher has typed outlasts copies, files and other tabs, and stays out of the address", "#/lessons", async (page) => {
  const other = await page.context().newPage();
  await other.goto(page.url());
  await button(other, /Ties in argmax/).click();
  await button(page, "Write a lesson").click();
  await write(page, "---\nstepfold-lesson: 1\n---\n# Exam");
  await page.keyboard.type(" week");
  await page.waitForURL(/v=1/);
  await button(page, "All lessons").click();
  await button(page, /NaN in max/).click();
  await eventually(() => {
    const state = JSON.parse(inflateSync(Buffer.from(page.url().split("s=").at(-1), "base64url")));
    assert.deepEqual([state.lesson, state.text], ["nan", null]);
  });
  await button(page, "Edit a copy").click();
  await page.locator(".sf-lesson-bar input[type=file]").setInputFiles(FIXTURE);
  await idle(page);
  await page.close();
  await button(other, "Just show me").click();
  await other.reload();
  await button(other, "All lessons").click();
  assert.deepEqual(await other.locator(".sf-shelf .sf-lesson-card").allInnerTexts(), ["Every part of version 1", "Exam week"]);
  await button(other, "Exam week").click();
  await says(other.getByRole("textbox", { name: "Lesson text" }), /# Exam week/);
});

pageTest("an example's step and the learner's numbers survive a reload, and Back leads to the list", "#/lessons", async (page) => {
  await page.waitForURL(/v=1/);
  const list = page.url();
  await button(page, /The axis you name/).click();
  await button(page, "Just show me").click();
  const position = page.locator(".sf-player-position").first();
  await says(position, /step 0 of/);
  await button(page, "Next step").click();
  const own = page.locator(".sf-lesson-example-try").getByLabel("Tensor", { exact: true });
  const next = page.getByRole("button", { name: /^(Just show me|Continue)/ });
  while (await next.or(own).first().waitFor().then(() => next.count())) await next.click();
  await own.fill("[[100, 200]]");
  await says(page.locator(".sf-lesson-example-try"), /1 × 2/);
  await eventually(() => assert.notEqual(page.url(), list));
  await page.reload();
  await says(position, /step 1 of/);
  assert.equal(await own.inputValue(), "[[100, 200]]");
  await page.goBack();
  await button(page, /The axis you name/).click();
  assert.equal(await own.inputValue(), "[[100, 200]]");
});

pageTest("Back turns a page, and takes back no typing", "#/lessons", async (page) => {
  const turnBy = async (name) => {
    const entries = await page.evaluate(() => history.length);
    await button(page, name).click();
    await page.waitForFunction((entries) => history.length > entries, entries);
  };
  await page.waitForURL(/v=1/);
  for (const name of ["Write a lesson", "Play as a learner", "Edit"]) await turnBy(name);
  await write(page, "---\nstepfold-lesson: 1\n---\n# Newer");
  await says(page.getByRole("region", { name: "Preview" }), /Newer/);
  await page.goBack();
  await page.locator("article").getByRole("heading", { name: "Newer" }).waitFor();
});
