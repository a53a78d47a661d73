// The code editor's handle, which www/src/editor holds. CodeMirror itself loads when the first editor appears.

import { track } from "./page/pending.js";

/** @typedef {import("./editor/view.js").Settings} Settings */
/** @typedef {import("./editor/view.js").Listener} Listener */

export class Editor {
  /** @type {import("./editor/view.js").View | undefined} */
  #view;
  /** @type {[string, Settings] | undefined} */
  #wanted;
  #destroyed = false;

  /**
   * @param {HTMLElement} parent
   * @param {Listener} listener
   */
  constructor(parent, listener) {
    track(import("./editor/view.js")).then(
      ({ View }) => {
        if (this.#destroyed) return;
        this.#view = new View(parent, listener);
        if (this.#wanted) this.#view.update(...this.#wanted);
      },
      () => (parent.textContent = "The editor could not be loaded. Check the connection, then reload the page."),
    );
  }

  /**
   * @param {string} text
   * @param {string} settings `Settings`, as JSON.
   */
  update(text, settings) {
    this.#wanted = [text, JSON.parse(settings)];
    this.#view?.update(...this.#wanted);
  }

  destroy() {
    this.#destroyed = true;
    this.#view?.destroy();
  }
}
