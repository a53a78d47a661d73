// Newer input displaces work that nobody needs any more, and notices cover nothing.
import assert from "node:assert/strict";
import { npyHeader } from "../js/reduce/npy.js";
import { courseTests } from "./support/course.js";
import { holds, pick, sentence, verdictIs } from "./support/reduce.js";
import { field, paste, reads, region, show, view } from "./support/rewrite.js";
import { button, idle, pageTests } from "./support/site.js";

const pageTest = pageTests();
const courseTest = courseTests();
const goTo = (page, name) => page.getByRole("link", { name, exact: true }).click();

/** Makes the worker spin for ever on each request that matches, and counts those. It never polls, so it gets replaced. */
async function spinOn(page, pattern) {
  await page.evaluate((pattern) => {
    const { postMessage } = Worker.prototype;
    window.spun = 0;
    Worker.prototype.postMessage = function (message, transfer) {
      const isSpun = pattern.test(message.json);
      window.spun += Number(isSpun);
      postMessage.call(this, isSpun ? { spin: true } : message, transfer);
    };
  }, pattern);
}

/** Runs before the page: each worker's script gains a listener that never returns from such a message. */
const prepare = (page) =>
  page.context().route("**/worker32.js", async (route) => {
    const response = await route.fetch();
    const spin = `self.addEventListener("message", ({ data }) => { if (data.spin) for (self.postMessage({ loaded: true }); ; ); });`;
    await route.fulfill({ response, body: spin + (await response.text()) });
  });
const spun = (page, count) => page.waitForFunction((count) => window.spun === count, count);

pageTest("typing displaces a long product, and Reduce keeps its file and its step", "#/reduce", async (page) => {
  await pick(page, "a.npy", Buffer.concat([npyHeader("|u1", [1, 3]), Buffer.of(4, 9, 2)]));
  await verdictIs(page, "Tensor", "valid", /uint8, 1 × 3/);
  await idle(page);
  await button(page, "Last step").click();
  await goTo(page, "Rewrite");
  await paste(page, "Program", "a = ones([3000, 3000])\nsum(a @ a @ a @ a @ a @ a @ a @ a @ a @ a @ a @ a)");
  await button(page, "Cancel").waitFor();
  await paste(page, "Program", "max(x) + 100");
  await reads(region(page, "Result"), /102/);
  await goTo(page, "Reduce");
  await idle(page);
  await holds(sentence(page), /maximum stays 9/);
  await button(page, "Previous step").click();
  await holds(sentence(page), /x\[0, 1\] is 9/);
  assert.equal(await page.getByText(/Cancelled|No session/).count(), 0);
});

pageTest("Cancel keeps the worker, and the session that it closed opens again", "#/rewrite", async (page) => {
  await reads(view(page), /tf\.Relu/);
  const workers = page.workers();
  await show(page, "Compare");
  await paste(page, "Second program", `a = ones([2000, 2000])\nx + sum(a${" @ a".repeat(200)})`);
  await button(page, "Cancel").click();
  await show(page, "Diff");
  await reads(view(page), /func\.func @main/);
  assert.equal(await page.getByText(/No session/).count(), 0);
  assert.deepEqual(page.workers().map((worker) => workers.includes(worker)), [true]);
});

pageTest("every kind of stale work gives way, and work that is out of sight goes on when it is back", "#/rewrite", async (page) => {
  await reads(view(page), /tf\.Relu/);
  await spinOn(page, /"(reduce|rewrite_open|check_open)".*777|"rewrite_compare".*888/);

  // A request into the session gives way to the session's next opening.
  await show(page, "Compare");
  await paste(page, "Second program", "x + 888");
  await spun(page, 1);
  await field(page, "x").fill("[1, 2");
  await page.locator(".sf-inputs .is-invalid").waitFor();
  await page.locator(".sf-stage-body.sf-stale").waitFor();
  await paste(page, "Second program", "x");
  await show(page, "Graph");

  await field(page, "x").fill("[777]");
  await spun(page, 2);
  await goTo(page, "Reduce");
  await verdictIs(page, "Tensor", "valid", /2 × 3/);
  await field(page, "Tensor").fill("[[777]]");
  await spun(page, 3);
  await field(page, "Tensor").fill("[[1, 2, 3, 4]]");
  await verdictIs(page, "Tensor", "valid", /1 × 4/);

  await goTo(page, "Check");
  await paste(page, "Rules", "(Add16 x (Const16 [777])) => x");
  await spun(page, 4);
  await paste(page, "Rules", "(Neg8 (Neg8 x)) => x");
  await reads(region(page, "Verdicts"), /✓ proved/);

  await goTo(page, "Rewrite");
  await spun(page, 5);
  await field(page, "x").fill("[5, 4, 3, 2]");
  await reads(region(page, "Result"), /\b3\b/);
}, { prepare });

const TWO = `<step-fold op="Max" x="[[1, 8, 2]]" axis="1" step="1"></step-fold><step-fold op="Sum" x="[1, 2]" axis="0"></step-fold>`;

courseTest("a widget's stale work costs its neighbour nothing", TWO, async (page) => {
  const [first, second] = await page.locator("step-fold").all();
  for (const each of [first, second]) await each.scrollIntoViewIfNeeded().then(() => each.evaluate((element) => element.ready));
  await spinOn(page, /777/);
  await second.evaluate((element) => element.setAttribute("x", "[777]"));
  await button(second, "Cancel").waitFor();
  await second.evaluate((element) => element.setAttribute("x", "[20, 22]"));
  await page.waitForFunction(() => document.querySelectorAll("step-fold")[1].result?.[0].data[0] === 42);
  await idle(page);
  await button(first, "Next step").click();
  await holds(sentence(first), /x\[0, 1\] is 8/);
}, { prepare });

/** Runs in the page. The controls and notices that a notice lies over, once each control has been scrolled into view. */
function covered() {
  const bars = [...document.querySelectorAll(".sf-toast, .sf-busy")];
  const meets = (a, b) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1;
  const others = [...document.querySelectorAll("nav a, nav button, [role=tab], .sf-player button"), ...bars];
  return others.filter((other) => {
    other.scrollIntoView({ block: "nearest", behavior: "instant" });
    return bars.some((bar) => bar !== other && meets(bar.getBoundingClientRect(), other.getBoundingClientRect()));
  }).map((other) => other.ariaLabel ?? other.textContent);
}

pageTest("a notice and the progress bar cover no control, nor each other, at any width", "#/rewrite?v=99&s=x", async (page) => {
  await reads(view(page), /tf\.Relu/);
  await page.locator(".sf-toast").waitFor();
  await spinOn(page, /777/);
  await field(page, "x").fill("[777]");
  await button(page, "Cancel").waitFor();
  for (const width of [320, 390, 768, 1024, 1280, 1440, 1920]) {
    await page.setViewportSize({ width, height: 900 });
    await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
    assert.deepEqual(await page.evaluate(covered), [], `${width} px`);
  }
}, { prepare });
