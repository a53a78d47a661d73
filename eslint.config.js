import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["dist/", "target/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { files: ["www/js/**", "python/**"], languageOptions: { globals: { ...globals.browser, ...globals.serviceworker } } },
  // Tests run in Node, and hold functions that run in the page.
  { ignores: ["www/js/**", "python/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
