"""Records tests/conformance/litert.jsonl: TFLite's ops on awkward numbers, as LiteRT's reference kernels run them.

    python tests/record/litert.py > tests/conformance/litert.jsonl

Each case is one op, built once as a flatbuffer for LiteRT and once as MLIR for stepfold.
"""

import itertools
import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from casefile import tensor_json

ELEMENTS = {"float32": "f32", "int32": "i32", "int64": "i64", "int8": "i8", "uint8": "ui8", "bool": "i1"}
ACTIVATIONS = ["NONE", "RELU", "RELU_N1_TO_1", "RELU6"]
NAN, INF = np.nan, np.inf
AWKWARD = [NAN, -INF, -3e38, -7, -2.5, -1, -0.0, 0.0, 0.1, 0.5, 1, 1.5, 7, 100, 3e38, INF]
FEWER = [NAN, -INF, -3e38, -1, -0.0, 0.0, 0.1, 1, 3e38, INF]


def floats(values: Any) -> np.ndarray:
    return np.array(values, np.float32)


def ints(values: Any) -> np.ndarray:
    return np.array(values, np.int32)


@dataclass
class Op:
    """`name` is MLIR's, which is the flatbuffer's in lower case but for `builtin`."""

    name: str
    inputs: list[np.ndarray]
    results: list[str] = field(default_factory=lambda: ["float32"])
    options: Any = None
    attributes: dict[str, Any] = field(default_factory=dict)
    builtin: str = ""
    label: str = ""


def options(kind: str, **fields: Any) -> Any:
    made = getattr(schema, f"{kind}OptionsT")()
    for name, value in fields.items():
        setattr(made, name, value)
    return made


def flatbuffer(op: Op) -> bytes:
    def tensor(dtype: str, shape: tuple[int, ...]) -> Any:
        return schema.TensorT(shape=list(shape), type=getattr(schema.TensorType, dtype.upper()))

    tensors = [tensor(x.dtype.name, x.shape) for x in op.inputs] + [tensor(dtype, ()) for dtype in op.results]
    inputs = list(range(len(op.inputs)))
    outputs = list(range(len(op.inputs), len(tensors)))
    operator = schema.OperatorT(inputs=inputs, outputs=outputs, builtinOptions=op.options)
    if op.options:
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(op.options).__name__[:-1])
    code = getattr(schema.BuiltinOperator, op.builtin or op.name.upper())
    model = schema.ModelT(
        version=3,
        operatorCodes=[schema.OperatorCodeT(deprecatedBuiltinCode=min(code, 127), builtinCode=code)],
        subgraphs=[schema.SubGraphT(tensors=tensors, inputs=inputs, outputs=outputs, operators=[operator])],
        buffers=[schema.BufferT()],
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def run(op: Op) -> list[np.ndarray]:
    interpreter = Interpreter(model_content=flatbuffer(op), experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    interpreter.allocate_tensors()
    for at, array in enumerate(op.inputs):
        interpreter.set_tensor(at, array)
    interpreter.invoke()
    return [interpreter.get_tensor(len(op.inputs) + at) for at in range(len(op.results))]


def mlir(op: Op) -> str:
    types = ", ".join(f"tensor<{''.join(f'{n}x' for n in x.shape)}{ELEMENTS[x.dtype.name]}>" for x in op.inputs)
    results = ", ".join(f"tensor<*x{ELEMENTS[dtype]}>" for dtype in op.results)
    operands = ", ".join(f"%x{at}" for at in range(len(op.inputs)))
    attributes = ", ".join(f"{name} = {json.dumps(value)}" for name, value in op.attributes.items())
    return f'%y:{len(op.results)} = "tfl.{op.name}"({operands}) {{{attributes}}} : ({types}) -> ({results})'


def fused(name: str, inputs: list[np.ndarray], kind: str, fields: Any = (), attributes: Any = ()) -> Iterator[Op]:
    for number, activation in enumerate(ACTIVATIONS):
        chosen = options(kind, fusedActivationFunction=number, **dict(fields))
        named = {"fused_activation_function": activation, **dict(attributes)}
        yield Op(name, inputs, [inputs[0].dtype.name], chosen, named, label=activation.lower())


def pointwise() -> Iterator[Op]:
    x = floats(AWKWARD)
    names = "abs ceil cos elu exp floor hard_swish log logistic neg relu relu6 relu_n1_to_1 relu_0_to_1 round rsqrt"
    for name in [*names.split(), "sign", "sin", "sqrt", "square", "tanh"]:
        yield Op(name, [x])
    for alpha in [0.25, 2.0]:
        yield Op("leaky_relu", [x], options=options("LeakyRelu", alpha=alpha), attributes={"alpha": alpha})
    for flag in [False, True]:
        yield Op("gelu", [x], options=options("Gelu", approximate=flag), attributes={"approximate": flag})
    yield Op("cast", [x], ["bool"])
    yield Op("cast", [floats([-7.9, -0.5, 2.5, 3e9, -3e9, INF, -INF])], ["int32"])
    yield Op("cast", [floats([-7.9, 2.5, 300, -300])], ["uint8"])
    yield Op("cast", [ints([-1, 300])], ["uint8"])
    pairs = list(floats(list(itertools.product(FEWER, FEWER))).T.copy())
    whole = list(ints(list(itertools.product([-7, -1, 0, 6, 2**31 - 1], [-2, 1, 3, 40]))).T.copy())
    for name in ["add", "sub", "mul", "div"]:
        yield from fused(name, pairs, name.title())
        yield from itertools.islice(fused(name, whole, name.title()), 0, None, 3)
        yield Op(name, [x, floats(2)], options=options(name.title()), label="broadcast")
    yield Op("floor_div", [part[pairs[1] != 0] for part in pairs])
    for name in ["floor_div", "floor_mod", "maximum", "minimum", "pow", "atan2", "squared_difference", "prelu"]:
        yield Op(name, pairs)
    for name in ["maximum", "minimum"]:
        yield Op(name, [x, floats(NAN)], label="broadcast")
        yield Op(name, [floats(NAN), x], label="broadcast")
    steps = list(floats(list(itertools.product([-7, -1, 0.3, 1, 6, 1e9], [-0.1, 0.1, 0.2, 0.3, 3]))).T.copy())
    for name in ["floor_div", "floor_mod"]:
        yield Op(name, steps, label="fractions")
        yield Op(name, whole, ["int32"])
    for name in ["div", "floor_div", "floor_mod"]:
        yield Op(name, [ints([1]), ints([0])], ["int32"], options("Div") if name == "div" else None, label="by_zero")
    yield Op("pow", [ints([2]), ints([-1])], ["int32"])
    yield Op("right_shift", [ints([-8, 8, 8]), ints([1, 2, 31])], ["int32"])
    for name in ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]:
        yield Op(name, pairs, ["bool"])
    yield Op("add_n", pairs)


def reductions() -> Iterator[Op]:
    rows = floats(
        [[NAN, 1, 2], [1, NAN, 2], [2, 1, NAN], [-INF] * 3, [INF] * 3, [1, INF, -INF], [3e38] * 3, [2, 2, 1], [NAN] * 3]
    )
    for name in ["sum", "mean", "reduce_prod", "reduce_max", "reduce_min"]:
        yield Op(name, [rows, ints([1])], options=options("Reducer"))
        yield Op(name, [rows.T.copy(), ints([0])], options=options("Reducer"), label="columns")
        yield Op(name, [rows[7:8], ints([1, -1])], options=options("Reducer"), label="axis_twice")
        yield Op(name, [np.zeros((2, 0), np.float32), ints([1])], options=options("Reducer"), label="empty")
        yield Op(name, [ints([[-7, 0], [2**31 - 1, 2]]), ints([1])], ["int32"], options("Reducer"))
        for row in rows[:5]:
            yield Op(name, [row, ints([0])], options=options("Reducer"), label="whole")
    for name, kind in [("arg_max", "ArgMax"), ("arg_min", "ArgMin")]:
        yield Op(name, [rows, ints(1)], ["int32"], options(kind, outputType=schema.TensorType.INT32))
        yield Op(name, [rows.T.copy(), ints(0)], ["int32"], options(kind, outputType=schema.TensorType.INT32))
    yield Op("topk_v2", [rows[3:8], ints(2)], ["float32", "int32"])
    yield Op("softmax", [rows], options=options("Softmax", beta=1.0), attributes={"beta": 1.0})
    yield Op("log_softmax", [rows])
    yield Op("l2_normalization", [rows], options=options("L2Norm"))
    yield Op("cumsum", [rows, ints(1)], options=options("Cumsum"))
    for name in ["sum", "prod", "max", "min"]:
        yield Op(f"unsorted_segment_{name}", [rows.T.copy(), ints([0, 0, 0]), ints(2)])
    yield Op("segment_sum", [rows.T.copy(), ints([0, 0, 1])])
    yield Op("batch_matmul", [rows, np.ones((3, 1), np.float32)], options=options("BatchMatMul"))
    yield from fused("fully_connected", [rows, np.ones((1, 3), np.float32), floats([1])], "FullyConnected")
    image = rows.reshape(1, -1, 3, 1)
    fields = {"padding": schema.Padding.VALID, "strideW": 1, "strideH": 1}
    attributes = {"padding": "VALID", "stride_w": 1, "stride_h": 1}
    weighted = [image, np.ones((1, 1, 3, 1), np.float32), floats([1])]
    yield from fused("conv_2d", weighted, "Conv2D", fields, attributes)
    yield from fused("depthwise_conv_2d", weighted, "DepthwiseConv2D", {**fields, "depthMultiplier": 1}, attributes)
    fields |= {"filterWidth": 3, "filterHeight": 1}
    attributes |= {"filter_width": 3, "filter_height": 1}
    for name in ["max_pool_2d", "average_pool_2d"]:
        yield from fused(name, [image], "Pool2D", fields, attributes)
    yield Op("concatenation", [rows, rows], options=options("Concatenation"), attributes={"axis": 0})
    for index in [-1, 9]:
        yield Op("gather", [rows, ints([index])], options=options("Gather"), label="out_of_range")


def main() -> None:
    for number, op in enumerate([*pointwise(), *reductions()]):
        try:
            expect = {"outputs": [tensor_json(y) for y in run(op)], "rtol": 1e-5, "atol": 1e-6}
        except RuntimeError as error:
            print(f"LiteRT refuses {op.name}: {error}", file=sys.stderr)
            expect = {"error": []}
        request = {"call": "run", "program": {"text": mlir(op)}, "inputs": [tensor_json(x) for x in op.inputs]}
        name = "_".join(filter(None, [op.name, op.label, str(number)]))
        print(json.dumps({"id": f"litert/{name}", "request": request, "expect": expect}, separators=(",", ":")))


if __name__ == "__main__":
    main()
