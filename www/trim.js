// esbuild plugins that leave out what the site never uses of Bootstrap and of the fonts.
import { readFile } from "node:fs/promises";
import { PurgeCSS } from "purgecss";
import subsetFont from "subset-font";

/** A class is kept if its whole name stands anywhere in these. */
const MARKUP = ["www/src/**/*.rs", "www/js/**/*.js", "static/*.html", "index.html"];
/** Elements are one word, and are all kept, since a lesson may hold any. */
const ELEMENTS = /^[a-z]+\d?$/;
/** These are put together from parts. */
const STATES = ["valid", "invalid"].flatMap((state) => [`is-${state}`, `${state}-feedback`, `${state}-tooltip`]);
const ATTRIBUTES = "class data-bs-theme disabled hidden href list multiple readonly role size tabindex title type".split(" ");

/** @type {Promise<string> | undefined} */
let bootstrap;

/** @type {import("esbuild").Plugin} */
export const usedBootstrap = {
  name: "used Bootstrap",
  setup: (bundler) =>
    bundler.onLoad({ filter: /bootstrap\.css$/ }, async ({ path }) => {
      const options = { content: MARKUP, css: [{ raw: await readFile(path, "utf8") }], safelist: [ELEMENTS, ...STATES], dynamicAttributes: ATTRIBUTES };
      bootstrap ??= new PurgeCSS().purge(options).then(([{ css }]) => css);
      return { contents: await bootstrap, loader: "css" };
    }),
};

/** Every character stays. Ligatures go, which would hide what was typed, and so do weights that no style asks for. @type {import("esbuild").Plugin} */
export const usedGlyphs = {
  name: "used glyphs",
  setup: (bundler) =>
    bundler.onLoad({ filter: /\.woff2$/ }, async ({ path }) => {
      const characters = String.fromCharCode(...Array(0xd800).keys());
      const options = { targetFormat: "woff2", variationAxes: { wght: { min: 400, max: 750 } }, keepFeatures: ["kern", "tnum", "mark", "ccmp"] };
      return { contents: await subsetFont(await readFile(path), characters, options), loader: "file" };
    }),
};
