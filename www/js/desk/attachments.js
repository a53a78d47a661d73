// The files that a state names. In the page they are the engine's blobs; in a link or a saved file they are base64.

import { fromBase64, toBase64 } from "./work.js";

/** @typedef {import("../engine.js").Engine} Engine */

const MOST_ATTACHED_BYTES = 48 << 20;
/** Shorter base64 stays in the state, where each request repeats it. */
const LONGEST_INLINE = 1 << 14;

/** @type {WeakMap<Blob, Promise<string>>} */
const encoded = new WeakMap();
let detachedCount = 0;

/**
 * `state` with each source that has the field `name` changed by `change`.
 * @param {string} state
 * @param {string} name
 * @param {(source: Record<string, string>) => Promise<void>} change
 */
async function withSources(state, name, change) {
  if (!state.includes(`"${name}":"`)) return state;
  /** @type {Record<string, string>[]} */
  const sources = [];
  const parsed = JSON.parse(state, (_, value) => (typeof value?.[name] === "string" && sources.push(value), value));
  await Promise.all(sources.map(change));
  return JSON.stringify(parsed);
}

/**
 * A state that stands alone. A file that cannot go in is an error, unless there is a `warn`: only its name then stays.
 * @type {(engine: Engine, state: string, warn?: (text: string) => void) => Promise<string>}
 */
export const attached = (engine, state, warn) =>
  withSources(state, "blob", async (source) => {
    const blob = engine.blob(source.blob);
    if (!blob || blob.size > MOST_ATTACHED_BYTES) {
      const reason = blob ? `is over ${MOST_ATTACHED_BYTES >> 20} MiB, which is too large to keep or share` : "is no longer in memory";
      const text = `${source.name ?? "A file"} ${reason}.`;
      if (!warn) throw new Error(text);
      if (blob) warn(text);
      source.blob = "";
      return;
    }
    const text = encoded.get(blob) ?? blob.arrayBuffer().then((bytes) => toBase64(new Uint8Array(bytes)));
    encoded.set(blob, text);
    source.base64 = await text;
    delete source.blob;
  });

/**
 * The reverse. Closing `owner` in the engine frees the blobs.
 * @type {(engine: Engine, state: string, owner: string) => Promise<string>}
 */
export const detached = (engine, state, owner) =>
  withSources(state, "base64", async (source) => {
    if (source.base64.length <= LONGEST_INLINE) return;
    source.blob = `${owner}/${(detachedCount += 1)}`;
    await engine.putBlob(source.blob, new Blob([fromBase64(source.base64)]));
    delete source.base64;
  });
