"""Records tests/conformance/jax-devices.jsonl: what JAX prints for shardings, callbacks and ops of other platforms.

python tests/record/jax_devices.py > tests/conformance/jax-devices.jsonl
"""

import json
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from casefile import Export, as_case
from jax import lax
from jax.experimental import io_callback
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

jax.config.update("jax_num_cpu_devices", 4)
random = np.random.default_rng(0)


def real(*shape: int) -> np.ndarray:
    return (random.integers(-32, 33, shape) / 16).astype(np.float32)


def export(function: Callable[..., Any], *inputs: Any, platform: str = "cpu", generic: bool = False) -> Export:
    jitted = jax.jit(function, keep_unused=True)
    lowered = jitted.trace(*inputs).lower(lowering_platforms=(platform,))
    text = lowered.compiler_ir().operation.get_asm(print_generic_op_form=True) if generic else lowered.as_text()
    return text, [np.asarray(x) for x in inputs], [np.asarray(leaf) for leaf in jax.tree.leaves(jitted(*inputs))]


def logged(x: Any, ordered: bool) -> Any:
    jax.debug.callback(lambda _: None, x, ordered=ordered)
    return x * 2


def callbacks() -> Iterator[tuple[str, Export]]:
    for ordered in [False, True]:
        name = "ordered" if ordered else "unordered"
        inner = jax.jit(lambda x, ordered=ordered: logged(x, ordered))
        yield f"{name}_in_calls", export(lambda x, f=inner: f(f(x) + 1), real(3))
        yield f"{name}_in_a_loop", export(lambda x, f=inner: lax.scan(lambda c, y: (f(c) + y, c), 1.0, x), real(3))
        yield f"{name}_in_a_branch", export(lambda x, f=inner: lax.cond(x[0] < 9, f, jnp.sin, x), real(3))
    yield "unused_result", export(lambda x: (io_callback(lambda y: y, x, x), -x)[1], real(3))


def shardings() -> Iterator[tuple[str, Export]]:
    mesh = Mesh(np.array(jax.devices()).reshape(2, 2), ("i", "j"))
    x = jax.device_put(real(4, 4), NamedSharding(mesh, P("i", "j")))
    rows = NamedSharding(mesh, P(("i", "j"), None))
    yield "placed", export(lambda x: x @ x.T, x)
    for generic in [False, True]:
        constrained = export(lambda x: lax.with_sharding_constraint(x + 1, rows).sum(0), x, generic=generic)
        yield "constrained" + "_generic" * generic, constrained
    with jax.set_mesh(jax.make_mesh((4,), ("i",))):
        explicit = export(lambda x: jax.sharding.reshard(jnp.tanh(x), P("i")).sum(1), real(4, 2))
    yield "explicit", explicit


def shard_maps() -> Iterator[tuple[str, Export]]:
    mesh = Mesh(np.array(jax.devices()).reshape(2, 2), ("i", "j"))
    both, ring = ("i", "j"), [(0, 1), (1, 2), (2, 3)]
    bodies = {
        "alone": (lambda x: x - x.max(), P("j", "i"), P("j", "i")),
        "index": (lambda x: x * lax.axis_index(("j", "i")), P(both), P(None, both)),
        "sums": (lambda x: lax.pmax(lax.psum(x, "j") ** 2, "i"), P("i", "j"), P()),
        "gather": (lambda x: lax.all_gather(x, "i", axis=1, tiled=True), P("i", "j"), P("i", "j")),
        "scatter": (lambda x: lax.psum_scatter(x, "j", scatter_dimension=0, tiled=True), P(None, "j"), P("j")),
        "all_to_all": (lambda x: lax.all_to_all(x, both, 1, 0, tiled=True), P(both), P(both)),
        "permute_in_a_loop": (
            lambda x: lax.fori_loop(0, 3, lambda _, y: x + lax.ppermute(y, both, ring), x),
            P(both),
            P(both),
        ),
    }
    for name, (body, given, made) in bodies.items():
        yield name, export(jax.shard_map(body, mesh=mesh, in_specs=given, out_specs=made), real(4, 4))
    partly = jax.shard_map(lambda x: lax.psum(x, "j"), mesh=mesh, in_specs=P("j"), out_specs=P(), axis_names={"j"})
    yield "partly_manual", export(partly, real(4, 2), generic=True)
    yield "pmap", export(jax.pmap(lambda x: x - lax.pmean(x, "n"), axis_name="n"), real(4, 2))


def products() -> Iterator[tuple[str, Export]]:
    def ragged(name: str, numbers: Any, shapes: list[tuple[int, ...]], sizes: Any) -> tuple[str, Export]:
        def function(x: Any, y: Any, sizes: Any) -> Any:
            return lax.ragged_dot_general(x, y, sizes, lax.RaggedDotDimensionNumbers(*numbers))

        return name, export(function, *(real(*shape) for shape in shapes), np.array(sizes, np.int32), platform="tpu")

    yield ragged("ragged_rows", ((([1], [1]), ([], [])), [0], [0]), [(6, 2), (3, 2, 2)], [2, 0, 3])
    yield ragged(
        "ragged_batched_rows", ((([2], [2]), ([0], [0])), [1], [1]), [(2, 4, 3), (2, 2, 3, 2)], [[1, 3], [2, 1]]
    )
    yield ragged("ragged_inner_rows", ((([0], [0]), ([], [])), [2], [2]), [(2, 2, 3), (2, 3, 2)], [[1, 2], [3, 0]])
    yield ragged("ragged_terms", ((([0], [1]), ([], [])), [0], []), [(5, 2), (3, 5)], [1, 3])
    yield ragged("ragged_batched_terms", ((([2], [1]), ([0], [0])), [2], []), [(2, 2, 4), (2, 4, 3)], [[1, 3], [2, 2]])
    yield ragged("ragged_batches", ((([2], [1]), ([0], [0])), [0], []), [(3, 2, 2), (3, 2, 2)], [1, 2])
    yield "precision", export(lambda x: jnp.dot(x, x, precision="highest"), real(2, 2))
    yield "algorithm", export(lambda x: jnp.dot(x, x, precision="BF16_BF16_F32"), real(2, 2))
    yield "accuracy", export(lambda x: lax.exp(x, accuracy=lax.AccuracyMode.HIGHEST), real(3))
    yield "composite", export(lambda x: lax.composite(lambda x, k: x * k, name="my.scale", version=2)(x, k=3), real(3))
    yield "mulhi", export(lax.mulhi, *random.integers(0, 2**32, (2, 4), np.uint32))


if __name__ == "__main__":
    for group in [callbacks, shardings, shard_maps, products]:
        for name, exported in group():
            print(json.dumps(as_case(f"{group.__name__}/{name}", exported), separators=(",", ":")))
