// Writes work into static/portable/page.html, with the files that show it. python/stepfold/_page.py does the same.

import { download } from "../browser.js";
import { toBase64 } from "../documents/format.js";

/** It is not written as `new URL(…, import.meta.url)`, which a course's bundler would take for files to copy. */
const RELEASE = import.meta.url.replace(/js\/[^/]*$/, "");

/** @param {string} path from the folder that holds js/ and wasm/ */
async function fetched(path) {
  const response = await fetch(new URL(path, RELEASE)).catch(() => undefined);
  if (!response?.ok) throw new Error("stepfold's own files could not be loaded. Check the connection, and try again.");
  return response;
}

/** @param {string} path */
async function packed(path) {
  const stream = (await fetched(path)).body?.pipeThrough(new CompressionStream("gzip"));
  return toBase64(new Uint8Array(await new Response(stream).arrayBuffer()));
}

/** @param {import("../documents/format.js").Work} work */
export async function savePage({ workspace, state, step }) {
  const template = await (await fetched("../portable/page.html")).text();
  /** @type {string[]} */
  const paths = await (await fetched("../portable/files.json")).json();
  const site = Object.fromEntries(await Promise.all(paths.map(async (path) => [path, await packed(path)])));
  // With no `<` in it, no text of the user's can end the element that holds it.
  const content = JSON.stringify({ work: { workspace, state: JSON.parse(state), step }, files: {}, site }).replaceAll("<", "\\u003c");
  download(`stepfold-${workspace}.html`, "text/html", template.replace('"CONTENT"', () => content));
}
