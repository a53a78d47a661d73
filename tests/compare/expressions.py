"""Compares generated expressions with an installed NumPy or PyTorch. Each must get the library's answer or a refusal.

    python expressions.py --api "stepfold api" [--library torch] [--count 10000] [--seed 1]
    python expressions.py --count 400 --record ../conformance/expressions-numpy.jsonl

Dtypes and shapes must be equal, and floats agree but for rounding. An expression that the library rejects must be
refused, unless its only fault is a plain list or number in a tensor's place. The exit code is 1 if any answer differs.
"""

import argparse
import importlib
import json
import math
import random
import re
import sys
import warnings
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import expression_forms as forms
import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent / "conformance"))
from check import Api, Json, Mismatch, check_outputs

INTEGERS = ["int8", "int16", "int32", "int64", "uint8"]
DTYPES = ["bool", *INTEGERS, "float16", "float32", "float32", "float32", "float64", "float64", "int32", "complex64"]
NUMPY_DTYPES = [*DTYPES, "uint16", "uint32", "uint64", "complex128"]
TOLERANCES = {"float16": 4e-3, "float32": 1e-5, "complex64": 1e-5, "float64": 1e-12, "complex128": 1e-12}
FLOATS = [0.0, 1.0, -1.0, 2.0, 2.0, 3.0, -3.0, 0.5, -0.5, 1.5, 2.5, -2.25, 0.1, 0.75, 7.0, -6.0, 40.0]
# As in `[1, 2] / 2`, which can mean only one thing.
NO_TENSOR = re.compile(
    r"^(Type|Attribute)Error: .*('(list|tuple|int|float|bool|complex|torch.Size)'|concatenate (list|tuple)|multiply seq"
    r"|'numpy\.(?!ndarray)\w+' object has no|must be Tensor, not (int|float|bool|complex)|got \((int|float|bool)\b)"
)
VARIABLE = re.compile(r"'[^']*'|(?<![\w.])([xyzmi])\b")


def variables(text: str) -> list[str]:
    """In order of appearance."""
    return [name for name in dict.fromkeys(VARIABLE.findall(text)) if name]


@dataclass
class Part:
    text: str
    #: Whether its last digits depend on the routine, so that only forms which keep them small may follow.
    is_rounded: bool = False


def as_array(value: Any) -> np.ndarray:
    if type(value).__name__ == "Size" and not value:
        return np.zeros(0, np.int64)  # The shape of a scalar.
    return np.asarray(value.resolve_conj().resolve_neg() if hasattr(value, "resolve_conj") else value)


class Library:
    def __init__(self, name: str) -> None:
        self.module = importlib.import_module(name)
        self.is_torch = name == "torch"
        self.forms = forms.TORCH if self.is_torch else forms.NUMPY
        self.dtypes = DTYPES if self.is_torch else NUMPY_DTYPES
        self.scope: dict[str, Any] = {"math": math, "inf": math.inf, "nan": math.nan, "pi": math.pi}
        if self.is_torch:
            self.module.set_num_threads(1)
            self.scope |= {"torch": self.module, "F": self.module.nn.functional}
        else:
            self.scope |= {**vars(np), "np": np}

    def evaluate(self, text: str, inputs: dict[str, np.ndarray]) -> list[np.ndarray] | Exception:
        tensors = {name: self.module.from_numpy(x.copy()) if self.is_torch else x for name, x in inputs.items()}
        try:
            value = eval(text, self.scope, tensors)
            is_pair = isinstance(value, tuple) and hasattr(value, "indices")
            results = [as_array(x) for x in (value if is_pair else [value])]
        except Exception as error:
            return error
        return results if all(x.dtype.kind in "biufc" for x in results) else TypeError("not a tensor")


class Generator:
    """One expression, with inputs whose shapes mostly fit each other."""

    def __init__(self, library: Library, seed: str) -> None:
        self.library = library
        self.random = random.Random(seed)
        pick = self.random.choice
        shape = tuple(
            pick([1, 2, 2, 3, 3, 3, 4, 0] if self.random.random() < 0.3 else [2, 3])
            for _ in range(pick([0, 1, 1, 2, 2, 2, 3]))
        )
        self.has_specials = self.random.random() < 0.35
        self.inputs = {
            "x": self.tensor(pick(library.dtypes), shape),
            "y": self.tensor(pick(library.dtypes), pick([shape, shape, shape[1:], shape[::-1]])),
            "z": self.tensor(pick(library.dtypes), pick([(), (), (1,), shape[-1:]])),
            "m": self.tensor("bool", pick([shape, shape, shape[:1]])),
            "i": np.array([pick([0, 1, 1, 2, -1]) for _ in range(2)], pick(INTEGERS[:4])).reshape(pick([2, (2, 1)])),
        }

    def tensor(self, dtype: str, shape: tuple[int, ...]) -> np.ndarray:
        kind = np.dtype(dtype).kind
        pool: list[Any] = [False, True]
        if kind in "iu":
            limits = np.iinfo(dtype)
            pool = [n for n in [0, 1, 1, 2, 3, 5, 7, 100, -1, -2, -7] if n >= limits.min]
            pool += [limits.min, limits.max, limits.max - 1] * self.has_specials
        elif kind == "f":
            pool = FLOATS + [math.nan, math.nan, math.inf, -math.inf] * self.has_specials
        elif kind == "c":
            pool = [complex(a, b) for a in (1, -2, 0.5) for b in (3, -1, 0.25)]
            pool += [complex(math.inf, 1), complex(2, math.nan), 0j] * self.has_specials
        return np.array([self.random.choice(pool) for _ in range(math.prod(shape))], dtype).reshape(shape)

    def fill(self, form: str, operand: str) -> str:
        """`$` is the operand, `{a|b}` a choice, and `<name>` one of the forms' holes."""

        def hole(match: re.Match[str]) -> str:
            if match[1] == "dtype":
                return self.random.choice(["torch."] if self.library.is_torch else ["np.", ""]) + self.random.choice(
                    self.library.dtypes
                )
            return self.fill(self.random.choice(forms.HOLES[match[1]]), operand)

        form = re.sub(r"\{([^{}]*)\}", lambda match: self.random.choice(match[1].split("|")), form)
        return re.sub(r"<([a-z]+)>", hole, form).replace("$", operand)

    def extend(self, part: Part) -> Part:
        groups = self.library.forms
        kind = "moving" if part.is_rounded else self.random.choices(list(groups), [len(g) for g in groups.values()])[0]
        operand = part.text if re.fullmatch(r"[a-z]", part.text) else f"({part.text})"
        text = self.fill(self.random.choice(groups[kind]), operand)
        results = self.library.evaluate(text, self.inputs)
        dtype_kind = "" if isinstance(results, Exception) else results[0].dtype.kind
        rounds = (kind == "rounding" and dtype_kind == "f") or (
            kind != "moving" and "c" in self.kinds(text, dtype_kind)
        )
        return Part(text, part.is_rounded or rounds)

    def kinds(self, text: str, result: str) -> str:
        return result + "".join(self.inputs[name].dtype.kind for name in variables(text))

    def expression(self) -> str:
        part = Part("x")
        for _ in range(self.random.choice([1, 1, 2, 2, 3])):
            # Most expressions should have an answer, but not all.
            for _ in range(self.random.choice([1, 4, 4])):
                longer = self.extend(part)
                results = self.library.evaluate(longer.text, self.inputs)
                if not isinstance(results, Exception):
                    break
            part = longer
            if isinstance(results, Exception) or len(results) > 1:
                break
        is_plainly_torch = re.search(r"torch\.|F\.|dim=", part.text)
        return f"torch.ones(1); {part.text}" if self.library.is_torch and not is_plainly_torch else part.text


def to_json(x: np.ndarray) -> Json:
    def element(value: Any) -> Json:
        if isinstance(value, complex):
            return [element(value.real), element(value.imag)]
        if isinstance(value, float) and not math.isfinite(value):
            return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
        return str(value) if isinstance(value, int) and abs(value) > 2**53 else value

    return {"dtype": x.dtype.name, "shape": list(x.shape), "data": [element(value) for value in x.ravel().tolist()]}


def make_case(library: Library, seed: int, number: int) -> Json:
    generator = Generator(library, f"{seed}/{number}")
    text = generator.expression()
    inputs = [to_json(generator.inputs[name]) for name in variables(text)]
    results = library.evaluate(text.removeprefix("torch.ones(1); "), generator.inputs)
    expect: Json = {"error": [], "because": f"{type(results).__name__}: {results}"[:200]}
    if not isinstance(results, Exception):
        tolerance = max(TOLERANCES.get(x.dtype.name, 0) for x in results)
        expect = {"outputs": [to_json(x) for x in results], "rtol": tolerance, "atol": tolerance}
    request = {"call": "run", "program": {"text": text}, "inputs": inputs}
    return {"id": f"{library.module.__name__}/{number}", "request": request, "expect": expect}


def judge(reply: Json, expect: Json) -> str:
    if "errors" in reply:
        if not all("line" in error for error in reply["errors"]):
            raise Mismatch(f"refused without a place: {reply['errors']}")
        return "both refuse" if "error" in expect else "only stepfold refuses"
    if "error" in expect and NO_TENSOR.search(expect["because"]):
        return "stepfold takes a list or a number for a tensor, where Python raises"
    if "error" in expect:
        raise Mismatch(f"answered, but the library raises {expect['because']}")
    check_outputs(reply, expect)
    return "same answer"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--api", default="stepfold api", help="the command that answers requests")
    parser.add_argument("--library", choices=["numpy", "torch"], default="numpy")
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--refusals", action="store_true", help="also print what only stepfold refuses")
    parser.add_argument("--record", type=Path, help="save the cases for check.py")
    args = parser.parse_args()

    warnings.simplefilter("ignore")
    library = Library(args.library)
    api = Api(args.api, timeout=60)
    tally: Counter[str] = Counter()
    recorded = []
    for number in range(args.count):
        case = make_case(library, args.seed, number)
        request, expect = case["request"], case["expect"]
        try:
            reply = api.call(request)
            verdict = judge(reply, expect)
        except Mismatch as mismatch:
            verdict = "differs"
            inputs = ", ".join(f"{x['dtype']}{x['shape']} {x['data']}" for x in request["inputs"])
            print(f"{number}: {request['program']['text']}: {mismatch}\n    on {inputs}")
        if verdict == "only stepfold refuses":
            expect["or_error"] = []
            if args.refusals:
                print(f"{number}: {request['program']['text']}: refused: {reply['errors'][0]['message']}")
        tally[verdict] += 1
        if "Python raises" not in verdict:
            expect.pop("because", None)
            recorded.append(json.dumps(case, separators=(",", ":")) + "\n")
    api.close()
    if args.record:
        args.record.write_text("".join(recorded), encoding="utf-8")
    print(f"{args.library} {library.module.__version__}:", ", ".join(f"{n} {kind}" for kind, n in tally.most_common()))
    return int(tally["differs"] > 0)


if __name__ == "__main__":
    sys.exit(main())
