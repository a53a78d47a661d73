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
async function cached(file) {
  const cache = await caches.open(PREFIX + version);
  const kept = await cache.match(scope + file);
  if (kept) return kept;
  const fetched = await fetch(scope + file, { integrity: files[file], cache: "no-cache" });
  // A copy forgets any redirect, which a navigation would not accept.
  const response = new Response(await fetched.blob(), fetched);
  await cache.put(scope + file, response.clone());
  return response;
}

worker.addEventListener("install", (event) => {
  event.waitUntil(Promise.all(Object.keys(files).filter((file) => !onDemand.includes(file)).map(cached)));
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
