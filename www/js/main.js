// Starts the page, or says why it cannot.

import { followSystemTheme } from "./browser.js";
import { keepOffline } from "./offline/register.js";

followSystemTheme();

/** The smallest module with a SIMD type: one function signature that takes a v128. */
const SIMD_PROBE = Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 1, 123, 0);

const notice = /** @type {HTMLElement} */ (document.getElementById("notice"));

/** @param {string} message */
function giveUp(message) {
  notice.role = "alert";
  notice.textContent = message;
}

if (typeof WebAssembly !== "object" || !WebAssembly.validate(SIMD_PROBE)) {
  giveUp("stepfold needs WebAssembly with SIMD. Turn WebAssembly on, or use a current Chrome, Edge, Firefox or Safari.");
} else {
  try {
    const page = await import("../wasm/page.js");
    await page.default();
    page.mount(/** @type {Element} */ (document.getElementById("app")));
    notice.remove();
    keepOffline();
  } catch (error) {
    giveUp(`stepfold could not be loaded. Check the connection, and reload the page. (${error})`);
  }
}
