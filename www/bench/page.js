// The measurements that are made inside the page. Each engine runs on the page's own thread, as the peers do.
import { ask, loadKernels, race, randomFloats, stepfold } from "../js/bench/kernels.js";
import { startPeers } from "./peers.js";

async function startEngine(bits) {
  const wasm = await import(new URL(`wasm/engine${bits}.js`, document.baseURI).href);
  const { memory } = await wasm.default();
  return Object.assign(wasm.Engine.start(), { bytes: () => memory.buffer.byteLength });
}

/** Sums in another order differ in their last digits. */
const agree = (ours, theirs) =>
  ours.length === theirs.length && ours.every((value, at) => Math.abs(Number(value) - Number(theirs[at])) <= 1e-3 * Math.abs(Number(value)));

export async function kernels() {
  const [engine32, engine64, peers] = [await startEngine(32), await startEngine(64), await startPeers()];
  const results = [];
  for (const kernel of await loadKernels()) {
    const data = randomFloats(kernel.shape);
    const field = { ours: await stepfold(engine32, kernel, data), wasm64: await stepfold(engine64, kernel, data) };
    await Promise.all([field.ours.run(), field.wasm64.run()]);
    const [expected, excused] = [await field.ours.values(), {}];
    if (!agree(expected, await field.wasm64.values())) throw new Error(`The builds disagree on ${kernel.name}.`);
    for (const [name, enter] of Object.entries(peers)) {
      try {
        const peer = await enter(kernel, data);
        if (peer && !agree(expected, await peer.values())) throw new Error("its result differs");
        if (peer) field[name] = peer;
      } catch (error) {
        excused[name] = error.message;
      }
    }
    const { ours, wasm64, ...others } = await race(field);
    for (const contestant of Object.values(field)) await contestant.close();
    const peers_ms = Object.fromEntries(Object.entries(others).map(([name, { median }]) => [name, median]));
    results.push({ name: kernel.name, ours_ms: ours.median, wasm64_ms: wasm64.median, peers_ms, quartiles: { ours, wasm64, ...others }, excused });
  }
  return results;
}

async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** The slowest of 50 seeded jumps, and by how much they grew the engine's memory. */
export async function jumps() {
  const [engine, shape] = [await startEngine(32), [4096, 4096]];
  const sum = await stepfold(engine, { op: "Sum", shape, fields: { axis: "[0, 1]" } }, randomFloats(shape));
  const { steps } = await sum.run();
  const frame = (step) => ask(engine, { call: "reduce_frame", session: "bench", step });
  await frame(0);
  const [before, times] = [engine.bytes(), []];
  for (const share of randomFloats([50]).reverse()) times.push(await timed(() => frame(Math.floor(share * steps))));
  const grown_bytes = engine.bytes() - before;
  await sum.close();
  return { slowest_ms: Math.max(...times), median_ms: times.sort((a, b) => a - b)[25], grown_bytes };
}

/** A chain of negations, each of which one rule rewrites once, in a session that keeps every step. */
export async function firings(count) {
  const line = (_, at) => `%v${at + 1} = "tf.Neg"(%v${at}) : (tensor<f32>) -> tensor<f32>`;
  const text = `func.func @main(%v0: tensor<f32>) -> tensor<f32> {\n${Array.from({ length: count }, line).join("\n")}\nreturn %v${count} : tensor<f32>\n}`;
  const engine = await startEngine(32);
  const rules = [{ name: "bench", text: "(tf.Neg x) => (tf.Abs x)" }];
  let reply;
  const ms = await timed(async () => (reply = await ask(engine, { call: "rewrite_open", session: "bench", program: { text }, rules })));
  await engine.call({ call: "close", name: "bench" });
  if (reply.run?.last !== count) throw new Error(`${reply.run?.last} rules fired, not ${count}.`);
  return ms;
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
