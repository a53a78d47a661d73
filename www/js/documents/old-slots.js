// Where format 1 stored work: a slot for each kind, shared by all sites of the origin. See www/src/documents/migration.rs.

import { clear, createStore, getMany } from "idb-keyval";
import { ifAllowed } from "./tab.js";

/** The work that was on show comes last, so that it counts as the newest. */
const KEYS = ["rule-files", "written-lessons", "rewrite-set-aside", "work-lessons", "work-check", "work-rewrite", "work-reduce"].map((name) => `stepfold-${name}`);
const database = createStore("stepfold", "texts");
const inDatabase = async () => getMany(KEYS, database);

/** Pairs of a key and its text, as JSON, or nothing if there are none. */
export async function readOldSlots() {
  const long = await inDatabase().catch(() => []);
  const shared = KEYS.map((key, at) => [key, ifAllowed(() => localStorage.getItem(key)) ?? long[at]]);
  const ofThisTab = KEYS.map((key) => [key, ifAllowed(() => sessionStorage.getItem(key))]);
  const slots = [...shared, ...ofThisTab].filter(([, text]) => text);
  return slots.length > 0 ? JSON.stringify(slots) : undefined;
}

export async function deleteOldSlots() {
  for (const key of KEYS) ifAllowed(() => [localStorage, sessionStorage].forEach((storage) => storage.removeItem(key)));
  await clear(database);
}
