"""Records tests/conformance/hlo-variety.jsonl: JAX functions as XLA's HLO text, before and after optimisation.

python tests/record/hlo_variety.py > tests/conformance/hlo-variety.jsonl
"""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from casefile import as_case
from jax import lax
from jax.scipy import special

Case = tuple[str, Callable[..., Any], list[np.ndarray]]

SOURCE_TABLES = re.compile(r"^(FileNames|FunctionNames|FileLocations|StackFrames)\n(\d+ .*\n)*\n*", re.MULTILINE)
METADATA = re.compile(r', metadata=\{(?:"[^"]*"|[^}])*\}')
random = np.random.default_rng(0)


def real(*shape: int, dtype: Any = np.float32) -> np.ndarray:
    return np.asarray(random.integers(-48, 49, shape) / 16).astype(dtype)


def whole(*shape: int, high: int = 4, dtype: Any = np.int32) -> np.ndarray:
    return np.asarray(random.integers(0, high, shape), dtype)


def each(*functions: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *inputs: [function(*inputs) for function in functions]


def convolved(x: Any, w: Any) -> Any:
    return lax.conv_general_dilated(x, w, (2, 1), ((1, 0), (2, -1)), (1, 2), (2, 1), feature_group_count=2)


def recurrent(w: Any, xs: Any) -> Any:
    return lax.scan(lambda h, x: (jnp.tanh(h @ w + x), h.sum()), xs[0], xs, reverse=True)[1].sum()


def pointwise() -> Iterator[Case]:
    yield "trigonometry", each(jnp.tan, jnp.arctan, jnp.sinh, jnp.cosh, jnp.arcsinh, jnp.expm1, jnp.cbrt), [real(4)]
    yield "inverses", each(jnp.arcsin, jnp.arccos, jnp.arctanh, lambda x: jnp.arccosh(x + 2)), [real(4) / 4]
    yield "special", each(special.erf, jax.nn.sigmoid, jax.nn.softplus, jnp.exp2, jnp.sign), [real(4)]
    yield (
        "rounding",
        each(jnp.floor, jnp.ceil, lax.round, partial(lax.reduce_precision, exponent_bits=3, mantissa_bits=2)),
        [real(6)],
    )
    yield "pairs", each(jnp.arctan2, jnp.power, jnp.fmod, jnp.nextafter, jnp.logaddexp), [abs(real(4)) + 1, real(4)]
    yield (
        "integers",
        each(jnp.floor_divide, jnp.mod, lax.mulhi, jnp.right_shift),
        [whole(4, high=99) - 50, whole(4) + 1],
    )
    yield "bools", lambda x: ((x > 0).all(0), (x > 0).any(1) ^ np.array([True, False])), [real(2, 3)]
    yield "complex", lambda x: jnp.fft.ifft2(jnp.exp(x * np.array([1 + 2j, -0.5j], np.complex64))), [real(3, 2)]
    yield "constants", lambda x: x + np.array([[np.inf, -np.inf, np.nan], [1e-30, -0.0, 3]], np.float32), [real(2, 3)]
    yield "half", lambda x: (x * 0.1 + 3).sum(0), [real(2, 3, dtype=np.float16)]
    yield "bytes", lambda x: lax.bitcast_convert_type(x.T, jnp.uint8).sum(2), [real(2, 3)]
    narrow = (jnp.float8_e4m3fn, jnp.float8_e5m2, jnp.float4_e2m1fn, jnp.int4)
    yield "narrow", lambda x: [(x.astype(to) * jnp.array(2, to)).astype(x.dtype) for to in narrow], [real(5)]


def structured() -> Iterator[Case]:
    yield "einsum", partial(jnp.einsum, "ibjk,kbjl->lbi"), [real(2, 2, 3, 2), real(2, 2, 3, 4)]
    yield (
        "quantised_dot",
        partial(jnp.dot, preferred_element_type=jnp.int32, precision="highest"),
        [whole(2, 3, dtype=np.int8), whole(3, 2, dtype=np.int8)],
    )
    yield "convolution", convolved, [real(2, 4, 5, 3), real(2, 2, 2, 2)]
    yield (
        "convolution_gradient",
        jax.grad(lambda x, w: (convolved(x, w) ** 2).sum(), (0, 1)),
        [real(2, 4, 5, 3), real(2, 2, 2, 2)],
    )
    yield "windows", lambda x: lax.reduce_window(x, 0.0, lax.add, (2, 2), (2, 1), "SAME", (2, 1), (1, 2)), [real(3, 4)]
    yield "top_k", partial(lax.top_k, k=2), [real(2, 5)]
    yield "sorts", lambda x, y: (*lax.sort((x, y), 0, num_keys=2), jnp.median(y, 1)), [whole(4, 3), real(4, 3)]
    yield "along", lambda x, at: jnp.take_along_axis(x, at, 1).T, [real(3, 4), whole(3, 2)]
    yield (
        "scatters",
        lambda x, at: (x.at[at].max(1.0), x.at[:, at].set(0.0), x.T.at[at].multiply(2.0)),
        [real(4, 4), whole(3)],
    )
    yield "layouts", lambda x: (x.transpose(2, 0, 1).reshape(8, 3).T @ x.reshape(8, 3), x.T[::-1]), [real(2, 3, 4)]
    yield "empty", lambda x: (x[:0].sum(0), x[:, :0], jnp.zeros((0, 2))), [real(2, 3)]
    yield "scan_gradient", jax.grad(recurrent), [real(2, 2) / 4, real(3, 2)]
    yield (
        "nested_state",
        lambda x: lax.cond(x[0] > 0, lambda: {"a": x, "b": (x * 2, 1)}, lambda: {"a": -x, "b": (x, 2)}),
        [real(3)],
    )
    yield "checkpoint", jax.grad(jax.checkpoint(lambda x: jnp.sin(jnp.sin(x)).sum())), [real(3)]
    yield "search", lambda x, y: jnp.searchsorted(jnp.sort(x), y), [real(5), real(3)]
    yield "random_bits", lambda key: lax.rng_bit_generator(key, (2, 3)), [whole(4, high=99, dtype=np.uint32)]
    yield "uniform", lambda key: jax.random.uniform(key, (3,)), [whole(2, high=99, dtype=np.uint32)]
    yield "cholesky", lambda x: jnp.linalg.cholesky(x @ x.mT + jnp.eye(3)), [real(2, 3, 3)]
    yield "solve", lambda a, b: jnp.linalg.solve(a + 7 * jnp.eye(3), b), [real(3, 3), real(3, 2)]


def recorded(name: str, function: Callable[..., Any], inputs: list[np.ndarray]) -> Iterator[dict[str, Any]]:
    lowered = jax.jit(function, keep_unused=True).lower(*inputs)
    compiled = lowered.compile()
    outputs = [np.asarray(leaf) for leaf in jax.tree.leaves(compiled(*inputs))]
    for stage, text in (("lowered", lowered.as_text(dialect="hlo")), ("optimised", compiled.as_text())):
        yield as_case(f"{stage}/{name}", (METADATA.sub("", SOURCE_TABLES.sub("", text)), inputs, outputs))


if __name__ == "__main__":
    for case in [*pointwise(), *structured()]:
        for entry in recorded(*case):
            print(json.dumps(entry, separators=(",", ":")))
