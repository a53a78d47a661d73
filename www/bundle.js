// Bundles the site's scripts and styles: node www/bundle.js FOLDER [--dev]
// Each file directly in www/js becomes js/NAME.js. What it reaches only through import() loads on first use.
import { basename } from "node:path";
import { build } from "esbuild";
import { lessonsAsModule } from "./lessons.js";
import { usedBootstrap, usedGlyphs } from "./trim.js";

const [outdir, flag] = process.argv.slice(2);
const shared = { bundle: true, minify: flag !== "--dev", target: ["chrome111", "firefox115", "safari16.4"] };

/** A shadow root has no `:root` or `body`, and its rem belongs to the page round it. */
async function widgetStyles() {
  const options = { entryPoints: ["static/styles/widget.css"], minify: true, external: ["*.woff2"], plugins: [usedBootstrap] };
  const { outputFiles } = await build({ ...shared, ...options, write: false });
  return outputFiles[0].text
    .replaceAll(/@font-face\{.*?\}/g, "")
    .replaceAll(/:root|(?<=[{},])body(?=[{,])/g, ".sf-widget")
    .replaceAll(/(?<![\w.])(\d*\.?\d+)rem\b/g, (_, size) => `${16 * size}px`);
}

/** The WebAssembly's bindings are built apart, into the folder beside js/. @type {import("esbuild").Plugin} */
const wasmBeside = {
  name: "wasm beside",
  setup: (bundler) => bundler.onResolve({ filter: /\/wasm\// }, ({ path }) => ({ path: `../wasm/${basename(path)}`, external: true })),
};

await Promise.all([
  build({
    ...shared,
    entryPoints: ["www/js/*.js"],
    outdir: `${outdir}/js`,
    format: "esm",
    splitting: true,
    external: ["node:*"],
    plugins: [wasmBeside, lessonsAsModule],
    define: { "globalThis.WIDGET_STYLES": JSON.stringify(await widgetStyles()), "globalThis.IS_RELEASE": String(shared.minify) },
  }),
  build({
    ...shared,
    entryPoints: ["static/styles/main.css"],
    outdir: `${outdir}/styles`,
    // Trimming the fonts takes seconds.
    plugins: shared.minify ? [usedBootstrap, usedGlyphs] : [usedBootstrap],
    loader: { ".woff2": "file" },
    assetNames: "[name]",
  }),
]);
