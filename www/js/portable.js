// The widget where there is no site: in a notebook, or in a page that is one file. www/portable.js makes it stand alone.

import * as page from "../wasm/page.js";
import { Engine } from "./engine.js";
import { pageFor } from "./page/modules.js";
import { openingOfCarried } from "./portable/carried-work.js";
import { StepFold } from "./widget.js";
import { OPENING } from "./widget/attributes.js";

/** The build puts the worker here. */
const WORKER_SCRIPT = /** @type {{ WORKER_SCRIPT?: string }} */ (globalThis).WORKER_SCRIPT ?? "";

class CarriedWidget extends StepFold {
  #work;
  #files;
  /** Frees the engine's copies of the files. */
  #free = () => {};

  /** @param {import("./portable/carried-work.js").CarriedWork} work @param {Record<string, Blob>} files those that it names as blobs */
  constructor(work, files) {
    super();
    this.#work = work;
    this.#files = files;
  }

  /** @param {Record<string, string>} _ @param {Engine} engine */
  [OPENING](_, engine) {
    this.#free();
    const name = engine.freshName();
    this.#free = () => {
      this.#free = () => {};
      engine.close(name).catch(() => {});
    };
    return openingOfCarried(this.#work, this.#files, engine, name);
  }

  disconnectedCallback() {
    queueMicrotask(() => this.isConnected || this.#free());
    super.disconnectedCallback();
  }
}

// A notebook's page may hold two releases, and each needs a tag of its own.
customElements.define(`step-fold-${Math.random().toString(36).slice(2)}`, CarriedWidget);

/**
 * Call it once. It returns the function that makes a widget.
 * @param {Record<string, Blob>} site the files that static/portable/files.json names
 */
export async function start(site) {
  const script = URL.createObjectURL(new Blob([WORKER_SCRIPT], { type: "text/javascript" }));
  Engine.startCarriedWorker = () => {
    const worker = new Worker(script);
    worker.postMessage(site["wasm/engine32_bg.wasm"]);
    return worker;
  };
  await page.default({ module_or_path: site["wasm/page_bg.wasm"].arrayBuffer() });
  await pageFor("");
  return (/** @type {ConstructorParameters<typeof CarriedWidget>} */ ...content) => {
    const widget = new CarriedWidget(...content);
    widget.setAttribute("controls", "all");
    return widget;
  };
}
