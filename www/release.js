// Makes a site of a folder that holds js/, styles/ and wasm/: node www/release.js FOLDER
// Those move into a folder that is named by their content, so that no cache can give a page parts of two releases.
import { createHash } from "node:crypto";
import { cpSync, existsSync, mkdirSync, readFileSync, readdirSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join, sep } from "node:path";
import { makePortable } from "./portable.js";

const [site] = process.argv.slice(2);
// A benchmark's site may lack the modules that this needs.
if (["page", "engine32"].every((module) => existsSync(join(site, `wasm/${module}.js`)))) await makePortable(site);

const files = () =>
  readdirSync(site, { recursive: true, encoding: "utf8" })
    .filter((name) => statSync(join(site, name)).isFile())
    .map((name) => name.replaceAll(sep, "/"))
    .sort();

const hash = createHash("sha256");
for (const name of files()) hash.update(name).update(readFileSync(join(site, name)));
const release = `release-${hash.digest("hex").slice(0, 12)}`;
const parts = readdirSync(site);
mkdirSync(join(site, release));
for (const part of parts) renameSync(join(site, part), join(site, release, part));

// Styles arrive bundled.
cpSync("static", site, { recursive: true, filter: (path) => path !== join("static", "styles") });
cpSync("www/package", site, { recursive: true });
for (const name of ["index.html", "LICENSE"]) cpSync(name, join(site, name));

for (const name of files().filter((name) => !name.startsWith(release) && /\.(html|js|json)$/.test(name))) {
  writeFileSync(join(site, name), readFileSync(join(site, name), "utf8").replaceAll("RELEASE/", `${release}/`));
}
