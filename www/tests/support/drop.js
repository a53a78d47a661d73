// Drops files on a page.

/** Drops files on one element. @param {import("playwright-core").Locator} target @param {Record<string, string | ArrayLike<number>>} files by name */
export async function dropOn(target, files) {
  const encoded = Object.entries(files).map(([name, content]) => [name, Buffer.from(content).toString("base64")]);
  const dataTransfer = await target.evaluateHandle((_, encoded) => {
    const transfer = new DataTransfer();
    for (const [name, text] of encoded) transfer.items.add(new File([Uint8Array.from(atob(text), (byte) => byte.charCodeAt(0))], name));
    return transfer;
  }, encoded);
  await target.dispatchEvent("drop", { dataTransfer });
}

/** Drops files from the disk, as the system's file manager does. @param {import("playwright-core").Page} page @param {string[]} files */
export async function dropFiles(page, files, { x = 300, y = 300 } = {}) {
  const session = await page.context().newCDPSession(page);
  const data = { items: [], files, dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"]) await session.send("Input.dispatchDragEvent", { type, x, y, data });
  await session.detach();
}
