// The data files that documents name. The engine holds only those in use, and these handles bring back the others.

import { fromBase64, toBase64 } from "./format.js";

const MOST_KEPT_BYTES = 48 << 20;

/** By id. A handle on a dropped or a stored file takes no memory. @type {Map<string, Blob>} */
export const files = new Map();

export const isTooLarge = (/** @type {string} */ id) => (files.get(id)?.size ?? 0) > MOST_KEPT_BYTES;

/** Takes a handle on a file that the engine has, or gives the engine one that it lacks. @param {import("../engine.js").Engine} engine @param {string} id */
export function holdFile(engine, id) {
  const inEngine = engine.blob(id);
  const known = files.get(id);
  if (inEngine) files.set(id, inEngine);
  // If this fails, the file's field says that it is not in memory.
  else if (known) engine.putBlob(id, known).catch(() => {});
}

/** Returns whether the text was base64. @param {string} id @param {string} base64 */
export function addFile(id, base64) {
  try {
    return Boolean(files.set(id, new Blob([fromBase64(base64)])));
  } catch {
    return false;
  }
}

/** Nothing, for a file that is gone or too large. @param {string} id */
export async function fileAsBase64(id) {
  const file = isTooLarge(id) ? undefined : files.get(id);
  return file && toBase64(new Uint8Array(await file.arrayBuffer()));
}
