// Texts that the browser remembers between visits. Either kind of storage may be full or forbidden, and then the other serves.

import { track } from "./page/pending.js";

/** Local storage is written at once, so a reload cannot outrun it, but it is small. Longer texts go to IndexedDB. */
const MOST_IN_LOCAL_STORAGE = 200_000;

/** Where it is forbidden, even naming local storage throws. @template T @param {(storage: Storage) => T} action */
export function inLocalStorage(action) {
  try {
    return action(localStorage);
  } catch {
    return undefined;
  }
}

/** @type {Promise<IDBDatabase> | undefined} */
let database;

/** @returns {Promise<IDBDatabase>} */
function openDatabase() {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open("stepfold");
    opening.onupgradeneeded = () => opening.result.createObjectStore("texts");
    opening.onerror = () => reject(opening.error);
    opening.onsuccess = () => {
      // The browser closes it when the user clears the site's data.
      opening.result.onclose = () => (database = undefined);
      resolve(opening.result);
    };
  });
}

/**
 * A request succeeds before its transaction is written, and only the transaction tells of a full disk.
 * @template T
 * @param {IDBTransactionMode} mode
 * @param {(texts: IDBObjectStore) => IDBRequest<T>} ask
 * @returns {Promise<T>}
 */
async function inDatabase(mode, ask) {
  const opened = await (database ??= openDatabase()).catch((error) => {
    database = undefined;
    throw error;
  });
  const transaction = opened.transaction("texts", mode);
  const request = ask(transaction.objectStore("texts"));
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error);
  });
}

/** The latest call of `remember` for each key. @type {Map<string, symbol>} */
const latest = new Map();

/** @param {string} key @param {string} text @returns {Promise<boolean>} Whether it was kept. */
export async function remember(key, text) {
  const call = Symbol();
  latest.set(key, call);
  if (text.length <= MOST_IN_LOCAL_STORAGE && inLocalStorage((storage) => (storage.setItem(key, text), true))) return true;
  const isKept = await track(inDatabase("readwrite", (texts) => texts.put(text, key))).then(() => true, () => false);
  // The older text would hide this one. It goes only now, so that a crash or a refusal leaves one of the two.
  if (isKept && latest.get(key) === call) inLocalStorage((storage) => storage.removeItem(key));
  return isKept;
}

/** @param {string} key @returns {Promise<string | undefined>} */
export async function recall(key) {
  return inLocalStorage((storage) => storage.getItem(key)) ?? track(inDatabase("readonly", (texts) => texts.get(key))).catch(() => undefined);
}
