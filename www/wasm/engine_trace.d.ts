export * from "./engine32.js";
export { default } from "./engine32.js";
