// The browser's end of a notebook's widget. Everything comes from the kernel, so it needs no server and no network.

/** What the widgets of a page share: a started release by its name, and one on its way by its name and kernel. */
const shared = (globalThis[Symbol.for("stepfold.releases")] ??= new Map());

/** Asks the kernel for files. */
class Channel {
  #model;
  #waiting = new Map();

  constructor(model) {
    this.#model = model;
    model.on("msg:custom", ({ id, error }, buffers) => {
      const request = this.#waiting.get(id);
      this.#waiting.delete(id);
      if (error) request?.reject(new Error(error));
      else request?.resolve(buffers[0]);
    });
  }

  close() {
    for (const { reject } of this.#waiting.values()) reject(new Error("Its cell was closed."));
  }

  /** The files of a group, as blobs by name. `onpiece` hears the size of each piece that arrives. */
  async files(group, onpiece) {
    const files = {};
    for (const [name, size] of Object.entries(this.#model.get("contents")[group])) {
      const pieces = [];
      for (let start = 0; start < size; start += pieces.at(-1).size) {
        pieces.push(new Blob([await this.#ask({ group, name, start })]));
        onpiece(pieces.at(-1).size);
      }
      files[name] = new Blob(pieces);
    }
    return files;
  }

  #ask(request) {
    // Another tab on the same kernel hears the answers too.
    const id = Math.random();
    return new Promise((resolve, reject) => {
      this.#waiting.set(id, { resolve, reject });
      this.#model.send({ id, ...request });
    });
  }
}

async function startRelease(channel, onpiece) {
  const site = await channel.files("site", onpiece);
  for (const [path, packed] of Object.entries(site)) {
    site[path] = await new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).blob();
  }
  const { start } = await import(URL.createObjectURL(new Blob([site["js/portable.js"]], { type: "text/javascript" })));
  return start(site);
}

/** The function that makes widgets. A kernel that has gone will never finish sending, so no other waits for it. */
async function widgetMaker({ release, kernel }, channel, onpiece) {
  if (shared.has(release)) return shared.get(release);
  const key = `${release} ${kernel}`;
  if (shared.has(key)) return shared.get(key).catch(() => widgetMaker({ release, kernel }, channel, onpiece));
  shared.set(key, startRelease(channel, onpiece).finally(() => shared.delete(key)));
  const maker = await shared.get(key);
  shared.set(release, maker);
  return maker;
}

async function fill(holder, contents, channel) {
  const status = Object.assign(document.createElement("p"), { role: "status" });
  status.textContent = "stepfold is waiting for the kernel. If that has been restarted, run this cell again.";
  holder.replaceChildren(status);
  let received = 0;
  const onpiece = (size) => (status.textContent = `Loading stepfold… ${((received += size) / 1e6).toFixed(1)} MB`);
  try {
    const [widgetFor, files] = await Promise.all([widgetMaker(contents, channel, onpiece), channel.files("files", onpiece)]);
    holder.replaceChildren(widgetFor(contents.work, files));
  } catch (error) {
    status.textContent = `stepfold could not be loaded. ${error.message}`;
  }
}

export default () => {
  let channel;
  return {
    initialize({ model }) {
      channel = new Channel(model);
      return () => channel.close();
    },
    render({ model, el }) {
      // JupyterLab would take the arrows, Space and letters as its own commands.
      el.dataset.lmSuppressShortcuts = "true";
      // The notebook draws nothing more until `render` has ended, so this is not awaited.
      fill(el, model.get("contents"), channel);
    },
  };
};
