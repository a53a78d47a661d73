// The page's two WebAssembly modules: one with every workspace, and a smaller one with Reduce alone.

import { track } from "./pending.js";

/** @typedef {typeof import("../../wasm/page.js")} Page */

/** @type {{ whole?: Promise<Page>, reduce?: Promise<Page> }} */
const loading = {};

/** @param {Page} page */
const started = (page) => page.default().then(() => page);

/** The smallest module that has this workspace, unless the whole is on its way already. @param {string} workspace */
export function pageFor(workspace) {
  const part = workspace === "reduce" && !loading.whole ? "reduce" : "whole";
  const load = () => (part === "reduce" ? import("../../wasm/page_reduce.js") : import("../../wasm/page.js"));
  const page = (loading[part] ??= track(load().then(started)));
  // The connection may be back by the next attempt.
  page.catch(() => delete loading[part]);
  return page;
}
