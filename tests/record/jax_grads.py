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
from jax.sharding import Mesh
from jax.sharding import PartitionSpec as P

jax.config.update("jax_num_cpu_devices", 4)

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
    yield from control_flow()
    yield from regions()
    yield from collectives()
    yield from rarer_ops()


def control_flow() -> Iterator[Case]:
    def recurrent(xs: Any, w: Any, reverse: bool) -> Any:
        last, states = lax.scan(lambda h, x: (jnp.tanh(h @ w + x),) * 2, xs[0], xs, reverse=reverse)
        return states + last

    def leaky(h: Any, x: Any) -> Any:
        return lax.cond(x > 0, lambda: h * x, lambda: h - jnp.sin(x)), h

    def nested(x: Any) -> Any:
        return lax.fori_loop(0, 2, lambda i, y: lax.fori_loop(0, 3, lambda j, z: jnp.sin(z) * x + i * j, y), x)

    def chosen(x: Any, y: Any) -> Any:
        return lax.switch(jnp.argmax(x), [lambda: x * y, lambda: jnp.exp(x), lambda: y - x * x])

    yield "loop/scan", partial(recurrent, reverse=False), [(4, 2), (2, 2)]
    yield "loop/scan_reversed", partial(recurrent, reverse=True), [(3, 2), (2, 2)]
    yield "loop/nested", nested, [(3,)]
    yield "loop/power", lambda x, y: lax.fori_loop(0, 5, lambda _, z: z * y, x), [(2,), (2,)]
    yield "loop/of_branches", lambda xs: lax.scan(leaky, xs[0], xs)[1], [(6,)]
    yield "branch/switch", chosen, [(3,), (3,)]
    yield "branch/not_taken", lambda x, y: lax.cond(x[0] < 9, lambda: x * x, lambda: jnp.log(y)), [(2,), (2,)]


def regions() -> Iterator[Case]:
    def best_with_label(x: Any, y: Any) -> Any:
        def better(a: Any, b: Any) -> Any:
            return lax.select(a[0] > b[0], a[0], b[0]), lax.select(a[0] > b[0], a[1], b[1])

        return jnp.stack(lax.reduce((x, y), (-np.inf, 0.0), better, (0,)))

    yield "region/reduce", lambda x: lax.reduce(x, 0.0, lambda a, b: a + b + a * b, (0, 2)), [(2, 2, 3)]
    yield "region/variadic", best_with_label, [(5, 2), (5, 2)]
    yield "region/cumlogsumexp", lambda x: lax.cumlogsumexp(x, 1), [(2, 4)]
    yield "region/subtract", lambda x, y: x.at[PICKS[:, 0]].subtract(y), [(4, 3), (2, 3)]
    yield "region/two_keys", lambda x, y: jnp.stack(lax.sort((x * (x > 1), y), num_keys=2)), [(2, 4), (2, 4)]


def collectives() -> Iterator[Case]:
    mesh = Mesh(np.array(jax.devices()).reshape(2, 2), ("i", "j"))
    both, ring = ("i", "j"), [(0, 1), (1, 2), (2, 3)]
    passing = lambda x: lax.fori_loop(0, 2, lambda _, y: x * lax.ppermute(y, both, ring) + x, x)  # noqa: E731
    bodies = {
        "sum": (lambda x: lax.psum(x * x, "j") ** 2 * (1 + lax.axis_index("i")), P("i", "j"), P("i")),
        "gather": (lambda x: lax.all_gather(x, "i", axis=1, tiled=True) ** 2, P("i", "j"), P("j", "i")),
        "scatter": (lambda x: lax.psum_scatter(x, "j", tiled=True) ** 2, P(None, "j"), P("j")),
        "all_to_all": (lambda x: lax.all_to_all(x * x, both, 1, 0, tiled=True), P(both), P(both)),
        "permute_in_a_loop": (passing, P(both), P(both)),
    }
    for name, (body, given, made) in bodies.items():
        yield f"devices/{name}", jax.shard_map(body, mesh=mesh, in_specs=given, out_specs=made), [(4, 4)]


def rarer_ops() -> Iterator[Case]:
    yield "linalg/lu", lambda x: lax.linalg.lu(x)[0], [(2, 4, 4)]
    yield "linalg/general_solve", lambda a, b: jnp.linalg.solve(a[::-1] + 5 * jnp.eye(3)[::-1], b), [(3, 3), (3, 2)]
    yield "linalg/determinant", jnp.linalg.det, [(4, 4)]
    yield "pointwise/bessel", lambda x: special.i1e(x - x[0]) + special.i1e(20 * x), [(5,)]
    yield "tpu/ragged_rows", lambda x, y: lax.ragged_dot(x, y, np.array([2, 0, 3], np.int32)), [(6, 2), (3, 2, 2)]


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
    # For the CPU, JAX writes some ops as others.
    lowered = jax.jit(loss).trace(*inputs).lower(lowering_platforms=("tpu" if name.startswith("tpu/") else "cpu",))
    entry = as_case(name, (lowered.as_text(), inputs, gradients))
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
