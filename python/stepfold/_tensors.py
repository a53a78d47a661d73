"""Reads the tensors of NumPy, PyTorch and JAX. Neither of the last two is imported: a user with its values has it."""

import io
import sys
from typing import Any

import numpy as np

from ._errors import Unreadable

MOST_BYTES = 1 << 30


def is_torch(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def is_tensor(value: object) -> bool:
    is_jax = "jax" in sys.modules and isinstance(value, sys.modules["jax"].Array)
    return is_jax or is_torch(value) or isinstance(value, np.ndarray | np.generic)


def npy_of(name: str, tensor: Any) -> bytes:
    """The tensor as a .npy file, in which bfloat16 is untyped pairs of bytes."""
    if isinstance(tensor, np.ma.MaskedArray | np.matrix):
        raise Unreadable(f"{name} is a {type(tensor).__name__}, whose ops differ from an array's. Pass a plain array.")
    dtype = str(tensor.dtype).removeprefix("torch.")
    try:
        size = int(np.prod(tensor.shape, dtype=object)) * (
            tensor.element_size() if is_torch(tensor) else tensor.itemsize
        )
        if size > MOST_BYTES:
            raise Unreadable(f"{name} holds over {MOST_BYTES >> 30} GiB, the limit. Pass a slice of it.")
        array = _array_of_torch(tensor) if is_torch(tensor) else np.asarray(tensor)
    except (TypeError, RuntimeError) as error:
        raise Unreadable(f"The values of {name} ({dtype}) cannot be read: {error}") from None
    if dtype == "bfloat16":
        array = array.view("V2")
    elif array.dtype.kind not in "biufc" or array.dtype.type.__module__ != "numpy":
        raise Unreadable(f"{name} has the dtype {dtype}, which stepfold does not read. Convert it, say to float32.")
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return file.getvalue()


def _array_of_torch(tensor: Any) -> Any:
    torch = sys.modules["torch"]
    plain = tensor.detach().cpu()
    return (plain.view(torch.int16) if plain.dtype == torch.bfloat16 else plain).numpy(force=True)
