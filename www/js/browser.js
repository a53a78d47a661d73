// Browser services that are shorter in JavaScript than through web-sys. www/src/browser.rs is their Rust face.

import { ifAllowed } from "./documents/tab.js";
import { track } from "./page/pending.js";

export { answerExport, openExport } from "./export/open.js";
export { hold } from "./page/pending.js";

const THEME_KEY = "stepfold-theme";
const systemDark = matchMedia("(prefers-color-scheme: dark)");

/**
 * @param {string} name
 * @param {string} type
 * @param {BlobPart} bytes
 */
export function download(name, type, bytes) {
  const href = URL.createObjectURL(new Blob([bytes], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  // The browser reads the address some time after the click.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @param {string} text */
export async function copyText(text) {
  await track(navigator.clipboard.writeText(text));
}

/** Switches between light and dark. Choosing the system's own theme means following the system again. */
export function toggleTheme() {
  const dark = document.documentElement.dataset.bsTheme !== "dark";
  const theme = (document.documentElement.dataset.bsTheme = dark ? "dark" : "light");
  ifAllowed(() => (dark === systemDark.matches ? localStorage.removeItem(THEME_KEY) : localStorage.setItem(THEME_KEY, theme)));
}

/** For the site alone: a page that holds a widget keeps its own theme. */
export function followSystemTheme() {
  const follow = () => {
    if (!ifAllowed(() => localStorage.getItem(THEME_KEY))) {
      document.documentElement.dataset.bsTheme = systemDark.matches ? "dark" : "light";
    }
  };
  follow();
  systemDark.addEventListener("change", follow);
}

export const prefersStillness = () => matchMedia("(prefers-reduced-motion: reduce)").matches;

/** @param {Element} element */
export function enterFullScreen(element) {
  element.requestFullscreen?.().catch(() => {});
}

/** @param {string} selector */
export function focusSoon(selector) {
  const isOnShow = (/** @type {Element} */ element) => element.getClientRects().length > 0;
  requestAnimationFrame(() => /** @type {HTMLElement | undefined} */ ([...document.querySelectorAll(selector)].find(isOnShow))?.focus());
}

export function defineWidget() {
  track(import("./widget.js"));
}

/** A QR code's rows, with `#` for a dark module. It fails if the text is too long. @param {string} text */
export async function qrModules(text) {
  const { data } = (await track(import("uqr"))).encode(text, { border: 4 });
  return data.map((row) => row.map((isDark) => (isDark ? "#" : ".")).join("")).join("\n");
}

/** The built-in lessons and the template, as JSON. */
export const lessonFiles = () => track(import("stepfold:lessons").then((module) => module.default));
