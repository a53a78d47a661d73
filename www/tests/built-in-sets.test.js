// No built-in rule is refuted. The search is too slow in a debug build, so this asks the site's optimised engine.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { ROOT } from "./support/site.js";

const skip = process.env.STEPFOLD_RELEASE ? false : "takes minutes, so it runs only with --release";

test("the checker refutes no built-in rule", { skip }, async (context) => {
  const { Engine } = await import(pathToFileURL(join(ROOT, "dist/js/engine.node.js")));
  const engine = new Engine();
  const { sets } = await engine.call({ call: "rewrite_sets" });
  assert.ok(sets.length > 0);
  for (const { name } of sets) {
    await context.test(name, async () => {
      const { rules } = await engine.call({ call: "check", rules: name, quick: true });
      assert.ok(rules.some(({ verdict }) => verdict === "proved" || verdict === "tested"));
      assert.deepEqual(rules.filter(({ verdict }) => verdict === "refuted").map(({ line, summary }) => `${line}: ${summary}`), []);
    });
  }
});
