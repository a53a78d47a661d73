// What cannot be read: text that is drawn too small, and numbers that are broken across lines.

/** Runs in the page. Gives a line for each fault in what is on show under `root`. */
export function illegible(root) {
  const SMALLEST = 11;
  /** A run of bits is no number to be read whole, and code is shown as it would be typed. */
  const MAY_WRAP = ".sf-bit-field code, textarea, .cm-content";
  const NUMBER = /(?<![\w.])-?(\d[\d,]*\.?\d*(e[-+]?\d+)?|inf)\b/g;
  const faults = new Set();
  const scales = new Map();
  const scaleOf = (element) => {
    if (!element) return 1;
    if (element instanceof SVGGraphicsElement) return Math.hypot(element.getScreenCTM().a, element.getScreenCTM().b);
    if (!scales.has(element)) {
      const { transform, scale } = getComputedStyle(element);
      const { a, b } = new DOMMatrix(transform);
      scales.set(element, Math.hypot(a, b) * (parseFloat(scale) || 1) * scaleOf(element.parentElement));
    }
    return scales.get(element);
  };
  for (const element of root.querySelectorAll("*")) {
    const nodes = [...element.childNodes].filter((node) => node instanceof Text && node.data.trim());
    const words = element.dataset.text || nodes.map((node) => node.data).join("");
    if (!words || !element.checkVisibility({ visibilityProperty: true }) || element.closest(".visually-hidden, title")) continue;
    const size = parseFloat(getComputedStyle(element).fontSize) * scaleOf(element);
    const name = element.classList[0] ?? `${element.parentElement.classList[0]} ${element.localName}`;
    if (size < SMALLEST - 0.01) faults.add(`${name} is ${size.toFixed(1)} px`);
    for (const node of element.closest(MAY_WRAP) ? [] : nodes) {
      for (const { index, 0: number } of node.data.matchAll(NUMBER)) {
        const range = new Range();
        range.setStart(node, index);
        range.setEnd(node, index + number.length);
        const boxes = [...range.getClientRects()].filter((box) => box.width > 0);
        const exceedsPaper = matchMedia("print").matches && boxes[0]?.width > 500;
        if (!exceedsPaper && boxes.some((box) => box.top > boxes[0].top + box.height / 2)) faults.add(`${name} breaks ${number}`);
      }
    }
  }
  return [...faults];
}

/** Runs in the page. The shares of a picture's width and height that its scene takes, and its numbers' size. */
export function filling(picture) {
  const scene = picture.firstElementChild;
  const size = parseFloat(getComputedStyle(scene).fontSize);
  return { across: scene.offsetWidth / picture.clientWidth, down: scene.offsetHeight / picture.clientHeight, size };
}
