// Links, saved files, and presenting.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { constants, deflateRawSync, deflateSync } from "node:zlib";
import { npyHeader } from "../js/reduce/npy.js";
import { field, hasValue, holds, pick, resultIs, sentence, verdictIs } from "./support/reduce.js";
import { ROOT, button, eventually, idle, pageTests } from "./support/site.js";

const pageTest = pageTests();
const FORMAT_1 = join(ROOT, "tests/formats/1");
const position = (page) => page.locator(".sf-player-position:visible").first();
const notice = (page) => page.locator(".sf-toast");
const go = (page, fragment) => page.evaluate((fragment) => (location.hash = fragment), fragment);
const fragmentOf = (text) => `#/reduce?v=1&step=0&s=${deflateSync(text).toString("base64url")}`;

/** The start of a link that unpacks to spaces. One packed mebibyte, repeated, spares the test from packing them all. */
function bomb(mebibytes) {
  const one = deflateRawSync(Buffer.alloc(1 << 20, " "), { level: 9, finishFlush: constants.Z_FULL_FLUSH });
  return `#/reduce?v=1&s=${Buffer.concat([Buffer.of(0x78, 0x9c), ...Array(mebibytes).fill(one)]).toString("base64url")}`;
}

async function sharedLink(page) {
  await button(page, "Share").click();
  const link = await page.getByRole("textbox", { name: "Link" }).inputValue();
  await page.getByRole("img", { name: "QR code" }).waitFor();
  await page.keyboard.press("Escape");
  return link;
}

/** Runs `body` on a browser that has never seen the site. */
async function elsewhere(page, address, body) {
  const context = await page.context().browser().newContext({ serviceWorkers: "block" });
  const other = await context.newPage();
  await other.goto(address);
  await body(other).finally(() => context.close());
}

async function openSaved(page, files) {
  await button(page, "Share").click();
  await page.getByLabel("Open a saved file").setInputFiles(files);
}

const ROUND_TRIPS = {
  reduce: {
    async edit(page) {
      await field(page, "Tensor").fill("[[41, 42, 40]]");
      await holds(position(page), /of 3/);
      await button(page, "Next step").click();
    },
    check: (page) => holds(sentence(page), /x\[0, 0\] is 41/),
  },
  rewrite: {
    async edit(page) {
      await holds(position(page), /of 2/);
      await field(page, "x").fill("[7, -1, -3]");
      await button(page, "Last step").click();
      // The step counts only once the engine has run the new input.
      await page.waitForURL(/step=2/);
    },
    async check(page) {
      await hasValue(field(page, "x"), "[7, -1, -3]");
      await holds(position(page), /step ([1-9]) of \1/);
    },
  },
  check: {
    edit: (page) => page.locator(".cm-content:visible").fill("(Add8 x (Const8 [77])) => x"),
    check: (page) => holds(page.locator("main"), /\[77\].*refuted/is),
  },
  lessons: {
    edit: (page) => page.getByText("Ties in argmax").click(),
    check: (page) => page.getByRole("heading", { level: 1, name: "Ties in argmax" }).waitFor(),
  },
};

for (const [workspace, { edit, check }] of Object.entries(ROUND_TRIPS)) {
  pageTest(`a link from ${workspace} opens the same work at the same step`, `#/${workspace}`, async (page) => {
    await edit(page);
    await check(page);
    await elsewhere(page, await sharedLink(page), check);
  });
}

for (const [workspace, tab] of [["reduce", "Code"], ["rewrite", "Diff"]]) {
  pageTest(`a link from ${workspace} opens on the same tab`, `#/${workspace}`, async (page) => {
    const tabOf = (each) => each.locator("main button:visible", { hasText: new RegExp(`^${tab}$`) });
    await tabOf(page).click();
    await elsewhere(page, await sharedLink(page), (other) => tabOf(other).and(other.locator(".active")).waitFor());
  });
}

pageTest("links and a file of format 1 still open", "#/", async (page) => {
  const links = (await readFile(join(FORMAT_1, "links.txt"), "utf8")).trim().split("\n");
  assert.equal(links.length, Object.keys(ROUND_TRIPS).length);
  for (const link of links) {
    await go(page, link);
    await ROUND_TRIPS[/\w+/.exec(link)[0]].check(page);
  }
  await openSaved(page, join(FORMAT_1, "reduce.stepfold.json"));
  await resultIs(page, ["16777218"]);
});

pageTest("Back and Forward go between the user's work and a link's", "#/reduce", async (page) => {
  await field(page, "Tensor").fill("[[1, 2]]");
  const own = await sharedLink(page);
  await eventually(() => assert.equal(page.url(), own));
  await go(page, fragmentOf(`{"op":"Sum","inputs":[{"text":"[8, 9]"},{"text":"0"}]}`));
  await hasValue(field(page, "Tensor"), "[8, 9]");
  await page.goBack();
  await hasValue(field(page, "Tensor"), "[[1, 2]]");
  await page.goForward();
  await hasValue(field(page, "Tensor"), "[8, 9]");
});

pageTest("Back to an earlier visit of a workspace undoes no edit", "#/reduce", async (page) => {
  const type = async (text) => {
    await field(page, "Tensor").fill(text);
    const link = await sharedLink(page);
    await eventually(() => assert.equal(page.url(), link));
    return link;
  };
  await type("[[1, 2]]");
  await go(page, "#/check");
  await page.locator(".sf-check").waitFor();
  await go(page, "#/reduce");
  const newer = await type("[[3, 4, 5]]");
  await page.goBack();
  await page.locator(".sf-check").waitFor();
  await page.goBack();
  await eventually(() => assert.equal(page.url(), newer));
  await hasValue(field(page, "Tensor"), "[[3, 4, 5]]");
});

pageTest("Back keeps an edit that the address had not caught up with", "#/reduce", async (page) => {
  await page.waitForURL(/v=1/);
  const withLongTimersStopped = (run) => (window.setTimeout = (action, delay) => (delay > 200 ? 0 : run(action, delay)));
  await (await page.evaluateHandle(() => setTimeout.bind(window))).evaluate(withLongTimersStopped);
  await field(page, "Tensor").fill("[[1, 2]]");
  await holds(position(page), /of 2/);
  await go(page, "#/check");
  await page.locator(".sf-check").waitFor();
  await page.goBack();
  await button(page, "Last step").click();
  await elsewhere(page, await sharedLink(page), (other) => hasValue(field(other, "Tensor"), "[[1, 2]]"));
});

pageTest("a damaged link, a bomb and a wrong file each get a message, and cost no work", "#/reduce", async (page) => {
  await field(page, "Tensor").fill("[[1, 2]]");
  const link = new URL(await sharedLink(page)).hash;
  const refused = [
    [link.slice(0, -9), /damaged or cut short/],
    [link.replace("v=1", "v=2"), /newer stepfold/],
    [fragmentOf(`{"op":${"[".repeat(200)}${"]".repeat(200)}}`), /damaged/],
    // Chromium takes no address that is much longer.
    [bomb(1400), /more than 16 MiB/],
    [fragmentOf(String.raw`{"op":"\ud800"}`), /damaged/],
  ];
  for (const [fragment, message] of refused) {
    await go(page, fragment);
    await holds(notice(page), message);
  }
  await openSaved(page, { name: "a.json", mimeType: "application/json", buffer: Buffer.from("[1]") });
  await holds(notice(page), /not a saved stepfold file/);
  const fresh = await page.context().newPage();
  await fresh.goto(page.url().replace(/#.*/, link.slice(0, -9)));
  for (const each of [page, fresh]) await hasValue(field(each, "Tensor"), "[[1, 2]]");
  await button(page, "Last step").click();
  await resultIs(page, ["2"]);
});

pageTest("a widget refuses a state of 4 GiB, and then takes another", "embed.html#op=Max", async (page) => {
  const setState = (state) => page.locator("step-fold").evaluate((element, state) => element.setAttribute("state", state), state);
  await setState(bomb(4096));
  await holds(page.locator(".alert"), /more than 16 MiB/);
  await setState(fragmentOf(`{"op":"Sum","inputs":[{"text":"[8, 9]"},{"text":"0"}]}`));
  await holds(sentence(page), /^Sum/);
});

pageTest("work is kept while local and session storage are full", "#/reduce", async (page) => {
  await field(page, "Tensor").fill("[[1, 2]]");
  await idle(page);
  await page.evaluate(() => {
    for (const storage of [localStorage, sessionStorage]) {
      for (let size = 1 << 22; size >= 1; size /= 2) {
        try {
          storage.setItem("another site's", (storage.getItem("another site's") ?? "") + "x".repeat(size));
        } catch {
          // A smaller piece may still fit.
        }
      }
    }
  });
  await field(page, "Tensor").fill("[[1, 2, 3, 4]]");
  await idle(page);
  await page.reload();
  await hasValue(field(page, "Tensor"), "[[1, 2, 3, 4]]");
});

pageTest("the site works in a sandboxed frame, which has no storage and no service worker", "embed.html#op=Max", async (page) => {
  await page.evaluate(() => (document.body.innerHTML = '<iframe sandbox="allow-scripts" src="./#/reduce" width="1400" height="800"></iframe>'));
  const frame = page.frameLocator("iframe");
  await field(frame, "Tensor").fill("[[1, 2]]");
  await holds(notice(frame), /not keeping your work/);
  await holds(position(frame), /of 2/);
}, { serviceWorkers: "allow" });

pageTest("a teacher's draft stays out of links, outlasts them, and is shared as learners see it", "#/lessons", async (page) => {
  await button(page, "Write a lesson").click();
  await page.getByRole("textbox", { name: "Lesson text" }).fill((await readFile(join(ROOT, "static/lessons/template.md"), "utf8")).replace(/^# .*/m, "# Exam week"));
  await button(page, "Share").click();
  const forLearners = await page.getByRole("textbox", { name: "For learners" }).inputValue();
  await page.keyboard.press("Escape");
  await elsewhere(page, forLearners, (other) => other.getByLabel("Your prediction").waitFor());
  await button(page, "All lessons").click();
  await page.getByText("Ties in argmax").click();
  assert.ok((await sharedLink(page)).length < 250);
  await go(page, fragmentOf(`{"lesson":"nan"}`).replace("reduce", "lessons"));
  await page.getByRole("heading", { name: "NaN in max" }).waitFor();
  await button(page, "Just show me").click();
  await button(page, "All lessons").click();
  await button(page, "Exam week").waitFor();
});

pageTest("work with a large file is too much for a link, but is kept and can be saved", "#/reduce", async (page) => {
  await pick(page, "noise.npy", Buffer.concat([npyHeader("|u1", [2, 30000]), randomBytes(60_000)]));
  const isLoaded = (each) => verdictIs(each, "Tensor", "valid", /uint8, 2 × 30000/);
  await isLoaded(page);
  await page.reload();
  await isLoaded(page);
  await button(page, "Share").click();
  await page.getByText("too large for a link").waitFor();
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Save to a file").click()]);
  await elsewhere(page, page.url(), async (other) => {
    await openSaved(other, await download.path());
    await isLoaded(other);
  });
});

pageTest("a clicker drives a presentation", "#/reduce", async (page) => {
  await holds(position(page), /step 0 of 6/);
  await button(page, "Present").click();
  await page.getByRole("img", { name: "QR code" }).waitFor();
  assert.equal(await field(page, "Tensor").count(), 0);
  for (const [key, step] of [["PageDown", 1], ["PageDown", 2], ["PageUp", 1]]) {
    await page.keyboard.press(key);
    await holds(position(page), new RegExp(`step ${step} of`));
  }
  await page.keyboard.press("Escape");
  await field(page, "Tensor").waitFor();
  await button(page, "Present").and(page.locator(":focus")).waitFor();
});

pageTest("a clicker reaches the last of many verdicts", "#/check", async (page) => {
  await page.locator(".cm-content").fill(Array.from({ length: 8 }, (_, at) => `(Add8 x (Const8 [${at + 1}])) => x`).join("\n"));
  await page.getByText("8 refuted").waitFor();
  await button(page, "Present").click();
  const last = page.locator(".sf-verdicts > ol > li").last();
  const isInSight = () => last.evaluate((card) => card.getBoundingClientRect().top < innerHeight);
  await button(page, "Stop presenting").waitFor();
  assert.equal(await isInSight(), false);
  await eventually(async () => {
    await page.keyboard.press("PageDown");
    assert.ok(await isInSight());
  });
});
