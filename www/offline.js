// Writes the service worker of a finished site: node www/offline.js FOLDER
import { createHash } from "node:crypto";
import { readFileSync, readdirSync, statSync } from "node:fs";
import { join, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const [site] = process.argv.slice(2);
const WORKER = "service-worker.js";

/** @param {Buffer | string} content */
const hash = (content) => `sha256-${createHash("sha256").update(content).digest("base64")}`;

// Many hosts serve no file whose name starts with a dot.
const names = readdirSync(site, { recursive: true, encoding: "utf8" })
  .filter((name) => name !== WORKER && !name.startsWith(".") && statSync(join(site, name)).isFile())
  .map((name) => name.replaceAll(sep, "/"))
  .sort();
const files = Object.fromEntries(names.map((name) => [name, hash(readFileSync(join(site, name)))]));
// The page needs none of these for its usual work, so they are kept only once something asks for them.
const onDemand = names.filter((name) => /64(_bg)?\.\w+$|\.(rules|md|json|ts)$|bench|^manual|^LICENSE$/.test(name) && !name.startsWith("portable/"));

await build({
  entryPoints: [fileURLToPath(new URL("js/offline/service-worker.js", import.meta.url))],
  outfile: join(site, WORKER),
  define: { "globalThis.RELEASE": JSON.stringify({ version: hash(JSON.stringify(files)), files, onDemand }) },
});
