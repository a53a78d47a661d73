// The page's WebAssembly modules: one with every workspace, and smaller ones with Reduce alone and with Trace alone.

import { track } from "./pending.js";

/** @typedef {typeof import("../../wasm/page.js")} Page */

const LOADERS = {
  whole: () => import("../../wasm/page.js"),
  reduce: () => import("../../wasm/page_reduce.js"),
  trace: () => import("../../wasm/page_trace.js"),
};

/** @type {{ [part in keyof typeof LOADERS]?: Promise<Page> }} */
const loading = {};

/** A cheap request that sets the engine's module for a workspace loading. @param {string} workspace */
export const firstRequest = (workspace) =>
  workspace === "trace" ? { call: "trace_line", session: "" } : { call: workspace === "reduce" ? "catalog" : "rewrite_sets" };

/** @param {Page} page */
const started = (page) => page.default().then(() => page);

/** The smallest module that has this workspace, unless the whole is on its way already. @param {string} workspace */
export function pageFor(workspace) {
  const part = (workspace === "reduce" || workspace === "trace") && !loading.whole ? workspace : "whole";
  const page = (loading[part] ??= track(LOADERS[part]().then(started)));
  // The connection may be back by the next attempt.
  page.catch(() => delete loading[part]);
  return page;
}
