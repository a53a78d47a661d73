// The Export dialog. It is not Yew's, so that the smallest modules and the widget can open it too.

import { download } from "../browser.js";
import { idle } from "../page/pending.js";
import { MOST_STEPS, OF_STEPS, fileOfSteps, fileOfView } from "./formats.js";
import { slidesOf } from "./studio.js";
import { subjectsIn } from "./subjects.js";

const EXTENSIONS = { "image/svg+xml": "svg", "image/png": "png", "image/gif": "gif", "video/mp4": "mp4", "video/webm": "webm", "application/pdf": "pdf" };

/** @type {(value: string, name: string, use: string) => string} */
const choice = (value, name, use) =>
  `<label><input type="radio" class="form-check-input" name="format" value="${value}"> <b>${name}</b> <small>${use}</small></label>`;

const MARKUP = `
  <div class="sf-dialog-head">
    <h2 id="export-title">Export</h2>
    <button type="button" class="btn sf-icon-button" name="close" aria-label="Close">
      <svg class="sf-icon" viewBox="0 0 24 24" aria-hidden="true"><path d="M6 6l12 12M18 6L6 18" /></svg>
    </button>
  </div>
  <form>
    <fieldset name="choices">
      <label class="sf-export-subject">Of <select class="form-select" name="subject"></select></label>
      <div class="sf-export-formats">
        <fieldset name="ofSteps">
          <legend class="sf-eyebrow">Steps, as slides</legend>
          ${choice("gif", "GIF", "loops in any slide or page")}
          ${choice("video", "Video", "can be paused")}
          ${choice("pdf", "PDF", "a step on each page")}
        </fieldset>
        <fieldset>
          <legend class="sf-eyebrow">This view, as it is</legend>
          ${choice("png", "PNG", "goes anywhere")}
          ${choice("svg", "SVG", "sharp at any size")}
        </fieldset>
      </div>
      <fieldset name="range" class="sf-export-range">
        <label>From step <input type="number" class="form-control" name="from" required></label>
        <label>To step <input type="number" class="form-control" name="to" required></label>
        <label>Seconds a step <input type="number" class="form-control" name="seconds" min="0.25" max="10" step="0.25" value="2" required></label>
      </fieldset>
      <p class="sf-embed-note"></p>
    </fieldset>
    <canvas aria-hidden="true" hidden></canvas>
    <div class="sf-dialog-foot">
      <button class="btn btn-primary" name="save">Save</button>
      <progress aria-label="Steps drawn" hidden></progress>
      <span role="status"></span>
      <span role="alert"></span>
    </div>
  </form>`;

class ExportDialog {
  #dialog = Object.assign(document.createElement("dialog"), { className: "sf-panel sf-dialog sf-export", innerHTML: MARKUP });
  #form = /** @type {HTMLFormElement} */ (this.#dialog.querySelector("form"));
  /** The form's controls, by name. @type {any} */
  #fields = this.#form.elements;
  #subjects;
  /** There while a file is being made. @type {AbortController | undefined} */
  #running;

  /** @param {HTMLElement} host */
  constructor(host) {
    const { subjects, likeliest } = subjectsIn(host);
    this.#subjects = subjects;
    const { subject, save } = this.#fields;
    subject.append(...subjects.map(({ name }) => new Option(name)));
    subject.selectedIndex = likeliest;
    subject.parentElement.hidden = subjects.length === 1;
    this.#dialog.setAttribute("aria-labelledby", "export-title");
    this.#form.onchange = ({ target }) => (target === subject ? this.#offerSubject() : this.#offerFormat());
    this.#form.onsubmit = (event) => {
      event.preventDefault();
      this.#save();
    };
    save.onclick = (/** @type {Event} */ event) => {
      if (this.#running) event.preventDefault();
      this.#running?.abort();
    };
    this.#part("[name=close]").onclick = () => this.#dialog.close();
    // Undo, a player or a slide deck would act on the work behind it.
    this.#dialog.onkeydown = (event) => event.stopPropagation();
    this.#dialog.onclose = () => {
      this.#running?.abort();
      this.#dialog.remove();
    };
    addEventListener("popstate", () => this.#dialog.close(), { once: true });
    this.#offerSubject();
    (host.closest(".sf-widget") ?? document.body).append(this.#dialog);
    this.#dialog.showModal();
    this.#part("[name=format]:checked").focus();
  }

  /** @param {string} selector @returns {any} */
  #part(selector) {
    return this.#dialog.querySelector(selector);
  }

  get #subject() {
    return this.#subjects[this.#fields.subject.selectedIndex];
  }

  #offerSubject() {
    const { steps } = this.#subject;
    const { ofSteps, format, from, to } = this.#fields;
    ofSteps.disabled = !steps;
    this.#part("[value=video]").disabled = !("VideoEncoder" in globalThis);
    if (!steps && format.value !== "svg") format.value = "png";
    format.value ||= "gif";
    if (steps) {
      const isLong = !steps.hasStrides && steps.last - steps.first >= MOST_STEPS;
      const start = isLong ? Math.min(steps.present, steps.last - MOST_STEPS + 1) : steps.first;
      Object.assign(from, { min: 0, max: steps.last, value: start });
      Object.assign(to, { min: 0, max: steps.last, value: isLong ? start + MOST_STEPS - 1 : steps.last });
    }
    this.#offerFormat();
  }

  #offerFormat() {
    const { steps } = this.#subject;
    const { format, range, seconds } = this.#fields;
    range.disabled = !(format.value in OF_STEPS);
    seconds.disabled = format.value === "pdf";
    let note = `Each step is drawn at 16:9, in the present theme. A file holds up to ${MOST_STEPS} steps.`;
    if (steps?.isCutShort) note += " Later steps would show the hidden answer.";
    if (range.disabled) note = `The picture is what you see, without its buttons and forms.${steps ? "" : " This view has no steps."}`;
    this.#part(".sf-embed-note").textContent = note;
    this.#tell("");
  }

  #tell(status = "", problem = "") {
    this.#part("[role=status]").textContent = status;
    this.#part("[role=alert]").textContent = problem;
  }

  async #save() {
    const { choices, save, format } = this.#fields;
    const { signal } = (this.#running = new AbortController());
    // The focus would be lost with a control that is disabled.
    save.focus();
    save.textContent = "Cancel";
    choices.disabled = true;
    this.#tell("Drawing…");
    try {
      const file = format.value in OF_STEPS ? await this.#fileOfSteps(signal) : await idle().then(() => fileOfView(this.#subject.host, format.value));
      signal.throwIfAborted();
      const name = `stepfold-${this.#subject.offer.workspace}.${EXTENSIONS[/** @type {keyof typeof EXTENSIONS} */ (file.type)]}`;
      download(name, file.type, file);
      this.#tell(`Saved ${name} (${file.size < 1e6 ? `${Math.ceil(file.size / 1e3)} kB` : `${(file.size / 1e6).toFixed(1)} MB`}).`);
    } catch (error) {
      if (signal.aborted) this.#tell("Cancelled. Nothing was saved.");
      else this.#tell("", /** @type {Error} */ (error).message);
    } finally {
      this.#running = undefined;
      save.textContent = "Save";
      choices.disabled = false;
      this.#part("progress").hidden = this.#part("canvas").hidden = true;
    }
  }

  /** @param {AbortSignal} signal */
  #fileOfSteps(signal) {
    const { host, offer, steps } = this.#subject;
    const from = this.#fields.from.valueAsNumber;
    const to = this.#fields.to.valueAsNumber;
    if (from > to) throw new Error("The range ends before it starts.");
    if (to - from >= MOST_STEPS && !steps?.hasStrides) throw new Error(`A file holds up to ${MOST_STEPS} steps. End the range at step ${from + MOST_STEPS - 1}.`);
    const canvas = this.#part("canvas");
    const progress = Object.assign(this.#part("progress"), { max: to - from + 1, value: 0, hidden: false });
    const onstep = (/** @type {number} */ step) => {
      progress.value = step - from + 1;
      canvas.hidden = false;
    };
    const seconds = this.#fields.seconds.valueAsNumber;
    return fileOfSteps(slidesOf(host, offer, { from, to }, signal), { format: this.#fields.format.value, seconds, canvas, onstep });
  }
}

/** @param {HTMLElement} host the outermost workspace on show */
export async function showDialog(host) {
  for (const pause of host.querySelectorAll(".sf-player [aria-label=Pause]")) /** @type {HTMLElement} */ (pause).click();
  await new Promise(requestAnimationFrame);
  // A second click may have come while this was loading.
  if (!(/** @type {ParentNode} */ (host.getRootNode()).querySelector(".sf-export"))) new ExportDialog(host);
}
