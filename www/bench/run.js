// Measures a built site in Chromium, prints the figures, and writes target/bench.json. `cargo xtask bench` runs it,
// as: node www/bench/run.js FOLDER PART…
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import os from "node:os";
import { join, resolve } from "node:path";
import { deflateSync, gzipSync } from "node:zlib";
import { build } from "esbuild";
import { dropFiles } from "../tests/support/drop.js";
import { ROOT, idle, startSite } from "../tests/support/site.js";
import { hugeFile } from "./huge-file.js";
import { MODELS } from "./model-list.js";
import { printTables } from "./tables.js";

const folder = resolve(process.argv[2]);
const chosen = process.argv.slice(3);
const modules = join(ROOT, "www/bench/node_modules");

async function addPeers() {
  for (const from of ["@tensorflow/tfjs-backend-wasm/dist", "onnxruntime-web/dist"].map((name) => join(modules, name))) {
    const needed = readdirSync(from).filter((name) => /^tfjs.*\.wasm$|^ort-wasm-simd-threaded\.(wasm|mjs)$/.test(name));
    for (const name of needed) cpSync(join(from, name), join(folder, "peers", name));
  }
  const external = ["fs", "path", "os", "perf_hooks", "worker_threads"];
  await build({ entryPoints: [join(ROOT, "www/bench/page.js")], outfile: join(folder, "measure.js"), bundle: true, format: "esm", external });
}

/** Calls an export of page.js in a fresh page. */
async function measure(name, argument, route = "bench.html") {
  console.error(`    ${name}`);
  const { page } = await site.open(route);
  if (route.startsWith("#/")) await page.locator(".sf-cell").first().waitFor();
  const call = async ([name, argument]) => (await import(new URL("measure.js", document.baseURI).href))[name](argument);
  return page.evaluate(call, [name, argument]).finally(() => page.context().close());
}

/** The gzipped size of each file that is fetched before a workspace shows all that `usable` selects. */
async function download(route, usable) {
  const files = new Set();
  const note = (request) => files.add(request.url().split("#")[0].slice(site.address.length) || "index.html");
  const { page } = await site.open(route, { serviceWorkers: "allow", prepare: (page) => page.context().on("request", note) });
  for (const part of usable) await page.locator(part).first().waitFor();
  page.context().off("request", note);
  await page.context().close();
  const sizes = [...files].filter((file) => /\.\w+$/.test(file)).map((file) => [file, gzipSync(readFileSync(join(folder, file))).length]);
  return { all: sizes.reduce((sum, [, size]) => sum + size, 0), ...Object.fromEntries(sizes) };
}

function amd64Link() {
  const goroot = execFileSync("go", ["env", "GOROOT"], { encoding: "utf8" }).trim();
  const text = readFileSync(join(goroot, "src/cmd/compile/internal/ssa/_gen/AMD64.rules"), "utf8");
  const state = { program: "func(x uint64) uint64 { return ^x * 8 }", inputs: { "go:x": "5" }, sets: [{ name: "AMD64.rules", text }] };
  return `#/rewrite?v=1&step=1&s=${deflateSync(JSON.stringify(state)).toString("base64url")}`;
}

/** In a browser of its own, whose peak of memory is then the file's alone. */
async function dropHugeFile() {
  console.error("    a 5 GiB file");
  const alone = await startSite({ folder });
  return hugeFile((await alone.open("#/reduce")).page, join(ROOT, "target/huge.npy")).finally(alone.close);
}

/** Runs `work` while the site serves the fetched models. */
async function withModels(work) {
  const fetched = Object.values(MODELS).map((model) => [join(process.env.STEPFOLD_MODELS ?? "", model.folder), model.folder]);
  if (!fetched.every(([from]) => existsSync(join(from, "answer.npy")))) {
    console.error("    The models are skipped. Fetch them with `cargo xtask models`.");
    return undefined;
  }
  for (const [from, name] of fetched) cpSync(from, join(folder, "models", name), { recursive: true });
  return work().finally(() => rmSync(join(folder, "models"), { recursive: true }));
}

/** From a drop on the front page, which has yet to load the whole page and the whole engine, to the overview's rows. */
async function dropToOverview(model) {
  const { page } = await site.open("#/", { reducedMotion: "reduce" });
  await idle(page);
  const start = performance.now();
  await dropFiles(page, ["model.onnx", ...model.beside, "inputs.npz"].map((name) => join(folder, "models", model.folder, name)));
  await page.waitForFunction(() => document.querySelector(".sf-overview li"));
  const waited = performance.now() - start;
  await page.context().close();
  return waited;
}

async function measureOverview() {
  const results = await measure("overview");
  for (const [name, model] of Object.entries(MODELS)) results[name].drop_to_overview_ms = await dropToOverview(model);
  return results;
}

/** By the names in xtask/src/bench.rs. */
const PARTS = {
  kernels: () => measure("kernels"),
  dtypes: () => measure("dtypes"),
  wasm64: () => measure("wasm64"),
  models: () => withModels(() => measure("models")),
  overview: () => withModels(measureOverview),
  engine: async () => ({
    jump: await measure("jumps"),
    firings: { 10_000: await measure("firings", 10_000), 100_000: await measure("firings", 100_000) },
    gallery_ms: await measure("gallery"),
  }),
  latency: async () => ({
    keystroke_p95_ms: await measure("keystrokes", undefined, "#/reduce"),
    trace_keystroke_p95_ms: await measure("traceKeystrokes", undefined, "#/trace"),
    trace_sources_ms: await measure("traceSources", undefined, "#/trace"),
    amd64_first_step_ms: await measure("firstStep", amd64Link()),
  }),
  download: async () => ({
    reduce_gzipped_bytes: await download("#/reduce", [".sf-cell"]),
    front_page_gzipped_bytes: await download("#/", [".sf-cell", ".cm-content"]),
  }),
  file: dropHugeFile,
};

await addPeers();
const site = await startSite({ folder });
try {
  const { page } = await site.open("bench.html");
  const { dependencies } = JSON.parse(readFileSync(join(modules, "../package.json"), "utf8"));
  const versions = Object.keys(dependencies).map((name) => [name, JSON.parse(readFileSync(join(modules, name, "package.json"), "utf8")).version]);
  const report = {
    browser: `Chromium ${page.context().browser().version()}`,
    system: `${os.type()} ${os.arch()}, ${os.cpus()[0].model}`,
    processors: os.availableParallelism(),
    versions: Object.fromEntries(versions),
  };
  await page.context().close();
  for (const part of chosen) {
    report[part] = await PARTS[part]();
    writeFileSync(join(ROOT, "target/bench.json"), JSON.stringify(report, null, 2) + "\n");
  }
  const { kernels, dtypes, wasm64, models, ...figures } = report;
  console.dir(figures, { depth: null });
  printTables({ kernels, dtypes, wasm64, models });
} finally {
  await site.close();
}
