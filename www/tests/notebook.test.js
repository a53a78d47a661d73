// The wheel, installed outside the checkout: its own tests, a notebook in real JupyterLab, and `python -m stepfold`.
// NOTEBOOK_PYTHON names a Python with JupyterLab, anywidget and hatchling. If it has PyTorch too, a tensor of that is shown.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { cpSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { holds } from "./support/reduce.js";
import { ROOT, eventually, startSite, visit } from "./support/site.js";

const PYTHON = process.env.NOTEBOOK_PYTHON ?? "python3";
const scratch = mkdtempSync(join(tmpdir(), "stepfold-notebook-"));
const ownFolders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"].map((name) => [name, join(scratch, name)]);
const options = { cwd: scratch, encoding: "utf8", env: { ...process.env, ...Object.fromEntries(ownFolders), PYTHONPATH: join(scratch, "installed") } };
const site = await startSite();
after(() => site.close().then(() => rmSync(scratch, { recursive: true, maxRetries: 5 })));

function python(...words) {
  const { status, stdout, stderr, error } = spawnSync(PYTHON, words, options);
  assert.equal(status, 0, error ?? stdout + stderr);
  return stdout.trim();
}

/** Starts a server that lasts as long as the test, and returns the origin that it prints. */
async function serve(context, ...words) {
  const server = spawn(PYTHON, words, options);
  const ended = once(server, "exit");
  context.after(() => server.kill() && ended);
  let log = "";
  for (const stream of [server.stdout, server.stderr]) stream.on("data", (text) => (log += text));
  return eventually(() => /http:\/\/127\.0\.0\.1:[1-9]\d*(?=\/)/.exec(log)?.[0] ?? assert.fail(log));
}

python("-m", "pip", "wheel", "--quiet", "--no-index", "--no-deps", "--no-build-isolation", join(ROOT, "python"));
const wheel = readdirSync(scratch).find((name) => name.endsWith(".whl"));
python("-m", "pip", "install", "--quiet", "--no-index", "--no-deps", "--target", "installed", wheel);
const hasTorch = python("-c", "import importlib.util as it; print(bool(it.find_spec('torch')))") === "True";

/** A field of a protocol buffer: a small number, or a short message of texts and fields. */
function field(number, ...parts) {
  if (typeof parts[0] === "number") return Buffer.of(number << 3, parts[0]);
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([Buffer.of((number << 3) | 2, ...(body.length < 128 ? [body.length] : [body.length | 128, body.length >> 7])), body]);
}

/** An ONNX model of `a - b + w` on pairs of floats, whose `w` is in another file. */
function model() {
  const pair = (number, name) => field(number, field(1, name), field(2, field(1, field(1, 1), field(2, field(1, field(1, 2))))));
  const node = (op, left, right, result) => field(1, field(1, left), field(1, right), field(2, result), field(4, op));
  const weight = field(5, field(1, 2), field(2, 1), field(8, "w"), field(13, field(1, "location"), field(2, "model.onnx.data")), field(14, 1));
  const graph = field(7, node("Sub", "a", "b", "d"), node("Add", "d", "w", "y"), weight, pair(11, "a"), pair(11, "b"), pair(12, "y"));
  return Buffer.concat([field(1, 8), graph, field(8, field(2, 17))]);
}

/** Each cell, with the dtype and the values that its widget must come to. */
const CELLS = [
  [
    `import numpy as np, stepfold
q = np.arange(6, dtype=np.float32).reshape(3, 2).T
stepfold.show("q @ k.T * scale", q=q, k=np.ones((1, 3), np.float32), scale=0.5)
stepfold.save_html("saved.html", "q.sum() # </script>", q=q)`,
    "float32 3,4.5",
  ],
  [
    `def centre(x: "Rows") -> np.typing.NDArray[np.float64]:
    return x - np.mean(x)
stepfold.show(lambda x: centre(x) * q[1], np.array([1, 2, 6]))`,
    "float64 -2,-3,15",
  ],
  ["%%stepfold\nq += 1\nq.max(axis=1)", "float32 5,6"],
  [`stepfold.show("model.onnx", q[1, :2], [5, 5])`, "float32 96,198"],
  ...(hasTorch
    ? [[`import torch\nw = torch.tensor([[1, 2], [3, 4]], dtype=torch.bfloat16, requires_grad=True)\nstepfold.show("(w * w).sum().backward()\\nw.grad", w=w.T)`, "bfloat16 2,6,4,8"]]
    : []),
];

const widgetsOf = (page) => page.locator("[controls=all]");
const resultOf = (widget) =>
  widget.evaluate((element) => element.ready.then(() => element.result?.map(({ dtype, data }) => `${dtype} ${data}`).join() ?? element.shadowRoot.textContent));

test("the package's own tests pass", () => {
  cpSync(join(ROOT, "python/tests"), join(scratch, "tests"), { recursive: true });
  python("-m", "unittest", "discover", "tests");
});

test("a notebook runs in JupyterLab with no other origin, and its saved page opens from disk", async (context) => {
  const cells = CELLS.map(([source], at) => ({ cell_type: "code", id: `cell-${at}`, source, metadata: {}, outputs: [], execution_count: null }));
  const metadata = { kernelspec: { name: "python3", display_name: "Python 3" } };
  writeFileSync(join(scratch, "week.ipynb"), JSON.stringify({ cells, metadata, nbformat: 4, nbformat_minor: 5 }));
  writeFileSync(join(scratch, "model.onnx"), model());
  writeFileSync(join(scratch, "model.onnx.data"), Float32Array.of(100, 200));
  const token = randomUUID();
  const origin = await serve(
    context,
    ...["-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", `--IdentityProvider.token=${token}`, "--expose-app-in-browser"],
    // These would ask the network for news, updates and extensions, and the disk for language servers.
    ...["--LabApp.news_url=None", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate", "--LabApp.extension_manager=readonly"],
    "--LanguageServerManager.autodetect=False",
  );
  await visit(await site.open(`${origin}/lab/tree/week.ipynb?token=${token}`, { friends: [origin, "null"] }), async (page) => {
    await page.waitForFunction(() => window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === "idle", null, { timeout: 240_000 });
    await page.evaluate(() => window.jupyterapp.commands.execute("notebook:run-all-cells"));
    for (const [at, [, expected]] of CELLS.entries()) {
      await page.evaluate((at) => window.jupyterapp.shell.currentWidget.content.scrollToItem(at, "start"), at);
      const cell = page.locator(`.jp-Cell[data-windowed-list-index="${at}"]`);
      await widgetsOf(cell).or(cell.locator("[data-mime-type*=error], [data-mime-type*=stderr]")).first().waitFor({ timeout: 240_000 });
      assert.equal(await widgetsOf(cell).count(), 1, await cell.textContent());
      assert.equal(await resultOf(widgetsOf(cell)), expected);
    }
    assert.equal(page.workers().length, 1);

    await page.evaluate(() => window.jupyterapp.shell.currentWidget.content.scrollToItem(0, "start"));
    const first = widgetsOf(page).first();
    await first.locator(".sf-sentence").click();
    await page.keyboard.press("End");
    await holds(first.locator(".sf-player-position"), /step (\d) of \1/);
    await page.keyboard.press("Home");
    await holds(first.locator(".sf-player-position"), /step 0 of/);

    const saved = await page.context().newPage();
    await saved.goto(pathToFileURL(join(scratch, "saved.html")).href);
    assert.equal(await resultOf(widgetsOf(saved)), "float32 15");
  });
});

test("python -m stepfold serves the site", async (context) => {
  const origin = await serve(context, "-m", "stepfold", "--port=0", "--no-browser");
  await visit(await site.open(`${origin}/#/reduce`, { friends: [origin] }), (page) => holds(page.locator(".sf-caption .sf-sentence"), /^Max/));
});
