"""StableHLO's ops with the most attributes, each as a JAX function with those attributes drawn at random."""

from typing import Any

import jax
import numpy as np
from casefile import Arrays
from jax import lax
from printed import Function

Random = np.random.Generator
Program = tuple[Function, Arrays]


def numbers(random: Random, low: int, high: int, count: int) -> tuple[int, ...]:
    return tuple(random.integers(low, high + 1, count).tolist())


def data(random: Random, shape: Any) -> np.ndarray:
    return np.asarray(random.integers(-8, 9, tuple(shape)) / 4, np.float32)


def pairs(random: Random, low: int, high: int, count: int) -> list[Any]:
    return [numbers(random, low, high, 2) for _ in range(count)]


def convolution(random: Random) -> Program:
    rank = int(random.integers(1, 3))
    features, batches = [(1, 1), (2, 1), (1, 2)][random.integers(3)]
    layouts = [tuple(random.permutation(rank + 2).tolist()) for _ in range(3)]
    sizes = [(2, 2 * features, *numbers(random, 3, 5, rank)), (2, 2, *numbers(random, 1, 2, rank))]
    inputs = [data(random, size).transpose(np.argsort(order)) for size, order in zip(sizes, layouts, strict=False)]
    strides, dilations = numbers(random, 1, 2, rank), [numbers(random, 1, 2, rank) for _ in range(2)]
    padding = list(zip(numbers(random, -1, 2, rank), numbers(random, 1, 2, rank), strict=True))
    attributes = strides, padding, *dilations, lax.ConvDimensionNumbers(*layouts), features, batches
    return lambda x, kernel: lax.conv_general_dilated(x, kernel, *attributes), inputs


def reduce_window(random: Random) -> Program:
    start, body = [(0.0, lax.add), (-np.inf, lax.max)][random.integers(2)]
    window, strides, base, gaps = (numbers(random, 1, 2, 2) for _ in range(4))
    padding = pairs(random, 0, 2, 2)
    return lambda x: lax.reduce_window(x, start, body, window, strides, padding, base, gaps), [data(random, (4, 5))]


def select_and_scatter(random: Random) -> Program:
    window, strides, padding = numbers(random, 2, 3, 2), numbers(random, 1, 2, 2), pairs(random, 0, 1, 2)
    pooled = jax.grad(lambda x: (lax.reduce_window(x, np.inf, lax.min, window, strides, padding) ** 2).sum())
    return pooled, [data(random, (4, 5)).round()]


def dot_general(random: Random) -> Program:
    sizes = numbers(random, 1, 3, 4)
    left, right = (random.permutation(4).tolist() for _ in range(2))
    batching, contracting = numbers(random, 0, 2, 2)
    parts = [range(batching, batching + contracting), range(batching)]
    axes = [[[order.index(axis) for axis in part] for order in (left, right)] for part in parts]
    return lambda a, b: lax.dot_general(a, b, axes), [data(random, sizes).transpose(order) for order in (left, right)]


def pad(random: Random) -> Program:
    amounts = [(*edges, int(random.integers(3))) for edges in pairs(random, -1, 2, 2)]
    return lambda x: lax.pad(x, 9.0, amounts), [data(random, (2, 3))]


def slices(random: Random) -> tuple[Any, ...]:
    """For a 3 × 4 × 3 operand and indices of shape 3 × 2 × n: the five lists of axes, and the slice's sizes."""
    batching = (0,) if random.integers(2) else ()
    free = [axis for axis in range(3) if axis not in batching]
    dropped = tuple(axis for axis in free if random.integers(2))
    indexed = tuple(random.permutation(free)[: random.integers(1, len(free) + 1)].tolist())
    kept = len(free) - len(dropped)
    window = tuple(sorted(random.permutation(kept + 2)[:kept].tolist()))
    sizes = [1 if axis in dropped + batching else int(random.integers(1, 4)) for axis in range(3)]
    return (window, dropped, indexed, batching, batching), sizes


def gather(random: Random) -> Program:
    axes, sizes = slices(random)
    inputs = [data(random, (3, 4, 3)), random.integers(-1, 5, (3, 2, len(axes[2]))).astype(np.int32)]
    return lambda x, at: lax.gather(x, at, lax.GatherDimensionNumbers(*axes), sizes, mode="promise_in_bounds"), inputs


def scatter(random: Random) -> Program:
    axes, sizes = slices(random)
    x, at = data(random, (3, 4, 3)), random.integers(-1, 5, (3, 2, len(axes[2]))).astype(np.int32)
    updates = data(random, lax.gather(x, at, lax.GatherDimensionNumbers(*axes), sizes).shape)
    return lambda *args: lax.scatter_add(*args, lax.ScatterDimensionNumbers(*axes), mode="clip"), [x, at, updates]


def triangular_solve(random: Random) -> Program:
    names = ["left_side", "lower", "transpose_a", "conjugate_a", "unit_diagonal"]
    flags = {name: bool(random.integers(2)) for name in names}
    a = (data(random, (2, 3, 3)) + 1j * data(random, (2, 3, 3)) + 4 * np.eye(3)).astype(np.complex64)
    b = data(random, (2, 3, 2) if flags["left_side"] else (2, 2, 3)).astype(np.complex64)
    return lambda a, b: lax.linalg.triangular_solve(a, b, **flags), [a, b]


SWEEPS = [convolution, reduce_window, select_and_scatter, dot_general, pad, gather, scatter, triangular_solve]
