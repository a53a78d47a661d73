// The way into the Export dialog. All else in this folder loads on first use.

import { track } from "../page/pending.js";

/**
 * A workspace's answer to the event `sf-export`: see www/src/export.rs.
 * @typedef {object} Offer
 * @property {string} workspace
 * @property {object} state
 * @property {number} step
 * @property {number} steps
 * @property {boolean} hidesAnswer
 * @property {import("../engine.js").Engine} engine
 */

/** @type {(question: CustomEvent, work: string, engine: import("../engine.js").Engine) => void} */
export const answerExport = (question, work, engine) => void Object.assign(question.detail, JSON.parse(work), { engine });

/** @param {Element | null} holder of the workspace */
export function openExport(holder = document.querySelector(".sf-pane:not([hidden])")) {
  const host = holder?.querySelector(".sf-host");
  if (host instanceof HTMLElement) track(import("./dialog.js").then(({ showDialog }) => showDialog(host)));
}
