// Drops files from the disk on a page, as the system's file manager does.

/** @param {import("playwright-core").Page} page @param {string[]} files */
export async function dropFiles(page, files, { x = 300, y = 300 } = {}) {
  const session = await page.context().newCDPSession(page);
  const data = { items: [], files, dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"]) await session.send("Input.dispatchDragEvent", { type, x, y, data });
  await session.detach();
}
