// Someone else's page, on an origin of its own, that loads the widget from the site.
import { after, test } from "node:test";
import { listen, startSite, visit } from "./site.js";

/** The policy that docs/embedding.md gives. */
const policy = (site) =>
  `default-src 'none'; script-src ${site} 'wasm-unsafe-eval'; connect-src ${site}; font-src ${site}; ` +
  `worker-src ${site} blob:; img-src data:; style-src 'self'; style-src-attr 'unsafe-inline'`;

const AGGRESSIVE_CSS = `
  html { font-size: 40px; }
  * { color: red !important; font: italic 50px/3 cursive !important; letter-spacing: 9px; text-transform: uppercase; box-sizing: content-box; }
  div, button, span, .btn, .sf-cell { display: none !important; }
  body { margin: 0; }
  .dark { background: #111; }`;

/** Returns `courseTest(name, html, async (page) => …, options)`. */
export function courseTests() {
  let starting;
  after(async () => (await starting)?.close());
  return (name, html, body, options) =>
    test(name, async (context) => {
      const site = await (starting ??= startSite());
      const course = await listen((request, response) => {
        if (request.url === "/style.css") return response.writeHead(200, { "Content-Type": "text/css" }).end(AGGRESSIVE_CSS);
        response.writeHead(200, { "Content-Type": "text/html", "Content-Security-Policy": policy(new URL(site.address).origin) });
        response.end(`<!doctype html><meta charset="utf-8"><title>Course</title><link rel="icon" href="data:,">
          <link rel="stylesheet" href="style.css"><script type="module" src="${site.address}widget.js"></script>${html}`);
      });
      context.after(course.close);
      await visit(await site.open(course.origin, { friends: [course.origin], ...options }), body);
    });
}
