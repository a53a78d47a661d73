// Someone else's page, on an origin of its own, that loads the widget from the site.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { ROOT, listen, startSite, visit } from "./site.js";

const [DOCUMENTED] = /^ {4}script-src .*(\n {4}.*)*/m.exec(readFileSync(join(ROOT, "docs/embedding.md"), "utf8"));
/** The policy that the docs give, and nothing more but for the page's own style sheet. */
const policy = (site) => `default-src 'none'; style-src 'self'; ${DOCUMENTED.replaceAll("SITE", site).replace(/\s+/g, " ")}`;

const AGGRESSIVE_CSS = `
  html { font-size: 40px; }
  * { color: red !important; font: italic 50px/3 cursive !important; letter-spacing: 9px; text-transform: uppercase; box-sizing: content-box; }
  div, button, span, .btn, .sf-cell { display: none !important; }
  body { margin: 0; }
  .dark { background: #111; }`;

/** Returns `courseTest(name, html, async (page) => …, options)`. The option `files` holds texts to serve beside the page. */
export function courseTests() {
  let starting;
  after(async () => (await starting)?.close());
  return (name, html, body, { files = {}, ...options } = {}) =>
    test(name, async (context) => {
      const site = await (starting ??= startSite());
      const course = await listen((request, response) => {
        if (request.url.slice(1) in files) return response.end(files[request.url.slice(1)]);
        if (request.url === "/style.css") return response.writeHead(200, { "Content-Type": "text/css" }).end(AGGRESSIVE_CSS);
        response.writeHead(200, { "Content-Type": "text/html", "Content-Security-Policy": policy(new URL(site.address).origin) });
        response.end(`<!doctype html><meta charset="utf-8"><title>Course</title><link rel="icon" href="data:,">
          <link rel="stylesheet" href="style.css"><script type="module" src="${site.address}widget.js"></script>${html}`);
      });
      context.after(course.close);
      await visit(await site.open(course.origin, { friends: [course.origin], ...options }), body);
    });
}
