// The page on which visitors measure their own browser.

import { loadKernels, race, randomFloats, stepfold } from "./bench/kernels.js";
import { followSystemTheme } from "./browser.js";
import { Engine } from "./engine.js";

followSystemTheme();
const button = /** @type {HTMLButtonElement} */ (document.querySelector("button"));
const rows = /** @type {HTMLTableSectionElement} */ (document.querySelector("tbody"));
const status = /** @type {HTMLElement} */ (document.querySelector("[role=status]"));

/** @param {Engine} engine */
async function measure(engine) {
  for (const kernel of await loadKernels()) {
    status.textContent = `Measuring ${kernel.name}…`;
    const ours = await stepfold(engine, kernel, kernel.shapes.map(randomFloats));
    await ours.run();
    const { typical, low, high } = (await race({ ours })).ours;
    await ours.close();
    const row = rows.insertRow();
    for (const text of [kernel.name, kernel.shapes.map((shape) => shape.join(" × ")).join(" and "), typical.toFixed(1), `${low.toFixed(1)} to ${high.toFixed(1)}`]) {
      row.insertCell().textContent = text;
    }
  }
}

button.addEventListener("click", async () => {
  const engine = new Engine();
  button.disabled = true;
  rows.replaceChildren();
  status.textContent = await measure(engine).then(() => "Done.", (error) => `The measuring stopped: ${error.message}`);
  engine.terminate();
  button.disabled = false;
});
