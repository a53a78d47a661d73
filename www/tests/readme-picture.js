// Exports Trace's first example from dist/ as the README's animated picture: node www/tests/readme-picture.js
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { exported } from "./support/export.js";
import { ROOT, startSite, visit } from "./support/site.js";

const site = await startSite();
await visit(await site.open("#/trace"), async (page) => {
  writeFileSync(join(ROOT, "docs/images/trace.gif"), await exported(page, "GIF", { "From step": 5, "Seconds a step": 2.25 }));
}).finally(site.close);
