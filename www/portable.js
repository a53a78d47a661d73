// Makes js/portable.js of a built site stand alone: with its chunks, its worker and its fonts in it, it asks for no file.
import { readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { build } from "esbuild";

/** @type {import("esbuild").Plugin} */
const fontsWithin = {
  name: "fonts within",
  setup: (bundler) =>
    bundler.onLoad({ filter: /\.js$/ }, ({ path }) => {
      const asData = (/** @type {string} */ _, /** @type {string} */ font) =>
        `new URL("data:font/woff2;base64,${readFileSync(join(dirname(path), font), "base64")}")`;
      return { contents: readFileSync(path, "utf8").replaceAll(/new URL\("([^"]+\.woff2)", ?import\.meta\.url\)/g, asData) };
    }),
};

/** @param {string} site the folder that holds js/, styles/ and wasm/ */
export async function makePortable(site) {
  // wasm-bindgen lists a module once for each function that it takes from it.
  /** @type {import("esbuild").BuildOptions} */
  const shared = { bundle: true, minify: true, target: "es2022", logOverride: { "duplicate-object-key": "silent" } };
  const workerPath = join(site, "js/portable-worker.js");
  // A page that is opened from disk can start only a classic worker, which has no `import.meta`.
  const worker = await build({ ...shared, entryPoints: [workerPath], format: "iife", define: { "import.meta.url": '""' }, write: false });
  rmSync(workerPath);
  const path = join(site, "js/portable.js");
  await build({
    ...shared,
    entryPoints: [path],
    outfile: path,
    allowOverwrite: true,
    format: "esm",
    // It starts the whole page first, and so never asks for a part.
    external: ["*/page_reduce.js", "*/page_trace.js"],
    plugins: [fontsWithin],
    define: { "globalThis.WORKER_SCRIPT": JSON.stringify(worker.outputFiles[0].text) },
  });
}
