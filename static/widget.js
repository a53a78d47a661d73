// The address that other pages load. The element itself is in js/.
export * from "./js/widget.js";
