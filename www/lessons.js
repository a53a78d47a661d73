// Gathers the files of static/lessons for the site.
import { readFileSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";

const TEMPLATE = "template";

/** The lessons that order.txt names come first, and any others follow by name. @param {string} folder */
export function gatherLessons(folder) {
  const read = (/** @type {string} */ name) => readFileSync(join(folder, name), "utf8").replaceAll("\r\n", "\n");
  const present = readdirSync(folder).filter((name) => name.endsWith(".md")).map((name) => basename(name, ".md")).sort();
  const ordered = read("order.txt").split(/\s+/).filter((id) => present.includes(id));
  const ids = [...new Set([...ordered, ...present])].filter((id) => id !== TEMPLATE);
  return { lessons: ids.map((id) => ({ id, text: read(`${id}.md`) })), template: read(`${TEMPLATE}.md`) };
}

/** Makes them the module `stepfold:lessons`, which is fetched on first use from wherever the scripts are. @type {import("esbuild").Plugin} */
export const lessonsAsModule = {
  name: "lessons as a module",
  setup(bundler) {
    bundler.onResolve({ filter: /^stepfold:lessons$/ }, () => ({ path: "lessons", namespace: "lessons" }));
    bundler.onLoad({ filter: /./, namespace: "lessons" }, () => ({
      contents: `export default ${JSON.stringify(JSON.stringify(gatherLessons("static/lessons")))}`,
    }));
  },
};
