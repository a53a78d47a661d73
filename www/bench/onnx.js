// A model of one ONNX op, written straight as protobuf. The numbers are those of onnx.proto's fields.

const varint = (number) => (number < 128 ? [number] : [(number & 127) | 128, ...varint(number >>> 7)]);
const integer = (field, value) => [...varint(field << 3), ...varint(value)];
const message = (field, ...parts) => [...varint((field << 3) | 2), ...varint(parts.flat().length), ...parts.flat()];
const text = (field, words) => message(field, [...new TextEncoder().encode(words)]);

export const [FLOAT, INT64] = [1, 7];
const [INT, INTS] = [2, 7];

/**
 * Its input is `x`, and its outputs are `y0`, `y1` and so on.
 * @param {{ op: string, attrs?: Record<string, number | number[]>, constant?: number | number[], outputs?: number[] }} node
 */
export function model({ op, attrs = {}, constant, outputs = [FLOAT] }) {
  const value = (field, name, dtype) => message(field, text(1, name), message(2, message(1, integer(1, dtype))));
  const attribute = ([name, setting]) =>
    Array.isArray(setting)
      ? message(5, text(1, name), ...setting.map((each) => integer(8, each)), integer(20, INTS))
      : message(5, text(1, name), integer(3, setting), integer(20, INT));
  const inputs = constant === undefined ? ["x"] : ["x", "c"];
  const node = message(1, ...inputs.map((name) => text(1, name)), ...outputs.map((_, at) => text(2, `y${at}`)), text(4, op), ...Object.entries(attrs).map(attribute));
  const dims = Array.isArray(constant) ? integer(1, constant.length) : [];
  const initializer = constant === undefined ? [] : message(5, dims, integer(2, INT64), ...[constant].flat().map((each) => integer(7, each)), text(8, "c"));
  const graph = message(7, node, text(2, op), initializer, value(11, "x", FLOAT), ...outputs.map((dtype, at) => value(12, `y${at}`, dtype)));
  return Uint8Array.from([...integer(1, 8), ...graph, ...message(8, integer(2, 13))]);
}
