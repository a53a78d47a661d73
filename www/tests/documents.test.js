// Nobody's work is lost: opening, reloading, second tabs, the list, and what an earlier format stored.
import assert from "node:assert/strict";
import { FORMAT_1_NAMES, anotherTab, dialog, formatOneProfile, goTo, listed, openDocument, openList } from "./support/documents.js";
import { stored, traces, writeProfile } from "./support/documents.js";
import { field, hasValue, holds, pick, resultIs, verdictIs } from "./support/reduce.js";
import { choose, drop, field as editor, paste, reads, region } from "./support/rewrite.js";
import { button, idle, pageTests } from "./support/site.js";

const pageTest = pageTests();
const notice = (page) => page.locator(".sf-toast");
const SUM_LINK = "#/reduce?v=1&step=0&s=eJyrVsovULJSCi7NVdJRyswrKC0pVrKKrlYqSa0oUbJSirbQUbCMVarVgYsYKNXG1gIAzTcQow";

pageTest("a link, its Gradient tab, a step and a reload write nothing, and replace nothing", "#/reduce", async (page) => {
  assert.deepEqual(await listed(page), []);
  await field(page, "Tensor").fill("[[1, 2]]");
  await goTo(page, "Rewrite");
  await paste(page, "Program", "max(x) + 100");
  const before = await stored(page);

  await page.evaluate((link) => (location.hash = link), SUM_LINK);
  await hasValue(field(page, "Tensor"), "[8, 9]");
  await button(page, "Gradient").click();
  await idle(page);
  await button(page, "Next step").click();
  await idle(page);
  await page.reload();
  await hasValue(field(page, "Tensor"), "[8, 9]");
  await button(page, "Gradient").and(page.locator(".active")).waitFor();
  await holds(page.locator(".sf-player-position"), /step 1 of/);

  await goTo(page, "stepfold");
  await page.getByRole("button", { name: "The rule that changed the answer" }).click();
  await reads(editor(page, "Program"), /^argmin/);
  await page.reload();
  await reads(editor(page, "Program"), /^argmin/);
  assert.equal(await stored(page), before);
  assert.deepEqual(await listed(page), ["Max of [[1, 2]]", "max(x) + 100"]);
  await hasValue(field(await anotherTab(page, "#/reduce"), "Tensor"), "[[1, 2]]");
});

pageTest("a step or a reload in one tab keeps another's edit, and two edits keep both", "#/reduce", async (page) => {
  await field(page, "Tensor").fill("[[1, 2]]");
  await idle(page);
  const other = await anotherTab(page, "#/reduce");
  await field(other, "Tensor").fill("[[3, 4]]");
  await idle(other);
  await button(page, "Next step").click();
  await idle(page);
  await page.reload();
  await hasValue(field(page, "Tensor"), "[[3, 4]]");

  await field(other, "Tensor").fill("[[5, 6]]");
  await idle(other);
  await idle(page);
  await field(page, "Tensor").fill("[[7, 8]]");
  await holds(notice(page), /Both versions are in Your work/);
  await field(page, "Tensor").fill("[[7, 9]]");
  // A workspace reports an edit when it draws it, and a script can reload sooner than that.
  await idle(page);
  await page.reload();
  await hasValue(field(page, "Tensor"), "[[7, 9]]");
  assert.deepEqual(await listed(other), ["Max of [[5, 6]]", "Max of [[7, 9]]"]);
});

pageTest("rule files from two tabs are all kept, until Forget my files deletes them", "#/rewrite", async (page) => {
  await choose(page, "Examples", "Wasm: a complement");
  const other = await anotherTab(page, "#/rewrite");
  await drop(other, { "a.rules": "// SECRET\n", "b.rules": `// SECRET\n${"//\n".repeat(100_000)}` });
  await drop(page, { "c.rules": "// SECRET\n(Com64 x) => x" });
  await idle(other);
  assert.deepEqual((await listed(page)).filter((name) => name.endsWith(".rules")), ["a.rules", "b.rules", "c.rules"]);
  await button(other, "Add rules").click();
  await button(other, "c.rules").waitFor();
  assert.match(await traces(page), /SECRET/);
  await choose(page, "Add rules", "Forget my files");
  await button(other, "c.rules").waitFor({ state: "detached" });
  assert.doesNotMatch(await traces(page), /SECRET/);
});

pageTest("examples and files in Rewrite and Check open beside what was typed", "#/rewrite", async (page) => {
  await paste(page, "Program", "max(x) + 100");
  await choose(page, "Examples", "Two rules that undo each other");
  await reads(editor(page, "Program"), /^-\(x \+ y\)$/);
  await paste(page, "Program", "-(x + y) * 2");
  await choose(page, "Examples", "Softmax, lowered");
  await reads(editor(page, "Program"), /^softmax/);
  for (const name of ["first", "second"]) {
    await drop(page, { [`${name}.txt`]: `sum(${name})` });
    await reads(editor(page, "Program"), new RegExp(name));
  }
  for (const program of [/first/, /^softmax/, /\* 2$/, /\+ 100$/]) {
    await page.goBack();
    await reads(editor(page, "Program"), program);
  }

  await goTo(page, "Check");
  const exhibit = (title) => region(page, "Gallery").getByRole("button", { name: title }).click();
  await paste(page, "Rules", "(Neg8 x) => x");
  await exhibit("Adding zero");
  await idle(page);
  await paste(page, "Rules", "(Com8 x) => x");
  await exhibit("Doubling, then shifting");
  for (const name of ["one.rules", "two.rules"]) {
    await page.getByLabel("Open a file of rules").setInputFiles({ name, mimeType: "text/plain", buffer: Buffer.from(`// ${name}`) });
    await reads(editor(page, "Rules"), new RegExp(name));
  }
  await page.reload();
  assert.deepEqual(await listed(page), ["(Com8 x) => x", "(Neg8 x) => x", "-(x + y) * 2", "first.txt", "max(x) + 100", "one.rules", "second.txt", "two.rules"]);
});

pageTest("Your work opens, renames, copies, saves and deletes for good", "#/reduce", async (page) => {
  await page.evaluate(() => (navigator.storage.persist = async () => (window.askedToPersist = true)));
  await pick(page, "marks.csv", Buffer.from("name,a,b\nSECRET,1,2\nBo,3,4\n"));
  await verdictIs(page, "Tensor", "valid", /2 × 2/);
  await openList(page);
  assert.ok(await page.evaluate(() => window.askedToPersist));
  await reads(dialog(page).getByRole("listitem"), /Max of marks\.csv\s+Reduce · .*\d{4}.* · open now/);
  await button(page, "Rename Max of marks.csv").click();
  await field(page, "Name").fill("Week 3");
  await page.keyboard.press("Enter");
  await button(page, "Copy Week 3").click();
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Save Week 3").click()]);
  assert.equal(download.suggestedFilename(), "week-3.stepfold.json");
  const remove = async (name) => {
    await button(page, `Delete ${name}`).click();
    await button(page, "Delete for good").click();
  };
  await remove("Week 3");
  await idle(page);
  await page.reload();
  await verdictIs(page, "Tensor", "valid", /2 × 3/);
  await openDocument(page, "Week 3 (copy)");
  await field(page, "Axis").fill("0");
  await verdictIs(page, "Axis", "valid", /axis 0/);
  await button(page, "Last step").click();
  await resultIs(page, ["3", "4"]);
  assert.match(await traces(page), /SECRET/);

  await openList(page);
  await remove("Week 3 (copy)");
  await dialog(page).getByText("Nothing yet").waitFor();
  assert.doesNotMatch(await traces(page), /SECRET|marks|Week/);
  await page.getByLabel("Open a saved file").setInputFiles(await download.path());
  await verdictIs(page, "Tensor", "valid", /2 × 2/);
  assert.deepEqual(await listed(page), ["Max of marks.csv"]);
});

pageTest("what format 1 stored is in the list, once, and opens whole", "favicon.svg", async (page) => {
  await page.evaluate(writeProfile, await formatOneProfile());
  await page.goto(new URL("./#/reduce", page.url()).href);
  await button(page, "Last step").click();
  await resultIs(page, ["41", "59"]);
  await page.reload();
  assert.deepEqual(await listed(page), FORMAT_1_NAMES);
  assert.doesNotMatch(await stored(page), /stepfold-(work|rule|written|rewrite)/);
  await openDocument(page, "max(x) + 100");
  await reads(region(page, "Result"), /102/);
  // A target's rules are offered for a Go function alone.
  await paste(page, "Program", "func(x int64) int64 { return -x }");
  await idle(page);
  await button(page, "Add rules").click();
  await page.getByRole("button", { name: "AMD64.rules" }).waitFor();
  await openDocument(page, "argmax-ties");
  await page.locator(".sf-judgement").waitFor();
  await button(page, "All lessons").click();
  await button(page, "Week one").click();
  await reads(editor(page, "Lesson text"), /# Week one/);
});

pageTest("two sites of one origin keep their work apart", "#/reduce", async (page) => {
  await field(page, "Tensor").fill("[[1, 2]]");
  await idle(page);
  const first = page.url().replace(/#.*/, "");
  const second = first.replace("/course/", "/other/");
  await page.route(`${second}**`, (route) => route.continue({ url: route.request().url().replace(second, first) }));
  await page.goto(`${second}#/reduce`);
  await verdictIs(page, "Tensor", "valid", /2 × 3/);
  assert.deepEqual(await listed(page), []);
});

pageTest("when storage refuses, the page says so, and the work stays in the tab", "#/reduce", async (page) => {
  await field(page, "Tensor").fill("[[1, 2]]");
  await idle(page);
  await page.evaluate(() => {
    window.put = IDBObjectStore.prototype.put;
    IDBObjectStore.prototype.put = () => {
      throw new DOMException("The disk is full.", "QuotaExceededError");
    };
  });
  await field(page, "Tensor").fill("[[1, 2, 3]]");
  await holds(notice(page), /not keeping your work/);
  assert.deepEqual(await listed(page), ["Max of [[1, 2, 3]]"]);
  await page.reload();
  await hasValue(field(page, "Tensor"), "[[1, 2, 3]]");
  assert.deepEqual(await listed(await anotherTab(page, "#/")), ["Max of [[1, 2, 3]]"]);
});

pageTest("a reload keeps a lesson's place on the page", "#/lessons", async (page) => {
  await page.getByText("The axis you name").click();
  await button(page, "Just show me").click();
  await page.getByRole("button", { name: "Continue" }).click();
  await idle(page);
  const top = await page.evaluate(() => (scrollTo({ top: 700, behavior: "instant" }), scrollY));
  assert.equal(top, 700);
  await page.reload();
  await idle(page);
  assert.equal(await page.evaluate(() => scrollY), top);
}, { reducedMotion: "reduce", viewport: { width: 1280, height: 600 } });
