"""The differences from TensorFlow that docs/ops.md lists, each recognised as narrowly as its cause allows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import ml_dtypes
import numpy as np

if TYPE_CHECKING:
    from compare_ops import Case

# Words of the one side's refusal, for arguments that the other side takes.
ONLY_STEPFOLD_TAKES = {
    "GatherNd": ["but params is empty"],
    "MatrixBandPart": ["must be negative or less or equal to number of"],
    "SparseSoftmaxCrossEntropyWithLogits": ["Must have at least one class"],
    "SplitV": ["If there is only one output"],
}
ONLY_TENSORFLOW_TAKES = {
    "ClipByValue": ["needs an integer or float dtype"],
    "Einsum": ["only once"],
    "SoftmaxCrossEntropyWithLogits": ["one label for each cell"],
    "BroadcastGradientArgs ConcatOffset": ["cannot be negative"],
    "Conv2D Conv3D DepthwiseConv2dNative AvgPoolGrad AvgPool3DGrad": ["A window of"],
    "AvgPoolGrad AvgPool3DGrad": ["needs the forward result's shape"],
}


def is_listed(table: dict[str, list[str]], name: str, refusal: str) -> bool:
    return any(words in refusal for names, all_words in table.items() if name in names.split() for words in all_words)


def overshoots_in_3d(case: Case) -> bool:
    """Whether SAME padding would be negative along some axis."""
    if case.name not in ("MaxPool3D", "AvgPool3D", "Conv3D") or case.attrs["padding"] != "SAME":
        return False
    window = case.attrs["ksize"][1:4] if "Pool" in case.name else case.inputs[1].shape[:3]
    axes = zip(case.inputs[0].shape[1:4], window, case.attrs["strides"][1:4], strict=True)
    return any((size - 1) // stride * stride + width < size - 1 for size, width, stride in axes)


def has_more_shapes(case: Case) -> bool:
    """Whether it is a scatter at one row of coordinates, or has nothing to move."""
    if case.name == "ScatterNd":
        return case.inputs[0].ndim == 1 or case.inputs[1].size == 0
    return case.name.startswith("MirrorPad") and case.inputs[0].size == 0


def skips_index_checks(case: Case) -> bool:
    """Whether the data is empty, in which case TensorFlow does not look at the indices."""
    return (case.name == "GatherV2" or case.name.startswith("UnsortedSegment")) and case.inputs[0].size == 0


def cancels_between_poles(case: Case, theirs: np.ndarray) -> bool:
    """Whether x lies halfway between two poles, and TensorFlow's value is only the rounding of terms that cancel."""
    if case.name not in ("Polygamma", "Zeta"):
        return False
    orders, x = (each.ravel() for each in np.broadcast_arrays(*case.inputs))
    is_halfway = (x < 0) & (x % 1 == 0.5) & (orders > 10) & (orders % 2 == (case.name == "Zeta"))
    return np.isfinite(theirs).sum() <= is_halfway.sum() > 0


def is_rounding_of_a_sum(case: Case, ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Whether sums of products differ by no more than the rounding of their largest term."""
    sums_products = any(word in case.name for word in ("Conv", "MatMul", "Einsum"))
    if not sums_products or "float16" not in case.inputs[0].dtype.name:
        return False
    factors = [x.astype(np.float64) for x in case.inputs if x.dtype.itemsize == 2]
    largest = [np.nan_to_num(np.abs(x), posinf=0).max(initial=0) for x in factors]
    room = np.prod(largest) * float(ml_dtypes.finfo(case.inputs[0].dtype).eps)
    return bool((np.abs(ours.astype(np.float64) - theirs.astype(np.float64)) <= room).all())


def is_meant(case: Case, verdict: str, detail: Any) -> bool:
    """`detail` is a refusal, or else both sides' values at the cells that differ."""
    if verdict == "ONLY TENSORFLOW REFUSES":
        return has_more_shapes(case) or is_listed(ONLY_STEPFOLD_TAKES, case.name, detail)
    if "REFUSE" in verdict:
        return is_listed(ONLY_TENSORFLOW_TAKES, case.name, detail) or (skips_index_checks(case) and "] is " in detail)
    if detail is None:
        return False
    name, (ours, theirs) = case.name, map(np.array, detail)
    inputs = np.concatenate([x.astype(np.complex128).ravel() for x in case.inputs])
    is_special = not np.isfinite(inputs).all()
    is_complex = any(x.dtype.kind == "c" for x in case.inputs)
    only_at_specials = bool((~np.isfinite(ours) | ~np.isfinite(theirs)).all())
    is_gradient = "GRADIENT" in verdict
    return (
        overshoots_in_3d(case)
        or is_rounding_of_a_sum(case, ours, theirs)
        or cancels_between_poles(case, theirs)
        or (("MaxPool" in name or name in ("ClipByValue", "TopKV2")) and np.isnan(inputs).any())
        or (name == "SoftplusGrad" and is_special and only_at_specials)
        or (name == "SqrtGrad" and is_gradient and only_at_specials)
        or (name == "Cast" and "int" in case.attrs["DstT"] and not fits(inputs.real, case.attrs["DstT"]))
        or (("Conv" in name or name == "Einsum" or is_gradient) and is_special and only_at_specials)
        or ((is_complex or name in ("Erf", "Polygamma", "Zeta")) and only_at_specials)
        or (name in ("SigmoidGrad", "TanhGrad") and is_complex and is_gradient)
    )


def fits(values: np.ndarray, dtype: str) -> bool:
    return bool(((values > np.iinfo(dtype).min - 1) & (values < np.iinfo(dtype).max + 1)).all())
