// A workspace's whole state as it is shared: in a link or in a file.

/** Raise this when a stored state changes its meaning, and migrate older ones in `checked`. */
export const FORMAT = 1;
/** Browsers take longer addresses, but mail and chat programs cut them. */
const LONGEST_LINK = 30_000;
const MOST_UNPACKED_BYTES = 16 << 20;
/** The page's JSON reader refuses twice this, and no real state comes near it. */
const DEEPEST_STATE = 64;
const WORKSPACES = ["reduce", "trace", "rewrite", "check", "lessons"];

/**
 * @typedef {object} Work
 * @property {string} workspace
 * @property {string} state JSON text, which only the workspace understands.
 * @property {number} step
 */

/** @param {string} what @param {unknown} format @param {unknown} workspace @param {unknown} state @param {unknown} step @returns {Work} */
function checked(what, format, workspace, state, step) {
  if (Number(format) > FORMAT) throw new Error(`This ${what} comes from a newer stepfold. Reload the page, and try again.`);
  const isObject = typeof state === "object" && state !== null && !Array.isArray(state);
  if (Number(format) !== FORMAT || !WORKSPACES.includes(String(workspace)) || !isObject || !isReadable(state)) throw damaged(what);
  return { workspace: String(workspace), state: JSON.stringify(state), step: Math.max(0, Math.floor(Number(step)) || 0) };
}

/** JavaScript's JSON allows any depth and half a surrogate pair, and the page's does not. @param {unknown} value @returns {boolean} */
function isReadable(value, depth = 0) {
  if (typeof value === "string") return !/\p{Surrogate}/u.test(value);
  if (typeof value !== "object" || value === null) return true;
  return depth < DEEPEST_STATE && Object.entries(value).every((entry) => entry.every((part) => isReadable(part, depth + 1)));
}

/** The step to open at. A lesson's state says how far it has come, and Check opens on all its verdicts. @param {Work} work */
export const startOf = ({ workspace, step }) => (["reduce", "trace", "rewrite"].includes(workspace) ? step : undefined);

/** @param {string} what */
const damaged = (what) => new Error(`This ${what} is damaged or cut short. Ask for it again.`);

/** @param {Work} work */
export const toFileText = ({ workspace, state, step }) =>
  `{"stepfold":${FORMAT},"workspace":"${workspace}","step":${step},"state":${state}}\n`;

/** @param {string} text */
export function fromFileText(text) {
  let file;
  try {
    file = JSON.parse(text);
  } catch {
    // Told below, as for any other file.
  }
  if (!file?.stepfold) throw new Error("This is not a saved stepfold file. Drop data or a program on its own field instead.");
  return checked("file", file.stepfold, file.workspace, file.state, file.step);
}

/** @param {Uint8Array} bytes */
export function toBase64(bytes) {
  const CHUNK = 3 << 13;
  const chunks = Array.from({ length: Math.ceil(bytes.length / CHUNK) }, (_, at) => bytes.subarray(at * CHUNK, (at + 1) * CHUNK));
  return chunks.map((chunk) => btoa(String.fromCharCode(...chunk))).join("");
}

/** @param {string} text */
export function fromBase64(text) {
  const binary = atob(text);
  return new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at));
}

/**
 * Such as `#/reduce?v=1&step=4&s=eJy…`, or nothing if the work is too large for a link.
 * @param {Work} work
 */
export async function toFragment({ workspace, state, step }) {
  const text = new Blob([state]);
  if (text.size > MOST_UNPACKED_BYTES) return undefined;
  const packed = await new Response(text.stream().pipeThrough(new CompressionStream("deflate"))).arrayBuffer();
  if ((packed.byteLength * 4) / 3 > LONGEST_LINK) return undefined;
  const safe = toBase64(new Uint8Array(packed)).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  return `#/${workspace}?v=${FORMAT}&step=${step}&s=${safe}`;
}

/**
 * The work in a link or in its fragment, or nothing if it is a plain address.
 * @param {string} link
 */
export async function fromLink(link) {
  const [, workspace, query] = /(?:^|#)\/?(\w+)\?(.*)$/s.exec(link.trim()) ?? [];
  const fields = new URLSearchParams(query);
  if (!fields.has("v") && !fields.has("s")) return undefined;
  let state;
  try {
    state = JSON.parse(await unpack(fromBase64((fields.get("s") ?? "").replaceAll("-", "+").replaceAll("_", "/"))));
  } catch (error) {
    if (error instanceof RangeError) throw error;
  }
  return checked("link", fields.get("v"), workspace, state, fields.get("step"));
}

/** @param {Uint8Array<ArrayBuffer>} packed */
async function unpack(packed) {
  // Small pieces go in, so that no piece can come out far past the limit.
  const PIECE = 1 << 12;
  let at = 0;
  const pieces = new ReadableStream({
    pull: (controller) => (at < packed.length ? controller.enqueue(packed.subarray(at, (at += PIECE))) : controller.close()),
  });
  const reader = pieces.pipeThrough(new DecompressionStream("deflate")).getReader();
  /** @type {BlobPart[]} */
  const parts = [];
  for (let size = 0; ; ) {
    const { done, value } = await reader.read();
    if (done) return new Blob(parts).text();
    parts.push(value);
    if ((size += value.length) > MOST_UNPACKED_BYTES) {
      await reader.cancel();
      throw new RangeError(`This link unpacks to more than ${MOST_UNPACKED_BYTES >> 20} MiB, the limit. Ask for a saved file instead.`);
    }
  }
}
