"""Compare every op, and its gradient, with TensorFlow's CPU kernel on fresh seeded arguments.

    python tests/record/compare_ops.py --api "target/debug/stepfold api" [--seed 1] [--cases 100000] [OP ...]

The arguments have random ranks, sizes, dtypes, values and attributes, and one case in five has a fault put in. Prints
each disagreement and a tally, and fails unless docs/ops.md lists them all. Needs tensorflow-cpu and ml_dtypes.
"""

from __future__ import annotations

import argparse
import functools
import inspect
import json
import math
import os
import shlex
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

import ml_dtypes
import numpy as np
from meant_differences import is_meant
from op_arguments import Draw, arguments

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
import tensorflow as tf

Json = dict[str, Any]
INTS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
TOLERANCE = {"float16": 1e-2, "bfloat16": 8e-2, "float32": 1e-4, "float64": 1e-10}
TOLERANCE |= {"complex64": 1e-4, "complex128": 1e-10}
DTYPES = ["bool", *INTS, *TOLERANCE]
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, math.inf, -math.inf, math.nan, 100.0, -100.0]
NO_KERNEL = ("allowed values", "Could not find device", "No registered", "to be a bool tensor", "only supports NHWC")
NO_KERNEL += ("data type is not supported",)
# TensorFlow has no such kernel on one CPU.
NOT_COMPARED = ("AllReduce",)
CHOICES = ("mode", "DstT", "output_type", "out_type", "out_idx", "index_type", "Targmax")
# Ops whose second input may be int64.
WIDE_INDICES = ("Sum", "Max", "ArgMin", "Cumsum", "SegmentSum", "UnsortedSegmentMax", "Tile", "Pad", "GatherV2")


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


def differences(ours: list[np.ndarray | None], theirs: list[np.ndarray | None]) -> tuple[list, list] | None:
    """Each side's values at the cells that differ. `None` if the two do not even have the same dtypes and shapes."""
    types = [[x if x is None else (x.dtype, x.shape) for x in side] for side in (ours, theirs)]
    if types[0] != types[1]:
        return None
    found: tuple[list, list] = ([], [])
    for a, b in zip(ours, theirs, strict=True):
        if a is not None:
            room = TOLERANCE.get(a.dtype.name)
            same = np.isclose(widened(a), widened(b), room, room * 4, equal_nan=True) if room else a == b
            found[0].extend(a[~same].tolist())
            found[1].extend(b[~same].tolist())
    return found


def array(tensor: Any) -> np.ndarray:
    """NumPy cannot take a bfloat16 scalar from TensorFlow directly."""
    return np.asarray(tf.convert_to_tensor(tensor).numpy())


class Engine:
    def __init__(self, command: str) -> None:
        self.process = subprocess.Popen(shlex.split(command), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(self, call: str, **fields: Any) -> Json:
        print(json.dumps({"call": call, **fields}), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


class Case:
    """Arguments drawn for an op, or else its example with other values."""

    def __init__(self, op: Json, dice: Draw, dtype: str, style: str) -> None:
        self.op, self.name, self.dice, self.style = op, op["name"], dice, style
        dice.tensor = functools.partial(self.tensor, dtype)
        drawn = arguments(dice, self.name, op["family"], len(op["inputs"]))
        self.inputs, attrs = drawn or self.varied_example()
        self.attrs = {name: self.attr(text) for name, text in op["example"].get("attrs", {}).items()}
        self.vary_attrs(op["attrs"])
        self.attrs |= attrs
        if dice.random() < 0.2 and self.name in WIDE_INDICES:
            self.inputs[1] = self.inputs[1].astype(np.int64)

    def varied_example(self) -> tuple[list[np.ndarray], Json]:
        pairs = zip(self.op["examples"], self.op["inputs"], strict=True)
        return [x.copy() if role["dtypes"] else self.dice.tensor(list(x.shape)) for x, role in pairs], {}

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
            if control == "checkbox" and name not in ("sorted", "Truncate"):
                self.attrs[name] = self.dice.random() < 0.5
            elif name in CHOICES:
                self.attrs[name] = self.dice.choice(control["choice"])
            elif name in ("alpha", "tolerance"):
                self.attrs[name] = self.dice.choice((0.125, 0.5, 2.0, -1.0))

    def spoil(self) -> None:
        """Change one small integer that says what to do."""
        for x in self.dice.sample(self.inputs, len(self.inputs)):
            if x.dtype.name == "int32" and x.size and self.name != "DynamicStitch":
                x.flat[self.dice.randrange(x.size)] = self.dice.randint(-3, 4)
                return

    def in_tensorflow(self, *inputs: Any) -> list[Any]:
        raw = getattr(tf.raw_ops, self.name)
        grouped, lists = list(inputs), [each["is_list"] for each in self.op["inputs"]]
        if self.name == "DynamicStitch":
            grouped = [grouped[: len(inputs) // 2], grouped[len(inputs) // 2 :]]
        elif any(lists):
            listed = slice(lists.index(True), lists.index(True) + len(inputs) - len(lists) + 1)
            grouped[listed] = [grouped[listed]]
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
        theirs = [array(y) for y in case.in_tensorflow(*map(tf.constant, case.inputs))]
    except (tf.errors.OpError, ValueError, TypeError) as error:
        if any(sign in str(error) for sign in NO_KERNEL):
            return "no kernel", None
        return ("both refuse", None) if "errors" in reply else ("ONLY TENSORFLOW REFUSES", str(error)[-200:])
    if "errors" in reply:
        return "ONLY STEPFOLD REFUSES", reply["errors"][0]["message"]
    found = differences([decode(y) for y in reply["outputs"]], theirs)
    return ("values agree" if found == ([], []) else "VALUES DIFFER"), found


def compare_gradients(case: Case, engine: Engine) -> tuple[str, Any]:
    like = array(case.in_tensorflow(*map(tf.constant, case.inputs))[0])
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
        theirs = [each if each is None else array(each) for each in found]
        graph = tf.function(weighted, autograph=False).get_concrete_function(*inputs).graph.as_graph_def()
    except (tf.errors.OpError, LookupError, ValueError, TypeError):
        return "no gradient", None
    reply = engine.ask("grad", program={"text": str(graph)}, inputs=[encode(x) for x in case.inputs], fetch=["loss"])
    if "errors" in reply:
        return "GRADIENT REFUSED", reply["errors"][0]["message"]
    found = differences([each and decode(each) for each in reply["outputs"]], theirs)
    return ("gradients agree" if found == ([], []) else "GRADIENTS DIFFER"), found


def compare_op(op: Json, engine: Engine, dice: Draw, cases: float) -> Iterator[tuple[Case, str, Any]]:
    """A dtype is dropped once TensorFlow has had no kernel for it three times, and a kernel never."""
    share = 1 if op["family"] == "Windows" else 0.15
    misses, done = dict.fromkeys(DTYPES, 0.0), 0
    while done < cases and (dtypes := [dtype for dtype in DTYPES if misses[dtype] < 3]):
        dtype = dice.choices(dtypes, [3 if each in ("float32", "float64") else 1 for each in dtypes])[0]
        case = Case(op, dice, dtype, "plain" if op["name"] == "Range" else dice.choice(("plain", "ties", "special")))
        if dice.random() < 0.2:
            case.spoil()
        verdict, detail = compare_values(case, engine)
        misses[dtype] += 1 if verdict == "no kernel" else -math.inf
        done += verdict != "no kernel"
        yield case, verdict, detail
        # Tracing a gradient takes fifty times as long as running an op.
        if verdict == "values agree" and dtype in ("float32", "float64", "complex128") and dice.random() < share:
            yield case, *compare_gradients(case, engine)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--api", required=True)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cases", type=int, default=100_000, help="how many that TensorFlow has a kernel for")
    parser.add_argument("ops", nargs="*")
    args = parser.parse_args()
    np.seterr(all="ignore")
    engine, tally = Engine(args.api), Counter[str]()
    ops = [op for op in engine.ask("catalog")["ops"] if op["name"] in (args.ops or {op["name"]} - {*NOT_COMPARED})]
    for op in ops:
        examples = (engine.ask("read", source={"text": each["text"]}) for each in op["example"]["inputs"])
        op["examples"] = [decode(reply["outputs"][0]) for reply in examples]
        for case, verdict, detail in compare_op(op, engine, Draw(f"{args.seed}/{op['name']}"), args.cases / len(ops)):
            if verdict.isupper() and is_meant(case, verdict, detail):
                verdict = "differ as documented"
            tally[verdict] += 1
            if verdict.isupper():
                print(f"{verdict}: {case}\n    {detail}", flush=True)
    print(f"{len(ops)} ops, TensorFlow {tf.__version__}: {dict(tally)}")
    return int(any(map(str.isupper, tally)))


if __name__ == "__main__":
    sys.exit(main())
