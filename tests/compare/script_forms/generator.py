"""Builds a script from the forms, running it as it grows so that most scripts have an answer."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np

from . import common, numpy_forms, torch_forms, torch_scripts
from .library import Outcome, is_tensor, outputs_of, run

DTYPES = ["bool", "int8", "int16", "int32", "int64", "int64", "uint8", "float16", *["float32", "float64"] * 3]
FLOATS = [0.0, 1.0, -1.0, 2.0, 2.0, 3.0, -3.0, 0.5, -0.5, 1.5, 2.5, -2.25, 0.125, 0.75, 7.0, -6.0]
IMPORTS = {
    "math": "import math",
    "np": "import numpy as np",
    "torch": "import torch",
    "nn": "import torch.nn as nn",
    "F": "import torch.nn.functional as F",
    "einops": "import einops",
}
#: A kernel that the library merely lacks, an answer that it leaves open, or a value that no output can hold.
NO_CASE = re.compile(r"not implemented for|^RuntimeWarning|^NoOutput|single memory location|INTERNAL ASSERT")
MOST_CELLS = 600


@dataclass(frozen=True)
class Library:
    alias: str
    constructor: str
    dtypes: list[str]
    forms: dict[str, list[str]]


NUMPY = Library("np", "np.array", [*DTYPES, "uint16", "uint32", "uint64"], numpy_forms.FORMS)
TORCH = Library("torch", "torch.tensor", [*DTYPES, "bfloat16"], torch_forms.FORMS | torch_scripts.FORMS)


class Script:
    def __init__(self, library: Library, random: Random) -> None:
        self.library = library
        self.random = random
        self.lines: list[str] = []
        self.outcome = Outcome()
        pick = random.choice
        sizes = [1, 2, 2, 3, 3, 3, 4, 0] if random.random() < 0.25 else [2, 3, 3, 4]
        self.shape = tuple(pick(sizes) for _ in range(pick([0, 1, 1, 2, 2, 2, 2, 3, 3])))
        self.has_specials = random.random() < 0.25
        shape = self.shape
        cells = math.prod(shape)
        dtype = pick(library.dtypes)
        self.tensors = {
            "x": self.tensor(dtype, shape),
            "y": self.tensor(pick([dtype, pick(library.dtypes)]), pick([shape, shape, shape[1:], shape[::-1]])),
            "z": self.tensor(pick(library.dtypes), pick([(), (), (1,), shape[-1:]])),
            "f": self.tensor("float32", shape),
            "d": self.literal("float32", shape, [n / 4 - 2 for n in random.sample(range(cells + 9), cells)]),
            "m": self.tensor("bool", pick([shape, shape, shape, shape[:1]])),
            "i": self.literal("int64", pick([(2,), (2,), (2, 1)]), [pick([0, 1, 1, 2, -1]) for _ in range(2)]),
            "j": self.literal("int64", shape, [pick([0, 1]) for _ in range(cells)]),
        }

    def tensor(self, dtype: str, shape: tuple[int, ...]) -> str:
        pool: list[Any] = [False, True]
        if "int" in dtype:
            limits = np.iinfo(dtype)
            pool = [n for n in [0, 1, 1, 2, 3, 5, 7, 100, -1, -2, -7] if n >= limits.min]
            pool += [int(limits.max)] * (self.has_specials and limits.bits < 32)
        elif "float" in dtype:
            pool = FLOATS + [math.nan, math.inf, -math.inf] * self.has_specials
        return self.literal(dtype, shape, [self.random.choice(pool) for _ in range(math.prod(shape))])

    def literal(self, dtype: str, shape: tuple[int, ...], cells: list[Any]) -> str:
        alias = self.library.alias
        if not cells:
            return f"{alias}.zeros({shape}, dtype={alias}.{dtype})"
        nested = re.sub(r"nan|inf", rf"{alias}.\g<0>", str(np.array(cells, object).reshape(shape).tolist()))
        return f"{self.library.constructor}({nested}, dtype={alias}.{dtype})"

    def fill(self, form: str, operand: str = "") -> str:
        def hole(match: re.Match[str]) -> str:
            if match[1] == "dtype":
                return f"{self.library.alias}.{self.random.choice(self.library.dtypes)}"
            return self.fill(self.random.choice(common.HOLES[match[1]]), operand)

        while "{" in form:
            form = re.sub(r"\{([^{}]*)\}", lambda match: self.random.choice(match[1].split("|")), form)
        return re.sub(r"<([a-z]+)>", hole, form).replace("$", operand)

    def form(self, group: str, operand: str = "") -> str:
        return self.fill(self.random.choice(self.library.forms[group]), operand).strip()

    def text(self, *more: str) -> str:
        def reads(name: str, code: str) -> bool:
            return bool(re.search(rf"(?<![\w.]){name}\b(?!=)", re.sub(r"'[^']*'", "", code)))

        body = "\n".join([*self.lines, *more])
        code = "".join(f"{name} = {made}\n" for name, made in self.tensors.items() if reads(name, body)) + body
        return "".join(f"{line}\n" for name, line in IMPORTS.items() if reads(name, code)) + code + "\n"

    def add(self, make_line: Callable[[], str]) -> bool:
        """Adds a line, most often one that runs, and says whether it does."""
        for _ in range(self.random.choice([1, 5, 5, 5])):
            line = make_line()
            self.outcome = run(self.text(line))
            if not self.outcome.error:
                break
        self.lines.append(line)
        return not self.outcome.error

    def assign(self, name: str, group: str, operand: str) -> bool:
        """Whether the new variable is a tensor that more lines can take."""
        has_run = self.add(lambda: f"{name} = {self.form(group, operand)}")
        return has_run and is_tensor(self.outcome.variables[name])

    def holds_small_numbers(self, name: str) -> bool:
        (output,) = outputs_of(run(self.text(name)).variables[name])
        return "float" not in output.dtype or all(-1 < cell < 127 for cell in output.cells)


def chain(script: Script) -> None:
    """Up to three ops, each on the last one's result."""
    groups = ["moving", "exact", "rounding", "casting"]
    weights = [len(script.library.forms[group]) for group in groups]
    operand = script.random.choice("xxxf")
    is_rounded = False
    for name in "abc"[: script.random.choice([1, 1, 2, 2, 3])]:
        (group,) = ["moving"] if is_rounded else script.random.choices(groups, weights)
        if group == "casting" and not script.holds_small_numbers(operand):
            group = "exact"
        is_rounded |= group == "rounding"
        goes_on = script.assign(name, group, operand)
        operand = name
        if not goes_on:
            break
    script.lines.append(f"print({operand})")


def views(script: Script) -> None:
    """A write through one of several tensors, which shows whether they share their cells."""
    script.tensors["x"] = script.tensors["d"]
    names = ["x"]
    for name in "ab"[: script.random.choice([1, 2])]:
        if not script.assign(name, script.random.choice(["moving", "moving", "moving", "exact"]), names[-1]):
            break
        names.append(name)
    else:
        script.add(lambda: script.form("writing", script.random.choice(names)))
    script.lines.append(f"print({', '.join(names)})")
    if script.library is TORCH:
        script.lines.append(f"print({names[-1]}.is_contiguous())")


def gradient(script: Script) -> None:
    """Ops and writes on tensors that require a gradient, and then `backward()`."""
    script.has_specials = False
    dtype = script.random.choice(["float32", "float64", "float64"])
    for name, shape in [("x", script.shape), ("y", script.shape[script.random.choice([0, 0, 1]) :])]:
        script.tensors[name] = script.tensor(dtype, shape)[:-1] + ", requires_grad=True)"
    operand = "x"
    groups = script.random.choices(["moving", "piecewise", "piecewise"], k=script.random.choice([0, 1, 1, 2]))
    groups += script.random.choices(["smooth", "smooth", "smooth", "piecewise"])
    for name, group in zip("abc", groups, strict=False):
        if not script.assign(name, group, operand):
            script.lines.append(f"print({name})")
            return
        operand = name
        if group != "smooth" and script.random.random() < 0.15 and not script.add(lambda: script.form("writing", name)):  # noqa: B023
            return
    script.lines.append(script.form("backward", operand))


def printed(script: Script) -> None:
    """Whether a tensor's text is the library's own."""
    script.assign("a", "printed", "x")
    if not script.outcome.error:
        show = script.random.choice([str, repr])
        script.lines.append(f"print({show.__name__}(a) == {show(script.outcome.variables['a'])!r})")


def whole(group: str) -> Callable[[Script], None]:
    def make(script: Script) -> None:
        script.tensors = {}
        script.lines.append(script.form(group))

    return make


#: Each family's library, how its scripts are made, and how often it is drawn.
FAMILIES: dict[str, tuple[Library, Callable[[Script], None], int]] = {
    "numpy/chain": (NUMPY, chain, 26),
    "numpy/views": (NUMPY, views, 8),
    "numpy/printed": (NUMPY, printed, 2),
    "numpy/random": (NUMPY, whole("random"), 2),
    "torch/chain": (TORCH, chain, 26),
    "torch/views": (TORCH, views, 8),
    "torch/printed": (TORCH, printed, 2),
    "torch/random": (TORCH, whole("random"), 2),
    "torch/gradient": (TORCH, gradient, 12),
    "torch/nn": (TORCH, whole("nn"), 10),
    "torch/training": (TORCH, whole("training"), 2),
}


def generate(families: list[str], seed: str) -> tuple[str, str, Outcome]:
    """A script's family and text, and what the library makes of it."""
    random = Random(seed)
    (family,) = random.choices(families, [FAMILIES[name][2] for name in families])
    library, make, _ = FAMILIES[family]
    while True:
        script = Script(library, random)
        make(script)
        outcome = run(script.text())
        if not NO_CASE.search(outcome.error) and sum(len(output.cells) for output in outcome.outputs) <= MOST_CELLS:
            return family, script.text(), outcome
