// Measures dist/ in Chromium, prints the figures, and writes target/bench.json. `cargo xtask bench` runs it.
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import os from "node:os";
import { join } from "node:path";
import { deflateSync, gzipSync } from "node:zlib";
import { build } from "esbuild";
import { ROOT, startSite } from "../tests/support/site.js";
import { hugeFile } from "./huge-file.js";

const [folder, modules] = [join(ROOT, "target/bench-site"), join(ROOT, "www/bench/node_modules")];

async function layOutSite() {
  rmSync(folder, { recursive: true, force: true });
  cpSync(join(ROOT, "dist"), folder, { recursive: true });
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

async function download(route, usable) {
  const files = new Set();
  const note = (request) => files.add(request.url().split("#")[0].slice(site.address.length) || "index.html");
  const { page } = await site.open(route, { serviceWorkers: "allow", prepare: (page) => page.context().on("request", note) });
  for (const part of usable) await page.locator(part).first().waitFor();
  page.context().off("request", note);
  const browser = page.context().browser().version();
  await page.context().close();
  const sizes = [...files].filter((file) => /\.\w+$/.test(file)).map((file) => [file, gzipSync(readFileSync(join(folder, file))).length]);
  return { browser, bytes: { all: sizes.reduce((sum, [, size]) => sum + size, 0), ...Object.fromEntries(sizes) } };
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

await layOutSite();
const site = await startSite({ folder });
try {
  const { browser, bytes } = await download("#/reduce", [".sf-cell"]);
  const { dependencies } = JSON.parse(readFileSync(join(modules, "../package.json"), "utf8"));
  const versions = Object.keys(dependencies).map((name) => [name, JSON.parse(readFileSync(join(modules, name, "package.json"), "utf8")).version]);
  const report = {
    browser: `Chromium ${browser}`,
    system: `${os.type()} ${os.arch()}, ${os.cpus()[0].model}`,
    processors: os.availableParallelism(),
    versions: Object.fromEntries(versions),
    download_gzipped_bytes: bytes,
    keystroke_p95_ms: await measure("keystrokes", undefined, "#/reduce"),
    front_page_download_gzipped_bytes: (await download("#/", [".sf-cell", ".cm-content"])).bytes,
    trace_keystroke_p95_ms: await measure("traceKeystrokes", undefined, "#/trace"),
    trace_sources_ms: await measure("traceSources", undefined, "#/trace"),
    jump: await measure("jumps"),
    firings: { 10_000: await measure("firings", 10_000), 100_000: await measure("firings", 100_000) },
    amd64_first_step_ms: await measure("firstStep", amd64Link()),
    gallery_ms: await measure("gallery"),
    kernels: await measure("kernels"),
    huge_file: await dropHugeFile(),
  };
  writeFileSync(join(ROOT, "target/bench.json"), JSON.stringify(report, null, 2) + "\n");

  const { kernels, ...figures } = report;
  const round = (value) => Number(value.toFixed(2));
  const lead = ({ ours_ms, peers_ms }) => Math.min(...Object.values(peers_ms)) / ours_ms;
  const row = (kernel) => {
    const { ours_ms, wasm64_ms, read_ms, peers_ms, quartiles: { ours } } = kernel;
    const cells = { ours: ours_ms, spread: ours.high - ours.low, wasm64: wasm64_ms, "plain read": read_ms, ...peers_ms, "fastest peer ÷ ours": lead(kernel) };
    return [kernel.name, Object.fromEntries(Object.entries(cells).filter(([, ms]) => Number.isFinite(ms)).map(([name, ms]) => [name, round(ms)]))];
  };
  console.dir(figures, { depth: null });
  console.table(Object.fromEntries(kernels.map(row)));
  const leads = kernels.map(lead).filter(Number.isFinite);
  console.log(`Geometric mean of the last column: ${round(Math.exp(leads.reduce((sum, each) => sum + Math.log(each), 0) / leads.length))}`);
  for (const { name, excused } of kernels) for (const [peer, why] of Object.entries(excused)) console.log(`${name}: no time for ${peer}: ${why}`);
} finally {
  await site.close();
}
