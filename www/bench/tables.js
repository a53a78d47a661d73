// The kernels' timings as the Markdown tables of docs/performance.md. A figure in bold misses its goal.

/** @typedef {Record<string, import("../js/bench/kernels.js").Timing>} Race Each contestant's timing. */

const PEERS = ["TensorFlow.js", "ONNX Runtime", "jax-js"];
const DTYPES = ["float64", "float16", "bfloat16", "int32"];
/** The most that a time may be, over the one that it is compared with. */
const GOALS = { peer: 1, read: 1.15, dtype: 4, wasm64: 1.5, memory: 1.5 };

/** @param {Race[string] | undefined} timing */
const milliseconds = (timing) => timing?.typical.toFixed(timing.typical < 10 ? 2 : 0) ?? "";

/** @param {number | undefined} time @param {number | undefined} other @param {number} goal */
function ratio(time, other, goal) {
  if (time === undefined || other === undefined) return "";
  const shown = (time / other).toFixed(2);
  return time / other > goal ? `**${shown}**` : shown;
}

/** @template T @param {Record<string, T> | undefined} races @param {string[]} headings @param {(race: T) => string[]} cells */
function print(races, headings, cells) {
  if (!races) return;
  const rows = Object.entries(races).map(([name, race]) => [name, ...cells(race)]);
  for (const row of [["work", ...headings], ["---", ...headings.map(() => "---")], ...rows]) console.log(`| ${row.join(" | ")} |`);
  console.log();
}

/** @typedef {{ times: Race, file_bytes: number, grown_bytes: number }} ModelRace */

/** @param {Partial<Record<"kernels" | "dtypes" | "wasm64", Record<string, Race>>> & { models?: Record<string, ModelRace> }} parts */
export function printTables({ kernels, dtypes, wasm64, models }) {
  print(models, ["stepfold", "ONNX Runtime", "over ONNX Runtime", "memory with live values, over the file"], (model) => {
    const [ours, theirs] = [model.times.stepfold, model.times["ONNX Runtime"]];
    const memory = ratio(model.grown_bytes, model.file_bytes, GOALS.memory);
    return [milliseconds(ours), milliseconds(theirs), ratio(ours.typical, theirs.typical, GOALS.peer), memory];
  });
  print(kernels, ["stepfold", ...PEERS, "over the fastest peer", "over a plain read"], (race) => {
    const fastest = Math.min(...PEERS.map((peer) => race[peer]?.typical ?? Infinity));
    const ours = race.stepfold.typical;
    const times = ["stepfold", ...PEERS].map((name) => milliseconds(race[name]));
    return [...times, ratio(ours, fastest, GOALS.peer), ratio(ours, race.read?.typical, GOALS.read)];
  });
  print(dtypes, ["float32, ms", ...DTYPES], (race) => [
    milliseconds(race.float32),
    ...DTYPES.map((dtype) => ratio(race[dtype]?.typical, race.float32.typical, GOALS.dtype)),
  ]);
  print(wasm64, ["wasm32, ms", "wasm64"], (race) => [milliseconds(race.wasm32), ratio(race.wasm64.typical, race.wasm32.typical, GOALS.wasm64)]);
}
