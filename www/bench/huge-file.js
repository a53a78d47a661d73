// Gives Reduce a 5 GiB .npy, as a user would, and watches the time and the memory.
import assert from "node:assert/strict";
import { closeSync, openSync, readFileSync, rmSync, statSync, writeSync } from "node:fs";
import { freemem } from "node:os";
import { randomFloats } from "../js/bench/kernels.js";
import { npyHeader } from "../js/reduce/npy.js";
import { holds, sentence } from "../tests/support/reduce.js";
import { button } from "../tests/support/site.js";

const [ROWS, COLUMNS, ROWS_AT_ONCE] = [32768, 40960, 64];

/** Random values below 1, but for a 7 in the very last cell. */
function write(path) {
  const [file, band] = [openSync(path, "w"), randomFloats([ROWS_AT_ONCE, COLUMNS])];
  writeSync(file, npyHeader("<f4", [ROWS, COLUMNS]));
  for (let row = 0; row < ROWS; row += ROWS_AT_ONCE) {
    if (row + ROWS_AT_ONCE === ROWS) band[band.length - 1] = 7;
    writeSync(file, band);
  }
  closeSync(file);
}

/** The sum of the peaks of all the browser's processes, as Linux has noted them. */
async function peakBytes(browser) {
  const { processInfo } = await (await browser.newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
  const peakOf = ({ id }) => 1024 * Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${id}/status`, "utf8"))[1]);
  return processInfo.map(peakOf).reduce((sum, peak) => sum + peak);
}

/** `page` shows Reduce's first example, which is Max over axis 1. */
export async function hugeFile(page, path) {
  if (process.platform !== "linux" || freemem() < 7 * 2 ** 30) return "skipped: it needs Linux and 7 GiB of free memory";
  write(path);
  try {
    const [start, bytes, shares] = [performance.now(), statSync(path).size, new Set()];
    const note = () => page.getByRole("progressbar").getAttribute("aria-valuenow", { timeout: 500 }).then((share) => share && shares.add(share), () => {});
    const watching = setInterval(note, 500);
    await page.locator(".sf-reduce input[type=file]").setInputFiles(path);
    const shown = page.getByText(`of ${(ROWS * COLUMNS).toLocaleString("en")}`).waitFor({ timeout: 300_000 });
    const failure = await shown.finally(() => clearInterval(watching)).then(() => undefined, () => page.locator("body").innerText());
    // The other figures are worth having without this one.
    if (failure) return `failed: after five minutes the bar had reached ${[...shares].at(-1)}, and the page said: ${failure}`;
    const open_ms = performance.now() - start;
    await page.getByText("moved to its 64-bit engine").waitFor();
    assert.ok(shares.size > 1, "The progress bar did not move.");

    await button(page, "First step").click();
    await holds(sentence(page), /^Max works along/);
    await button(page, "Last step").click();
    await holds(sentence(page), new RegExp(`x\\[${ROWS - 1}, ${COLUMNS - 1}\\] is 7, .* becomes 7`));
    await button(page, "Previous step").click();
    await holds(sentence(page), new RegExp(`x\\[${ROWS - 1}, ${COLUMNS - 2}\\]`));
    return { bytes, open_ms, peak_over_size: (await peakBytes(page.context().browser())) / bytes };
  } finally {
    rmSync(path);
  }
}
