"""Writes Trace's example model: a small residual network with seeded weights, in which one variance is negative.

Run it from the top of the repository. It needs numpy and onnx.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

CHANNELS = 4
BLOCKS = 3
CLASSES = 5
FAULTY_BLOCK = 1
FAULTY_CHANNEL = 2

random = np.random.default_rng(0)
nodes: list[onnx.NodeProto] = []
weights: list[onnx.TensorProto] = []


def weight(name: str, values: np.ndarray) -> str:
    weights.append(numpy_helper.from_array(values.astype(np.float32), name))
    return name


def layer(module: str, op: str, inputs: list[str], output: str = "", **attributes: object) -> str:
    """Names a node and its value as PyTorch's exporter does."""
    name = f"/{module}/{op}"
    nodes.append(helper.make_node(op, inputs, [output or f"{name}_output_0"], name, **attributes))
    return nodes[-1].output[0]


def convolution(module: str, x: str, channels: int) -> str:
    filters = random.normal(0, (9 * channels) ** -0.5, (CHANNELS, channels, 3, 3))
    return layer(module, "Conv", [x, weight(f"{module.replace('/', '.')}.weight", filters)], pads=[1, 1, 1, 1])


def norm(module: str, x: str, is_faulty: bool) -> str:
    variance = random.uniform(0.5, 1.5, CHANNELS).round(2)
    if is_faulty:
        variance[FAULTY_CHANNEL] = -0.25
    values = {"weight": np.ones(CHANNELS), "bias": np.zeros(CHANNELS), "running_mean": np.zeros(CHANNELS)}
    values["running_var"] = variance
    names = [weight(f"{module.replace('/', '.')}.{name}", each) for name, each in values.items()]
    return layer(module, "BatchNormalization", [x, *names])


x = layer("stem/act", "Relu", [convolution("stem/conv", "image", 3)])
for number in range(BLOCKS):
    block = f"blocks.{number}"
    y = norm(f"{block}/norm", convolution(f"{block}/conv", x, CHANNELS), number == FAULTY_BLOCK)
    x = layer(block, "Add", [layer(f"{block}/act", "Tanh", [y]), x])
x = layer("head", "Flatten", [layer("head/pool", "GlobalAveragePool", [x])])
layer("head/fc", "Gemm", [x, weight("head.fc.weight", random.normal(0, 1, (CLASSES, CHANNELS)))], "scores", transB=1)

image = helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 3, 24, 24])
scores = helper.make_tensor_value_info("scores", TensorProto.FLOAT, ["batch", CLASSES])
graph = helper.make_graph(nodes, "tiny", [image], [scores], weights)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
onnx.checker.check_model(model, full_check=True)
onnx.save(model, "static/examples/trace/tiny-with-nan.onnx")
