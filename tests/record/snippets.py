"""Run stepfold's snippets in the real libraries, and keep their answers in tests/fixtures/snippets.jsonl.

    python tests/record/snippets.py [--torch-python PYTHON] [--cases tests/conformance/ops.jsonl --out FILE]

Needs tensorflow, jax, scipy and a debug build of stepfold; torch may be in another Python. The cases are each op's
example and TRICKY, or those of --cases. `SNIPPET_ANSWERS=FILE cargo test snippets` checks such a file.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import warnings
import zlib
from pathlib import Path
from typing import Any

import numpy as np

Json = dict[str, Any]
ROOT = Path(__file__).parent.parent.parent
MODULES = {"TensorFlow": "tensorflow", "NumPy": "numpy", "PyTorch": "torch", "JAX": "jax"}
LARGE = str([[(row * 7 + column) % 11 for column in range(20)] for row in range(15)])
IMAGE = "[[[[NaN], [1], [-inf], [-inf], [2]]]]"
SQUARE = str(np.arange(27).reshape(1, 3, 3, 3).tolist())
FILTER = str((np.arange(24).reshape(2, 2, 3, 2) % 5).tolist())
KEEP = {"keep_dims": True}
WINDOW = {"ksize": [1, 1, 2, 1], "strides": [1, 1, 2, 1]}
UNSORTED = ("UnsortedSegmentMax", "UnsortedSegmentMin")
CONVOLVING = (
    {"strides": [1, 2, 2, 1], "padding": "SAME"},
    {"strides": [1, 1, 2, 2], "padding": "SAME", "data_format": "NCHW"},
    {"strides": [1, 1, 1, 1], "padding": "EXPLICIT", "explicit_paddings": [0, 0, 1, 0, 0, 2, 0, 0]},
)

# An op, the dtype of its main inputs, its inputs, and perhaps its attributes and conventions.
TRICKY: list[tuple[Any, ...]] = [
    *(("Max", dtype, [LARGE, "1"]) for dtype in ("float32", "float64", "bfloat16")),
    *((op, "int8", ["[100, 100, -7]", "0"]) for op in ("Sum", "Cumsum", "Mean", "EuclideanNorm")),
    *((op, "float32", ["[1, NaN, 2]", "0"]) for op in ("Max", "ArgMax", "ArgMin")),
    *((op, "float32", ["[NaN, 1, -inf, -inf]", "[0, 0, 1, 1]", "2"]) for op in UNSORTED),
    *((op, "float32", ["[[], []]", "1"]) for op in ("Max", "Mean", "Sum")),
    *((op, "float32", ["[[1, 2], [3, 4]]", axes], KEEP) for op in ("Prod", "Max") for axes in ("[]", "[0, 1]")),
    *((op, "float32", [IMAGE], {**WINDOW, "padding": "SAME"}) for op in ("MaxPool", "AvgPool")),
    *(("AllReduce", "int32", ["[1, 8]", "[4, 3]"], {"reduce_op": op}) for op in ("Mul", "Min", "Max", "Mean")),
    *(("MirrorPad", "int32", ["[1, 2, 3]", "[[2, 0]]"], {"mode": mode}) for mode in ("REFLECT", "SYMMETRIC")),
    *((op, "float32", [SQUARE, FILTER], attrs) for op in ("Conv2D", "DepthwiseConv2dNative") for attrs in CONVOLVING),
    ("Sum", "float32", ["[16777216, 1, 1, 1, 1, 1, 1, 1, 1, -16777216]", "0"]),
    ("Sum", "float32", ["[16777216, 1, 1, -16777216]", "0"], {}, {"order": "reversed"}),
    ("Sum", "bfloat16", [str([1] * 256 + [0.5] * 40), "0"]),
    ("Sum", "float8_e4m3fn", [str([1] * 24), "0"]),
    ("Cumprod", "float32", ["[2, 3, 4]", "0"], {"exclusive": True, "reverse": True}),
    ("ArgMax", "float32", ["[-inf, -3.4028235e38]", "0"]),
    ("TopKV2", "float32", ["[1, NaN, 2]", "2"]),
    ("SegmentMean", "int32", ["[-1, 0]", "[0, 0]"]),
    ("Greater", "float32", ["1e-40", "0"]),
    ("Greater", "uint16", ["1", "0"]),
    ("Equal", "int32", ["[1, 2]", "[1, 2, 3]"], {"incompatible_shape_error": False}),
    ("FloorDiv", "float32", ["[1, -1]", "[0.1, inf]"]),
    ("Cast", "float32", ["[NaN, 3e9]"], {"DstT": "int32"}),
    ("PadV2", "complex64", ["[1+2j]", "[[1, 0]]", "-3j"]),
    ("Sign", "float32", ["[NaN, -0]"]),
    ("Lgamma", "float32", ["-inf"]),
    ("Erf", "float64", ["inf"]),
    ("Erf", "float16", ["0.5"]),
    ("LogSoftmax", "float32", ["[1, inf]"]),
    ("MatMul", "bfloat16", ["[[1, 2]]", "[[3, 4]]"], {"transpose_b": True}),
    ("StridedSlice", "int32", ["[[1, 2], [3, 4]]", "[0, 1]", "[2, 2]", "[1, 1]"], {"shrink_axis_mask": 2}),
]


class Engine:
    def __init__(self) -> None:
        command = [str(ROOT / "target/debug/stepfold"), "api"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def __call__(self, call: str, /, **fields: Any) -> Json:
        assert self.process.stdin and self.process.stdout
        print(json.dumps({**fields, "call": call}), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


def request(engine: Engine, op: Json, dtype: str, texts: list[str], *settings: Json) -> Json:
    repeats = len(texts) - len(op["inputs"]) + 1
    inputs = [each for each in op["inputs"] for _ in range(repeats if each["is_list"] else 1)]
    read = [
        engine("read", source={"text": text}, dtype=[*each["dtypes"], dtype][0])["outputs"][0]
        for each, text in zip(inputs, texts, strict=True)
    ]
    return {"op": op["name"], "inputs": read, **dict(zip(("attrs", "conventions"), settings, strict=False))}


def attr_value(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        return text


def own_requests(engine: Engine) -> list[Json]:
    ops = {op["name"]: op for op in engine("catalog")["ops"]}
    requests = []
    for op in ops.values():
        form = op["example"]
        attrs = {name: attr_value(text) for name, text in form.get("attrs", {}).items() if text}
        requests.append(request(engine, op, form["dtype"], [each["text"] for each in form["inputs"]], attrs))
    return requests + [request(engine, ops[name], *rest) for name, *rest in TRICKY]


def element(value: Any) -> Any:
    if isinstance(value, complex):
        return [element(value.real), element(value.imag)]
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    return str(value) if type(value) is int and abs(value) > 2**53 else value


def to_json(value: Any) -> Json:
    if not hasattr(value, "detach"):
        value = np.asarray(value.numpy() if hasattr(value, "numpy") else value)
    data = [element(each) for each in value.reshape(-1).tolist()]
    return {"dtype": str(value.dtype).removeprefix("torch."), "shape": list(value.shape), "data": data}


def answer(code: str) -> Any:
    """The tensors that a snippet prints, or the name of what it raises."""
    if "jax" in sys.modules:
        sys.modules["jax"].config.update("jax_enable_x64", False)
    scope: Json = {"print": lambda _: None}
    try:
        exec(code, scope)
    except Exception as error:
        return f"{type(error).__name__}: {str(error)[:80]}"
    # An op with no outputs gives None or an Operation.
    result = scope["result"] if type(scope["result"]).__name__ not in ("NoneType", "Operation") else []
    return [to_json(each) for each in (result if isinstance(result, (list, tuple)) else [result])]


def serve(module: str, jobs: Path) -> None:
    """Answers each job in its folder, which holds the files that it loads."""
    warnings.simplefilter("ignore")
    version = __import__(module).__version__
    answers = []
    for folder, code in json.loads(jobs.read_text()):
        os.chdir(folder)
        answers.append(code and {"crc32": zlib.crc32(code.encode()), "answer": answer(code)})
    jobs.write_text(json.dumps([version, answers]))


def save_first_input(case: Json, folder: Path) -> None:
    import ml_dtypes

    x = case["inputs"][0]
    dtype = ml_dtypes.bfloat16 if x["dtype"] == "bfloat16" else x["dtype"]
    np.save(folder / "x.npy", np.array(x["data"], dtype).reshape(x["shape"]))


def record(engine: Engine, requests: list[Json], torch_python: str, scratch: Path) -> list[Json]:
    cases = [{"request": each, "answers": {}} for each in requests]
    jobs: dict[str, list[Any]] = {library: [] for library in MODULES}
    for at, each in enumerate(requests):
        folder = scratch / str(at)
        folder.mkdir()
        for snippet in engine("snippets", **each)["snippets"]:
            if '"x.npy"' in (snippet["code"] or ""):
                save_first_input(each, folder)
            jobs[snippet["library"]].append([str(folder), snippet["code"]])
    for library, module in MODULES.items():
        file = scratch / "jobs.json"
        file.write_text(json.dumps(jobs[library]))
        python = torch_python if module == "torch" else sys.executable
        settings = {**os.environ, "TF_ENABLE_ONEDNN_OPTS": "0"}
        subprocess.run([python, __file__, "--serve", module, str(file)], check=True, env=settings)
        version, answers = json.loads(file.read_text())
        print(library, version, sum(map(bool, answers)), "snippets")
        for case, each in zip(cases, answers, strict=True):
            case["answers"][library] = each
    return cases


def main() -> None:
    parser = argparse.ArgumentParser(description="Record what the libraries answer to stepfold's snippets.")
    parser.add_argument("--torch-python", default=sys.executable)
    parser.add_argument("--cases", type=Path)
    parser.add_argument("--out", type=Path, default=ROOT / "tests/fixtures/snippets.jsonl")
    parser.add_argument("--serve", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.serve:
        return serve(args.serve[0], Path(args.serve[1]))
    engine = Engine()
    if args.cases:
        requests = [json.loads(line)["request"] for line in args.cases.read_text().splitlines()]
        requests = [each for each in requests if "outputs" in engine("op", **each)]
    else:
        requests = own_requests(engine)
    with tempfile.TemporaryDirectory() as scratch:
        cases = record(engine, requests, args.torch_python, Path(scratch))
    args.out.write_text("".join(json.dumps(case, separators=(",", ":")) + "\n" for case in cases))


if __name__ == "__main__":
    main()
