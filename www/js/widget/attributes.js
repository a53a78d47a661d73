// What a <step-fold> element's attributes ask for.

import { fromLink, startOf } from "../documents/format.js";

/** @typedef {{ workspace: string, state: string | undefined, step?: number }} Opening */

/** Names the element's method that finds its work, for one whose work no attribute can hold. */
export const OPENING = Symbol("opening");
/** Those that say how to show the work, and not what it is. */
export const PRESENTATION = ["step", "autoplay", "controls", "hide-answer", "theme"];
/** HTML's own, and those that frameworks add. */
const OF_ANY_ELEMENT = new RegExp(
  "^(id|class|style|title|lang|dir|hidden|inert|slot|part|exportparts|role|tabindex|loading|accesskey|autofocus|draggable|" +
    "contenteditable|spellcheck|translate|popover|nonce|item(id|prop|ref|scope|type)|(data|aria|ng)-.*|on(?!_|-).*|_.*)$",
);
const THEMES = ["light", "dark"];
const LIBRARIES = ["NumPy", "PyTorch"];
const CONTROLS = ["form", "tools", "player"];
const CONTENT = ["state", "op", "program", "rules", "lesson", "code"];

/** @param {string} name */
const isField = (name) => !PRESENTATION.includes(name) && !OF_ANY_ELEMENT.test(name);

/** Whether an attribute of this name reaches the work as one of its inputs. HTML forgets a name's case. @param {string} name */
export const canNameInput = (name) => /^[a-z][a-z\d_-]*$/.test(name) && isField(name) && !CONTENT.includes(name);

/** An element that names no work has its text as its code. @param {Element} element */
export function fieldsOf(element) {
  const own = [...element.attributes].filter(({ name }) => isField(name));
  const fields = Object.fromEntries(own.map(({ name, value }) => [name, value]));
  const text = element.textContent ?? "";
  return text.trim() && !CONTENT.some((name) => name in fields) ? { ...fields, code: text } : fields;
}

/** Without the blank lines round it, and the indentation that it has from its page. @param {string} code */
function dedented(code) {
  const lines = code.replace(/^\s*\n/, "").trimEnd().split("\n");
  const indent = Math.min(...lines.filter((line) => line.trim()).map((line) => line.search(/\S/)));
  return lines.map((line) => line.slice(indent)).join("\n");
}

/** @param {Element} element */
export function optionsOf(element) {
  const words = (element.getAttribute("controls") ?? "player").split(/[\s,]+/).filter(Boolean);
  const unknown = words.find((word) => ![...CONTROLS, "all", "none"].includes(word));
  if (unknown) throw new Error(`controls cannot hold “${unknown}”. List some of ${CONTROLS.join(", ")}, or write all or none.`);
  const theme = element.getAttribute("theme");
  if (theme !== null && !THEMES.includes(theme)) throw new Error(`theme cannot be “${theme}”. Write light or dark, or leave it out to follow the page.`);
  const hides = (/** @type {string} */ word) => words.length > 0 && !words.includes(word) && !words.includes("all");
  return {
    hidesForm: hides("form"),
    hidesTools: hides("tools"),
    hidesPlayer: hides("player"),
    hidesAnswer: element.hasAttribute("hide-answer"),
    autoplay: element.hasAttribute("autoplay"),
    wantsResult: true,
  };
}

/** @param {Element} element */
export function stepOf(element) {
  const text = element.getAttribute("step")?.trim();
  if (text === undefined) return undefined;
  if (text === "last") return Number.MAX_SAFE_INTEGER;
  if (!/^\d+$/.test(text)) throw new Error(`step cannot be “${text}”. Write a whole number from 0, or last.`);
  return Number(text);
}

/**
 * @param {Record<string, string>} all
 * @param {import("../engine.js").Engine} engine
 * @returns {Promise<Opening>}
 */
export async function openingOf(all, engine) {
  const { state, op, program, rules, lesson, code, ...fields } = all;
  refuseMisspelt(fields);
  if (state !== undefined) {
    refuseOthers(fields, [], "state");
    const work = await fromLink(state);
    if (!work) throw new Error("state must be a link from stepfold's Share dialog, or the part of one after #.");
    return { ...work, step: startOf(work) };
  }
  if (op !== undefined) {
    const form = await engine.call({ call: "form", op, fields });
    if (form.errors) throw new Error(form.errors[0].message);
    return opening("reduce", form);
  }
  if (program !== undefined) {
    return opening("rewrite", { program, inputs: await inputsOf(fields, program, engine), sets: setsOf(rules ?? "simplify") });
  }
  if (rules !== undefined) {
    refuseOthers(fields, [], "rules to check");
    return opening("check", isNames(rules) ? { name: rules, text: await textOf(rules, engine) } : { text: rules });
  }
  if (lesson !== undefined) {
    refuseOthers(fields, ["variant"], "a lesson");
    return opening("lessons", { ...(await lessonOf(lesson.trim())), seed: seedOf(fields.variant) });
  }
  if (code !== undefined) return opening("trace", await scriptOf(dedented(code), fields, engine));
  throw new Error("Give this element code, an op, a program, rules to check, a lesson or a state.");
}

/** @type {(workspace: string, state: object) => Opening} */
const opening = (workspace, state) => ({ workspace, state: JSON.stringify(state) });

/** Such as `hide_answer`, which would otherwise be taken for an input. @param {Record<string, string>} fields */
function refuseMisspelt(fields) {
  const letters = (/** @type {string} */ name) => name.replace(/[-_]|s$/g, "");
  for (const name of Object.keys(fields)) {
    const meant = ["hide-answer", "autoplay"].find((flag) => letters(flag) === letters(name));
    if (meant) throw new Error(`There is no attribute named “${name}”. Write ${meant}.`);
  }
}

/** @param {Record<string, string>} fields @param {string[]} known @param {string} content */
function refuseOthers(fields, known, content) {
  const stray = Object.keys(fields).find((name) => !known.includes(name));
  if (stray) throw new Error(`There is no attribute named “${stray}”. With ${content}, there are ${[...known, ...PRESENTATION].join(", ")}.`);
}

/**
 * The text of each input, under the key that the workspace has for it. HTML forgets a name's case.
 * @param {Record<string, string>} fields
 * @param {string} program
 * @param {import("../engine.js").Engine} engine
 */
async function inputsOf(fields, program, engine) {
  const session = engine.freshName();
  const read = await engine.call({ call: "rewrite_open", session, program: { text: program } }).finally(() => engine.close(session));
  /** @type {string[]} */
  const keys = (read.inputs ?? []).map((/** @type {{ key: string }} */ { key }) => key);
  const nameOf = (/** @type {string} */ key) => key.replace(/^go:/, "").toLowerCase();
  // A program that cannot be read names no inputs, and the workspace says what is wrong with it.
  if (keys.length === 0 && (read.errors ?? read.program.problems).length > 0) return fields;
  refuseOthers(fields, keys.map(nameOf), "this program");
  return Object.fromEntries(keys.filter((key) => Object.hasOwn(fields, nameOf(key))).map((key) => [key, fields[nameOf(key)]]));
}

/**
 * Trace's state for some code, with its settings and the inputs that it names.
 * @param {string} code
 * @param {Record<string, string>} all
 * @param {import("../engine.js").Engine} engine
 */
async function scriptOf(code, { library: named, decimals, ...fields }, engine) {
  const library = LIBRARIES.find((name) => name.toLowerCase() === named?.trim().toLowerCase());
  if (named !== undefined && !library) throw new Error(`library cannot be “${named}”. Write ${LIBRARIES.join(" or ")}.`);
  if (!/^[0-6]$/.test(decimals?.trim() ?? "0")) throw new Error(`decimals cannot be “${decimals}”. Write a whole number from 0 to 6.`);
  const script = { code, library, decimals: decimals && Number(decimals) };
  if (Object.keys(fields).length === 0) return script;
  const session = engine.freshName();
  const read = await engine.call({ call: "trace_open", session, program: { text: code }, library }).finally(() => engine.close(session));
  /** @type {string[]} */
  const names = (read.inputs ?? []).map((/** @type {{ name: string }} */ { name }) => name);
  // Code that cannot be read names no inputs, and the workspace says what is wrong with it.
  if (read.errors || read.is_stale) return script;
  refuseOthers(fields, [...names.map((name) => name.toLowerCase()), "library", "decimals"], "this code");
  const given = names.filter((name) => Object.hasOwn(fields, name.toLowerCase()));
  const twin = given.find((name, at) => given.slice(0, at).some((other) => other.toLowerCase() === name.toLowerCase()));
  if (twin) throw new Error(`Another input differs from “${twin}” only in case, which HTML forgets. Rename one.`);
  return { ...script, inputs: Object.fromEntries(given.map((name) => [name, { text: fields[name.toLowerCase()] }])) };
}

/** A rule has brackets, and the name of a set has none. @param {string} rules */
export const isNames = (rules) => !rules.includes("(");

/** @param {string} rules */
const setsOf = (rules) =>
  isNames(rules) ? rules.split(/[\s,]+/).filter(Boolean).map((name) => ({ name })) : [{ name: "my rules", text: rules }];

/** @param {string} name @param {import("../engine.js").Engine} engine */
async function textOf(name, engine) {
  if (setsOf(name).length > 1) throw new Error("Without a program, rules names one set to check. Give each set an element of its own.");
  /** @type {{ name: string, text: string }[]} */
  const sets = (await engine.call({ call: "rewrite_sets" })).sets;
  const set = sets.find((each) => each.name === name.trim());
  if (!set) throw new Error(`There is no rule set named “${name}”. Write rules, or one of ${sets.map((each) => each.name).join(", ")}.`);
  return set.text;
}

function seedOf(variant = "0") {
  if (/^\d{1,9}$/.test(variant.trim())) return Number(variant);
  throw new Error(`variant cannot be “${variant}”. Write a whole number of up to nine digits.`);
}

/** @param {string} lesson a built-in lesson's name, or the address of a file */
async function lessonOf(lesson) {
  if (/^[\w-]+$/.test(lesson)) return { lesson };
  const response = await fetch(lesson, { cache: "no-cache" }).catch(() => undefined);
  if (!response?.ok) {
    const advice = response
      ? "On GitHub Pages, the top folder of the site needs an empty file named .nojekyll."
      : "Its host must allow other origins, and so must connect-src in this page's Content-Security-Policy.";
    throw new Error(`The lesson at ${lesson} could not be loaded. Check its address. ${advice}`);
  }
  return { text: await response.text() };
}
