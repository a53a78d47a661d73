// Serves a built site: node www/serve.js FOLDER PORT
// Each line of input reloads the pages that listen at /reload, and the end of the input ends the server.
import { createInterface } from "node:readline";
import { listen, staticFiles } from "./server.js";

const [folder, port] = process.argv.slice(2);
const files = staticFiles(folder);
/** @type {Set<import("node:http").ServerResponse>} */
const pages = new Set();

const server = await listen((request, response) => {
  if (request.url !== "/reload") return files(request, response);
  response.writeHead(200, { "Content-Type": "text/event-stream" }).flushHeaders();
  pages.add(response.on("close", () => pages.delete(response)));
}, Number(port));
console.log(`stepfold is at ${server.origin}/ (Ctrl-C stops it)`);

createInterface({ input: process.stdin })
  .on("line", () => pages.forEach((page) => page.write("data: reload\n\n")))
  .on("close", server.close);
