// The <step-fold> element: any workspace, in any page.

import { OPENING, PRESENTATION, fieldsOf, openingOf, optionsOf, stepOf } from "./widget/attributes.js";
import { fromLink, startOf } from "./documents/format.js";
import { openExport } from "./export/open.js";
import { hold, track } from "./page/pending.js";
import { themeOf, watchTheme } from "./widget/theme.js";

/** @typedef {import("./engine.js").Problem} Problem */
/** @typedef {import("./documents/format.js").Work} Work */
/** @typedef {{ dtype: string, shape: number[], data: unknown[] }} Tensor */

/** @type {Set<StepFold>} */
const connected = new Set();
let widgetsMade = 0;
const START = Symbol("start");
const FOLLOW_THEME = Symbol("follow theme");

const sighting = new IntersectionObserver(
  (entries) => entries.forEach(({ isIntersecting, target }) => isIntersecting && /** @type {StepFold} */ (target)[START]()),
  { rootMargin: "200px" },
);
watchTheme(() => connected.forEach((element) => element[FOLLOW_THEME]()));

/** @param {string} className @param {string} [text] */
const div = (className, text = "") => Object.assign(document.createElement("div"), { className, textContent: text });

/** @type {(style: string, text: string, onclick: () => void) => HTMLButtonElement} */
const button = (style, textContent, onclick) =>
  Object.assign(document.createElement("button"), { className: `btn ${style}`, textContent, onclick, hidden: true });

/** @returns {never} */
function unloaded() {
  throw new Error("stepfold could not be loaded. Check the connection, and reload the page.");
}

/** A promise with its `resolve`. */
function pending() {
  let resolve = () => {};
  /** @type {Promise<void>} */
  const promise = new Promise((settle) => (resolve = settle));
  return { promise, resolve, isSettled: false };
}

export class StepFold extends HTMLElement {
  #root = this.attachShadow({ mode: "open" });
  #frame = div("sf-widget");
  #alert = div("alert alert-danger mb-0");
  #body = div("");
  #revealer = button("btn-primary", "Show the answer", () => this.#reveal());
  #back = button("btn-outline-secondary", "Back", () => this.#open(this.#home));
  #exporter = button("btn-sm sf-tool", "Export", () => openExport(this.#body));
  #attributes = new MutationObserver((changes) => this.#attributesChanged(changes));
  /** @type {ReturnType<typeof import("./widget/runtime.js").borrowEngine> | undefined} */
  #loan;
  /** @type {import("../wasm/page.js").Widget | undefined} */
  #widget;
  #number = ++widgetsMade;
  #isStarted = false;
  /** Goes up with each change of work, so that a slow opening cannot overtake a newer one. */
  #edition = 0;
  #fields = "";
  #isRevealed = false;
  /** The work as the reader has left it, for Back to return to. @type {Work | undefined} */
  #home;
  /** @type {number | undefined} */
  #pendingSeek;
  #ready = pending();
  /** @type {{ step: number, steps: number } | undefined} */
  #position;
  /** @type {Tensor[] | null} */
  #result = null;
  /** @type {string[] | null} */
  #verdicts = null;
  /** Whether the workspace has told its result, or that it has none. */
  #isAnswered = false;

  constructor() {
    super();
    const [boundary, foot] = [div("sf-boundary"), div("sf-widget-foot")];
    Object.assign(this.#alert, { role: "alert", hidden: true });
    foot.append(this.#back, this.#revealer, this.#exporter);
    // A click anywhere gives it the focus, and so the keys.
    Object.assign(this.#frame, { tabIndex: -1 }).append(this.#alert, this.#body, foot);
    boundary.append(this.#frame);
    this.#root.append(boundary);
    this.#frame.addEventListener("click", (event) => this.#followLink(event));
    const room = new CSSStyleSheet();
    room.replaceSync(":host { display: block; min-width: 260px } .sf-widget { min-height: 330px }");
    this.#root.adoptedStyleSheets = [room];
  }

  /** The step on show. Step 0 is the start. */
  get step() {
    return this.#position?.step ?? 0;
  }

  set step(step) {
    this.seek(step);
  }

  /** The number of the last step. */
  get steps() {
    return this.#position?.steps ?? 0;
  }

  /** The output tensors, or null while there are none. A lesson gives those of its last example on show. */
  get result() {
    return this.#result;
  }

  /** A word for each checked rule, or null while there are none. */
  get verdicts() {
    return this.#verdicts;
  }

  /** Resolves once the present attributes are shown, or their error is. Asking for it starts an element that is out of sight. */
  get ready() {
    this.#attributesChanged(this.#attributes.takeRecords());
    this[START]();
    return this.#ready.promise;
  }

  /** Goes to a step, or to the nearest that there is. @param {number} step */
  async seek(step) {
    this.#attributesChanged(this.#attributes.takeRecords());
    this.#pendingSeek = Math.max(0, Math.floor(Number(step)) || 0);
    if (!this.#ready.isSettled) await this.ready;
    if (this.#pendingSeek === undefined || !this.#position) return;
    const [sought, { steps }] = [Math.min(this.#pendingSeek, this.steps), this.#position];
    this.#pendingSeek = undefined;
    this.#widget?.seek(sought);
    this.#moved({ step: sought, steps });
  }

  connectedCallback() {
    connected.add(this);
    this.#attributes.observe(this, { attributes: true, childList: true, characterData: true, subtree: true });
    if (this.#isStarted) this[FOLLOW_THEME]();
    else sighting.observe(this);
  }

  disconnectedCallback() {
    // An element that is only being moved is back by then, and keeps its work.
    queueMicrotask(() => {
      if (this.isConnected) return;
      connected.delete(this);
      this.#attributes.disconnect();
      sighting.unobserve(this);
      this.#clear();
      this.#loan?.release();
      [this.#loan, this.#isStarted] = [undefined, false];
    });
  }

  /** The work to show. @param {Record<string, string>} fields @param {import("./engine.js").Engine} engine */
  [OPENING](fields, engine) {
    return openingOf(fields, engine);
  }

  [START]() {
    if (this.#isStarted || !this.isConnected) return;
    this.#isStarted = true;
    sighting.unobserve(this);
    this.#open();
  }

  [FOLLOW_THEME]() {
    if (this.#isStarted) this.#frame.dataset.bsTheme = themeOf(this);
  }

  /** @param {MutationRecord[]} changes */
  #attributesChanged(changes) {
    if (!this.#isStarted || changes.length === 0) return;
    this[FOLLOW_THEME]();
    const changed = (/** @type {string} */ name) => changes.some(({ attributeName }) => attributeName === name);
    if (changed("hide-answer")) this.#isRevealed = false;
    const isNewWork = JSON.stringify(fieldsOf(this)) !== this.#fields;
    if (!isNewWork && !PRESENTATION.some(changed)) return;
    if (isNewWork || !this.#widget) return void this.#open();
    try {
      this.#widget.setOptions(JSON.stringify(this.#options()));
      const step = stepOf(this);
      if (changed("step") && step !== undefined) this.seek(step);
    } catch (error) {
      this.#fail(error);
    }
  }

  #options() {
    const options = optionsOf(this);
    options.hidesAnswer &&= !this.#isRevealed;
    this.#offerAnswer();
    this.#exporter.hidden = false;
    this.#exporter.classList.toggle("sf-unasked", options.hidesTools);
    return { ...options, widget: this.#number > 1 ? this.#number : undefined };
  }

  #offerAnswer() {
    const isReached = this.step > 0 && this.step === this.steps;
    this.#revealer.hidden = !this.hasAttribute("hide-answer") || this.#isRevealed || isReached;
  }

  #reveal() {
    this.#isRevealed = true;
    this.#widget?.setOptions(JSON.stringify(this.#options()));
    this.#frame.focus();
    this.seek(this.steps);
  }

  /** A lesson's link to a workspace opens here, since the address bar is the host page's. @param {MouseEvent} event */
  async #followLink(event) {
    const link = /** @type {Element} */ (event.target).closest("a[href^='#/']")?.getAttribute("href");
    const [, workspace] = /^#\/(reduce|trace|rewrite|check|lessons)\b/.exec(link ?? "") ?? [];
    if (link) event.preventDefault();
    if (!link || !workspace) return;
    try {
      const work = (await track(fromLink(link))) ?? { workspace, state: "null", step: 0 };
      this.#open({ ...work, step: startOf(work) ?? (workspace === "check" ? Number.MAX_SAFE_INTEGER : work.step) });
    } catch (error) {
      Object.assign(this.#alert, { textContent: /** @type {Error} */ (error).message, hidden: false });
    }
  }

  #clear() {
    this.#widget?.destroy();
    this.#edition += 1;
    [this.#widget, this.#position, this.#result, this.#isRevealed] = [undefined, undefined, null, false];
    [this.#verdicts, this.#isAnswered] = [null, false];
    this.#alert.hidden = this.#revealer.hidden = this.#back.hidden = this.#exporter.hidden = true;
    if (this.#ready.isSettled) this.#ready = pending();
  }

  /** @param {Work} [detour] in place of the attributes: another workspace that the present one has asked for, or the way home */
  async #open(detour) {
    // The page below would jump if the element shrank while it reloads.
    this.#frame.style.minHeight = `${this.#frame.offsetHeight}px`;
    this.#clear();
    this[FOLLOW_THEME]();
    const [edition, fields] = [this.#edition, fieldsOf(this)];
    this.#fields = JSON.stringify(fields);
    const release = hold();
    try {
      const runtime = await import("./widget/runtime.js").catch(unloaded);
      if (edition !== this.#edition) return;
      this.#root.adoptedStyleSheets = [runtime.styles];
      const { engine } = (this.#loan ??= runtime.borrowEngine());
      // An op's module need not wait for the engine to make its form.
      if ("op" in fields) runtime.pageFor("reduce");
      const { workspace, state, step } = detour ?? (await this[OPENING](fields, engine));
      // This loads the engine beside the page's module, and tells of a failure that a workspace would keep to itself.
      engine.call(runtime.firstRequest(workspace)).catch((error) => edition === this.#edition && this.#fail(error));
      // Only the whole page has a model's overview.
      const hasFile = Boolean(JSON.parse(state ?? "null")?.file);
      const { Widget } = await runtime.pageFor(hasFile ? "" : workspace).catch(unloaded);
      if (edition !== this.#edition) return;
      const opening = { workspace, state: JSON.parse(state ?? "null"), step: detour?.step ?? stepOf(this) ?? step, options: this.#options() };
      this.#back.hidden = !detour || detour === this.#home;
      if (!detour) this.#home = { workspace, state: "null", step: 0 };
      // A listener may change or remove the element, which must wait until the workspace has finished drawing.
      const listener = (/** @type {string} */ text) => queueMicrotask(() => edition === this.#edition && this.#hear(JSON.parse(text)));
      this.#widget = new Widget(this.#body, engine, JSON.stringify(opening), listener);
    } catch (error) {
      if (edition === this.#edition) this.#fail(error);
    } finally {
      release();
    }
  }

  /** @param {{ step?: number, steps?: number, result?: Tensor[], verdicts?: string[], problems?: Problem[], state?: unknown, open?: Work }} report */
  #hear({ step, steps, result, verdicts, problems, state, open }) {
    if (this.#home && this.#back.hidden) {
      if (state) this.#home.state = JSON.stringify(state);
      this.#home.step = step ?? this.#home.step;
    }
    if (step !== undefined && steps !== undefined) this.#moved({ step, steps });
    if (result) this.#answered(result);
    if (verdicts) this.#judged(verdicts);
    if (problems?.length) this.#refuse(problems);
    if (open) return void this.#open(open);
    if (this.#position && this.#isAnswered) this.#settle();
  }

  /** @param {Tensor[]} outputs none where there is nothing to compute, as before a lesson's first example */
  #answered(outputs) {
    [this.#result, this.#verdicts, this.#isAnswered] = [outputs.length > 0 ? outputs : null, null, true];
    if (this.#result) this.#tell("result", { outputs });
  }

  /** @param {string[]} verdicts */
  #judged(verdicts) {
    [this.#verdicts, this.#result, this.#isAnswered] = [verdicts, null, true];
    this.#tell("verdicts", { verdicts });
  }

  /** @param {{ step: number, steps: number }} position */
  #moved(position) {
    const isNew = position.step !== this.#position?.step || position.steps !== this.#position?.steps;
    this.#position = position;
    this.#offerAnswer();
    if (isNew) this.#tell("step", { ...position });
  }

  /** Shows what is wrong with the attributes. @param {unknown} error */
  #fail(error) {
    const message = error instanceof Error ? error.message : String(error);
    this.#clear();
    Object.assign(this.#alert, { textContent: message, hidden: false });
    this.#refuse([{ message }]);
  }

  /** @param {Problem[]} errors */
  #refuse(errors) {
    this.#result = this.#verdicts = null;
    this.#tell("error", { errors, message: errors[0].message });
    this.#settle();
  }

  #settle() {
    this.#frame.style.minHeight = "";
    this.#ready.isSettled = true;
    this.#ready.resolve();
  }

  /** An `error` that bubbled would reach the page's handler of uncaught errors. @param {string} name @param {object} detail */
  #tell(name, detail) {
    this.dispatchEvent(new CustomEvent(name, { detail, bubbles: name !== "error", composed: true }));
  }
}

if (!customElements.get("step-fold")) customElements.define("step-fold", StepFold);
