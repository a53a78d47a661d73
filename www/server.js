// The web server of `cargo xtask serve` and of the browser tests. It answers this machine only.
import { once } from "node:events";
import { createServer } from "node:http";
import sirv from "sirv";

/**
 * Answers with the files of a folder, as they are at that moment.
 * @param {string} folder
 * @param {Record<string, string>} [headers]
 */
export function staticFiles(folder, headers = {}) {
  // A course page on another origin may load the widget, as it can from GitHub Pages.
  const all = Object.entries({ "Access-Control-Allow-Origin": "*", ...headers });
  return sirv(folder, { dev: true, setHeaders: (response) => all.forEach(([name, value]) => response.setHeader(name, value)) });
}

/**
 * Serves until `close`. Port 0 is any free one.
 * @param {import("node:http").RequestListener} handler
 */
export async function listen(handler, port = 0) {
  const server = createServer(handler).listen(port, "127.0.0.1");
  await once(server, "listening");
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  return { origin: `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`, close };
}
