// A model of one ONNX op, written straight as protobuf. The numbers are those of onnx.proto's fields.

/** Bytes in nested lists, so that a large tensor is never spread out. @typedef {number | Uint8Array | Bytes[]} Bytes */

const sizeOf = (bytes) => (Array.isArray(bytes) ? bytes.reduce((sum, part) => sum + sizeOf(part), 0) : (bytes.length ?? 1));
const varint = (number) => (number < 128 ? [number] : [(number & 127) | 128, ...varint(number >>> 7)]);
const integer = (field, value) => [varint(field << 3), varint(value)];
const message = (field, ...parts) => [varint((field << 3) | 2), varint(sizeOf(parts)), parts];
const text = (field, words) => message(field, new TextEncoder().encode(words));

const DTYPES = { float32: 1, int64: 7 };
const [INT, STRING, INTS] = [2, 3, 7];
const OPSET = 18;

/**
 * Its inputs are `x0`, `x1` and so on, and its outputs `y0`, `y1`. Both are given by their dtypes. Any `weights` are
 * stored in the model, and are the op's last input.
 * @param {{ op: string, attrs?: Record<string, number | number[] | string>, inputs: string[], outputs?: string[],
 *   weights?: { shape: number[], data: Float32Array } }} node
 */
export async function model({ op, attrs = {}, inputs, outputs = ["float32"], weights }) {
  const setting = (value) => {
    if (Array.isArray(value)) return [...value.map((each) => integer(8, each)), integer(20, INTS)];
    return typeof value === "string" ? [text(4, value), integer(20, STRING)] : [integer(3, value), integer(20, INT)];
  };
  const attributes = Object.entries(attrs).map(([name, value]) => message(5, text(1, name), ...setting(value)));
  const operands = [...inputs.map((_, at) => `x${at}`), ...(weights ? ["w"] : [])].map((name) => text(1, name));
  const node = message(1, operands, outputs.map((_, at) => text(2, `y${at}`)), text(4, op), attributes);
  const store = ({ shape, data }) =>
    message(5, shape.map((size) => integer(1, size)), integer(2, DTYPES.float32), text(8, "w"), message(9, new Uint8Array(data.buffer)));
  const declare = (field, letter) => (dtype, at) => message(field, text(1, letter + at), message(2, message(1, integer(1, DTYPES[dtype]))));
  const graph = message(7, node, text(2, op), weights ? store(weights) : [], inputs.map(declare(11, "x")), outputs.map(declare(12, "y")));
  const parts = [integer(1, 8), graph, message(8, integer(2, OPSET))].flat(Infinity);
  return new Uint8Array(await new Blob(parts.map((part) => (typeof part === "number" ? Uint8Array.of(part) : part))).arrayBuffer());
}
