// A model that is dropped anywhere on the site opens in Trace.

const MODEL = /\.(onnx|ort|tflite|pt|pt2|pth|keras|h5)$/i;
/** A file of this name may also be a tensor, for the field that it is dropped on. */
const PROGRAM = /\.(pb|pbtxt|mlir|hlo)$/i;
const WEIGHTS = /[._]data$/i;

/** @type {((files: File[]) => void) | undefined} */
let opener;
/** Weights that came before their model. @type {File[]} */
let strays = [];

/** Returns false where there is no site to open them, as in a widget. @param {File[]} files */
export function openInTrace(files) {
  const names = files.map((file) => file.name);
  const belongs = (/** @type {File} */ stray) => !names.includes(stray.name) && names.includes(stray.name.replace(WEIGHTS, "").replace(/(\.onnx)?$/i, ".onnx"));
  opener?.([...files, ...strays.filter(belongs)]);
  strays = [];
  return opener !== undefined;
}

/** @param {File} file */
export const keepForModel = (file) => void strays.push(file);

/** @param {(files: File[]) => void} open */
export function takeModelDrops(open) {
  opener = open;
  const refuseNavigation = (/** @type {DragEvent} */ event) => event.dataTransfer?.types.includes("Files") && event.preventDefault();
  addEventListener("dragover", refuseNavigation);
  addEventListener("drop", refuseNavigation);
  const intercept = (/** @type {DragEvent} */ event) => {
    const files = [...(event.dataTransfer?.files ?? [])];
    const target = /** @type {Element} */ (event.target);
    const mayBeData = location.hash.startsWith("#/reduce") || target.closest?.(".sf-trace-input");
    const isModel = (/** @type {File} */ { name }) => MODEL.test(name) || (PROGRAM.test(name) && !mayBeData);
    if (!files.some(isModel) || location.hash.startsWith("#/rewrite") || target.closest?.("[data-takes-models]")) return;
    event.preventDefault();
    event.stopPropagation();
    openInTrace(files);
  };
  addEventListener("drop", intercept, { capture: true });
}
