// The measurements that are made inside the page. Each engine runs on the page's own thread, as the peers do.
import { ask, loadKernels, race, randomFloats, stepfold } from "../js/bench/kernels.js";
import { Module } from "../js/worker/module.js";
import { raceModels } from "./models.js";
import { seeModels } from "./overview.js";
import { startPeers } from "./peers.js";
import { plainRead } from "./plain-read.js";

/** A module is started once for each address, so a new `query` gives new memory. */
async function startEngine(bits, query = "") {
  const bindings = await import(new URL(`../wasm/engine${bits}.js${query}`, document.styleSheets[0].href).href);
  const { memory } = await bindings.default();
  const module = new Module(bindings);
  return {
    // The page sends its requests as text.
    call: (request) => JSON.parse(module.answer({ json: JSON.stringify(request) })),
    putBlob: (blob, data) => module.answer({ blob, data }),
    takeBlob: (take) => module.answer({ take }),
    bytes: () => memory.buffer.byteLength,
  };
}

/** Sums in another order differ in their last digits. */
const agree = (ours, theirs) =>
  ours.length === theirs.length && ours.every((value, at) => Math.abs(Number(value) - Number(theirs[at])) <= 1e-3 * Math.abs(Number(value)));

/** Races the contestants that `enter` gives for each kernel, and gives their timings by the kernel's name. */
async function raceEach(enter) {
  const results = {};
  for (const kernel of await loadKernels()) {
    const field = await enter(kernel);
    // The browser optimises a function only once it has run for a while.
    await race(field, 5);
    results[kernel.name] = await race(field);
    for (const contestant of Object.values(field)) await contestant.close();
  }
  return results;
}

/** Each float32 kernel beside the peers that have it, and beside a plain read if that is its limit. */
export async function kernels() {
  const engine = await startEngine(32);
  const peers = await startPeers();
  return raceEach(async (kernel) => {
    const inputs = kernel.shapes.map(randomFloats);
    const field = { stepfold: await stepfold(engine, kernel, inputs) };
    await field.stepfold.run();
    const expected = await field.stepfold.values();
    for (const [name, enter] of Object.entries(peers)) {
      const peer = await enter(kernel, inputs);
      if (peer && !agree(expected, await peer.values())) throw new Error(`${name} disagrees on ${kernel.name}.`);
      if (peer) field[name] = peer;
    }
    if (kernel.onlyReads) field.read = await plainRead(inputs.at(-1));
    return field;
  });
}

export async function dtypes() {
  const engine = await startEngine(32);
  return raceEach(async (kernel) => {
    const field = {};
    for (const dtype of ["float32", "float64", "float16", "bfloat16", ...(kernel.needsFloats ? [] : ["int32"])]) {
      field[dtype] = await stepfold(engine, kernel, dtype);
    }
    return field;
  });
}

export async function wasm64() {
  const engines = [await startEngine(32), await startEngine(64)];
  return raceEach(async (kernel) => {
    const inputs = kernel.shapes.map(randomFloats);
    const [wasm32, wasm64] = await Promise.all(engines.map((engine) => stepfold(engine, kernel, inputs)));
    await Promise.all([wasm32.run(), wasm64.run()]);
    const [ours, theirs] = [await wasm32.values(), await wasm64.values()];
    if (!ours.every((value, at) => Object.is(value, theirs[at]))) throw new Error(`The builds disagree on ${kernel.name}.`);
    return { wasm32, wasm64 };
  });
}

export async function models() {
  await startPeers();
  return raceModels(() => startEngine(32, `?${Math.random()}`));
}

export const overview = () => seeModels(() => startEngine(32, `?${Math.random()}`));

async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** For each op on 16 million elements: the slowest of 50 seeded jumps, and by how much they grew the engine's memory. */
export async function jumps() {
  const [engine, shape, results] = [await startEngine(32), [4096 * 4096], {}];
  const data = randomFloats(shape);
  const along = { axis: "0" };
  // The last has no typed kernel.
  const cases = { Sum: along, Max: along, ArgMax: along, Cumsum: along, TopKV2: { k: "8" }, Softmax: {}, Prod: along, "Sum, pairwise": { ...along, order: "pairwise" } };
  for (const [name, fields] of Object.entries(cases)) {
    const op = name.split(",")[0];
    const contestant = await stepfold(engine, { op, shapes: [shape], fields }, [data]);
    const { steps } = await contestant.run();
    const frame = (step) => ask(engine, { call: "reduce_frame", session: "bench", step });
    await frame(1);
    const [before, times] = [engine.bytes(), []];
    for (const share of [1, ...randomFloats([49]).reverse()]) times.push(await timed(() => frame(Math.floor(share * steps))));
    results[name] = { slowest_ms: Math.max(...times), median_ms: times.sort((a, b) => a - b)[25], grown_bytes: engine.bytes() - before };
    await contestant.close();
  }
  return results;
}

/** A chain of negations, each of which one rule rewrites once, in a session that keeps every step. */
export async function firings(count) {
  const line = (_, at) => `%v${at + 1} = "tf.Neg"(%v${at}) : (tensor<f32>) -> tensor<f32>`;
  const text = `func.func @main(%v0: tensor<f32>) -> tensor<f32> {\n${Array.from({ length: count }, line).join("\n")}\nreturn %v${count} : tensor<f32>\n}`;
  const engine = await startEngine(32);
  const rules = [{ name: "bench", text: "(tf.Neg x) => (tf.Abs x)" }];
  const before = engine.bytes();
  let reply;
  const ms = await timed(async () => (reply = await ask(engine, { call: "rewrite_open", session: "bench", program: { text }, rules })));
  await engine.call({ call: "close", name: "bench" });
  if (reply.run?.last !== count) throw new Error(`${reply.run?.last} rules fired, not ${count}.`);
  return { ms, grown_bytes: engine.bytes() - before };
}

/** For each wrong rule of the gallery, how long it takes to refute. */
export async function gallery() {
  const engine = await startEngine(32);
  const times = [];
  for (const { file, wrong } of await (await fetch("examples/gallery.json")).json()) {
    let reply;
    times.push(await timed(async () => (reply = await ask(engine, { call: "check", rules: { name: file, text: wrong.join("\n") } }))));
    if (!reply.rules.some(({ verdict }) => verdict === "refuted")) throw new Error(`${file} was not refuted.`);
  }
  return times;
}

/** From each of 60 edits of Reduce's tensor to the frame after its picture has changed: the 95th percentile. */
export async function keystrokes() {
  const [field, scene, times] = [document.querySelector(".sf-reduce textarea"), document.querySelector(".sf-scene"), []];
  for (let value = 10; value < 70; value++) {
    const edit = async () => {
      field.value = `[[${value}, 9, 4], [7, 1, 8]]`;
      field.dispatchEvent(new InputEvent("input", { bubbles: true }));
      while (!scene.textContent.includes(value)) await new Promise((resolve) => setTimeout(resolve));
      await new Promise(requestAnimationFrame);
    };
    times.push(await timed(edit));
  }
  return times.sort((a, b) => a - b)[57];
}

/** Replaces Trace's code from `from` to its end, as typing does. */
function retype(from, text) {
  const content = document.querySelector(".sf-trace .cm-content");
  content.focus();
  getSelection().selectAllChildren(from ?? content);
  document.dispatchEvent(new Event("selectionchange"));
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  content.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
}

async function drawn(isThere) {
  while (!isThere()) await new Promise((resolve) => setTimeout(resolve));
  await new Promise(requestAnimationFrame);
}

const traceText = (part) => document.querySelector(`.sf-trace ${part}`)?.textContent ?? "";

/** A transformer block with these sizes, in 19 lines. */
const block = (tokens, heads, width) => `import torch
import torch.nn.functional as F
torch.manual_seed(0)
T, H, D = ${tokens}, ${heads}, ${width}
x = torch.randn(T, D)
W_qkv = torch.randn(D, 3 * D) / D ** 0.5
W_out = torch.randn(D, D) / D ** 0.5
W_up = torch.randn(D, 4 * D) / D ** 0.5
W_down = torch.randn(4 * D, D) / (4 * D) ** 0.5
normed = F.layer_norm(x, [D])
q, k, v = [t.view(T, H, D // H).transpose(0, 1) for t in (normed @ W_qkv).split(D, dim=-1)]
scores = q @ k.transpose(-2, -1) / (D // H) ** 0.5
future = torch.ones(T, T).triu(1).bool()
weights = scores.masked_fill(future, -torch.inf).softmax(dim=-1)
mixed = (weights @ v).transpose(0, 1).reshape(T, D)
h = x + mixed @ W_out
up = F.gelu(F.layer_norm(h, [D]) @ W_up)
down = up @ W_down
y = h + down`;

/** From each of 60 edits of the last of 20 lines to the frame after its picture has changed: the 95th percentile. */
export async function traceKeystrokes() {
  retype(undefined, `${block(4, 2, 8)}\nout = y * 1009`);
  await drawn(() => traceText(".sf-scene").includes("1009"));
  const times = [];
  for (let value = 1010; value < 1070; value++) {
    const edit = async () => {
      retype(document.querySelector(".sf-trace .cm-line:last-child"), `out = y * ${value}`);
      await drawn(() => traceText(".sf-scene").includes(value));
    };
    times.push(await timed(edit));
  }
  return times.sort((a, b) => a - b)[57];
}

/** From a click on each of 9 cells of the output of a block of 12 heads and 128 tokens to its sources, lit: the slowest. */
export async function traceSources() {
  retype(undefined, block(128, 12, 768));
  await drawn(() => document.querySelector(".sf-results .sf-map"));
  const map = document.querySelector(".sf-results .sf-map");
  const { left, bottom } = map.getBoundingClientRect();
  // The last tokens attend to all the others.
  map.dispatchEvent(new MouseEvent("click", { bubbles: true, clientX: left + 1, clientY: bottom - 1 }));
  await drawn(() => document.querySelector(".sf-results .sf-cell"));
  const times = [];
  for (let at = 0; at < 9; at++) {
    const cell = document.querySelectorAll(".sf-results .sf-cell")[at];
    const name = `${cell.title} =`;
    times.push(await timed(() => (cell.click(), drawn(() => traceText(".sf-sources header").includes(name)))));
  }
  return Math.max(...times);
}

/** From a new widget with these rules, once the engine has started, to its first step. */
export async function firstStep(state) {
  await import(new URL("widget.js", document.baseURI).href);
  const [warm, widget] = [document.createElement("step-fold"), document.createElement("step-fold")];
  warm.setAttribute("op", "Max");
  widget.setAttribute("state", state);
  document.body.append(warm);
  await warm.ready;
  const ms = await timed(async () => {
    document.body.append(widget);
    await widget.ready;
    await new Promise(requestAnimationFrame);
  });
  if (widget.step !== 1) throw new Error("No rule fired.");
  return ms;
}
