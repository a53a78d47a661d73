"""Checks what the lessons say of NumPy and PyTorch. Run it with a Python that has both."""

import warnings
from collections.abc import Callable

import numpy as np
import torch
from torch import tensor
from torch.nn import functional

BIG = 16777216.0
NAN = float("nan")
GRID = [[1, 5], [2, 9]]
TIED = [2.0, 7.0, 3.0, 7.0]


def gradient(reduce: Callable[[torch.Tensor], torch.Tensor]) -> torch.Tensor | None:
    x = tensor(TIED, requires_grad=True)
    reduce(x).backward()
    return x.grad


def exported_ops() -> list[str]:
    class ArgMax(torch.nn.Module):
        def forward(self, x: torch.Tensor) -> torch.Tensor:
            return x.argmax(0)

    graph = torch.export.export(ArgMax(), (tensor(TIED),)).run_decompositions().graph
    return [str(node.target) for node in graph.nodes if node.op == "call_function"]


# Each is a lesson, a computation, and its value or the error that it raises.
CLAIMS: list[tuple[str, Callable[[], object], object]] = [
    ("axis", lambda: np.max(GRID, axis=0), [2, 9]),
    ("axis", lambda: torch.stack(torch.max(tensor(GRID), dim=0)), [[2, 9], [1, 1]]),
    ("axis", lambda: torch.amax(tensor(GRID), dim=0), [2, 9]),
    ("keepdims", lambda: GRID - np.max(GRID, axis=1), [[-4, -4], [-3, 0]]),
    ("keepdims", lambda: tensor(GRID) - tensor(GRID).amax(1), [[-4, -4], [-3, 0]]),
    ("keepdims", lambda: tensor(GRID).amax(1, keepdim=True), [[5], [9]]),
    ("empty-axes", lambda: np.sum(GRID, axis=()), GRID),
    ("empty-axes", lambda: np.sum(GRID, axis=[]), TypeError),
    ("empty-axes", lambda: torch.sum(tensor(GRID), dim=[]), 17),
    ("argmax-ties", lambda: [np.argmax(TIED), tensor(TIED).argmax()], [1, 1]),
    ("argmax-ties", lambda: np.flatnonzero(np.array(TIED) == max(TIED)), [1, 3]),
    ("nan", lambda: [f([1, NAN, 3]) for f in (np.max, np.argmax, np.nanmax, np.nanargmax)], [NAN, 1, 3, 2]),
    ("nan", lambda: [f(tensor([1, NAN, 3])) for f in (torch.max, torch.argmax)], [NAN, 1]),
    ("nothing", lambda: [f([]) for f in (np.sum, np.prod, np.mean)], [0, 1, NAN]),
    ("nothing", lambda: [f(tensor([])) for f in (torch.sum, torch.prod, torch.mean)], [0, 1, NAN]),
    ("nothing", lambda: np.max([]), ValueError),
    ("nothing", lambda: tensor([]).max(), RuntimeError),
    ("nothing", lambda: np.max([], initial=-np.inf), -np.inf),
    ("empty-segments", lambda: np.maximum.reduceat([3, 1, 2, 4], [0, 2, 2]), [3, 2, 4]),
    ("empty-segments", lambda: torch.segment_reduce(tensor(TIED), "max", lengths=tensor([2, 0, 2])), [7, -np.inf, 7]),
    ("integer-mean", lambda: np.mean(np.int32([1, 2])), 1.5),
    ("integer-mean", lambda: tensor([1, 2]).mean(), RuntimeError),
    ("float-order", lambda: [np.float32([BIG, 1, 1]).sum(), np.float32([1, 1, BIG]).sum()], [BIG, BIG + 2]),
    ("float-order", lambda: [tensor([BIG, 1, 1]).sum(), tensor([1, 1, BIG]).sum()], [BIG, BIG + 2]),
    ("float-order", lambda: np.float32([BIG] + [1] * 16).sum(), BIG + 16),
    ("float-order", lambda: np.float32([BIG] + [1] * 16).cumsum()[-1], BIG),
    ("softmax", lambda: np.exp(np.float32([100, 100])) / np.exp(np.float32([100, 100])).sum(), [NAN, NAN]),
    ("softmax", lambda: tensor([100.0, 100]).exp() / tensor([100.0, 100]).exp().sum(), [NAN, NAN]),
    ("softmax", lambda: torch.softmax(tensor([100.0, 100]), 0), [0.5, 0.5]),
    ("same-padding", lambda: functional.max_pool1d(tensor([[-3.0, -6, -9]]), 3, 1, 1), [[-3, -3, -6]]),
    ("same-padding", lambda: functional.avg_pool1d(tensor([[3.0, 6, 9]]), 3, 1, 1), [[3, 6, 5]]),
    ("same-padding", lambda: functional.avg_pool1d(tensor([[3.0, 6]]), 3, 1, 1, count_include_pad=False), [[4.5, 4.5]]),
    ("slice-masks", lambda: np.arange(5)[2::-1], [2, 1, 0]),
    ("slice-masks", lambda: torch.arange(5)[2::-1], ValueError),
    ("gradient-tie", lambda: gradient(torch.max), [0, 0.5, 0, 0.5]),
    ("gradient-tie", lambda: gradient(lambda x: x.amax(0)), [0, 0.5, 0, 0.5]),
    ("gradient-tie", lambda: gradient(lambda x: x.max(dim=0).values), [0, 1, 0, 0]),
    ("gradient-tie", lambda: gradient(lambda x: functional.max_pool1d(x[None], 4).sum()), [0, 1, 0, 0]),
    ("replica-means", lambda: torch.nn.MSELoss().reduction, "mean"),
    ("replica-means", lambda: np.average([2, 10], weights=[3, 1]), 4),
    ("argmax-round-trip", exported_ops, ["aten.argmax.default"]),
    ("wrong-rule", lambda: [np.argmin(np.maximum([1, -1, -5], 0)), tensor([1, -1, -5]).relu().argmin()], [1, 1]),
]


def main() -> None:
    warnings.simplefilter("ignore")
    for lesson, compute, expected in CLAIMS:
        if isinstance(expected, type):
            np.testing.assert_raises(expected, compute)
        else:
            np.testing.assert_array_equal(np.asarray(compute()), np.asarray(expected), err_msg=lesson, strict=False)
    print(f"{len(CLAIMS)} claims hold with NumPy {np.__version__} and PyTorch {torch.__version__}.")


if __name__ == "__main__":
    main()
