"""Records ONNX Runtime's answers for small models with functions, control flow and unusual initializers.

Run it as: python tests/record/onnx_graphs.py > tests/conformance/onnx-graphs.jsonl
"""

import base64
import json

import numpy as np
import onnx
import onnxruntime
from casefile import tensor_json
from onnx import helper, numpy_helper

X = np.array([[1, -2, 3], [0.5, 4, -6]], np.float32)
CUBE = np.linspace(-2, 3, 12, dtype=np.float32).reshape(2, 3, 2)
YES, NO = np.array(True), np.array(False)


def model(text: str, opset: int = 18) -> onnx.ModelProto:
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]>\n{text}')


FUNCTIONS = model("""
main (float[batch, 3] x) => (float[batch, 3] a, float[batch, 3] b, float[batch, 3] c) <float top = {2}> {
  a = local.Leak(x)
  b = local.Twice<slope = 0.5>(x)
  c = local.Bound(x, , top)
}
<domain: "local", opset_import: ["": 18]>
Leak <slope: float = 0.25> (x) => (y) { y = LeakyRelu<alpha: float = @slope>(x) }
<domain: "local", opset_import: ["": 18, "local": 1]>
Twice <slope> (x) => (y) {
  t = local.Leak<slope: float = @slope>(x)
  y = local.Leak(t)
}
<domain: "local", opset_import: ["": 18]>
Bound (x, low, high) => (y) { y = Clip(x, low, high) }
""")

BRANCH = model("""
main (float[2, 3] x, bool c) => (float[2, 3] y, float[2, 3] z) {
  n = Neg(x)
  y, z = If(c) <
    then_branch = yes () => (float[2, 3] p, float[2, 3] q) { p = Add(x, n)  q = Identity(n) },
    else_branch = no () => (float[2, 3] r, float[2, 3] s) <float k = {3}> { r = Mul(x, k)  s = Abs(r) }
  >
}""")

LOOP = """
main (float[2, 3] x, int64 n, bool c) => (float[?, 3] grown, int64[?] rounds) <float most = {9}> {
  grown, rounds = Loop(%s, x) <
    body = round (int64 i, bool go, float[?, 3] v) => (bool more, float[?, 3] w, int64 j) {
      doubled = Add(v, v)
      w = Concat<axis = 0>(doubled, x)
      top = ReduceMax<keepdims = 0>(w)
      more = Less(top, most)
      j = Identity(i)
    }
  >
}"""

SCAN = model("""
main (float[2] start, float[2, 3] x) => (float[2] total, float[2, 3] sums, float[3, 2] products) {
  total, sums, products = Scan(start, x, x) <
    num_scan_inputs = 2, scan_input_axes = [1, -1], scan_input_directions = [0, 1],
    scan_output_axes = [1, 0], scan_output_directions = [1, 0],
    body = round (float[2] s, float[2] a, float[2] b) => (float[2] t, float[2] u, float[2] p) {
      t = Add(s, a)
      u = Identity(t)
      p = Mul(t, b)
    }
  >
}""")

OLD_FORMS = model(
    """
main (float[2, 3, 2] x) => (float[2, 3, 2] soft, float[2, 1, 1] mean, float[2, 2, 2] right, float[2, 3, 2] relu) {
  soft = Softmax(x)
  wide = Unsqueeze<axes = [0]>(soft)
  narrow = Squeeze<axes = [0]>(wide)
  left, right = Split<axis = 1, split = [1, 2]>(narrow)
  a, b = Split<axis = 2>(left)
  total = ReduceSum<axes = [1]>(b)
  mean = ReduceMean<axes = [2]>(total)
  relu = Relu(x)
}""",
    opset=11,
)

ENDS = model("""
main (float[2, 3] x, float[3] w) => (float[2, 3] y, float[2, 3] same, float[2] k, int64[1] rows)
<float[3] w = {1, 2, 3}> {
  y = Mul(x, w)
  same = Identity(x)
  rows = Shape<end = 1>(x)
  k = Constant<value_floats = [1.5, 2.5]>()
}""")


def with_initializer(op: str, initializer: onnx.TensorProto | onnx.SparseTensorProto) -> onnx.ModelProto:
    made = model(f"main (float[2, 3] x) => (float[2, 3] y) <float s = {{0.5}}> {{ v = {op}  y = Add(x, v) }}", 21)
    is_dense = isinstance(initializer, onnx.TensorProto)
    (made.graph.initializer if is_dense else made.graph.sparse_initializer).append(initializer)
    return made


def typed(element: int, values: list[float], op: str = "Cast<to = 1>(w)") -> onnx.ModelProto:
    return with_initializer(op, helper.make_tensor("w", element, [3], values))


def sparse(indices: list[int] | list[list[int]]) -> onnx.ModelProto:
    values = numpy_helper.from_array(np.array([7, 8], np.float32), "w")
    places = numpy_helper.from_array(np.array(indices, np.int64), "places")
    return with_initializer("Neg(w)", helper.make_sparse_tensor(values, places, [2, 3]))


T = onnx.TensorProto
CASES: dict[str, tuple[onnx.ModelProto, list[np.ndarray]]] = {
    "functions": (FUNCTIONS, [X]),
    "if/then": (BRANCH, [X, YES]),
    "if/else": (BRANCH, [X, NO]),
    "loop/counted": (model(LOOP % "n, c"), [X, np.array(1), YES]),
    "loop/until": (model(LOOP % '"", c'), [X, np.array(0), YES]),
    "loop/never": (model(LOOP % "n, c"), [X, np.array(5), NO]),
    "scan": (SCAN, [X[:, 0], X]),
    "old-forms": (OLD_FORMS, [CUBE]),
    "ends": (ENDS, [X]),
    "initializer/float16": (typed(T.FLOAT16, [1.5, -2, 0.25]), [X]),
    "initializer/double": (typed(T.DOUBLE, [1.5, -2, 0.25]), [X]),
    "initializer/uint32": (typed(T.UINT32, [1, 2, 2**31]), [X]),
    "initializer/int8": (typed(T.INT8, [1, -2, -128]), [X]),
    "initializer/bool": (typed(T.BOOL, [1, 0, 1]), [X]),
    "initializer/float8": (typed(T.FLOAT8E4M3FN, [1.5, -2, 448]), [X]),
    "initializer/int4": (typed(T.INT4, [7, -8, -1], "DequantizeLinear(w, s)"), [X]),
    "initializer/sparse-flat": (sparse([1, 5]), [X]),
    "initializer/sparse-coordinates": (sparse([[0, 2], [1, 0]]), [X]),
}

for name, (proto, inputs) in CASES.items():
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    outputs = session.run(None, {each.name: x for each, x in zip(session.get_inputs(), inputs, strict=True)})
    program = {"base64": base64.b64encode(proto.SerializeToString()).decode()}
    request = {"call": "run", "program": program, "inputs": [tensor_json(x) for x in inputs]}
    expect = {"outputs": [tensor_json(x) for x in outputs], "rtol": 1e-5, "atol": 1e-6}
    print(json.dumps({"id": name, "request": request, "expect": expect}, separators=(",", ":")))
