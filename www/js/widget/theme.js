// Light or dark, as the page round a widget is.

const systemDark = matchMedia("(prefers-color-scheme: dark)");

/** @type {OffscreenCanvasRenderingContext2D | null | undefined} */
let pixel;

/** Red, green, blue and opacity from 0 to 255, whatever the notation. @param {string} colour */
function parts(colour) {
  pixel ??= new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  if (!pixel) return [0, 0, 0, 0];
  pixel.clearRect(0, 0, 1, 1);
  pixel.fillStyle = colour;
  pixel.fillRect(0, 0, 1, 1);
  return [...pixel.getImageData(0, 0, 1, 1).data];
}

const isLight = (/** @type {number[]} */ [red, green, blue]) => 0.21 * red + 0.72 * green + 0.07 * blue >= 128;

/** By its `theme` attribute, or else by the nearest background behind it. @param {Element} element */
export function themeOf(element) {
  const chosen = element.getAttribute("theme");
  if (chosen === "light" || chosen === "dark") return chosen;
  const parent = (/** @type {Element} */ child) => (child.parentNode instanceof ShadowRoot ? child.parentNode.host : child.parentElement);
  for (let ancestor = parent(element); ancestor; ancestor = parent(ancestor)) {
    const { backgroundColor, backgroundImage } = getComputedStyle(ancestor);
    const background = parts(backgroundColor);
    if (background[3] > 127) return isLight(background) ? "light" : "dark";
    if (backgroundImage !== "none") break;
  }
  // A gradient or a picture has no one colour, but light text tells of a dark one.
  if (isLight(parts(getComputedStyle(element).color))) return "dark";
  const styled = getComputedStyle(element).colorScheme;
  const schemes = styled === "normal" ? (document.querySelector("meta[name=color-scheme]")?.getAttribute("content") ?? "") : styled;
  return schemes.includes("dark") && (systemDark.matches || !schemes.includes("light")) ? "dark" : "light";
}

/** Calls `listener` whenever the page may have changed its theme. @param {() => void} listener */
export function watchTheme(listener) {
  const observer = new MutationObserver(listener);
  for (const element of [document.documentElement, document.body]) if (element) observer.observe(element, { attributes: true });
  systemDark.addEventListener("change", listener);
  // A background that fades to its new colour still has the old one at first.
  document.addEventListener("transitionend", ({ target }) => (target === document.body || target === document.documentElement) && listener());
}
