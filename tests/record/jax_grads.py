"""Records tests/conformance/jax-grads.jsonl: StableHLO programs, with the gradients that `jax.grad` gives.

    python tests/record/jax_grads.py > tests/conformance/jax-grads.jsonl

`--seed` gives other inputs.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from casefile import Arrays, as_case
from jax import lax
from jax.scipy import special
from jax.scipy.linalg import solve_triangular

Function = Callable[..., Any]
Shape = tuple[int, ...]
Case = tuple[str, Function, list[Shape]]

PICKS = np.array([[2, 0], [2, 3]])


def convolution(**options: Any) -> Function:
    return partial(lax.conv_general_dilated, **{"window_strides": (1, 1), "padding": "VALID", **options})


def max_pool(x: Any) -> Any:
    return lax.reduce_window(x, -np.inf, lax.max, (2, 3), (1, 2), "SAME")


def sum_pool(x: Any) -> Any:
    return lax.reduce_window(x, 0.0, lax.add, (2, 2), (2, 1), ((1, 0), (2, 1)), (2, 1), (1, 2))


def clamped(x: Any) -> Any:
    return lax.clamp(jnp.full_like(x, x[2]), x, jnp.full_like(x, x[3] + 1))


def definite(x: Any) -> Any:
    return x @ x.mT + 4 * jnp.eye(x.shape[-1])


def solved(a: Any, b: Any, **options: bool) -> Any:
    return lax.linalg.triangular_solve(a + 5 * jnp.eye(3), b, **options)


def attention(q: Any, k: Any, v: Any) -> Any:
    scores = jnp.where(jnp.tril(jnp.ones((3, 3), bool)), jnp.einsum("hqd,hkd->hqk", q, k), -jnp.inf)
    return jax.nn.softmax(scores) @ v


def cases() -> Iterator[Case]:
    yield "dot/matrices", jnp.matmul, [(2, 3), (3, 4)]
    yield "dot/batched", partial(jnp.einsum, "ibjk,kbjl->lbi"), [(2, 2, 3, 2), (2, 2, 3, 1)]
    yield "dot/outer", partial(lax.dot_general, dimension_numbers=(((), ()), ((), ()))), [(2,), (3,)]
    yield "convolution/plain", convolution(), [(2, 2, 4, 3), (3, 2, 2, 2)]
    yield "convolution/strided", convolution(window_strides=(2, 3), padding="SAME"), [(1, 2, 5, 4), (2, 2, 3, 2)]
    dilated = convolution(padding=((2, -1), (0, 1)), lhs_dilation=(2, 1), rhs_dilation=(1, 2))
    yield "convolution/dilated", dilated, [(1, 2, 3, 4), (2, 2, 2, 2)]
    grouped = convolution(feature_group_count=2, dimension_numbers=("NHWC", "HWIO", "NCHW"))
    yield "convolution/grouped", grouped, [(1, 3, 3, 4), (2, 2, 2, 6)]
    yield "convolution/batch_groups", convolution(batch_group_count=2), [(4, 2, 3, 2), (4, 2, 2, 1)]
    yield "window/max", max_pool, [(3, 5)]
    yield "window/max_ties", lambda x: max_pool(x * (x > 1)), [(3, 5)]
    yield "window/sum", sum_pool, [(3, 4)]
    yield "window/cumsum", lambda x: lax.cumsum(x, 1) * lax.cumsum(x, 0, reverse=True), [(3, 4)]
    yield "window/cumprod", lambda x: lax.cumprod(x, 1) + lax.cummax(x, 0), [(3, 4)]
    yield "window/second", jax.grad(lambda x: (max_pool(x) ** 3).sum()), [(3, 5)]
    yield "gather/rows", lambda x: x[PICKS], [(4, 3)]
    yield "gather/pairs", lambda x: x[PICKS, :, PICKS.T], [(4, 2, 4)]
    yield "gather/along", lambda x: jnp.take_along_axis(x, PICKS, 1), [(2, 4)]
    yield "gather/slices", lambda x: jax.vmap(lambda i: lax.dynamic_slice(x, (i, 1), (2, 2)))(PICKS[1]), [(4, 3)]
    for name in ("add", "max", "min", "set"):
        places = PICKS[:, 1] if name == "set" else PICKS[:, 0]
        yield f"scatter/{name}", lambda x, y, name=name, at=places: getattr(x.at[at], name)(y), [(4, 3), (2, 3)]
    yield "scatter/multiply", lambda x, y: x.at[PICKS[1]].multiply(y, unique_indices=True), [(4, 3), (2, 3)]
    yield "scatter/dropped", lambda x, y: x.at[PICKS].add(y, mode="drop"), [(3,), (2, 2)]
    yield "slice/dynamic", lambda x: lax.dynamic_slice(x, (jnp.argmax(x[:, 0]), 5), (2, 2)), [(4, 3)]
    yield "slice/update", lambda x, y: lax.dynamic_update_slice(x, y, (jnp.argmin(x[0]), 1)), [(4, 3), (2, 2)]
    yield "slice/strided", lambda x: x[::2, ::-1], [(5, 3)]
    yield "layout/pad", lambda x, fill: lax.pad(x, fill, ((1, -1, 2), (-1, 2, 0))), [(3, 3), ()]
    yield "layout/broadcast", lambda x: lax.broadcast_in_dim(x, (2, 3, 4, 2), (0, 2, 3)), [(2, 1, 2)]
    yield "layout/join", lambda x, y: jnp.concatenate([x.T, y, x.reshape(3, 2)], 1), [(2, 3), (3, 1)]
    yield "sort/values", lambda x: jnp.sort(x, 0), [(4, 2)]
    yield "sort/pairs", lambda x, y: jnp.stack(lax.sort_key_val(x, y)), [(5,), (5,)]
    yield "sort/top_k", lambda x: lax.top_k(x, 2)[0], [(2, 5)]
    yield "reduce/ties", lambda x: (x * (x < -1)).max(1) + x.min(1), [(2, 4)]
    yield "reduce/product", lambda x: (x * (x != x[0, 1])).prod((0, 2)), [(2, 3, 2)]
    yield "pointwise/corners", lambda x: abs(x - x[0]) + jnp.maximum(x, x[1]) + clamped(x), [(6,)]
    yield "pointwise/powers", lambda x, y: (x * x + 1) ** y + jnp.cbrt(x + 3) + lax.rem(x, y + 3), [(4,), (4,)]
    yield "pointwise/special", lambda x: special.erf(x) * special.gammaln(x + 3) + jnp.arctan2(x, 2.0), [(4,)]
    yield "fft/complex", lambda x, y: abs(jnp.fft.ifft(jnp.fft.fft2(x + 1j * y) * (y + 3))), [(2, 3), (2, 3)]
    for length in (4, 5):
        real_transforms = lambda x: jnp.fft.irfft2(jnp.fft.rfft2(x) ** 2, x.shape)  # noqa: E731
        yield f"fft/real_{length}", real_transforms, [(2, length)]
    yield "linalg/cholesky", lambda x: jnp.linalg.cholesky(definite(x)), [(2, 3, 3)]
    yield "linalg/solve", lambda a, b: solve_triangular(a + 5 * jnp.eye(3), b, trans=1), [(3, 3), (3, 2)]
    yield "linalg/solve_right", partial(solved, lower=True, unit_diagonal=True), [(3, 3), (2, 3)]
    yield "model/attention", attention, [(2, 3, 2)] * 3


def distinct(random: np.random.Generator, shapes: list[Shape]) -> Arrays:
    """No two elements are equal, so the only ties are those that a case makes."""
    sizes = [int(np.prod(shape)) for shape in shapes]
    values = (random.permutation(256)[: sum(sizes)] - 127.5).astype(np.float32) / 64
    return [part.reshape(shape) for part, shape in zip(np.split(values, np.cumsum(sizes)[:-1]), shapes, strict=True)]


def recorded(random: np.random.Generator, case: Case) -> dict[str, Any]:
    name, function, shapes = case
    inputs = distinct(random, shapes)
    # Weights tell the result's cells apart, which a cotangent of ones would not.
    weights = random.integers(1, 9, jax.eval_shape(function, *inputs).shape).astype(np.float32)

    def loss(*inputs: Any) -> Any:
        return (function(*inputs) * weights).sum()

    gradients = jax.grad(loss, range(len(inputs)))(*inputs)
    entry = as_case(name, (jax.jit(loss).lower(*inputs).as_text(), inputs, gradients))
    entry["request"]["call"] = "grad"
    entry["expect"]["atol"] = 1e-4
    return entry


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    random = np.random.default_rng(parser.parse_args().seed)
    for case in cases():
        print(json.dumps(recorded(random, case), separators=(",", ":")))


if __name__ == "__main__":
    main()
