"""Runs a script in the installed libraries, and gathers what it prints as tests/conformance/python.md describes."""

import math
import traceback
import warnings
from dataclasses import dataclass, field
from typing import Any

import einops
import numpy as np
import torch

FILE = "<script>"
MODULES = {"math": math, "np": np, "torch": torch, "nn": torch.nn, "F": torch.nn.functional, "einops": einops}

torch.set_num_threads(1)
warnings.simplefilter("ignore")
# The library leaves the answer open, so the script is no case.
warnings.filterwarnings("error", "invalid value encountered in cast")


@dataclass
class Output:
    dtype: str
    shape: list[int]
    cells: list[Any]


@dataclass
class Outcome:
    outputs: list[Output] = field(default_factory=list)
    variables: dict[str, Any] = field(default_factory=dict)
    #: What the library raised, and on which line.
    error: str = ""
    line: int = 0

    @property
    def dtypes(self) -> set[str]:
        tensors = [value for value in self.variables.values() if is_tensor(value)]
        return {dtype_name(tensor) for tensor in tensors} | {output.dtype for output in self.outputs}


class NoOutput(Exception):
    """A printed value that the `run` request has no form for."""


def is_tensor(value: Any) -> bool:
    return isinstance(value, torch.Tensor | np.ndarray | np.generic)


def dtype_name(tensor: Any) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def outputs_of(value: Any) -> list[Output]:
    if isinstance(value, str):
        return []
    if isinstance(value, tuple) and all(type(item) is int for item in value):
        return [Output("int64", [len(value)], list(value))]
    if isinstance(value, tuple | list):
        return [output for item in value for output in outputs_of(item)]
    if type(value) in (bool, float) or (type(value) is int and abs(value) < 2**63):
        value = np.array(value)
    if not is_tensor(value) or not dtype_name(value).startswith(("bool", "int", "uint", "float", "bfloat")):
        raise NoOutput
    return [Output(dtype_name(value), list(value.shape), value.reshape(-1).tolist())]


def run(text: str) -> Outcome:
    outcome = Outcome()

    def show(*values: Any) -> None:
        outcome.outputs.extend(output for value in values for output in outputs_of(value))

    outcome.variables = {"__name__": "__main__", "print": show, **MODULES}
    code = compile(text, FILE, "exec")
    try:
        exec(code, outcome.variables)
    except Exception as error:
        frames = traceback.walk_tb(error.__traceback__)
        outcome.line = [line for frame, line in frames if frame.f_code.co_filename == FILE][-1]
        outcome.error = f"{type(error).__name__}: {error}"
    finally:
        torch.set_grad_enabled(True)
    return outcome
