// Starts the page, or says why it cannot.

import { followSystemTheme } from "./browser.js";
import { readOldSlots } from "./documents/old-slots.js";
import { keepScrollPosition } from "./documents/tab.js";
import { Engine } from "./engine.js";
import { keepOffline } from "./offline/register.js";
import { takeModelDrops } from "./page/model-drops.js";
import { firstRequest, pageFor } from "./page/modules.js";
import { track } from "./page/pending.js";

followSystemTheme();
keepScrollPosition();

/** The smallest module with a SIMD type: one function signature that takes a v128. */
const SIMD_PROBE = Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 1, 123, 0);

const notice = /** @type {HTMLElement} */ (document.getElementById("notice"));
const dock = /** @type {HTMLElement} */ (document.getElementById("dock"));
new ResizeObserver(() => document.documentElement.style.setProperty("--sf-dock-height", `${dock.offsetHeight}px`)).observe(dock);

/** @param {string} message */
function giveUp(message) {
  notice.role = "alert";
  notice.textContent = message;
}

async function start() {
  const root = /** @type {Element} */ (document.getElementById("app"));
  const engine = new Engine({ bits: "auto" });
  // Any other address leads to Trace or to the front page, which share a module.
  const workspace = /^#\/(reduce|rewrite|check|lessons)\b/i.exec(location.hash)?.[1].toLowerCase() ?? "trace";
  // This sets the engine's module loading beside the page's.
  const warm = engine.call(firstRequest(workspace)).catch(() => {});
  /** @type {Promise<void> | undefined} */
  let takingOver;

  /** The module with every workspace takes the place of a smaller one. The engine and the documents stay. */
  async function takeOver() {
    const slow = setTimeout(() => dock.append(Object.assign(notice, { className: "sf-busy" })), 300);
    const { Site } = await pageFor("").finally(() => {
      clearTimeout(slow);
      notice.remove();
    });
    const wasInNavigation = document.activeElement?.closest("nav");
    /** @type {string} */
    const handed = await new Promise((resolve) => site.handOver(resolve));
    // Yew takes its page down, and puts one up, a moment after it is told to.
    await new Promise((resolve) => setTimeout(resolve));
    site = new Site(root, engine, handed, loadWhole);
    await new Promise((resolve) => setTimeout(resolve));
    if (wasInNavigation) /** @type {HTMLElement | null} */ (root.querySelector("nav [aria-current]"))?.focus();
  }

  /** @param {string} buttonName of the button that needed it, if one did */
  async function loadWhole(buttonName) {
    takingOver ??= track(takeOver());
    // The connection may be back by the next attempt.
    takingOver.catch(() => (takingOver = undefined));
    await takingOver;
    const button = /** @type {HTMLElement | null} */ (root.querySelector(`nav [name="${buttonName}"]`));
    button?.focus();
    button?.click();
  }

  // Only the whole page can move older work into documents.
  const [first, hasOldSlots] = await Promise.all([pageFor(workspace), readOldSlots()]);
  const { Site } = hasOldSlots ? await pageFor("") : first;
  let site = new Site(root, engine, undefined, loadWhole);
  const isWhole = hasOldSlots || (workspace !== "trace" && workspace !== "reduce");
  takeModelDrops(async (files) => {
    // This sets the whole engine loading beside the whole page.
    engine.call(firstRequest("rewrite")).catch(() => {});
    try {
      if (!isWhole) await loadWhole("");
      site.openFiles(files);
    } catch {
      dock.append(Object.assign(notice, { className: "sf-toast" }));
      giveUp("What opens a model could not be loaded. Check the connection, and drop it again.");
    }
  });
  notice.remove();
  keepOffline(warm.then(() => new Promise((resolve) => setTimeout(resolve, 1000))));
}

if (typeof WebAssembly !== "object" || !WebAssembly.validate(SIMD_PROBE)) {
  giveUp("stepfold needs WebAssembly with SIMD. Turn WebAssembly on, or use a current Chrome, Edge, Firefox or Safari.");
} else {
  track(start()).catch((error) => giveUp(`stepfold could not be loaded. Check the connection, and reload the page. (${error})`));
}
