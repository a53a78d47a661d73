// Makes the README's pictures from dist/: node www/tests/readme-pictures.js
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { exported } from "./support/export.js";
import { ROOT, idle, startSite, visit } from "./support/site.js";

const pathOf = (name) => join(ROOT, "docs/images", name);

const site = await startSite();
try {
  await visit(await site.open("#/trace"), async (page) => {
    writeFileSync(pathOf("trace.gif"), await exported(page, "GIF", { "From step": 5, "Seconds a step": 2.25 }));
  });
  for (const workspace of ["reduce", "rewrite"]) {
    await visit(await site.open(`#/${workspace}`, { reducedMotion: "reduce" }), async (page) => {
      await page.locator(".sf-player").waitFor();
      await idle(page);
      await page.keyboard.press("End");
      await idle(page);
      await page.screenshot({ path: pathOf(`${workspace}.png`), animations: "disabled" });
    });
  }
} finally {
  await site.close();
}
