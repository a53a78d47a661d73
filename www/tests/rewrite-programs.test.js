// Real programs and rule files in the Rewrite workspace.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { choose, drop, field, lastStep, paste, reads, region, show, view } from "./support/rewrite.js";
import { ROOT, button, eventually, idle, pageTests } from "./support/site.js";

const pageTest = pageTests();

function goRules(name) {
  const root = execFileSync("go", ["env", "GOROOT"], { encoding: "utf8" }).trim();
  return readFileSync(join(root, "src/cmd/compile/internal/ssa/_gen", name), "utf8");
}

const COMPLEMENT = `f func(uint64) uint64
  b1:
    (?) v1 = InitMem <mem>
    (-3) v6 = Arg <uint64> {x} (x[uint64])
    (+4) v8 = Com64 <uint64> v6
    (?) v5 = SP <uintptr>
    (4) v3 = LocalAddr <*uint64> {~r0} v5 v1
    (4) v2 = Store <mem> {uint64} v3 v8 v1
    (4) v9 = MakeResult <mem> v2
    Ret v9
`;

const GRAPH_DEF = `node { name: "v" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
node { name: "squared" op: "Square" input: "v" attr { key: "T" value { type: DT_FLOAT } } }
node { name: "negated" op: "Neg" input: "squared" attr { key: "T" value { type: DT_FLOAT } } }
`;

pageTest("a JAX argmax becomes tf.ArgMax and then tfl.arg_max, until its initial value changes", "#/rewrite", async (page) => {
  const argmax = readFileSync(join(ROOT, "static/examples/rewrite/argmax.mlir"), "utf8");
  await paste(page, "Program", argmax);
  await button(page, "Fill inputs").click();
  await choose(page, "Add rules", /^hlo-to-tf/);
  await lastStep(page, /jax-argmax/);
  await reads(view(page), /tf\.ArgMax/);
  await choose(page, "Add rules", /^tf-to-tfl/);
  await lastStep(page, /tfl\.arg_max/);
  await reads(view(page), /tfl\.arg_max/);
  await reads(region(page, "Result"), /Unchanged/);

  await paste(page, "Program", argmax.replace("0xFF800000", "0.0"));
  await eventually(async () => assert.doesNotMatch(await region(page, "Steps").innerText(), /jax-argmax/));
  await show(page, "Why not");
  await page.getByRole("searchbox", { name: "Rule", exact: true }).fill("jax-argmax");
  await reads(view(page), /splat\(init\) is 0 and lowest\(x\) is -inf/);
});

pageTest("Wasm.rules and a dump are dropped in, stepped and questioned", "#/rewrite", async (page) => {
  await drop(page, { "Wasm.rules": goRules("Wasm.rules"), "f.dump": COMPLEMENT });
  await reads(region(page, "Steps"), /Com64 → I64Xor/);
  await field(page, "x").fill("5");
  await page.getByRole("combobox", { name: "Show values as" }).selectOption("Hex");
  await lastStep(page, /I64Store/);
  await reads(region(page, "Result"), /0xfffffffffffffffa\s+Unchanged/);
  await show(page, "Why not");
  await page.getByRole("searchbox", { name: "Rule", exact: true }).fill("(I64Xor (I64Const [x]) (I64Const");
  await reads(view(page), /is v6, which is Arg, but the rule needs I64Const/);
});

pageTest("a folder's rule files are remembered, and lower a function for all six targets", "#/rewrite", async (page) => {
  await choose(page, "Examples", "Wasm: a complement");
  await drop(page, { "AMD64.rules": goRules("AMD64.rules"), "ARM64.rules": goRules("ARM64.rules") });
  await page.getByText("remembers 2 rule files").waitFor();
  await idle(page);
  await page.reload();
  await button(page, "Add rules").click();
  await button(page, "ARM64.rules").waitFor();
  await page.keyboard.press("Escape");
  await show(page, "Six targets");
  await reads(region(page, "AMD64"), /NOTQ.*of AMD64\.rules/s);
  await reads(region(page, "Wasm"), /I64Xor.*of go-wasm/s);
  assert.equal(await view(page).getByRole("region").count(), 6);
});

pageTest("unsupported and shadowed rules are listed", "#/rewrite", async (page) => {
  await paste(page, "Program", "(Neg64 (Neg64 x))");
  await drop(page, { "mine.rules": "(Neg64 x) && noSuchHelper(x) => x\n(Com64 x) => x\n(Com64 (Com64 x)) => x" });
  await reads(region(page, "Steps"), /matched, but could not fire.*noSuchHelper/);
  await show(page, "Rules");
  await button(page, "Unsupported 1").click();
  await reads(view(page), /it needs noSuchHelper/);
  await button(page, "Shadowed 1").click();
  await reads(view(page), /\(Com64 \(Com64 x\)\)/);
});

pageTest("a GraphDef runs to the nodes that are fetched, and shows its gradient", "#/rewrite", async (page) => {
  await drop(page, { "graph.pbtxt": GRAPH_DEF });
  await field(page, "v").fill("[3, 4]");
  await reads(region(page, "Result"), /\[-9, -16\]/);
  await choose(page, "Fetch", "squared");
  await reads(region(page, "Result"), /\[9, 16\]/);
  await page.getByRole("switch", { name: "Show its gradient" }).check();
  await reads(region(page, "Result"), /\[6, 8\]/);
});

pageTest("Compare finds an input on which two programs differ", "#/rewrite", async (page) => {
  await field(page, "x").fill("[3, 1, 2]");
  await show(page, "Compare");
  await paste(page, "Second program", "argmin(x, axis=0)");
  await reads(view(page), /different answers.*First difference: \S+ = tf\.Relu/s);
  await button(page, "Use as my input").click();
  await show(page, "Graph");
  await page.getByText("Step 2 changed the answer.").waitFor();
});
