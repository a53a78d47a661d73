// Texts that the browser remembers between visits. A browser may forbid either kind of storage, and then it forgets.

/** Local storage is written at once, so a reload cannot outrun it, but it is small. Longer texts go to IndexedDB. */
const MOST_IN_LOCAL_STORAGE = 200_000;

/** @template T @param {IDBRequest<T>} request @returns {Promise<T>} */
function settled(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/** @type {Promise<IDBDatabase> | undefined} */
let database;

/** @param {IDBTransactionMode} mode */
async function texts(mode) {
  if (!database) {
    const opening = indexedDB.open("stepfold");
    opening.onupgradeneeded = () => opening.result.createObjectStore("texts");
    database = settled(opening);
  }
  return (await database).transaction("texts", mode).objectStore("texts");
}

/** @param {string} key @param {string} text @returns {Promise<boolean>} Whether it was kept. */
export async function remember(key, text) {
  try {
    if (text.length <= MOST_IN_LOCAL_STORAGE) {
      localStorage.setItem(key, text);
    } else {
      localStorage.removeItem(key);
      await settled((await texts("readwrite")).put(text, key));
    }
    return true;
  } catch {
    return false;
  }
}

/** @param {string} key @returns {Promise<string | undefined>} */
export async function recall(key) {
  try {
    return localStorage.getItem(key) ?? (await settled((await texts("readonly")).get(key)));
  } catch {
    return undefined;
  }
}
