// Looks inside dropped folders.

const DEEPEST = 3;

/** @param {FileSystemEntry} entry @param {string} suffix @param {number} depth @returns {Promise<File[]>} */
async function filesIn(entry, suffix, depth) {
  if (entry.isFile) {
    if (!entry.name.endsWith(suffix)) return [];
    return [await new Promise((resolve, reject) => /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject))];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const files = [];
  while (depth < DEEPEST) {
    /** @type {FileSystemEntry[]} A folder is read in batches, up to an empty one. */
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) break;
    for (const inner of batch) files.push(...(await filesIn(inner, suffix, depth + 1)));
  }
  return files;
}

/**
 * The dropped files, and those in dropped folders whose names end in `suffix`. Call it during the `drop` event.
 * @param {DataTransfer} transfer
 * @param {string} suffix
 */
export async function droppedWithin(transfer, suffix) {
  const found = [...transfer.items].map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? filesIn(entry, suffix, 0) : (item.getAsFile() ?? []);
  });
  return (await Promise.all(found)).flat();
}
