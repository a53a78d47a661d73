// Starts the page, or says why it cannot.

import { followSystemTheme } from "./browser.js";
import { Desk, shown } from "./desk.js";
import { Engine } from "./engine.js";
import { keepOffline } from "./offline/register.js";
import { pageFor } from "./page/modules.js";

followSystemTheme();

/** The smallest module with a SIMD type: one function signature that takes a v128. */
const SIMD_PROBE = Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 1, 123, 0);

const notice = /** @type {HTMLElement} */ (document.getElementById("notice"));

/** @param {string} message */
function giveUp(message) {
  notice.role = "alert";
  notice.textContent = message;
}

async function start() {
  const [root, engine] = [/** @type {Element} */ (document.getElementById("app")), new Engine({ bits: "auto" })];
  // This sets the engine's module loading beside the page's.
  const warm = engine.call({ call: shown() === "reduce" ? "catalog" : "rewrite_sets" }).catch(() => {});
  /** @type {{ page: import("./page/modules.js").Page, site: import("../wasm/page.js").Site } | undefined} */
  let mounted;

  /** Makes sure that the module on show has this workspace. The engine and the desk outlast a change of module. @param {string} workspace */
  async function provide(workspace) {
    const slow = setTimeout(() => mounted && document.body.append(Object.assign(notice, { className: "sf-busy" })), 300);
    const page = await pageFor(workspace).finally(() => {
      clearTimeout(slow);
      if (mounted) notice.remove();
    });
    if (page === mounted?.page) return;
    const wasInNavigation = document.activeElement?.closest("nav");
    mounted?.site.handOver();
    // Yew takes its page down, and puts one up, a moment after it is told to.
    await new Promise((resolve) => setTimeout(resolve));
    mounted = { page, site: new page.Site(root, engine, desk) };
    await desk.attachment();
    notice.remove();
    if (wasInNavigation) /** @type {HTMLElement | null} */ (root.querySelector("nav [aria-current]"))?.focus();
  }

  await pageFor(shown());
  const desk = new Desk(engine, provide);
  keepOffline(warm.then(() => new Promise((resolve) => setTimeout(resolve, 1000))));
}

if (typeof WebAssembly !== "object" || !WebAssembly.validate(SIMD_PROBE)) {
  giveUp("stepfold needs WebAssembly with SIMD. Turn WebAssembly on, or use a current Chrome, Edge, Firefox or Safari.");
} else {
  start().catch((error) => giveUp(`stepfold could not be loaded. Check the connection, and reload the page. (${error})`));
}
