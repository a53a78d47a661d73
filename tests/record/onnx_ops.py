"""Records ONNX Runtime's answers for single ops: its own fused ones, and the corners of ONNX's.

A model leaves the sizes of its first input open, so each case also tests that types are inferred without them.

python onnx_ops.py ../conformance/onnx-ops.jsonl
"""

import base64
import json
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from casefile import tensor_json
from onnx import ValueInfoProto, helper

random = np.random.default_rng(16)
Input = np.ndarray | None


@dataclass
class Use:
    """One node. An op whose name starts with `ms.` is ONNX Runtime's own."""

    op: str
    inputs: list[Input]
    attributes: dict[str, Any] = field(default_factory=dict)
    outputs: int = 1
    opset: int = 22
    refusal: str = ""
    """Words of the message, for a node that is faulty. ONNX Runtime is then not asked."""


def floats(*shape: int) -> np.ndarray:
    return random.normal(size=shape).round(2).astype(np.float32)


def scales(*shape: int) -> np.ndarray:
    return np.asarray(random.uniform(0.02, 0.09, size=shape), np.float32)


def codes(dtype: type, *shape: int) -> np.ndarray:
    """Small enough that no processor's 8-bit product saturates."""
    return np.asarray(random.integers(0, 100, size=shape), dtype)


def f32(values: Any) -> np.ndarray:
    return np.asarray(values, np.float32)


def i32(values: Any) -> np.ndarray:
    return np.asarray(values, np.int32)


def i64(values: Any) -> np.ndarray:
    return np.asarray(values, np.int64)


def quantised(*shape: int) -> list[Input]:
    return [codes(np.uint8, *shape), scales(), codes(np.uint8)]


def older_opsets() -> Iterator[Use]:
    x = floats(2, 3, 2)
    for op in ("Softmax", "LogSoftmax", "Hardmax"):
        yield Use(op, [x], opset=11)
        yield Use(op, [x], {"axis": 1}, opset=13)
    yield Use("Unsqueeze", [x], {"axes": [-1, 0]}, opset=11)
    yield Use("Squeeze", [floats(1, 3, 1)], {"axes": [-1]}, opset=11)
    yield Use("Split", [x], {"axis": 1, "split": [1, 2]}, 2, opset=11)
    yield Use("Split", [floats(7)], {"num_outputs": 3}, 3)
    yield Use("ReduceSum", [x], {"axes": [0, -1], "keepdims": 0}, opset=11)
    yield Use("ReduceLogSumExp", [x * 100, i64([1])])
    yield Use("DFT", [floats(1, 3, 2, 1)], opset=17)
    yield Use("DFT", [floats(1, 3, 2), i64(5)], {"inverse": 1})
    yield Use("STFT", [floats(1, 9, 1), i64(2), floats(4)])


def windows() -> Iterator[Use]:
    x = floats(1, 2, 5, 4)
    over = {"kernel_shape": [3, 2], "strides": [2, 3], "pads": [1, 0, 0, 1], "ceil_mode": 1}
    yield Use("MaxPool", [x], {**over, "storage_order": 1}, 2)
    yield Use("AveragePool", [x], over)
    yield Use("AveragePool", [x], {**over, "count_include_pad": 1})
    yield Use("LpPool", [x], {"kernel_shape": [2, 2], "auto_pad": "SAME_LOWER", "p": 3})
    yield Use("Conv", [x, floats(2, 1, 2, 3), floats(2)], {"group": 2, "auto_pad": "SAME_LOWER", "strides": [2, 1]})
    yield Use("ConvTranspose", [floats(1, 2, 3), floats(2, 2, 3)], {"group": 2, "strides": [2], "output_shape": [6]})
    yield Use("ConvTranspose", [floats(1, 1, 3), floats(1, 1, 3)], {"strides": [2], "auto_pad": "SAME_UPPER"})
    yield Use("LRN", [floats(1, 4, 1, 2)], {"size": 3, "alpha": 0.5})
    yield Use("Col2Im", [floats(1, 4, 4), i64([3, 3]), i64([2, 2])], {"strides": [2, 2], "pads": [1, 0, 0, 1]})
    yield Use("Pad", [floats(2, 5), i64([2, -1]), None, i64([1])], {"mode": "reflect"})
    yield Use("DeformConv", [floats(1, 2, 3, 3), floats(1, 2, 2, 2), floats(1, 16, 2, 2)], {"offset_group": 2})
    for mode in ("avg", "max"):
        yield Use("RoiAlign", [x, f32([[0.2, 1, 3, 4.5]]), i64([0])], {"mode": mode, "output_height": 2}, opset=16)
    for mode, padding in [("linear", "reflection"), ("nearest", "border"), ("cubic", "zeros"), ("cubic", "border")]:
        yield Use("GridSample", [x, floats(1, 2, 3, 2)], {"mode": mode, "padding_mode": padding})
    for mode, transformation, more in [
        ("nearest", "asymmetric", {"nearest_mode": "floor"}),
        ("nearest", "half_pixel", {}),
        ("linear", "pytorch_half_pixel", {}),
        ("linear", "half_pixel", {"antialias": 1, "exclude_outside": 1}),
        ("cubic", "align_corners", {}),
    ]:
        attributes = {"mode": mode, "coordinate_transformation_mode": transformation, **more}
        yield Use("Resize", [floats(1, 1, 5, 3), None, None, i64([1, 1, 3, 7])], attributes)


def sequences() -> Iterator[Use]:
    x = floats(3, 2, 2)
    both = {"direction": "bidirectional", "hidden_size": 2}
    lengths = i32([3, 2])
    state = floats(2, 2, 2)
    yield Use("RNN", [x, floats(2, 2, 2), floats(2, 2, 2), None, lengths], {**both, "activations": ["Relu", "Tanh"]}, 2)
    for after in (0, 1):
        gru = [x, floats(2, 6, 2), floats(2, 6, 2), floats(2, 12), lengths, state]
        yield Use("GRU", gru, {**both, "linear_before_reset": after}, 2)
    lstm = [x, floats(2, 8, 2), floats(2, 8, 2), floats(2, 16), lengths, state, -state, floats(2, 6)]
    yield Use("LSTM", lstm, both, 3)
    yield Use("LSTM", lstm, {**both, "clip": 0.7, "input_forget": 1}, 3)


def selections() -> Iterator[Use]:
    tied = f32([[2, 1, 2, 0], [0, 3, 3, 1]])
    yield Use("TopK", [tied, i64([3])], {"largest": 0}, 2)
    yield Use("ArgMax", [tied], {"axis": 1, "select_last_index": 1})
    yield Use("Unique", [tied], {"sorted": 0}, 4)
    yield Use("NonZero", [tied])
    yield Use("Slice", [tied, i64([-1]), i64([-(2**63)]), i64([1]), i64([-2])])
    yield Use("GatherND", [floats(2, 3, 2), i64([[[-1]], [[0]]])], {"batch_dims": 1})
    yield Use("ScatterElements", [tied, i64([[1, 1], [-1, 0]]), floats(2, 2)], {"axis": 1, "reduction": "add"})
    yield Use("OneHot", [i64([0, -1, 5]), i64(3), f32([2, 7])], {"axis": 0})
    boxes = f32([[[0, 0, 2, 2], [2, 2.2, 0, 0], [5, 5, 6, 6]]])
    yield Use("NonMaxSuppression", [boxes, floats(1, 2, 3), i64([3]), f32([0.5])])
    yield Use("Einsum", [floats(2, 2, 3), floats(3, 2), floats(2)], {"equation": "...ij,jk,k"})
    yield Use("Det", [floats(2, 3, 3)])
    labels = [floats(3, 3), i64([2, 1, 0]), scales(3)]
    yield Use("SoftmaxCrossEntropyLoss", labels, {"ignore_index": 1}, 2, opset=13)


def transformers() -> Iterator[Use]:
    x = floats(2, 2, 4)
    heads = {"num_heads": 2}
    padding = i32([[1, 1, 0], [0, 1, 1]])
    past = [floats(2, 2, 1, 2), floats(2, 2, 1, 2)]
    tables = [floats(5, 1), floats(5, 1)]
    yield Use("ms.FastGelu", [x, floats(4)])
    yield Use("ms.SkipLayerNormalization", [x, floats(2, 4), floats(4), floats(4), floats(4)])
    yield Use("ms.SkipSimplifiedLayerNormalization", [x, -x / 3, floats(4), floats(4)], {"epsilon": 1e-5})
    yield Use("ms.FusedMatMul", [floats(3, 2, 2), floats(2, 3, 2)], {"transBatchA": 1, "transB": 1, "alpha": 0.5})
    words = [
        i32([[2, 0]]),
        i32([[0, 1]]),
        floats(3, 4),
        floats(3, 4),
        floats(2, 4),
        floats(4),
        floats(4),
        i32([[1, 0]]),
    ]
    yield Use("ms.EmbedLayerNormalization", words, {"epsilon": 1e-5}, 3)
    projection = [x, floats(4, 12), floats(12)]
    for mask in (i32([2, 1]), i32([2, 2, 0, 1]), i32([[[1, 0], [1, 1]], [[0, 1], [1, 1]]])):
        yield Use("ms.Attention", [*projection, mask], heads)
    yield Use("ms.Attention", [*projection, padding, np.stack(past)], {**heads, "unidirectional": 1}, 2)
    uneven = [x, floats(4, 10), floats(10), None, None, floats(1, 2, 2, 2)]
    yield Use("ms.Attention", uneven, {**heads, "qkv_hidden_sizes": [4, 4, 2], "scale": 0.3})
    yield Use("ms.MultiHeadAttention", [x, floats(2, 3, 4), floats(2, 3, 2), floats(10), padding], heads)
    yield Use("ms.MultiHeadAttention", [x, floats(2, 2, 3, 2), floats(2, 2, 3, 2), floats(12)], heads)
    yield Use("ms.MultiHeadAttention", [x, -x, x / 2, None, None, None, *past], {**heads, "unidirectional": 1}, 3)
    yield Use("Attention", [floats(2, 2, 2, 2), floats(2, 1, 3, 2), floats(2, 1, 3, 2)], {"is_causal": 1}, opset=23)
    yield Use("ms.RotaryEmbedding", [x, i64([2]), *tables])
    partial = {"interleaved": 1, "num_heads": 1, "rotary_embedding_dim": 2}
    yield Use("ms.RotaryEmbedding", [x, i64([[4, 0], [1, 2]]), *tables], partial)
    grouped = {**heads, "kv_num_heads": 1}
    prompt = [floats(1, 3, 16), floats(1, 3, 8), floats(1, 3, 8), None, None, i32([2]), i32(3)]
    yield Use("ms.GroupQueryAttention", prompt, {**grouped, "local_window_size": 2, "softcap": 2.0}, 3)
    cache = [floats(2, 1, 2, 16), floats(2, 1, 2, 16)]
    token = [floats(2, 1, 64), None, None, *cache, i32([2, 1]), i32(3), floats(3, 8), floats(3, 8)]
    yield Use("ms.GroupQueryAttention", token, {**grouped, "do_rotary": 1}, 3)


def quantised_layers() -> Iterator[Use]:
    result = [f32(0.11), np.asarray(90, np.uint8)]
    for op in ("QLinearAdd", "QLinearMul"):
        yield Use(f"ms.{op}", [*quantised(2, 4), *quantised(4), *result])
    yield Use("ms.QLinearSigmoid", [*quantised(6), f32(1 / 256), None])
    yield Use("ms.QLinearLeakyRelu", [*quantised(6), *result], {"alpha": 0.2})
    yield Use("ms.QLinearGlobalAveragePool", [*quantised(1, 2, 2, 3), *result], {"channels_last": 1})
    yield Use("ms.QLinearAveragePool", [*quantised(1, 1, 3, 3), *result], {"kernel_shape": [2, 2]})
    yield Use("ms.QLinearConcat", [*result, *quantised(2, 1), *quantised(2, 2)], {"axis": -1})
    weights = [codes(np.int8, 3, 2), scales(2), codes(np.int8, 2)]
    turned = [weights[0].T.copy(), *weights[1:]]
    yield Use("ms.QGemm", [*quantised(2, 3), *turned, i32([40, -7])], {"transB": 1, "alpha": 0.5})
    yield Use("ms.QGemm", [*quantised(2, 3), *weights, None, *result])
    yield Use("ms.DynamicQuantizeMatMul", [floats(2, 3), codes(np.uint8, 3, 2), scales(2), None, floats(2)])
    scaled = [codes(np.uint8, 2, 3), weights[0], scales(1), weights[1], codes(np.uint8, 1), weights[2], floats(2)]
    yield Use("ms.MatMulIntegerToFloat", scaled)
    blocks = {"K": 40, "N": 2, "block_size": 16}
    packed = [floats(1, 40), codes(np.uint8, 2, 3, 8), scales(2, 3)]
    yield Use("ms.MatMulNBits", packed, blocks)
    yield Use("ms.MatMulNBits", [*packed, codes(np.uint8, 2, 2), None, floats(2)], blocks)
    yield Use("QuantizeLinear", [floats(2, 5) * 9, scales(2, 3), codes(np.int8, 2, 3)], {"block_size": 2})
    for opset in (11, 13):
        weighed = [*quantised(2, 2, 3), f32(1 / 256), np.asarray(0, np.uint8)]
        yield Use("ms.QLinearSoftmax", weighed, {"axis": 1, "opset": opset})
    yield Use("ms.QLinearWhere", [np.asarray([True, False, True]), *quantised(2, 3), *quantised(3), *result])
    projection = [codes(np.uint8, 2, 2, 3), codes(np.int8, 3, 12), floats(12), f32(0.007), scales(12) / 9]
    yield Use("ms.QAttention", [*projection, i32([2, 1]), codes(np.uint8), codes(np.int8, 12)], {"num_heads": 2})
    halved = {"coordinate_transformation_mode": "half_pixel", "nearest_mode": "floor"}
    yield Use("Resize", [codes(np.uint8, 1, 1, 6, 9), None, f32([1, 1, 0.6, 0.6])], halved)
    recurrent = [floats(3, 2, 3), codes(np.uint8, 2, 3, 8), codes(np.uint8, 2, 2, 8), floats(2, 16), *[None] * 4]
    for each in ([2], [2, 8]):
        scaling = [scales(*each) / 4, np.full(each, 50, np.uint8), scales(*each) / 4, np.full(each, 40, np.uint8)]
        yield Use("ms.DynamicQuantizeLSTM", recurrent + scaling, {"direction": "bidirectional", "hidden_size": 2}, 3)
    yield Use("Trilu", [floats(0, 2**14, 2**14)])


def faults() -> Iterator[Use]:
    image = floats(1, 1, 3, 3)
    convolved = [image, floats(1, 1, 2, 2)]
    yield Use("Conv", convolved, {"strides": [0, 1]}, refusal="strides")
    yield Use("Conv", convolved, {"pads": [2**62, 0, 0, 0]}, refusal="pads")
    yield Use("Conv", convolved, {"pads": [2**29] * 4}, refusal="too large")
    yield Use("Conv", convolved, {"auto_pad": "SAME"}, refusal="auto_pad is SAME")
    yield Use("Conv", convolved, {"stride": 2}, refusal="no attribute named stride")
    yield Use("Conv", [image, floats(2, 2)], refusal="4 axes")
    yield Use("MaxPool", [image], {"kernel_shape": [4, 1]}, refusal="window of 4 cells")
    yield Use("Gather", [image, i64([3])], {"axis": 2}, refusal="onnx.Gather cannot run. The index 3")
    yield Use("Reshape", [image, i64([2, -1])], refusal="9 cells")
    yield Use("Slice", [image, i64([0]), i64([1]), i64([0]), i64([0])], refusal="step of 0")
    yield Use("ArgMax", [floats(0, 2)], refusal="empty axis")
    yield Use("ConstantOfShape", [i64([2**40, 2**40])], refusal="too large")
    yield Use("Resize", [image, None, f32([1, 1, 1e12, 1])], refusal="too large")
    yield Use("Dropout", [image, f32(0.5), np.asarray(True)], refusal="training mode")
    yield Use("ms.FusedConv", convolved, {"activation": "Gelu"}, refusal="activation Gelu")
    yield Use("ms.Attention", [floats(1, 1, 2), floats(2, 6)], {"num_heads": 1, "do_rotary": 1}, refusal="do_rotary")


def declared(name: str, x: np.ndarray) -> ValueInfoProto:
    sizes = [None] * x.ndim if name == "x0" and x.ndim > 1 else x.shape
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), sizes)


def answers(model: bytes, fed: dict[str, np.ndarray]) -> dict[str, Any]:
    options = onnxruntime.SessionOptions()
    # With more threads, DynamicQuantizeLSTM finds a scale for each thread's share of the batch.
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    outputs = onnxruntime.InferenceSession(model, options).run(None, fed)
    return {"outputs": [tensor_json(output) for output in outputs], "rtol": 1e-4, "atol": 1e-5}


def as_case(name: str, use: Use) -> dict[str, Any]:
    names = [f"x{at}" if x is not None else "" for at, x in enumerate(use.inputs)]
    fed = {name: x for name, x in zip(names, use.inputs, strict=True) if name}
    results = [f"y{at}" for at in range(use.outputs)]
    domain = "com.microsoft" if use.op.startswith("ms.") else ""
    graph = helper.make_graph(
        [helper.make_node(use.op.removeprefix("ms."), names, results, domain=domain, **use.attributes)],
        "case",
        [declared(*pair) for pair in fed.items()],
        [helper.make_empty_tensor_value_info(result) for result in results],
    )
    opsets = [helper.make_opsetid("", use.opset), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()
    program = {"name": "case.onnx", "base64": base64.b64encode(model).decode()}
    return {
        "id": name,
        "request": {"call": "run", "program": program, "inputs": [tensor_json(x) for x in fed.values()]},
        "expect": {"error": [use.refusal]} if use.refusal else answers(model, fed),
    }


def main() -> None:
    seen: Counter[str] = Counter()
    lines = []
    for group in (older_opsets, windows, sequences, selections, transformers, quantised_layers, faults):
        for use in group():
            seen[use.op] += 1
            case = as_case(f"{group.__name__}/{use.op}_{seen[use.op]}", use)
            lines.append(json.dumps(case, separators=(",", ":")) + "\n")
    Path(sys.argv[1]).write_text("".join(lines))


if __name__ == "__main__":
    main()
