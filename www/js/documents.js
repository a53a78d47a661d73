// What the site's documents ask of the browser. Their rules are in www/src/documents, whose js.rs is this file's face.

export { currentAction } from "./documents/actions.js";
export { addFile, fileAsBase64, holdFile, isTooLarge } from "./documents/files.js";
export { fromFileText, fromLink, toFileText, toFragment } from "./documents/format.js";
export { deleteOldSlots, readOldSlots } from "./documents/old-slots.js";
export { deleteRevisions, isPersistent, listSummaries, readContent, watchOtherTabs, writeRevision } from "./documents/storage.js";
export { readEntry, readSnapshot, siteKey, writeEntry, writeSnapshot } from "./documents/tab.js";

/** @typedef {import("./documents/format.js").Work} Work */

/** @type {(workspace: string, state: string, step: number) => Work} */
export const workOf = (workspace, state, step) => ({ workspace, state, step });

/** JSON text in and out, for www/src/shell/embed.rs. @param {Work} work @param {string} choices @param {import("./engine.js").Engine} engine */
export async function embedCode(work, choices, engine) {
  const { embeddingOf } = await import("./documents/embed-code.js");
  return JSON.stringify(await embeddingOf(work, JSON.parse(choices), engine));
}

/** Downloads the work as one web page. @param {Work} work */
export async function saveAsPage(work) {
  const { savePage } = await import("./portable/save-page.js");
  await savePage(work);
}
