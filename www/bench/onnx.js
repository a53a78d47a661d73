// A model of one ONNX op, written straight as protobuf. The numbers are those of onnx.proto's fields.

const varint = (number) => (number < 128 ? [number] : [(number & 127) | 128, ...varint(number >>> 7)]);
const integer = (field, value) => [...varint(field << 3), ...varint(value)];
const message = (field, ...parts) => [...varint((field << 3) | 2), ...varint(parts.flat().length), ...parts.flat()];
const text = (field, words) => message(field, [...new TextEncoder().encode(words)]);

const DTYPES = { float32: 1, int64: 7 };
const [INT, STRING, INTS] = [2, 3, 7];
const OPSET = 18;

/**
 * Its inputs are `x0`, `x1` and so on, and its outputs `y0`, `y1`. Both are given by their dtypes.
 * @param {{ op: string, attrs?: Record<string, number | number[] | string>, inputs: string[], outputs?: string[] }} node
 */
export function model({ op, attrs = {}, inputs, outputs = ["float32"] }) {
  const setting = (value) => {
    if (Array.isArray(value)) return [...value.map((each) => integer(8, each)), integer(20, INTS)];
    return typeof value === "string" ? [text(4, value), integer(20, STRING)] : [integer(3, value), integer(20, INT)];
  };
  const attributes = Object.entries(attrs).map(([name, value]) => message(5, text(1, name), ...setting(value)));
  const node = message(1, ...inputs.map((_, at) => text(1, `x${at}`)), ...outputs.map((_, at) => text(2, `y${at}`)), text(4, op), ...attributes);
  const declare = (field, letter) => (dtype, at) => message(field, text(1, letter + at), message(2, message(1, integer(1, DTYPES[dtype]))));
  const graph = message(7, node, text(2, op), ...inputs.map(declare(11, "x")), ...outputs.map(declare(12, "y")));
  return Uint8Array.from([...integer(1, 8), ...graph, ...message(8, integer(2, OPSET))]);
}
