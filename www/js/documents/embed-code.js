// The HTML that puts a piece of work in another page: in readable attributes where it fits them, and else as its state.

import { canNameInput, isNames } from "../widget/attributes.js";
import { startOf, toFragment } from "./format.js";

/** @typedef {import("../engine.js").Engine} Engine */
/** @typedef {[name: string, value: string][]} Attributes */
/**
 * @typedef {object} Choices What the Embed dialog offers.
 * @property {"first" | "here" | "last"} start
 * @property {boolean} player
 * @property {boolean} form
 * @property {boolean} tools
 * @property {boolean} autoplay
 * @property {boolean} hidesAnswer
 * @property {boolean} asIframe
 */

/** Nobody reads more, and the state is compressed. */
const LONGEST_READABLE = 4000;
const SESSION = "embedding";

/** @param {Engine} engine @param {{ call: string, [field: string]: unknown }} request */
const tried = (engine, request) => engine.call({ ...request, session: SESSION }).finally(() => engine.close(SESSION));

/** A plain nested list means the same on one line. @param {string} text */
const onOneLine = (text) => (/^\[[^#/]*$/.test(text) ? text.replace(/,\s*\n\s*/g, ", ") : text);

/** @type {(content: Attributes, inputs: Attributes) => Attributes | undefined} */
const withInputs = (content, inputs) =>
  inputs.every(([name]) => canNameInput(name)) ? content.concat(inputs.map(([name, text]) => [name, onOneLine(text)])) : undefined;

/**
 * The attributes that give a workspace this state, if there are such.
 * @type {Record<string, (state: any, engine: Engine) => Promise<Attributes | undefined>>}
 */
const READABLE = {
  async reduce(form, engine) {
    if (form.view) return undefined;
    /** @type {Attributes | undefined} */
    const fields = (await engine.call({ call: "form_fields", form })).fields ?? undefined;
    return fields && withInputs([["op", form.op]], fields.map(([name, text]) => [name.toLowerCase().replaceAll(" ", "-"), text]));
  },

  async trace({ code, library, decimals, inputs = {}, ...more }) {
    /** @type {[string, { text: string, file?: object }][]} */
    const given = Object.entries(inputs);
    const fitsAttributes = given.every(([name, { file }]) => !file && !["library", "decimals"].includes(name));
    // The element would take blank lines and indentation at the start for its page's.
    if (Object.keys(more).length > 0 || /^\s/.test(code) || !fitsAttributes) return undefined;
    const settings = Object.entries({ code, library, decimals }).filter(([, value]) => value !== undefined);
    return withInputs(settings.map(([name, value]) => [name, String(value)]), given.map(([name, { text }]) => [name, text]));
  },

  async rewrite({ program, inputs, sets, ...more }, engine) {
    if (Object.values(more).some((value) => (Array.isArray(value) ? value.length > 0 : value))) return undefined;
    const rules = rulesOf(sets);
    /** @type {{ key: string, name: string }[] | undefined} */
    const needed = (await tried(engine, { call: "rewrite_open", program: { text: program } })).inputs;
    if (rules === undefined || !needed) return undefined;
    const given = needed.filter(({ key }) => inputs[key]?.trim());
    return withInputs([["program", program], ["rules", rules]], given.map(({ key }) => [key.replace(/^go:/, ""), inputs[key]]));
  },

  async check({ name, text }, engine) {
    const language = async (/** @type {string} */ name) => (await tried(engine, { call: "check_open", rules: { name, text } })).language;
    // A file's name can tell which of Go's targets its rules are for.
    return !isNames(text) && (await language(name)) === (await language("")) ? [["rules", text.trimEnd()]] : undefined;
  },

  async lessons({ mode, lesson, seed }) {
    if (mode === "index" || !lesson) return undefined;
    return seed > 0 ? [["lesson", lesson], ["variant", String(seed)]] : [["lesson", lesson]];
  },
};

/** The attribute holds built-in sets, or one set of the user's that is no file. @param {{ name: string, text?: string | null }[]} sets */
function rulesOf(sets) {
  if (sets.every(({ text }) => typeof text !== "string")) return sets.map(({ name }) => name).join(" ");
  const [{ name, text }, ...others] = sets;
  return text && others.length === 0 && !isNames(text) && !name.endsWith(".rules") ? text.trimEnd() : undefined;
}

/** @param {import("./format.js").Work} work @param {Engine} engine @returns {Promise<Attributes>} */
async function contentOf(work, engine) {
  const readable = work.state.length <= LONGEST_READABLE && (await READABLE[work.workspace](JSON.parse(work.state), engine));
  if (readable) return readable;
  const fragment = await toFragment({ ...work, step: 0 });
  if (!fragment) throw new Error("This is too large to embed. Save it as a file from Share, and put that on your page.");
  return [["state", fragment.slice(1)]];
}

/** Those that are not the element's defaults. @param {import("./format.js").Work} work @param {Choices} choices @returns {Attributes} */
function presentationOf(work, choices) {
  const step = { first: 0, here: work.step, last: "last" }[choices.start];
  const hasPlayer = startOf(work) !== undefined;
  const controls = /** @type {const} */ (["player", "form", "tools"]).filter((name) => choices[name] && (hasPlayer || name !== "player"));
  const isUsual = controls.join() === (hasPlayer ? "player" : "");
  /** @type {[boolean, string, string][]} */
  const all = [
    [step !== 0, "step", String(step)],
    [!isUsual, "controls", controls.join(" ") || "none"],
    [choices.autoplay, "autoplay", ""],
    [choices.hidesAnswer, "hide-answer", ""],
  ];
  return all.filter(([isSet]) => isSet).map(([, name, value]) => [name, value]);
}

/** A blank line would end the HTML in a page that is written in Markdown. @param {string} text */
const quoted = (text) => `"${text.replaceAll("&", "&amp;").replaceAll('"', "&quot;").replaceAll("<", "&lt;").replace(/\n(?=\s*\n)/g, "&#10;")}"`;

/**
 * The code to paste, the element alone, and what the teacher should know.
 * @param {import("./format.js").Work} work
 * @param {Choices} choices
 * @param {Engine} engine
 */
export async function embeddingOf(work, choices, engine) {
  const attributes = [...(await contentOf(work, engine)), ...presentationOf(work, choices)];
  const spelled = attributes.map(([name, value]) => (value === "" && name !== "rules" ? name : `${name}=${quoted(value)}`));
  const tag = `<step-fold ${spelled.join(" ")}></step-fold>`;
  const address = (/** @type {string} */ path) => quoted(new URL(path, location.href).href);
  const code = choices.asIframe
    ? `<iframe title="stepfold" width="100%" height="600" style="border: 0" src=${address(`embed.html#${new URLSearchParams(attributes)}`)}></iframe>`
    : `<script type="module" src=${address("widget.js")}></script>\n${tag}`;
  const notes = [];
  if (/^(localhost|127\.[\d.]+|\[::1\])$/.test(location.hostname)) {
    notes.push("This address works only on your computer. For a class, copy the dist folder to your site, and point src at that copy.");
  }
  if (work.workspace === "lessons" && attributes[0][0] === "state" && JSON.parse(work.state).mode !== "index") {
    notes.push('The tag holds your whole lesson. To keep it editable, save it beside your page and write lesson="FILE.md" in place of state.');
  }
  return { code, tag, notes };
}
