// What all the widgets of a page share. It loads when the first of them comes into sight.

import { Engine } from "../engine.js";
import { FONTS } from "../page/fonts.js";

export { firstRequest, pageFor } from "../page/modules.js";

/** The build puts the styles here. */
const STYLES = /** @type {{ WIDGET_STYLES?: string }} */ (globalThis).WIDGET_STYLES ?? "";

export const styles = new CSSStyleSheet();
styles.replaceSync(STYLES);

// A shadow root cannot declare fonts.
for (const [family, address] of Object.entries(FONTS)) {
  document.fonts.add(new FontFace(family, `url("${address}")`, { weight: "400 750", display: "swap" }));
}

/** @type {Engine | undefined} */
let shared;
let users = 0;

/** The one engine. When its last user calls `release`, its worker ends, which is how WebAssembly gives memory back. */
export function borrowEngine() {
  const engine = (shared ??= new Engine({ bits: "auto" }));
  users += 1;
  const release = () => {
    users -= 1;
    // Later, since an element that is only being moved comes straight back.
    setTimeout(() => {
      if (users > 0 || shared !== engine) return;
      shared = undefined;
      engine.terminate();
    }, 100);
  };
  return { engine, release };
}
