// Keeps one whole release, and answers only from it. www/offline.js builds this with the release's files.

/** @typedef {Event & { waitUntil(work: Promise<unknown>): void, request: Request, respondWith(answer: Promise<Response>): void }} WorkerEvent */
/**
 * @typedef {object} Scope
 * @property {{ version: string, files: Record<string, string>, onDemand: string[] }} RELEASE Each file, with its hash.
 * @property {{ scope: string }} registration
 * @property {{ claim(): Promise<void> }} clients
 * @property {() => Promise<void>} skipWaiting
 * @property {(kind: string, listener: (event: WorkerEvent) => void) => void} addEventListener
 */

const worker = /** @type {Scope} */ (/** @type {unknown} */ (self));
const { version, files, onDemand } = /** @type {Scope} */ (/** @type {unknown} */ (globalThis)).RELEASE;
const { scope } = worker.registration;
/** Other sites of the same origin have caches here too. */
const PREFIX = `stepfold ${scope} `;

/** The hash makes the browser refuse a file of any other release. @param {string} file */
async function download(file) {
  const fetched = await fetch(scope + file, { integrity: files[file], cache: "no-cache" });
  // A copy forgets any redirect, which a navigation would not accept.
  return new Response(await fetched.blob(), fetched);
}

/** @param {string} file @param {Response} response */
const keep = async (file, response) => (await caches.open(PREFIX + version)).put(scope + file, response);

/** A cache that is full or broken must not keep a file from a page that is online. @param {string} file */
async function cached(file) {
  const kept = await caches.match(scope + file, { cacheName: PREFIX + version }).catch(() => undefined);
  if (kept) return kept;
  const response = await download(file);
  await keep(file, response.clone()).catch(() => {});
  return response;
}

// A release that cannot be kept whole is not installed.
worker.addEventListener("install", (event) => {
  const needed = Object.keys(files).filter((file) => !onDemand.includes(file));
  event.waitUntil(Promise.all(needed.map(async (file) => keep(file, await download(file)))));
});

worker.addEventListener("activate", (event) => {
  const isOld = (/** @type {string} */ name) => name.startsWith(PREFIX) && name !== PREFIX + version;
  const tidying = caches.keys().then((names) => Promise.all(names.filter(isOld).map((name) => caches.delete(name))));
  event.waitUntil(tidying.then(() => worker.clients.claim()));
});

worker.addEventListener("message", () => worker.skipWaiting());

worker.addEventListener("fetch", (event) => {
  const [address] = event.request.url.split(/[?#]/);
  const file = address.startsWith(scope) ? address.slice(scope.length) || "index.html" : "";
  if (event.request.method === "GET" && Object.hasOwn(files, file)) event.respondWith(cached(file));
});
