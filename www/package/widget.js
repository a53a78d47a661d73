// The address that other pages load.
export { Engine } from "./js/engine.js";
export { StepFold } from "./js/widget.js";
