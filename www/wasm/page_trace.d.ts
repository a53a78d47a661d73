export * from "./page.js";
export { default } from "./page.js";
