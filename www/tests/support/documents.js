// The user's documents, as the list, a link and the browser's storage show them.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { inflateSync } from "node:zlib";
import { ROOT, button, idle } from "./site.js";

export const dialog = (page) => page.getByRole("dialog", { name: "Your work" });
export const goTo = (page, name) => page.getByRole("link", { name, exact: true }).click();

export async function openList(page) {
  await idle(page);
  await button(page, "Your work").click();
  await dialog(page).waitFor();
  await idle(page);
}

/** The names in Your work, sorted. */
export async function listed(page) {
  await openList(page);
  const names = await dialog(page).locator(".sf-document b").allTextContents();
  await page.keyboard.press("Escape");
  return names.sort();
}

export async function openDocument(page, name) {
  await openList(page);
  await dialog(page).locator(".sf-document", { has: page.getByText(name, { exact: true }) }).click();
  await idle(page);
}

export async function anotherTab(page, fragment) {
  const other = await page.context().newPage();
  await other.goto(page.url().replace(/#.*/, fragment));
  await idle(other);
  return other;
}

/** The JSON text in a link, or in a tag that holds one. */
export const stateIn = (link) => inflateSync(Buffer.from(/[&;]s=([\w-]+)/.exec(link)[1], "base64url")).toString();

/** Runs in the page. Every key and value of the origin's databases and local storage, and of its files. */
export async function readStorage() {
  const settled = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
  const found = Object.entries(localStorage).flat();
  for (const { name } of await indexedDB.databases()) {
    const database = await settled(indexedDB.open(name));
    for (const storeName of database.objectStoreNames) {
      const store = database.transaction(storeName).objectStore(storeName);
      const parts = await Promise.all([settled(store.getAllKeys()), settled(store.getAll())]);
      for (const part of parts.flat()) found.push(part instanceof Blob ? await part.text() : part);
    }
    database.close();
  }
  return found.join("\n");
}

export const stored = (page) => idle(page).then(() => page.evaluate(readStorage));

/** All that the site could read again, in this tab or another. */
export const traces = async (page) => (await stored(page)) + (await page.evaluate(() => JSON.stringify([sessionStorage, history.state]))) + stateIn(page.url());

export const formatOneProfile = async () => JSON.parse(await readFile(join(ROOT, "tests/formats/1/profile.json"), "utf8"));

/** Runs in the page, and leaves its storage as the recorded browser's was. */
export async function writeProfile(profile) {
  for (const { name, value } of profile.localStorage) localStorage.setItem(name, value);
  for (const { name, version, stores } of profile.indexedDB) {
    const opening = indexedDB.open(name, version);
    opening.onupgradeneeded = () => {
      for (const { name, records } of stores) {
        const store = opening.result.createObjectStore(name);
        for (const { key, value } of records) store.put(value, key);
      }
    };
    await new Promise((resolve) => (opening.onsuccess = resolve));
    opening.result.close();
  }
}

/** What that profile holds. */
export const FORMAT_1_NAMES = ["(Add8 x (Const8 [77])) => x", "AMD64.rules", "ARM64.rules", "Max of marks.csv", "Week one", "Week two", "argmax-ties", "max(x) + 100", "sum(x) - 7"];
