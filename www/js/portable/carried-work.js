// Opens work that came with its files, as it does from Python or in a page that is one file.

import { startOf } from "../documents/format.js";

/**
 * @typedef {object} CarriedWork
 * @property {string} workspace
 * @property {any} state Its files are `{ blob: NAME }`.
 * @property {number} [step]
 * @property {object[]} [positional] Inputs of a program that have no name. They fill those that `state` leaves open, in order.
 */

/**
 * @param {CarriedWork} carried
 * @param {Record<string, Blob>} files
 * @param {import("../engine.js").Engine} engine
 * @param {string} owner Closing this name frees the files.
 * @returns {Promise<import("../widget/attributes.js").Opening>}
 */
export async function openingOfCarried(carried, files, engine, owner) {
  const withOwner = (/** @type {string} */ key, /** @type {unknown} */ value) =>
    key === "blob" && typeof value === "string" && Object.hasOwn(files, value) ? `${owner}/${value}` : value;
  /** @type {CarriedWork} */
  const { workspace, state, step, positional } = JSON.parse(JSON.stringify(carried, withOwner));
  await Promise.all(Object.entries(files).map(([name, file]) => engine.putBlob(`${owner}/${name}`, file)));
  if (positional) state.inputs = await namedInputs(state, positional, engine);
  const work = { workspace, state: JSON.stringify(state), step: step ?? 0 };
  return { ...work, step: step === undefined ? undefined : startOf(work) };
}

/** @param {any} script Trace's state @param {object[]} positional @param {import("../engine.js").Engine} engine */
async function namedInputs({ file, files, inputs }, positional, engine) {
  if (positional.length + Object.keys(inputs).length === 0) return inputs;
  const session = engine.freshName();
  const opened = await engine.call({ call: "trace_open", session, program: file, feed: { files } }).finally(() => engine.close(session));
  /** @type {string[]} */
  const names = (opened.inputs ?? []).map((/** @type {{ name: string }} */ { name }) => name);
  // A program that cannot be read names no inputs, and the workspace says what is wrong with it.
  if (names.length === 0 && (opened.errors ?? opened.problems).length > 0) return inputs;
  const listed = names.length > 0 ? `Its inputs are ${names.join(", ")}.` : "It takes none.";
  const stray = Object.keys(inputs).find((name) => !names.includes(name));
  if (stray) throw new Error(`${file.name} has no input named “${stray}”. ${listed}`);
  const open = names.filter((name) => !Object.hasOwn(inputs, name));
  if (positional.length > open.length) throw new Error(`${file.name} was given too many inputs. ${listed}`);
  return { ...inputs, ...Object.fromEntries(positional.map((input, at) => [open[at], input])) };
}
