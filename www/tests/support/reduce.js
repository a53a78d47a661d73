// The parts of the Reduce workspace, found by their accessible names.
import assert from "node:assert/strict";
import { button, eventually } from "./site.js";

export const field = (page, name) => page.getByLabel(name, { exact: true }).filter({ visible: true });
export const result = (page) => page.getByRole("region", { name: "Result" });
export const sentence = (page) => page.locator(".sf-caption .sf-sentence");

export const holds = (locator, pattern) => eventually(async () => assert.match(await locator.textContent(), pattern));
export const hasValue = (locator, value) => eventually(async () => assert.equal(await locator.inputValue(), value));

/** Waits until the cells that `locator` finds read as `expected`. */
export const cellsAre = (locator, expected) =>
  eventually(async () => assert.deepEqual((await locator.allTextContents()).map((text) => text.trim()), expected));

export const resultIs = (page, expected) => cellsAre(result(page).locator(".sf-cell:not(.sf-pending)"), expected);

/** Waits for a field's verdict, `valid` or `invalid`, and for feedback that matches. */
export async function verdictIs(page, name, state, pattern) {
  await eventually(async () => {
    assert.match(await field(page, name).getAttribute("class"), new RegExp(`is-${state}`));
    const [id] = (await field(page, name).getAttribute("aria-describedby")).split(" ");
    const feedback = page.locator(`#${id}.${state}-feedback`);
    assert.match(await feedback.innerText({ timeout: 100 }), pattern);
    const colourOf = (element) => getComputedStyle(element).color;
    assert.notEqual(await feedback.evaluate(colourOf), await feedback.locator("..").evaluate(colourOf));
  });
}

export async function chooseOp(page, name) {
  await field(page, "Op").fill(name);
  await page.keyboard.press("Enter");
}

export async function loadExample(page, title) {
  await button(page, "Examples").click();
  await page.getByRole("button", { name: title }).click();
}

/** Chooses a file for the first tensor. */
export const pick = (page, name, buffer, mimeType = "application/octet-stream") =>
  page.locator(".sf-reduce input[type=file]").first().setInputFiles({ name, mimeType, buffer });
