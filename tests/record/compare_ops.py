"""Compare every op, and its gradient, with TensorFlow's CPU kernel on fresh seeded arguments.

    python tests/record/compare_ops.py --api "target/debug/stepfold api" [--seed 1] [--rounds 40] [OP ...]

The arguments are each op's example in other dtypes, sizes and values, and sometimes with a fault put in. Prints each
disagreement, and a tally. docs/ops.md lists the differences that are meant. Needs tensorflow-cpu and ml_dtypes.
"""

from __future__ import annotations

import argparse
import inspect
import json
import math
import os
import random
import shlex
import subprocess
from collections import Counter
from typing import Any

import ml_dtypes
import numpy as np

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
import tensorflow as tf

Json = dict[str, Any]
INTS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
TOLERANCE = {"float16": 1e-2, "bfloat16": 8e-2, "float32": 1e-4, "float64": 1e-10}
TOLERANCE |= {"complex64": 1e-4, "complex128": 1e-10}
DTYPES = ["bool", *INTS, *TOLERANCE]
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, math.inf, -math.inf, math.nan, 100.0, -100.0]
NO_KERNEL = ("allowed values", "Could not find device", "No registered", "to be a bool tensor", "only supports NHWC")
# TensorFlow has no such kernel on one CPU, or groups the inputs otherwise.
NOT_COMPARED = ("AllReduce", "ConcatOffset", "DynamicStitch")
EQUATIONS = ["ij,jk->ik", "ij,kj->ki", "...j,...j->...", "ij,kl->ik", "...j,kj->...k", "i...,k...->ik...", "ij,ij->"]


def numpy_dtype(name: str) -> np.dtype:
    return np.dtype(ml_dtypes.bfloat16 if name == "bfloat16" else name)


def widened(x: np.ndarray) -> np.ndarray:
    return x.astype(np.complex128 if x.dtype.kind == "c" else np.float64)


def encode(x: np.ndarray) -> Json:
    def part(value: float) -> float | str:
        return value if math.isfinite(value) else json.dumps(value)

    if x.dtype.kind == "c":
        data: list[Any] = [[part(z.real), part(z.imag)] for z in widened(x).ravel().tolist()]
    elif x.dtype.name in TOLERANCE:
        data = [part(value) for value in widened(x).ravel().tolist()]
    else:
        data = [value if abs(value) < 2**53 else str(value) for value in x.ravel().tolist()]
    return {"dtype": x.dtype.name, "shape": list(x.shape), "data": data}


def decode(tensor: Json) -> np.ndarray:
    def element(value: Any) -> Any:
        if isinstance(value, list):
            return complex(*map(float, value))
        return float(value) if tensor["dtype"] in TOLERANCE else int(value)

    return np.array([element(x) for x in tensor["data"]], numpy_dtype(tensor["dtype"])).reshape(tensor["shape"])


def agree(ours: np.ndarray | None, theirs: np.ndarray | None) -> bool:
    if ours is None or theirs is None:
        return ours is theirs
    if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
        return False
    if ours.dtype.name not in TOLERANCE:
        return bool((ours == theirs).all())
    room = TOLERANCE[ours.dtype.name]
    return bool(np.allclose(widened(ours), widened(theirs), room, room * 4, equal_nan=True))


class Engine:
    def __init__(self, command: str) -> None:
        self.process = subprocess.Popen(shlex.split(command), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(self, call: str, **fields: Any) -> Json:
        print(json.dumps({"call": call, **fields}), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


class Case:
    """An op's example, varied."""

    def __init__(self, op: Json, engine: Engine, dice: random.Random, dtype: str, style: str) -> None:
        self.name, self.dice, self.style = op["name"], dice, style
        texts = [each["text"] for each in op["example"]["inputs"]]
        self.listed = len(texts) - len(op["inputs"]) + 1 if op["inputs"][0]["is_list"] else 0
        roles = [op["inputs"][0]] * max(self.listed - 1, 0) + op["inputs"]
        resized = {dice.randint(1, 5): dice.choice((0, 1, 2, 3, 4, 5))}
        self.inputs = []
        for text, role in zip(texts, roles, strict=True):
            x = decode(engine.ask("read", source={"text": text})["outputs"][0])
            shape = [resized.get(size, size) for size in x.shape]
            if role["dtypes"] or self.name in ("InvertPermutation", "BroadcastGradientArgs", "ListDiff"):
                self.inputs.append(np.resize(x, shape) if role["is_drawn"] else x)
            else:
                self.inputs.append(self.tensor(dtype, shape))
        self.attrs = {name: self.attr(text) for name, text in op["example"]["attrs"].items()}
        self.vary_attrs(op["attrs"])

    @staticmethod
    def attr(text: str) -> Any:
        return json.loads(text) if text[0] in "[0123456789" else text

    def number(self, dtype: str) -> Any:
        if dtype in INTS:
            limits = np.iinfo(dtype)
            is_extreme = self.style == "special" and self.dice.random() < 0.2
            if is_extreme:
                return self.dice.choice((limits.min + 1, limits.max))
            return self.dice.randint(max(limits.min, -9), 9)
        if self.style == "ties" and dtype != "bool":
            return self.dice.choice((-1, 0, 0, 0, 1, 2, 6))
        if dtype.startswith("complex"):
            return complex(self.dice.uniform(-2, 2), self.dice.uniform(-2, 2))
        if self.style == "special" and self.dice.random() < 0.4:
            return self.dice.choice(SPECIAL)
        return self.dice.random() < 0.5 if dtype == "bool" else self.dice.randint(-24, 24) / 8

    def tensor(self, dtype: str, shape: list[int]) -> np.ndarray:
        return np.array([self.number(dtype) for _ in range(math.prod(shape))], numpy_dtype(dtype)).reshape(shape)

    def vary_attrs(self, attrs: list[Json]) -> None:
        for attr in attrs:
            name, control = attr["name"], attr["control"]
            if control == "checkbox" and name != "sorted":
                self.attrs[name] = self.dice.random() < 0.5
            elif name in ("padding", "mode", "DstT"):
                self.attrs[name] = self.dice.choice(control["choice"])
            elif name in ("ksize", "strides") and self.dice.random() < 0.6:
                self.attrs[name][1:-1] = [self.dice.randint(1, 3) for _ in self.attrs[name][1:-1]]
            elif name == "equation":
                self.attrs[name] = self.dice.choice(EQUATIONS)
        if self.attrs.get("padding") == "EXPLICIT":
            self.attrs["explicit_paddings"] = [0, 0, *self.dice.choices((0, 1), k=4), 0, 0]
        if self.name in ("Conv2D", "Conv3D", "DepthwiseConv2dNative"):
            (x, w), channels = self.inputs, self.dice.randint(1, 3)
            self.inputs = [
                self.tensor(x.dtype.name, [2, *(size + 1 for size in x.shape[1:-1]), channels]),
                self.tensor(x.dtype.name, [*(max(size, 1) for size in w.shape[:-2]), channels, 2]),
            ]

    def spoil(self) -> None:
        """Change one small integer that says what to do."""
        for x in self.dice.sample(self.inputs, len(self.inputs)):
            if x.dtype.name == "int32" and x.size:
                x.flat[self.dice.randrange(x.size)] = self.dice.randint(-3, 4)
                return

    def in_tensorflow(self, *inputs: Any) -> list[Any]:
        raw = getattr(tf.raw_ops, self.name)
        grouped = [list(inputs[: self.listed]), *inputs[self.listed :]] if self.listed else inputs
        parameters, attrs = inspect.signature(raw).parameters, dict(self.attrs)
        if "Tout" in parameters:
            wide = {"complex128": "float64", "float64": "complex128"}
            attrs["Tout"] = wide.get(inputs[0].dtype.name, parameters["Tout"].default)
        return tf.nest.flatten(raw(**dict(zip(parameters, grouped, strict=False)), **attrs))

    def __str__(self) -> str:
        inputs = " ".join(f"{x.dtype}{list(x.shape)}={x.ravel().tolist()}" for x in self.inputs)
        return f"{self.name} {self.attrs} {inputs}"


def compare_values(case: Case, engine: Engine) -> tuple[str, Any]:
    reply = engine.ask("op", op=case.name, inputs=[encode(x) for x in case.inputs], attrs=case.attrs)
    try:
        theirs = [np.asarray(y) for y in case.in_tensorflow(*map(tf.constant, case.inputs))]
    except (tf.errors.OpError, ValueError, TypeError) as error:
        if any(sign in str(error) for sign in NO_KERNEL):
            return "no kernel", None
        return ("both refuse", None) if "errors" in reply else ("ONLY TENSORFLOW REFUSES", str(error)[-200:])
    if "errors" in reply:
        return "ONLY STEPFOLD REFUSES", reply["errors"][0]["message"]
    ours = [decode(y) for y in reply["outputs"]]
    if len(ours) == len(theirs) and all(map(agree, ours, theirs)):
        return "values agree", None
    return "VALUES DIFFER", ([y.ravel().tolist() for y in ours], [y.ravel().tolist() for y in theirs])


def compare_gradients(case: Case, engine: Engine) -> tuple[str, Any]:
    like = np.asarray(case.in_tensorflow(*map(tf.constant, case.inputs))[0])
    if like.dtype.name not in TOLERANCE:
        return "no gradient", None
    case.style = "plain"
    weights, inputs = case.tensor(like.dtype.name, list(like.shape)), [tf.constant(x) for x in case.inputs]

    def weighted(*inputs: Any) -> Any:
        return tf.identity(case.in_tensorflow(*inputs)[0] * weights, "loss")

    try:
        with tf.GradientTape() as tape:
            tape.watch([x for x in inputs if x.dtype.name in TOLERANCE])
            loss = weighted(*inputs)
        found = tape.gradient(loss, inputs)
        theirs = [each if each is None else np.asarray(tf.convert_to_tensor(each)) for each in found]
        graph = tf.function(weighted, autograph=False).get_concrete_function(*inputs).graph.as_graph_def()
    except (tf.errors.OpError, LookupError, ValueError, TypeError):
        return "no gradient", None
    reply = engine.ask("grad", program={"text": str(graph)}, inputs=[encode(x) for x in case.inputs], fetch=["loss"])
    if "errors" in reply:
        return "GRADIENT REFUSED", reply["errors"][0]["message"]
    ours = [each and decode(each) for each in reply["outputs"]]
    if all(map(agree, ours, theirs)):
        return "gradients agree", None
    return "GRADIENTS DIFFER", [[x if x is None else x.ravel().tolist() for x in side] for side in (ours, theirs)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--api", required=True)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--styles", type=lambda text: text.split(","), default=["plain", "ties", "special"])
    parser.add_argument("ops", nargs="*")
    args = parser.parse_args()
    np.seterr(all="ignore")
    engine, tally = Engine(args.api), Counter[str]()
    for op in engine.ask("catalog")["ops"]:
        if op["name"] in NOT_COMPARED or (args.ops and op["name"] not in args.ops):
            continue
        dice = random.Random(f"{args.seed}/{op['name']}")
        for number in range(args.rounds):
            dtype = DTYPES[number] if number < len(DTYPES) else dice.choice([*TOLERANCE, "float32", "float64"])
            case = Case(op, engine, dice, dtype, "plain" if op["name"] == "Range" else dice.choice(args.styles))
            if number % 5 == 4:
                case.spoil()
            verdicts = [compare_values(case, engine)]
            if verdicts[0][0] == "values agree" and dtype in ("float32", "float64", "complex128"):
                verdicts.append(compare_gradients(case, engine))
            for verdict, detail in verdicts:
                tally[verdict] += 1
                if verdict.isupper():
                    print(f"{verdict}: {case}\n    {detail}", flush=True)
    print(dict(tally))


if __name__ == "__main__":
    main()
