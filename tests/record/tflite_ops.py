"""Records tests/conformance/tflite-ops.jsonl: .tflite files of one op each, with LiteRT's reference answers.

    python tests/record/tflite_ops.py > tests/conformance/tflite-ops.jsonl
    python tests/record/tflite_ops.py --seed 2 --rounds 30 --most 4000 > more.jsonl

Shapes, options, scales and values are drawn at random, for each op in each dtype. What LiteRT refuses is left out.
"""

import argparse
import base64
import contextlib
import itertools
import json
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from casefile import tensor_json

STORED = ("int8", "uint8", "int16")
ALL = ("float32", *STORED)
# Float activations with int8 weights.
PRODUCTS = (*ALL, "hybrid")


@dataclass
class Value:
    dtype: str
    data: np.ndarray | None = None
    scales: Sequence[float] = ()
    zero_point: int = 0
    axis: int = 0
    is_constant: bool = False


@dataclass
class Op:
    name: str
    inputs: list[Value | None]
    output: Value
    options: str = ""
    fields: dict[str, Any] = field(default_factory=dict)


class Draw:
    """Random parts of an op whose activations have one dtype."""

    def __init__(self, seed: list[int], kind: str, most: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.is_hybrid = kind == "hybrid"
        self.dtype = "float32" if self.is_hybrid else kind
        self.most = most

    def pick(self, *choices: Any) -> Any:
        return choices[self.rng.integers(len(choices))]

    def flag(self) -> bool:
        return self.pick(False, True)

    def result(self, reach: float = 4) -> Value:
        """A type that spans about `reach` on each side of zero."""
        if self.dtype == "float32":
            return Value("float32")
        limits = np.iinfo(self.dtype)
        zero_point = 0 if self.dtype == "int16" else int(self.rng.integers(limits.min + 30, limits.max - 30))
        scale = 2 * reach * self.rng.uniform(0.5, 1.5) / (limits.max - limits.min)
        return Value(self.dtype, None, [float(np.float32(scale))], zero_point)

    def fixed(self, steps: int, zero_point: int) -> Value:
        """The type that LiteRT demands of some results. Both numbers are those for int8."""
        if self.dtype in ("float32", "int16"):
            return Value(self.dtype, None, [1 / 32768] if self.dtype == "int16" else ())
        return Value(self.dtype, None, [1 / steps], zero_point + (128 if self.dtype == "uint8" else 0))

    def value(self, *shape: int, reach: float = 4, positive: bool = False) -> Value:
        own = self.result(reach)
        if self.dtype == "float32":
            data = self.rng.normal(size=shape).round(2) * reach / 2
            own.data = (np.abs(data) + 0.25 if positive else data).astype(np.float32)
        else:
            limits = np.iinfo(self.dtype)
            own.data = self.rng.integers(own.zero_point if positive else limits.min, limits.max + 1, shape, self.dtype)
        return own

    def rows(self, **settings: Any) -> Value:
        return self.value(self.pick(2, 3), self.most // 3, **settings)

    def image(self, channels: int) -> Value:
        side = 3 + self.most // 800
        return self.value(self.pick(1, 1, 2), side + self.pick(0, 1), side + self.pick(0, 1), channels)

    def weights(self, shape: Sequence[int], axis: int, per_channel: bool | None = None) -> Value:
        if self.dtype == "uint8" or (self.dtype == "float32" and not self.is_hybrid):
            own = self.value(*shape, reach=1)
        else:
            count = shape[axis] if (self.flag() if per_channel is None else per_channel) else 1
            scales = self.rng.uniform(0.003, 0.01, count).astype(np.float32).tolist()
            own = Value("int8", self.rng.integers(-127, 128, shape, np.int8), scales, axis=axis)
        own.is_constant = True
        return own

    def bias(self, x: Value, weights: Value) -> Value:
        count = weights.data.shape[weights.axis]
        if self.dtype == "float32":
            return constant(self.rng.normal(size=count).round(2), "float32")
        dtype = self.pick("int64", "int64", "int32") if self.dtype == "int16" else "int32"
        scales = [x.scales[0] * scale for scale in weights.scales]
        return Value(dtype, self.rng.integers(-3000, 3000, count, dtype), scales, is_constant=True)

    def fused(self) -> dict[str, int]:
        return {"fusedActivationFunction": self.pick(0, 0, 1, 2, 3)}

    def window(self) -> dict[str, int]:
        return {"padding": self.pick(0, 1), "strideW": self.pick(1, 2), "strideH": self.pick(1, 2), **self.fused()}

    def dilation(self) -> dict[str, int]:
        return {"dilationWFactor": self.pick(1, 2), "dilationHFactor": self.pick(1, 2)}


def constant(values: Any, dtype: str = "int32") -> Value:
    return Value(dtype, np.array(values, dtype), is_constant=True)


def like(x: Value) -> Value:
    return Value(x.dtype, None, x.scales, x.zero_point)


def convolution(d: Draw) -> Op:
    x, weights = d.image(d.pick(2, 2, 4)), d.weights((4, d.pick(1, 2), 2, 2), 0)
    return Op("CONV_2D", [x, weights, d.bias(x, weights)], d.result(8), "Conv2D", d.window() | d.dilation())


def depthwise(d: Draw) -> Op:
    multiplier = d.pick(1, 2)
    x, weights = d.image(2), d.weights((1, 2, d.pick(1, 2), 2 * multiplier), 3, d.is_hybrid or None)
    weights.axis = 3
    fields = d.window() | d.dilation() | {"depthMultiplier": multiplier}
    return Op("DEPTHWISE_CONV_2D", [x, weights, d.bias(x, weights)], d.result(), "DepthwiseConv2D", fields)


def transposed(d: Draw) -> Op:
    x, weights, fields = d.image(2), d.weights((2, 3, 2, 2), 0, d.is_hybrid or None), d.window()
    batch, height, width, _ = x.data.shape
    extra = [3 - fields["strideH"], 2 - fields["strideW"]] if fields["padding"] else [0, 0]
    shape = constant([batch, height * fields["strideH"] + extra[0], width * fields["strideW"] + extra[1], 2])
    bias = [d.bias(x, weights)] if d.flag() else []
    return Op("TRANSPOSE_CONV", [shape, weights, x, *bias], d.result(8), "TransposeConv", fields)


def dense(d: Draw) -> Op:
    x, weights = d.value(2, 1 + d.most // 20, 6), d.weights((5, 6), 0)
    fields = d.fused() | {"keepNumDims": d.flag(), "asymmetricQuantizeInputs": d.flag()}
    bias = d.bias(x, weights) if d.pick(0, 1, 1) else None
    return Op("FULLY_CONNECTED", [x, weights, bias], d.result(8), "FullyConnected", fields)


def batch_product(d: Draw) -> Op:
    left, right, size = d.flag(), d.flag(), 3 + d.most // 100
    shapes = [(2, 4, size) if left else (2, size, 4), (3, 4) if right else (4, 3)]
    y = d.weights(shapes[1], 0 if right else 1) if d.is_hybrid else d.value(*d.pick((), (2,)), *shapes[1])
    fields = {"adjX": left, "adjY": right, "asymmetricQuantizeInputs": d.flag()}
    return Op("BATCH_MATMUL", [d.value(*shapes[0]), y], d.result(20), "BatchMatMul", fields)


def pool(name: str) -> Callable[[Draw], Op]:
    def make(d: Draw) -> Op:
        x = d.image(2)
        return Op(name, [x], like(x), "Pool2D", d.window() | {"filterWidth": 2, "filterHeight": d.pick(2, 3)})

    return make


def binary(name: str, options: str = "", reach: float = 6, gives: str = "") -> Callable[[Draw], Op]:
    def make(d: Draw) -> Op:
        x = d.rows()
        y = d.value(*x.data.shape[d.pick(0, 1) :], reach=d.pick(1, 4))
        return Op(name, [x, y], Value(gives) if gives else d.result(reach), options, d.fused() if options else {})

    return make


def unary(name: str, fixed: tuple[int, int] | None = None, positive: bool = False) -> Callable[[Draw], Op]:
    def make(d: Draw) -> Op:
        return Op(name, [d.rows(reach=d.pick(2, 4, 12), positive=positive)], d.fixed(*fixed) if fixed else d.result())

    return make


def reduction(name: str) -> Callable[[Draw], Op]:
    def make(d: Draw) -> Op:
        x, axes = d.image(2 + d.most // 100), constant(d.pick([1, 2], [-1], [0, 2]))
        output = like(x) if name == "REDUCE_MAX" or d.pick(0, 0, 1) else d.result(3 if name == "MEAN" else 12)
        return Op(name, [x, axes], output, "Reducer", {"keepDims": d.flag()})

    return make


def resize(name: str, options: str) -> Callable[[Draw], Op]:
    def make(d: Draw) -> Op:
        x, mode = d.image(1 + d.most // 500), d.pick(0, 1, 2)
        sizes = constant([d.pick(1, 2, 5, 7), d.pick(3, 6)])
        return Op(name, [x, sizes], like(x), options, {"alignCorners": mode == 1, "halfPixelCenters": mode == 2})

    return make


def move(name: str, shape: Sequence[int], *rest: Any, options: str = "", **fields: Any) -> Callable[[Draw], Op]:
    def make(d: Draw) -> Op:
        x = d.value(*shape)
        return Op(name, [x, *map(constant, rest)], like(x), options, fields)

    return make


def concatenation(d: Draw) -> Op:
    x, y = d.value(2, 3), d.value(2, 4)
    if d.dtype != "uint8":
        y.scales, y.zero_point = x.scales, x.zero_point
    return Op("CONCATENATION", [x, y], like(x), "Concatenation", {"axis": -1})


def requantize(d: Draw) -> Op:
    x = d.rows()
    d.dtype = d.pick(*STORED)
    return Op("QUANTIZE", [x], d.result())


def lookup(d: Draw) -> Op:
    ids = Value("int32", d.rng.integers(0, 5, 4, np.int32))
    return Op("EMBEDDING_LOOKUP", [ids, d.weights((5, 3), 0)], Value("float32"))


def prelu(d: Draw) -> Op:
    x = d.rows()
    output = d.result()
    d.dtype = d.dtype.replace("int16", "int8")
    return Op("PRELU", [x, d.value(x.data.shape[1], reach=1)], output)


def volume(d: Draw) -> Op:
    fields = d.window() | d.dilation() | {"strideD": d.pick(1, 2), "dilationDFactor": d.pick(1, 2)}
    inputs = [d.value(1, 3, 3, 3, 1), d.weights((2, 1, 2, 1, 2), 4), constant([1, -1], "float32")]
    return Op("CONV_3D", inputs, d.result(), "Conv3D", fields)


def local_response(d: Draw) -> Op:
    fields = {"radius": d.pick(0, 1, 9), "bias": 1.5, "alpha": 0.3, "beta": 0.75}
    return Op("LOCAL_RESPONSE_NORMALIZATION", [d.value(1, 2, 1, 5)], d.result(), "LocalResponseNormalization", fields)


def update_slice(d: Draw) -> Op:
    inputs = [d.value(3, 4), d.value(2, 2), constant([d.pick(0, 5), 1])]
    return Op("DYNAMIC_UPDATE_SLICE", inputs, d.result())


MAKERS: list[tuple[Callable[[Draw], Op], Sequence[str]]] = [
    *((make, PRODUCTS) for make in (convolution, depthwise, transposed, dense, batch_product)),
    *((make, ALL) for make in (pool("MAX_POOL_2D"), pool("AVERAGE_POOL_2D"), concatenation, requantize, prelu)),
    *((binary(name.upper(), name), ALL) for name in ("Add", "Sub", "Mul")),
    (binary("SQUARED_DIFFERENCE", reach=40), ALL),
    *((binary(name, gives="bool"), STORED[:2]) for name in ("LESS", "GREATER_EQUAL", "EQUAL")),
    *((unary(name), STORED) for name in ("RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "ABS", "HARD_SWISH")),
    *((unary(name), STORED) for name in ("EXP", "ELU")),
    *((unary(name, positive=True), STORED) for name in ("RSQRT", "SQRT", "LOG")),
    (unary("LOGISTIC", (256, -128)), STORED),
    (unary("TANH", (128, 0)), STORED),
    (lambda d: Op("L2_NORMALIZATION", [d.value(1 + d.most // 8, 5)], d.fixed(128, 0), "L2Norm"), STORED[:2]),
    (lambda d: Op("GELU", [d.rows()], d.result(), "Gelu", {"approximate": d.flag()}), ALL),
    (lambda d: Op("LEAKY_RELU", [d.rows()], d.result(), "LeakyRelu", {"alpha": d.pick(0.1, 1.7)}), ALL),
    (
        lambda d: Op(
            "SOFTMAX",
            [d.value(1 + d.most // 8, 7, reach=d.pick(1, 4, 30))],
            d.fixed(256, -128),
            "Softmax",
            {"beta": d.pick(1, 0.7)},
        ),
        ALL,
    ),
    (lambda d: Op("DEQUANTIZE", [d.rows()], Value("float32")), STORED),
    *((reduction(name), ALL) for name in ("MEAN", "SUM", "REDUCE_MAX")),
    (resize("RESIZE_BILINEAR", "ResizeBilinear"), ALL),
    (resize("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"), ALL),
    (move("PAD", (2, 2), [[1, 0], [0, 2]]), STORED),
    (move("RESHAPE", (2, 3), options="Reshape", newShape=[3, -1]), ALL[:1]),
    (move("SPACE_TO_BATCH_ND", (2, 3, 4, 1), [2, 3], [[1, 0], [1, 1]]), ALL[:2]),
    (move("SPACE_TO_BATCH_ND", (1, 5, 2), [2], [[1, 0]]), ALL[:1]),
    (move("BATCH_TO_SPACE_ND", (12, 2, 1, 1), [2, 3], [[1, 0], [0, 1]]), ALL[:2]),
    (move("SPACE_TO_DEPTH", (1, 2, 4, 2), options="SpaceToDepth", blockSize=2), ALL[:2]),
    (move("DEPTH_TO_SPACE", (1, 1, 2, 8), options="DepthToSpace", blockSize=2), ALL[:2]),
    (lookup, ["hybrid"]),
    *((make, ALL[:1]) for make in (volume, local_response, update_slice)),
]


def model_of(op: Op) -> schema.ModelT:
    model, graph, operator, code = schema.ModelT(), schema.SubGraphT(), schema.OperatorT(), schema.OperatorCodeT()
    model.version, model.subgraphs, model.operatorCodes, model.buffers = 3, [graph], [code], [schema.BufferT()]
    graph.tensors, graph.inputs, graph.operators = [], [], [operator]

    def add(value: Value) -> int:
        tensor = schema.TensorT()
        tensor.type, tensor.shape = getattr(schema.TensorType, value.dtype.upper()), list(np.shape(value.data))
        if value.scales:
            own = tensor.quantization = schema.QuantizationParametersT()
            own.scale, own.quantizedDimension = list(value.scales), value.axis
            own.zeroPoint = [value.zero_point] * len(value.scales)
        if value.is_constant:
            tensor.buffer = len(model.buffers)
            model.buffers.append(schema.BufferT())
            model.buffers[-1].data = np.frombuffer(value.data.tobytes(), np.uint8)
        elif value.data is not None:
            graph.inputs.append(len(graph.tensors))
        graph.tensors.append(tensor)
        return len(graph.tensors) - 1

    operator.inputs = [-1 if value is None else add(value) for value in op.inputs]
    operator.outputs = graph.outputs = [add(op.output)]
    code.builtinCode = getattr(schema.BuiltinOperator, op.name)
    code.deprecatedBuiltinCode = min(code.builtinCode, 127)
    if op.options:
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{op.options}Options")
        operator.builtinOptions = getattr(schema, f"{op.options}OptionsT")()
        vars(operator.builtinOptions).update(op.fields)
    return model


def packed(model: schema.ModelT) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def run(file: bytes, inputs: Sequence[np.ndarray]) -> np.ndarray:
    interpreter = Interpreter(model_content=file, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    interpreter.allocate_tensors()
    for detail, value in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(detail["index"], value)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


def case(name: str, file: bytes, inputs: Sequence[np.ndarray]) -> dict[str, Any]:
    output = run(file, inputs)
    program = {"name": "op.tflite", "base64": base64.b64encode(file).decode()}
    tolerance = {"rtol": 1e-5, "atol": 1e-5} if output.dtype == np.float32 else {}
    return {
        "id": name,
        "request": {"call": "run", "program": program, "inputs": [tensor_json(x) for x in inputs]},
        "expect": {"outputs": [tensor_json(output)], **tolerance},
    }


def sparse_level(size: int, segments: Sequence[int] = (), indices: Sequence[int] = ()) -> schema.DimensionMetadataT:
    level = schema.DimensionMetadataT()
    level.denseSize, level.format = size, int(bool(segments))
    if segments:
        level.arraySegmentsType, level.arraySegments = schema.SparseIndexVector.Int32Vector, schema.Int32VectorT()
        level.arrayIndicesType, level.arrayIndices = schema.SparseIndexVector.Uint8Vector, schema.Uint8VectorT()
        level.arraySegments.values, level.arrayIndices.values = list(segments), list(indices)
    return level


def file_layouts() -> Iterator[dict[str, Any]]:
    """The rarer ways in which a file may hold its weights and its subgraphs."""
    d = Draw([0], "float32", 12)
    model = model_of(Op("DENSIFY", [constant(np.arange(1, 13), "float32")], Value("float32")))
    tensor = model.subgraphs[0].tensors[0]
    tensor.shape, tensor.sparsity = [4, 6], schema.SparsityParametersT()
    tensor.sparsity.traversalOrder, tensor.sparsity.blockMap = [0, 1, 2, 3], [0, 1]
    levels = [sparse_level(2), sparse_level(3, [0, 2, 3], [0, 2, 1]), sparse_level(2), sparse_level(2)]
    tensor.sparsity.dimMetadata = levels
    yield case("file/sparse", packed(model), [])

    x, y = d.value(3), np.float32([1, 2, 3])
    model = model_of(Op("ADD", [x, constant(y, "float32")], Value("float32"), "Add"))
    model.buffers[1].data, model.buffers[1].offset, model.buffers[1].size = None, 1024, y.nbytes
    yield case("file/weights-after", packed(model).ljust(1024, b"\0") + y.tobytes(), [x.data])

    model = model_of(Op("IF", [Value("bool", np.array(True)), x], d.value(3), "If"))
    model.subgraphs[0].inputs = [0, 1]
    vars(model.subgraphs[0].operators[0].builtinOptions).update(thenSubgraphIndex=1, elseSubgraphIndex=2)
    for name in ("NEG", "SQUARE"):
        branch = model_of(Op(name, [x], Value("float32")))
        branch.subgraphs[0].operators[0].opcodeIndex = len(model.operatorCodes)
        model.operatorCodes += branch.operatorCodes
        model.subgraphs += branch.subgraphs
    for condition in (True, False):
        yield case(f"file/if-{condition}", packed(model), [np.array(condition), x.data])

    d = Draw([0], "int8", 12)
    x = d.value(2, 4)
    weights = Value("int8", d.rng.integers(-128, 128, (3, 2), np.int8), [0.1], is_constant=True)
    model = model_of(Op("FULLY_CONNECTED", [x, weights, None], d.result(), "FullyConnected"))
    model.subgraphs[0].tensors[1].type, model.subgraphs[0].tensors[1].shape = schema.TensorType.INT4, [3, 4]
    yield case("file/int4", packed(model), [x.data])


def cases(seed: int, rounds: int, most: int) -> Iterator[dict[str, Any]]:
    yield from file_layouts()
    for number, (make, kinds) in enumerate(MAKERS):
        for kind, turn in itertools.product(kinds, range(rounds)):
            op = make(Draw([seed, number, turn, zlib.crc32(kind.encode())], kind, most))
            inputs = [value.data for value in op.inputs if value and not value.is_constant]
            with contextlib.suppress(RuntimeError, ValueError):
                yield case(f"{op.name}/{kind}/{number}-{turn}", packed(model_of(op)), inputs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=2, help="cases for each op and dtype")
    parser.add_argument("--most", type=int, default=30, help="about how many elements an input may have")
    args = parser.parse_args()
    for each in cases(args.seed, args.rounds, args.most):
        print(json.dumps(each, separators=(",", ":")), flush=True)


if __name__ == "__main__":
    main()
