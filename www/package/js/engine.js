// The engine alone, at an address that stays the same from release to release.
export * from "../RELEASE/js/engine.js";
