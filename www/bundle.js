// Bundles the site's scripts and styles: node www/bundle.js FOLDER [--dev]
// Each file directly in www/js becomes js/NAME.js. What it reaches only through import() loads on first use.
import { build } from "esbuild";

const [outdir, flag] = process.argv.slice(2);
const shared = { bundle: true, minify: flag !== "--dev", target: ["chrome111", "firefox115", "safari16.4"] };

await Promise.all([
  build({ ...shared, entryPoints: ["www/js/*.js"], outdir: `${outdir}/js`, format: "esm", splitting: true }),
  build({ ...shared, entryPoints: ["static/styles/main.css"], outdir: `${outdir}/styles`, loader: { ".woff2": "file" } }),
]);
