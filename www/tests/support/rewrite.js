// What the Rewrite workspace's tests do again and again.
import assert from "node:assert/strict";
import { dropOn } from "./drop.js";
import { button, eventually } from "./site.js";

export const field = (page, name) => page.getByRole("textbox", { name, exact: true });
export const region = (page, name) => page.getByRole("region", { name, exact: true });
export const view = (page) => page.getByRole("tabpanel");
export const show = (page, name) => page.getByRole("tab", { name, exact: true }).click();

/** Waits until the element's text matches. */
export const reads = (locator, pattern) => eventually(async () => assert.match(await locator.innerText(), pattern));

/** Replaces an editor's text, as selecting it all and pasting does. */
export async function paste(page, name, text) {
  await field(page, name).click();
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.insertText(text);
}

export async function choose(page, menu, item) {
  await button(page, menu).click();
  await page.locator(".dropdown-menu.show").getByRole("button", { name: item }).click();
}

/** Drops files, given as their texts by name. */
export const drop = (page, files) => dropOn(field(page, "Program"), files);

/** Goes to the end of the run once its last step is listed. */
export async function lastStep(page, rule) {
  await reads(region(page, "Steps"), rule);
  await button(page, "Last step").click();
}
