// The documents in IndexedDB. A revision is two texts, `summary/REVISION` and `content/REVISION`, and a file is `file/ID`.

import { createStore, get, promisifyRequest } from "idb-keyval";
import { files, isTooLarge } from "./files.js";
import { siteKey } from "./tab.js";

const database = createStore(siteKey("documents"), "documents");
const under = (/** @type {string} */ prefix) => IDBKeyRange.bound(`${prefix}/`, `${prefix}/\uffff`);
const idOf = (/** @type {IDBValidKey} */ key) => String(key).slice("file/".length);
/** @type {(summary: string) => string[]} */
const filesOf = (summary) => JSON.parse(summary).files;

/** The files that the database is known to hold, which a keystroke need not copy again. @type {Set<string>} */
const storedFiles = new Set();
/** @type {BroadcastChannel | undefined} */
let otherTabs;
/** @type {Promise<unknown> | undefined} */
let askedToPersist;

/** @param {() => void} listener */
export function watchOtherTabs(listener) {
  otherTabs ??= new BroadcastChannel(siteKey("documents"));
  otherTabs.onmessage = () => {
    storedFiles.clear();
    listener();
  };
}

/** It also takes a handle on each file. @returns {Promise<string[]>} */
export async function listSummaries() {
  return database("readonly", async (store) => {
    const requests = [store.getAll(under("summary")), store.getAllKeys(under("file")), store.getAll(under("file"))];
    const [summaries, keys, blobs] = await Promise.all(requests.map((request) => promisifyRequest(request)));
    for (const [at, id] of keys.map(idOf).entries()) {
      files.set(id, blobs[at]);
      storedFiles.add(id);
    }
    return summaries;
  });
}

/** @param {string} revision @returns {Promise<string | undefined>} */
export const readContent = async (revision) => get(`content/${revision}`, database);

/**
 * Puts and deletes in one transaction. It waits for no read, and so it goes through even if the page is closing.
 * @param {[string, unknown][]} entries
 * @param {string[]} revisions
 */
async function commit(entries, revisions) {
  await database("readwrite", (store) => {
    for (const [key, value] of entries) store.put(value, key);
    for (const revision of revisions) for (const part of ["summary", "content"]) store.delete(`${part}/${revision}`);
    store.transaction.commit();
    return promisifyRequest(store.transaction);
  });
  otherTabs?.postMessage("changed");
}

async function deleteUnusedFiles() {
  return database("readwrite", async (store) => {
    const [summaries, keys] = await Promise.all([promisifyRequest(store.getAll(under("summary"))), promisifyRequest(store.getAllKeys(under("file")))]);
    const used = new Set(summaries.flatMap(filesOf));
    for (const key of keys.filter((key) => !used.has(idOf(key)))) store.delete(key);
    return promisifyRequest(store.transaction);
  });
}

/**
 * @param {string} revision
 * @param {string} summary
 * @param {string | undefined} content left out where only the summary changes
 * @param {string[]} replaced
 */
export async function writeRevision(revision, summary, content, replaced) {
  const named = filesOf(summary);
  const fresh = named.filter((id) => files.has(id) && !storedFiles.has(id) && !isTooLarge(id));
  // Any other file may be about to lose its last document.
  storedFiles.clear();
  for (const id of named) storedFiles.add(id);
  /** @type {[string, unknown][]} */
  const entries = fresh.map((id) => [`file/${id}`, files.get(id)]);
  entries.push([`summary/${revision}`, summary]);
  if (content !== undefined) entries.push([`content/${revision}`, content]);
  try {
    await Promise.all([commit(entries, replaced), files.size > 0 && deleteUnusedFiles()]);
  } catch (error) {
    storedFiles.clear();
    throw error;
  }
  askedToPersist ??= navigator.storage?.persist?.().catch(() => {});
}

/** @param {string[]} revisions */
export async function deleteRevisions(revisions) {
  storedFiles.clear();
  await Promise.all([commit([], revisions), deleteUnusedFiles()]);
}

/** Whether the browser has promised not to clear the database when it is short of room. */
export const isPersistent = async () => Boolean(await navigator.storage?.persisted?.());
