"""Random arguments for each op: ranks, sizes, axes, indices and attributes. Most are valid, and some are not."""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from typing import Any

import numpy as np

Arguments = tuple[list[np.ndarray], dict[str, Any]]
EQUATIONS = ["ij,jk->ik", "ij,kj->ki", "...j,...j->...", "ij,kl->ik", "...j,kj->...k", "i...,k...->ik...", "ij,ij->"]
EQUATIONS += ["ii->i", "ii->", "ijk->kj", "i->ii", "bij,bjk->bik", "iij,jk->ik", ",i->i", "...ij->...ji"]


class Draw(random.Random):
    """Dice, with the tensors of one case."""

    tensor: Callable[[list[int]], np.ndarray]

    def size(self) -> int:
        return self.choices((0, 1, 2, 3, 4, 5), (1, 6, 9, 9, 4, 2))[0]

    def shape(self, least: int = 0, most: int = 4) -> list[int]:
        return [self.size() for _ in range(self.randint(least, most))]

    def axis(self, rank: int) -> int:
        return self.randint(-rank, max(rank - 1, 0))

    def axes(self, rank: int) -> list[int]:
        return [axis - rank * self.randint(0, 1) for axis in self.sample(range(rank), self.randint(0, rank))]

    def ints(self, low: int, high: int, shape: list[int]) -> np.ndarray:
        return index([self.randint(low, max(low, high)) for _ in range(math.prod(shape))]).reshape(shape)

    def narrowed(self, shape: list[int]) -> list[int]:
        """A shape that broadcasts to this one."""
        return [1 if self.random() < 0.25 else size for size in shape[self.choice((0, 0, 1, 2)) :]]

    def along(self, shape: list[int], axis: int) -> list[int]:
        return [self.size() if at == axis % len(shape) else size for at, size in enumerate(shape)]


def index(values: Any) -> np.ndarray:
    return np.array(values, np.int32)


def segments(d: Draw) -> Arguments:
    shape = d.shape(1, 3)
    return [d.tensor(shape), np.sort(d.ints(0, 4, shape[:1]))], {}


def unsorted_segments(d: Draw) -> Arguments:
    shape, count = d.shape(0, 3), d.size()
    return [d.tensor(shape), d.ints(-1, count - 1, shape[: d.randint(0, len(shape))]), index(count)], {}


def window(d: Draw, name: str) -> tuple[list[int], dict[str, Any]]:
    """The shape of an image, and the attributes of a pool or a convolution over it."""
    rank = 3 if "3D" in name else 2

    def spatial(low: int, high: int) -> list[int]:
        return [1, *(d.randint(low, high) for _ in range(rank)), 1]

    image = [d.randint(1, 2), *spatial(3, 7 - rank)[1:-1], d.randint(1, 3)]
    attrs: dict[str, Any] = {"strides": spatial(1, 3), "padding": d.choice(("SAME", "VALID"))}
    if "Pool" in name:
        attrs["ksize"] = spatial(1, 3)
    if "Depthwise" in name:
        attrs["strides"][2] = attrs["strides"][1]
    if name == "Conv2D" and d.random() < 0.3:
        attrs["dilations"] = spatial(1, 2)
    if (name == "MaxPool" or "Conv2D" in name or "Depthwise" in name) and d.random() < 0.3:
        attrs |= {"padding": "EXPLICIT", "explicit_paddings": [0, 0, *d.choices((0, 1), k=4), 0, 0]}
    return image, attrs


def pool(d: Draw, name: str) -> Arguments:
    image, attrs = window(d, name)
    return [d.tensor(image)], attrs


def convolution(d: Draw, name: str) -> Arguments:
    image, attrs = window(d, name)
    return [d.tensor(image), d.tensor([*(d.randint(1, 3) for _ in image[2:]), image[-1], d.randint(1, 2)])], attrs


def product(d: Draw, flags: tuple[str, str], batches: tuple[list[int], list[int]]) -> Arguments:
    rows, inner, columns = d.shape(3, 3)
    attrs = {flag: d.random() < 0.5 for flag in flags}
    sides = zip(batches, ([rows, inner], [inner, columns]), attrs.values(), strict=True)
    return [d.tensor(batch + (sizes[::-1] if is_flipped else sizes)) for batch, sizes, is_flipped in sides], attrs


def einsum(d: Draw) -> Arguments:
    equation, batch = d.choice(EQUATIONS), d.shape(0, 2)
    sizes = {letter: [d.size()] for letter in "bijkl"}
    terms = equation.split("->")[0].replace("...", ".").split(",")
    shapes = [[size for letter in term for size in sizes.get(letter, d.narrowed(batch))] for term in terms]
    return [d.tensor(shape) for shape in shapes], {"equation": equation}


def strided_slice(d: Draw, shape: list[int]) -> Arguments:
    count = d.randint(1, len(shape) + 1)
    bounds = [d.ints(-4, 4, [count]), d.ints(-6, 6, [count]), index(d.choices((1, 1, 1, 2, 3, -1, -2), k=count))]
    attrs = {f"{name}_mask": d.getrandbits(count) for name in ("begin", "end")}
    attrs |= {f"{name}_mask": d.getrandbits(count) & d.getrandbits(count) for name in ("new_axis", "shrink_axis")}
    return [d.tensor(shape), *bounds], attrs | {"ellipsis_mask": d.choice((0, 1 << d.randrange(count)))}


def plain_slice(d: Draw, shape: list[int]) -> Arguments:
    begin = [d.randint(0, size) for size in shape]
    sizes = [d.randint(-1, size - start) for size, start in zip(shape, begin, strict=True)]
    return [d.tensor(shape), index(begin), index(sizes)], {}


def reshape(d: Draw, shape: list[int]) -> Arguments:
    target = d.sample([*shape[2:], math.prod(shape[:2]), 1], max(len(shape), 2))
    return [d.tensor(shape), index([-1 if d.random() < 0.25 else size for size in target])], {}


def joined(d: Draw, shape: list[int]) -> tuple[int, list[list[int]]]:
    axis = d.axis(len(shape))
    return axis, [d.along(shape, axis) for _ in range(d.randint(2, 4))]


def concat(d: Draw, shape: list[int]) -> Arguments:
    axis, shapes = joined(d, shape)
    return [*map(d.tensor, shapes), index(axis)], {}


def concat_offset(d: Draw, shape: list[int]) -> Arguments:
    axis, shapes = joined(d, shape)
    return [index(axis), *map(index, shapes)], {}


def split(d: Draw, shape: list[int], is_even: bool) -> Arguments:
    axis, sizes = d.axis(len(shape)), d.shape(1, 3)
    shape[axis] = sizes[0] * len(sizes) if is_even else sum(sizes)
    sizes = [-1 if d.random() < 0.2 else size for size in sizes]
    inputs = [index(axis), d.tensor(shape)] if is_even else [d.tensor(shape), index(sizes), index(axis)]
    return inputs, {"num_split": len(sizes)}


def unpack(d: Draw, shape: list[int]) -> Arguments:
    axis = d.axis(len(shape))
    return [d.tensor(shape)], {"axis": axis, "num": shape[axis] or 1}


def gather(d: Draw, shape: list[int]) -> Arguments:
    axis = d.axis(len(shape))
    batch = d.randint(0, axis % len(shape))
    indices = d.ints(0, shape[axis] - 1, shape[:batch] + d.shape(0, 2))
    return [d.tensor(shape), indices, index(axis)], {"batch_dims": batch}


def places(d: Draw, shape: list[int]) -> np.ndarray:
    """Indices into the first axes of a shape, along the last axis."""
    outer = d.shape(0, 2)
    return np.stack([d.ints(0, size - 1, outer) for size in shape[: d.randint(1, len(shape))]], -1)


def scatter(d: Draw, shape: list[int]) -> Arguments:
    indices = places(d, shape)
    return [indices, d.tensor([*indices.shape[:-1], *shape[indices.shape[-1] :]]), index(shape)], {}


def stitch(d: Draw, cell: list[int]) -> Arguments:
    """Every place is named, some twice. TensorFlow leaves the others uninitialised."""
    count = d.randint(1, 4)
    indices = [index(d.sample(range(count), count))]
    indices += [d.ints(0, count - 1, d.shape(0, 2)) for _ in range(d.randrange(3))]
    d.shuffle(indices)
    return indices + [d.tensor([*each.shape, *cell]) for each in indices], {}


def one_hot(d: Draw, shape: list[int]) -> Arguments:
    return [d.ints(-1, 4, shape), index(d.size()), d.tensor([]), d.tensor([])], {"axis": d.randint(-1, len(shape))}


def condition(d: Draw, shape: list[int]) -> np.ndarray:
    return d.ints(0, 1, shape).astype(bool)


def arguments(d: Draw, name: str, family: str, count: int) -> Arguments | None:
    """`count` is the number of inputs. `None` for an op whose inputs follow from one another, as a gradient's do."""
    s, x = d.shape(), d.tensor
    ranked, matrix = s or d.shape(1), d.shape(2, 2)
    rank, axis = len(s), index(d.axis(len(ranked)))
    paddings = d.ints(0, 2, [rank, 2])
    recipes: dict[str, Callable[[], Arguments]] = {
        "Sum Prod Min Max Mean EuclideanNorm All Any ReverseV2": lambda: ([x(s), index(d.axes(rank))], {}),
        "ArgMax ArgMin Cumsum Cumprod ExpandDims": lambda: ([x(ranked), axis], {}),
        "TopKV2": lambda: ([x(ranked), index(d.randint(0, ranked[-1]))], {}),
        "SegmentSum SegmentProd SegmentMin SegmentMax SegmentMean": lambda: segments(d),
        "UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMin UnsortedSegmentMax": lambda: unsorted_segments(d),
        "MaxPool MaxPool3D MaxPoolWithArgmax AvgPool AvgPool3D": lambda: pool(d, name),
        "Conv2D Conv3D DepthwiseConv2dNative": lambda: convolution(d, name),
        "SparseSoftmaxCrossEntropyWithLogits": lambda: ([x(matrix), d.ints(0, matrix[1] - 1, matrix[:1])], {}),
        "SoftmaxCrossEntropyWithLogits": lambda: ([x(matrix), x(d.choice((matrix, [1, matrix[1]])))], {}),
        "MatMul": lambda: product(d, ("transpose_a", "transpose_b"), ([], [])),
        "BatchMatMul": lambda: product(d, ("adj_x", "adj_y"), (s[:2], s[:2])),
        "BatchMatMulV2": lambda: product(d, ("adj_x", "adj_y"), (d.narrowed(s[:2]), d.narrowed(s[:2]))),
        "Einsum": lambda: einsum(d),
        "StridedSlice": lambda: strided_slice(d, s),
        "Slice": lambda: plain_slice(d, s),
        "Transpose": lambda: ([x(s), index(d.sample(range(rank), rank))], {}),
        "InvertPermutation": lambda: ([index(d.sample(range(rank), rank))], {}),
        "Tile": lambda: ([x(s), d.ints(0 if d.random() < 0.2 else 1, 2, [rank])], {}),
        "BroadcastTo": lambda: ([x(d.narrowed(s)), index(s)], {}),
        "BroadcastGradientArgs": lambda: ([index(d.narrowed(s)), index(d.narrowed(s))], {}),
        "DiagPart": lambda: ([x(ranked[:2] * 2)], {}),
        "Diag": lambda: ([x(s[:2])], {}),
        "Reshape": lambda: reshape(d, s),
        "Squeeze": lambda: ([x(s)], {"axis": [at for at in d.axes(rank) if s[at] == 1]}),
        "Pack": lambda: ([x(s) for _ in range(d.randint(1, 3))], {"axis": d.axis(rank + 1)}),
        "AddN": lambda: ([x(s) for _ in range(d.randint(1, 4))], {}),
        "ShapeN": lambda: ([x(d.shape()) for _ in range(d.randint(1, 3))], {}),
        "Unpack": lambda: unpack(d, ranked),
        "ConcatV2": lambda: concat(d, ranked),
        "ConcatOffset": lambda: concat_offset(d, ranked),
        "Split SplitV": lambda: split(d, ranked, name == "Split"),
        "Pad MirrorPad": lambda: ([x(s), paddings], {}),
        "MirrorPadGrad": lambda: ([x((paddings.sum(1) + s).tolist()), paddings], {}),
        "PadV2": lambda: ([x(s), paddings, x([])], {}),
        "GatherV2": lambda: gather(d, ranked),
        "GatherNd": lambda: ([x(ranked), places(d, ranked)], {}),
        "ScatterNd": lambda: scatter(d, ranked),
        "DynamicStitch": lambda: stitch(d, s[:2]),
        "ListDiff": lambda: ([d.ints(-2, 3, [d.size()]), d.ints(-2, 3, [d.size()])], {}),
        "OneHot": lambda: one_hot(d, s[:3]),
        "MatrixBandPart": lambda: ([x(s[:2] + matrix), d.ints(-2, 2, []), d.ints(-2, 2, [])], {}),
        "Fill": lambda: ([index(s), x([])], {}),
        "Range": lambda: ([x([]), x([]), x([])], {}),
        "BiasAdd": lambda: ([x(s[:2] + matrix), x(matrix[1:])], {}),
        "ClipByValue": lambda: ([x(s), x(d.choice((s, []))), x(d.choice((s, [])))], {}),
        "SelectV2": lambda: ([condition(d, d.narrowed(s)), x(d.narrowed(s)), x(d.narrowed(s))], {}),
        "Select": lambda: ([condition(d, d.choice((s, s[:1], []))), x(s), x(s)], {}),
    }
    for names, recipe in recipes.items():
        if name in names.split():
            return recipe()
    if count == 1:
        return [x(s)], {}
    if count == 2 and "Pool" not in name:
        return [x(s if family == "Gradient kernels" else d.narrowed(s)) for _ in range(2)], {}
    return None
