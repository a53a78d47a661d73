// Looks after the work in the site's workspaces: keeps it, mirrors it in the address, and opens links and files.

import { attached, detached } from "./desk/attachments.js";
import { forLearners, pageOf, turnedTo, withDraftOf, withoutDraft } from "./desk/lessons.js";
import { fromFileText, fromLink, startOf, toFileText, toFragment } from "./desk/work.js";
import { download } from "./browser.js";
import { later, track } from "./page/pending.js";
import { recall, remember } from "./store.js";

/** @typedef {import("./desk/work.js").Work} Work */
/** @typedef {{ workspace: string, name: string, state: unknown, step: number | null }} Mount Its sessions and files are kept under `name`. */
/**
 * What the page should do, as www/src/shell/desk.rs reads it.
 * @typedef {{ mount: Mount }
 *   | { seek: { workspace: string, step: number } }
 *   | { notice: { text: string, offers_return: boolean } | null }
 *   | { address: null }} Order
 */

/** Safari refuses more than about three changes of address a second. */
const ADDRESS_DELAY = 350;

const keyOf = (/** @type {string} */ workspace) => `stepfold-work-${workspace}`;
export const shown = () => /^#\/(\w*)/.exec(location.hash)?.[1].toLowerCase() ?? "";
const messageOf = (/** @type {unknown} */ error) => (error instanceof Error ? error.message : String(error));

/** This tab's own copy, which a reload prefers to what another tab kept. @param {(storage: Storage) => string | null | void} action */
function inTab(action) {
  try {
    return action(sessionStorage) ?? undefined;
  } catch {
    return undefined;
  }
}

/** @param {Work} work */
async function addressOf(work) {
  const fragment = await toFragment(work);
  if (!fragment) throw new Error("This is too large for a link. Save it as a file, and share that.");
  return new URL(fragment, location.href).href;
}

export class Desk {
  #engine;
  #provide;
  /** @type {((order: string) => void) | undefined} */
  #obey;
  #onAttached = () => {};
  /**
   * Each mounted workspace. Its `opening` is the first state that it reported: until that changes, it is not the user's.
   * Its `address` is the last that was written for it, while it was at `page`. Its `thread` marks the entries
   * of the history that are pages of this same work.
   * @type {Map<string, { mount: Mount, work?: Work, opening?: string, address?: string, page?: string, thread?: number, isEdited: boolean }>}
   */
  #panes = new Map();
  /** @type {Work | undefined} What a link or a file took the place of. */
  #displaced;
  #cancelAddress = () => {};
  #warned = "";
  /** Addresses are followed one at a time, in order. */
  #queue = Promise.resolve();

  /**
   * @param {import("./engine.js").Engine} engine
   * @param {(workspace: string) => Promise<void>} provide sees to it that a page with this workspace has attached
   */
  constructor(engine, provide) {
    this.#engine = engine;
    this.#provide = provide;
    const [visit] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
    addEventListener("hashchange", () => this.#enqueue(() => this.#follow(false)));
    this.#enqueue(() => this.#follow(visit?.type === "reload"));
  }

  /** Takes on a page, and mounts in it what the last one had. @param {(order: string) => void} obey */
  attach(obey) {
    this.#obey = obey;
    for (const { mount, work } of this.#panes.values()) {
      this.#order({ mount: work ? { ...mount, state: JSON.parse(work.state), step: work.step } : mount });
    }
    this.#onAttached();
  }

  /** Resolves at the next `attach`. @returns {Promise<void>} */
  attachment() {
    return new Promise((resolve) => (this.#onAttached = resolve));
  }

  /** @param {string} workspace @param {string} state */
  reportState(workspace, state) {
    const pane = this.#panes.get(workspace);
    if (!pane) return;
    pane.work = { workspace, state, step: pane.work?.step ?? 0 };
    // To look at another tab is no edit. The keys come in order, and so that one comes last.
    const content = state.replace(/,"view":"[^"]*"\}$/, "}");
    pane.isEdited ||= content !== (pane.opening ??= content);
    this.#keep(workspace);
  }

  /** @param {string} workspace @param {number} step */
  reportStep(workspace, step) {
    const work = this.#panes.get(workspace)?.work;
    if (!work || work.step === step) return;
    work.step = step;
    this.#keep(workspace, true);
  }

  /** @param {string} workspace @param {string} state @param {number} step */
  open(workspace, state, step) {
    this.#enqueue(() => this.#replace({ workspace, state, step }, true));
  }

  /** @param {File} file */
  openFile(file) {
    this.#enqueue(async () => this.#replace(fromFileText(await file.text()), true));
  }

  returnToOwnWork() {
    const work = this.#displaced;
    this.#order({ notice: null });
    if (work) this.#enqueue(() => this.#replace(work, false));
  }

  /** The address of the work on show. It fails if that is too large. */
  async link() {
    return addressOf(withoutDraft(await this.#whole(shown())));
  }

  /** `link`, but to the start of a lesson. */
  async linkForLearners() {
    return addressOf(forLearners(await this.#whole(shown())));
  }

  /** JSON text in and out, for www/src/shell/embed.rs. @param {string} choices */
  async embedding(choices) {
    const { embeddingOf } = await track(import("./desk/embedding.js"));
    return JSON.stringify(await embeddingOf(await this.#whole(shown()), JSON.parse(choices), this.#engine));
  }

  async saveFile() {
    const work = await this.#whole(shown());
    download(`${work.workspace}.stepfold.json`, "application/json", new TextEncoder().encode(toFileText(work)));
  }

  /** @param {Order} order */
  #order(order) {
    this.#obey?.(JSON.stringify(order));
  }

  /** @param {() => Promise<void>} task */
  #enqueue(task) {
    this.#queue = track(this.#queue.then(task)).catch((error) => this.#say(messageOf(error)));
  }

  #say(/** @type {string} */ text, offers_return = false) {
    this.#order({ notice: { text, offers_return } });
  }

  /** Says once that something is not kept. @param {string} reason */
  #warnOfLoss(reason) {
    const warning = `${reason} A reload will not bring it back.`;
    if (warning !== this.#warned) this.#say((this.#warned = warning));
  }

  /** @param {string} workspace @param {(text: string) => void} [warn] @returns {Promise<Work>} */
  async #whole(workspace, warn) {
    const work = this.#panes.get(workspace)?.work;
    if (!work) throw new Error("Open a workspace first.");
    return { ...work, state: await attached(this.#engine, work.state, warn) };
  }

  /** @param {string} workspace */
  async #kept(workspace, text = inTab((storage) => storage.getItem(keyOf(workspace)))) {
    const found = text ?? (await recall(keyOf(workspace)));
    return found === undefined ? undefined : fromFileText(found);
  }

  /** @param {boolean} isReload */
  async #follow(isReload) {
    const [workspace, thread] = [shown(), history.state?.thread];
    await this.#provide(workspace);
    const warn = (/** @type {unknown} */ error) => void this.#say(`${messageOf(error)} Your own work is unchanged.`);
    // The address lags the last keystroke, and neither this tab's copy nor a workspace that was left in that moment does.
    const hasFresher = isReload
      ? history.state?.lags || inTab((storage) => storage.getItem(keyOf(workspace)))
      : this.#panes.get(workspace)?.address === location.hash;
    const linked = history.state?.isOwn && hasFresher ? undefined : await fromLink(location.hash).catch(warn);
    const present = await this.#whole(workspace).catch(() => undefined);
    if (linked && present && JSON.stringify(JSON.parse(present.state)) === linked.state) {
      if (startOf(linked) !== undefined) this.#order({ seek: { workspace, step: linked.step } });
    } else if (linked) {
      const pane = this.#panes.get(workspace);
      if (!thread || thread !== pane?.thread) await this.#replace(linked, !history.state?.isOwn || pane?.isEdited === true);
      // Another entry of the same work turns its page, if it has pages, and takes back no edit.
      else if (present && pageOf(present)) await this.#replace(turnedTo(present, linked), false);
    } else if (!this.#panes.has(workspace)) {
      await this.#mount(workspace, await this.#kept(workspace).catch(() => undefined), true);
    }
    const pane = this.#panes.get(workspace);
    if (pane) pane.thread ??= thread;
    this.#scheduleAddress();
  }

  /** @param {Work} work @param {boolean} isForeign whether it comes from elsewhere, and must not cost the user theirs */
  async #replace(work, isForeign) {
    const { workspace } = work;
    const own = this.#panes.get(workspace)?.isEdited === false ? undefined : await this.#whole(workspace).catch(() => undefined);
    const stored = own ?? (await recall(keyOf(workspace)).then((text) => (text ? this.#kept(workspace, text) : undefined)).catch(() => undefined));
    await this.#mount(workspace, withDraftOf(work, stored), !isForeign && work === this.#displaced);
    if (isForeign && stored && stored.state !== work.state) {
      this.#displaced = stored;
      this.#say("This has taken the place of your earlier work.", true);
    }
    if (shown() !== workspace) location.hash = `#/${workspace}`;
  }

  /** @param {string} workspace @param {Work | undefined} work @param {boolean} isOwn */
  async #mount(workspace, work, isOwn) {
    const owner = `desk ${workspace}`;
    await this.#provide(workspace);
    if (this.#panes.has(workspace)) await this.#engine.close(owner);
    const state = work && JSON.parse(await detached(this.#engine, work.state, owner));
    const mount = { workspace, name: this.#engine.freshName(), state: state ?? null, step: (work && startOf(work)) ?? null };
    this.#panes.set(workspace, { mount, isEdited: isOwn && work !== undefined });
    this.#order({ mount });
  }

  /** @param {string} workspace */
  async #keep(workspace, isOnlyStep = false) {
    this.#scheduleAddress();
    const [pane, key] = [this.#panes.get(workspace), keyOf(workspace)];
    const state = pane?.work?.state;
    try {
      const work = await this.#whole(workspace, (reason) => this.#warnOfLoss(reason));
      const isLarge = work.state.length > 200_000;
      if (state !== pane?.work?.state || (isOnlyStep && isLarge)) return;
      const text = toFileText(work);
      // A full storage refuses the new text and keeps the old, which a reload would then prefer.
      inTab((storage) => storage.removeItem(key));
      const isInTab = !isLarge && inTab((storage) => (storage.setItem(key, text), text));
      if (!pane?.isEdited) return;
      if (!(await remember(key, text))) throw new Error("This browser is not keeping your work.");
      // Without the tab's copy, only this mark keeps a reload from going back to the address's older work.
      if (!isInTab && workspace === shown() && history.state?.isOwn && !history.state.lags) history.replaceState({ ...history.state, lags: true }, "");
    } catch (error) {
      this.#warnOfLoss(messageOf(error));
    }
  }

  #scheduleAddress() {
    this.#cancelAddress();
    this.#cancelAddress = later(() => this.#enqueue(() => this.#writeAddress()), ADDRESS_DELAY);
  }

  async #writeAddress() {
    const [workspace, before] = [shown(), location.hash];
    const pane = this.#panes.get(workspace);
    if (!pane?.work) return;
    const page = pageOf(pane.work);
    const fragment = await this.#whole(workspace).then((work) => toFragment(withoutDraft(work)), () => undefined);
    if (location.hash !== before) return;
    const isTurned = pane.address === before && pane.page !== page;
    history[isTurned ? "pushState" : "replaceState"]({ isOwn: true, thread: (pane.thread ??= Math.random()) }, "", fragment ?? `#/${workspace}`);
    Object.assign(pane, { address: location.hash, page });
    this.#order({ address: null });
  }
}
