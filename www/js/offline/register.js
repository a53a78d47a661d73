// Starts the service worker, and moves to a new release when one is waiting.

/** A development build changes too often to be kept. */
const IS_RELEASE = /** @type {{ IS_RELEASE?: boolean }} */ (globalThis).IS_RELEASE;

/** In a sandboxed frame even naming the container throws, and outside HTTPS there is none. @param {Promise<unknown>} usable */
async function register(usable) {
  if (!navigator.serviceWorker.controller) await usable;
  return navigator.serviceWorker.register("service-worker.js");
}

/** A first visit fetches the rest of the site only once the page is `usable`. @param {Promise<unknown>} usable */
export async function keepOffline(usable) {
  const registration = IS_RELEASE && (await register(usable).catch(() => undefined));
  if (!registration) return;
  const workers = navigator.serviceWorker;
  // Every tab reloads, since one that stayed would load parts of the new release into the old. Their work is kept.
  // A first visit is claimed by its own release, which needs no reload.
  let isControlled = Boolean(workers.controller);
  workers.addEventListener("controllerchange", () => (isControlled ? location.reload() : (isControlled = true)));
  const update = () => registration.waiting?.postMessage("take over");
  // Taking over unasked would reload the tabs in which the user chose Later.
  if (registration.waiting) offer(update);
  const watch = () =>
    registration.installing?.addEventListener("statechange", () => registration.waiting && workers.controller && offer(update));
  watch();
  registration.addEventListener("updatefound", watch);
}

/** @param {() => void} update */
function offer(update) {
  const toast = Object.assign(document.createElement("div"), { className: "sf-toast", role: "status" });
  const button = (/** @type {string} */ style, /** @type {string} */ textContent, /** @type {() => void} */ onclick) =>
    Object.assign(document.createElement("button"), { className: `btn btn-sm ${style}`, textContent, onclick });
  toast.append("A new release is ready.", button("btn-primary", "Update", update), button("sf-tool", "Later", () => toast.remove()));
  document.getElementById("dock")?.append(toast);
}
