// A plain SIMD read: one pass from the first byte to the last, into four accumulators. It is assembled here so that
// no compiler changes it.

const [I32, V128, BYTES, AT] = [0x7f, 0x7b, 0, 1];
const ACCUMULATORS = [2, 3, 4, 5];
const [get, set] = [0x20, 0x21].map((opcode) => (local) => [opcode, local]);
const [load, or] = [(offset) => [0xfd, 0x00, 4, offset], [0xfd, 0x50]];
const [LOOP, END, ADD_64, REPEAT_IF_LESS, ANY_TRUE] = [[0x03, 0x40], [0x0b], [0x41, 0xc0, 0x00, 0x6a], [0x49, 0x0d, 0], [0xfd, 0x53]];

const sized = (...parts) => [parts.flat(2).length, ...parts.flat(2)];
const name = (word) => sized([...new TextEncoder().encode(word)]);

const body = sized(
  [2, 1, I32, ACCUMULATORS.length, V128],
  LOOP,
  ...ACCUMULATORS.map((local, number) => [get(local), get(AT), load(16 * number), or, set(local)]),
  [get(AT), ADD_64, set(AT), get(AT), get(BYTES), REPEAT_IF_LESS, END],
  [...ACCUMULATORS.map(get), or, or, or, ANY_TRUE, END],
);
const sections = [
  [1, sized([1, 0x60, 1, I32, 1, I32])],
  [2, sized(1, name("data"), name("memory"), [2, 0, 0])],
  [3, sized([1, 0])],
  [7, sized(1, name("read"), [0, 0])],
  [10, sized(1, body)],
];

/** @param {Float32Array} data */
export async function plainRead(data) {
  const memory = new WebAssembly.Memory({ initial: Math.ceil(data.byteLength / 65536) });
  new Float32Array(memory.buffer).set(data);
  const { instance } = await WebAssembly.instantiate(Uint8Array.from([0, 97, 115, 109, 1, 0, 0, 0, ...sections.flat(2)]), { data: { memory } });
  return { run: () => instance.exports.read(data.byteLength), close() {} };
}
