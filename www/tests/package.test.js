// The npm package, installed from its tarball outside the checkout, and the examples that use it.
import assert from "node:assert/strict";
import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import spawn from "cross-spawn";
import { holds, sentence } from "./support/reduce.js";
import { BUILDS, ROOT, startSite } from "./support/site.js";

const scratch = mkdtempSync(join(tmpdir(), "stepfold-package-"));
after(() => rmSync(scratch, { recursive: true }));

/** Node alone cannot start npm on Windows, where it is a script. */
function run(folder, program, ...words) {
  const { status, stdout, stderr, error } = spawn.sync(program, words, { cwd: join(scratch, folder), encoding: "utf8" });
  assert.equal(status, 0, error ?? stderr);
  return stdout.trim();
}

cpSync(join(ROOT, "examples"), scratch, { recursive: true });
const tarball = join(scratch, run(".", "npm", "pack", "--silent", join(ROOT, "dist")));
for (const example of ["vite", "reveal"]) run(example, "npm", "install", "--silent", "--no-audit", "--no-fund", tarball);

async function visit(folder, body) {
  const site = await startSite({ folder: join(scratch, folder) });
  try {
    const { page, faults } = await site.open("");
    await body(page);
    assert.deepEqual(faults, []);
  } finally {
    await site.close();
  }
}

test("the engine answers in Node, and its types hold", () => {
  const program = `import { Engine } from "stepfold/engine";
    const { outputs } = await new Engine().call({ call: "read", source: { text: "[1, 2]" } });
    console.log(JSON.stringify(outputs?.[0]?.data));`;
  writeFileSync(join(scratch, "vite/node.js"), program);
  assert.equal(run("vite", process.execPath, "node.js"), "[1,2]");
  const types = `import "stepfold";
    document.createElement("step-fold").addEventListener("step", ({ detail }) => detail.steps.toFixed());
    // @ts-expect-error
    document.createElement("step-fold").seek("3");`;
  writeFileSync(join(scratch, "vite/typed.ts"), `${program}\n${types}`);
  run("vite", join(ROOT, "node_modules/.bin/tsc"), "--noEmit", "--strict", "--target", "es2023", "--module", "nodenext", "typed.ts");
});

// Vite bundles both workers, and a development build has only one.
test("the Vite example builds and runs", { skip: BUILDS[1].skip }, async () => {
  run("vite", "npm", "run", "--silent", "build", "--", "--logLevel", "error");
  await visit("vite/dist", async (page) => {
    await holds(page.locator("body > output"), /is 9, 8\./);
    await page.getByRole("spinbutton").fill("0");
    await holds(page.locator("body > output"), /is 7, 9, 8\./);
  });
});

test("in the reveal.js deck, the focused widget keeps the keys", () =>
  visit("reveal", async (page) => {
    await sentence(page).first().click();
    await page.keyboard.press("ArrowRight");
    await holds(sentence(page).first(), /x\[0, 0\] is 3/);
    await holds(page.locator("section.present h3"), /named axis/);
  }));

test("the plain page runs", () => {
  cpSync(join(ROOT, "dist"), join(scratch, "html/stepfold"), { recursive: true });
  return visit("html", (page) => holds(sentence(page).first(), /^Max/));
});
