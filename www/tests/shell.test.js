// What every workspace shares: navigation, the theme, the player, fields and the busy indicator.
import assert from "node:assert/strict";
import { button, eventually, pageTests } from "./support/site.js";

const pageTest = pageTests();
const link = (page, name) => page.getByRole("link", { name });
const tensor = (page) => page.getByRole("textbox", { name: "Tensor", exact: true });
const position = (page) => page.locator(".sf-player-position:visible");
const reaches = (page, step) => position(page).filter({ hasText: step }).waitFor();
const theme = (page) => page.locator("html").getAttribute("data-bs-theme");

async function rewind(page) {
  await tensor(page).fill("[[1, 2, 3], [4, 5, 6]]");
  await reaches(page, "of 6");
  await button(page, "First step").click();
  await reaches(page, "step 0 of 6");
}

pageTest("a workspace keeps its state, and takes no keys, while it is away", "#/", async (page) => {
  await link(page, "Reduce").click();
  await rewind(page);
  await button(page, "Next step").click();
  await link(page, "Rewrite").click();
  await tensor(page).waitFor({ state: "hidden" });
  await page.keyboard.press("End");
  await page.goBack();
  assert.equal(await tensor(page).inputValue(), "[[1, 2, 3], [4, 5, 6]]");
  assert.equal(await position(page).innerText(), "step 1 of 6");
  await eventually(async () => assert.equal(await page.title(), "Reduce · stepfold"));
});

pageTest("the theme follows the system until it is switched", "#/", async (page) => {
  await page.emulateMedia({ colorScheme: "dark" });
  await eventually(async () => assert.equal(await theme(page), "dark"));
  await button(page, "Switch theme").click();
  await page.reload();
  assert.equal(await theme(page), "light");
  await button(page, "Switch theme").click();
  await page.emulateMedia({ colorScheme: "light" });
  await eventually(async () => assert.equal(await theme(page), "light"));
});

pageTest("keys drive the player, except in a field", "#/reduce", async (page) => {
  await rewind(page);
  for (const [key, step] of [["ArrowRight", 1], ["End", 6], ["ArrowLeft", 5], ["Home", 0]]) {
    await page.keyboard.press(key);
    await reaches(page, `step ${step} of 6`);
  }
  await button(page, "Next step").press("Space");
  await reaches(page, "step 1 of 6");
  for (const key of ["End", "ArrowRight"]) await tensor(page).press(key);
  assert.equal(await position(page).innerText(), "step 1 of 6");
  assert.equal(await button(page, "Pause").count(), 0);

  const scrubber = page.getByRole("slider", { name: "Position" });
  await scrubber.fill("3");
  await reaches(page, "step 3 of 6");
  await page.getByRole("combobox", { name: "Speed" }).selectOption("8×");
  await scrubber.press("Space");
  await reaches(page, "step 6 of 6");
  assert.equal(await scrubber.inputValue(), "6");
  await button(page, "Play").waitFor();
});

pageTest("an invalid field is invalid to the browser and to screen readers", "#/reduce", async (page) => {
  const state = () =>
    tensor(page).evaluate((field) => {
      const feedback = document.getElementById(field.getAttribute("aria-describedby").split(" ")[0]);
      return [field.matches(".is-invalid:invalid"), field.ariaInvalid, feedback.className, feedback.checkVisibility()];
    });
  await tensor(page).fill("[[1, 2], [3]]");
  await eventually(async () => assert.deepEqual(await state(), [true, "true", "invalid-feedback", true]));
  await tensor(page).fill("[[1, 2], [3, 4]]");
  await eventually(async () => assert.deepEqual(await state(), [false, "false", "valid-feedback", true]));
});

pageTest("a stuck request can be cancelled, and the page works on", "#/reduce", async (page) => {
  await rewind(page);
  await page.evaluate(() => {
    const { postMessage } = Worker.prototype;
    window.stuck = 0;
    Worker.prototype.postMessage = function (message, transfer) {
      if (message.json?.includes("777")) window.stuck += 1;
      else postMessage.call(this, message, transfer);
    };
  });
  await tensor(page).fill("[[777, 2]]");
  await eventually(async () => assert.equal(await page.evaluate(() => window.stuck), 1));
  await button(page, "Cancel").click();
  await page.getByText("Cancelled").first().waitFor();
  assert.equal(await tensor(page).inputValue(), "[[777, 2]]");
  await tensor(page).fill("[[1, 2], [3, 4]]");
  await reaches(page, "of 4");
  assert.equal(await page.evaluate(() => window.stuck), 1);
});

pageTest(
  "a browser without WebAssembly is told so",
  "#/",
  async (page) => assert.match(await page.getByRole("alert").innerText(), /needs WebAssembly/),
  { prepare: (page) => page.addInitScript(() => delete window.WebAssembly) },
);

function contrast(...colours) {
  const luminances = colours.map((hex) => {
    const digits = hex.length === 4 ? hex.replace(/\w/g, "$&$&") : hex;
    const [r, g, b] = digits.match(/\w\w/g).map((pair) => parseInt(pair, 16) / 255)
      .map((level) => (level <= 0.04045 ? level / 12.92 : ((level + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  });
  return Math.max(...luminances) / Math.min(...luminances);
}

for (const colorScheme of ["light", "dark"]) {
  const readable = async (page) => {
    const token = (name) => page.evaluate((name) => getComputedStyle(document.body).getPropertyValue(`--sf-${name}`), name);
    const tinted = ["accent", "good", "bad", "read", "written", "changed"];
    const inks = ["ink", "muted", ...tinted, ...[0, 1, 2, 3, 4, 5].map((axis) => `axis-${axis}`)];
    const pairs = [
      ...inks.flatMap((ink) => ["page", "surface", "sunken"].map((ground) => [ink, ground])),
      ...tinted.flatMap((name) => [[name, `${name}-soft`], ["ink", `${name}-soft`]]),
      ["on-accent", "accent"],
    ];
    for (const [ink, ground] of pairs) assert.ok(contrast(await token(ink), await token(ground)) >= 4.5, `${ink} on ${ground}`);
  };
  pageTest(`${colorScheme} colours have a contrast of 4.5 or more`, "#/", readable, { colorScheme });
}
