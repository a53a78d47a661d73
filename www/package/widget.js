// The address that other pages load.
export { Engine } from "./RELEASE/js/engine.js";
export { StepFold } from "./RELEASE/js/widget.js";

// A cached copy of this file may name a release that has left the server, and a reload alone would use it again.
const refresh = ({ target }) => target?.localName === "step-fold" && fetch(import.meta.url, { cache: "reload" }).catch(() => {});
addEventListener("error", refresh, { capture: true });
