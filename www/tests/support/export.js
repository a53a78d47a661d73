// The Export dialog.
import { readFile } from "node:fs/promises";
import { button, idle } from "./site.js";

/** Opens it and fills it in. `fields` are by their labels. */
export async function exportDialog(page, format, fields = {}) {
  await idle(page);
  await button(page, "Export").click();
  const dialog = page.getByRole("dialog", { name: "Export" });
  await dialog.getByRole("radio", { name: new RegExp(`^${format}`) }).check();
  for (const [label, value] of Object.entries(fields)) await dialog.getByLabel(label).fill(String(value));
  return dialog;
}

/** The bytes of the file that it saves. */
export async function exported(page, format, fields) {
  const dialog = await exportDialog(page, format, fields);
  const [download] = await Promise.all([page.waitForEvent("download", { timeout: 240_000 }), button(dialog, "Save").click()]);
  await page.keyboard.press("Escape");
  return readFile(await download.path());
}
