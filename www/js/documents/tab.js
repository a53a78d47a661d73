// What one tab remembers by itself: its documents through a reload, and the entries of its history.

/** The page's own folder, since the address of the scripts may change with each release. */
const SITE_PATH = location.pathname.replace(/[^/]*$/, "");

/** All sites of one origin share its storage, so each has names of its own there. @param {string} name */
export const siteKey = (name) => `stepfold ${SITE_PATH} ${name}`;

/** Where a storage is forbidden, even naming it throws. @template T @param {() => T} action */
export function ifAllowed(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

export const readSnapshot = () => ifAllowed(() => sessionStorage.getItem(siteKey("tab")));

/** @param {string} text */
export function writeSnapshot(text) {
  // A full storage refuses the new text and keeps the old, which a reload would then prefer.
  ifAllowed(() => sessionStorage.removeItem(siteKey("tab")));
  ifAllowed(() => sessionStorage.setItem(siteKey("tab"), text));
}

/** @returns {string | undefined} */
export const readEntry = () => history.state?.entry;

/** Without a fragment, the address stays. @param {string} entry @param {string | undefined} fragment @param {boolean} isNew */
export function writeEntry(entry, fragment, isNew) {
  ifAllowed(() => history[isNew ? "pushState" : "replaceState"]({ entry }, "", fragment));
}

/** The browser gives up on a reloaded page's position long before the engine has filled the page in. */
export function keepScrollPosition() {
  const key = siteKey("scroll");
  addEventListener("pagehide", () => ifAllowed(() => sessionStorage.setItem(key, String(scrollY))));
  const [visit] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  const top = Number(ifAllowed(() => sessionStorage.getItem(key)));
  if (visit?.type !== "reload" || !top) return;
  const growth = new ResizeObserver(() => scrollTo({ top, behavior: "instant" }));
  growth.observe(document.body);
  for (const kind of ["wheel", "pointerdown", "keydown", "popstate"]) addEventListener(kind, () => growth.disconnect(), { capture: true, once: true });
}
