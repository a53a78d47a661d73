"""Writes arrays and programs as conformance cases."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

Arrays = Sequence[np.ndarray]
Export = tuple[str, Arrays, Arrays]
"""A program's text, its inputs, and the library's outputs."""


def element_json(element: Any) -> Any:
    if isinstance(element, complex):
        return [element_json(element.real), element_json(element.imag)]
    if isinstance(element, float) and not math.isfinite(element):
        return "NaN" if math.isnan(element) else ("Infinity" if element > 0 else "-Infinity")
    return str(element) if isinstance(element, int) and abs(element) > 2**53 else element


def tensor_json(array: np.ndarray) -> dict[str, Any]:
    array = np.asarray(array)
    elements = [float(str(x)) for x in array.flat] if array.dtype == np.float32 else array.ravel().tolist()
    return {"dtype": array.dtype.name, "shape": list(array.shape), "data": [element_json(x) for x in elements]}


def as_case(name: str, export: Export) -> dict[str, Any]:
    text, inputs, outputs = export
    is_narrow = any(array.dtype.name in ("float16", "bfloat16") for array in [*inputs, *outputs])
    tolerance = {"rtol": 2e-2, "atol": 2e-2} if is_narrow else {"rtol": 1e-4, "atol": 1e-5}
    return {
        "id": name,
        "request": {"call": "run", "program": {"text": text}, "inputs": [tensor_json(x) for x in inputs]},
        "expect": {"outputs": [tensor_json(x) for x in outputs], **tolerance},
    }
