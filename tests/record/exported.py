"""Records tests/conformance/exported.jsonl: programs that people would paste, with their library's answers.

    python tests/record/exported.py > tests/conformance/exported.jsonl

`--seed` and `--rounds` give other inputs, and more ops with random attributes.
"""

import argparse
import json
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import printed
import tensorflow as tf
from casefile import Arrays, as_case
from jax import lax
from printed import Function
from random_attributes import SWEEPS

random = np.random.default_rng()
Program = tuple[Function, Arrays]


def real(*shape: int, dtype: Any = np.float32) -> np.ndarray:
    return (random.integers(-32, 33, shape) / 16).astype(dtype)


def whole(low: int, high: int, *shape: int, dtype: Any = np.int32) -> np.ndarray:
    return np.asarray(random.integers(low, high, shape)).astype(dtype)


def waves(*shape: int) -> np.ndarray:
    return (real(*shape) + 1j * real(*shape)).astype(np.complex64)


def definite(size: int) -> np.ndarray:
    root = real(size, size)
    return root @ root.T + 2 * np.eye(size, dtype=np.float32)


SPECIAL = np.array([0.0, -0.0, np.nan, np.inf, -np.inf, 2.5, -2.5, 0.5, 3e9, -1.0], np.float32)


def mlp_loss(w1: Any, b1: Any, w2: Any, x: Any, labels: Any) -> Any:
    logits = jax.nn.relu(x @ w1 + b1) @ w2
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], 1).mean()


def cnn(image: Any, kernel: Any, dense: Any) -> Any:
    features = lax.conv_general_dilated(image, kernel, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))
    pooled = lax.reduce_window(jax.nn.relu(features), -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
    return pooled.reshape(len(image), -1) @ dense


def layer_norm(x: Any, gain: Any) -> Any:
    return jax.nn.standardize(x) * gain


def transformer_block(x: Any, projections: Any, gain: Any) -> Any:
    q, k, v = jnp.einsum("btd,pdhe->pbthe", layer_norm(x, gain), projections)
    return x + jax.nn.gelu(jax.nn.dot_product_attention(q, k, v, is_causal=True).reshape(x.shape))


def recurrent(xs: Any, weights: Any) -> Any:
    return lax.scan(lambda state, x: (jnp.tanh(state @ weights + x), state.sum()), jnp.zeros(3), xs)


def adam(weights: Any, gradient: Any, first: Any, second: Any, step: Any) -> Any:
    first, second = 0.9 * first + 0.1 * gradient, 0.999 * second**2 + 0.001 * gradient**2
    return weights - 0.01 * first / (1 - 0.9**step) / (jnp.sqrt(second / (1 - 0.999**step)) + 1e-8), first, second


def collatz(start: Any) -> Any:
    return lax.while_loop(
        lambda s: s[0] > 1, lambda s: (jnp.where(s[0] % 2, 3 * s[0] + 1, s[0] // 2), s[1] + 1), (start, 0)
    )


def draws(seed: Any) -> Any:
    first, second = jax.random.split(jax.random.key(seed))
    return jax.random.bits(first, (5,)), jax.random.uniform(second, (3,)), jax.random.normal(first, (2, 2))


def bit_generators(key: Any) -> Any:
    algorithms, kinds = list(lax.RandomAlgorithm), [((3, 5), np.uint32), ((3, 2, 2), np.uint8), ((), np.uint16)]
    return [lax.rng_bit_generator(key, shape, dtype, algorithm) for algorithm in algorithms for shape, dtype in kinds]


def sampling(seed: Any, logits: Any) -> Any:
    key = jax.random.key(seed)
    dropped = logits * jax.random.bernoulli(key, 0.5, logits.shape)
    return (
        jax.random.categorical(key, logits),
        jax.random.permutation(key, 6),
        jax.random.randint(key, 4, 0, 9),
        dropped,
    )


def bit_tricks(a: Any, b: Any) -> Any:
    shifts = lax.shift_left(a, b), lax.shift_right_logical(a, b), lax.shift_right_arithmetic(a, b)
    return (
        *shifts,
        lax.clz(a),
        lax.population_count(a),
        lax.div(a, b),
        lax.rem(a, b),
        lax.bitcast_convert_type(a, jnp.uint8),
    )


def special_values(x: Any) -> Any:
    rounded = (
        lax.round(x),
        jnp.round(x),
        jnp.sign(x),
        x.astype(jnp.int32),
        x.astype(bool),
        lax.reduce_precision(x, 5, 1),
    )
    return (
        *rounded,
        jnp.sort(x),
        jnp.argsort(x),
        jnp.nanmax(x),
        jnp.argmax(x),
        jnp.cbrt(x),
        jnp.isinf(x),
        lax.top_k(x, 4),
    )


def special_functions(x: Any) -> Any:
    positive, functions = jnp.abs(x) + 0.5, jax.scipy.special
    inverse = jnp.arcsinh(x), jnp.arctan(x), jnp.arccos(x / 2), jnp.arctanh(x / 3), functions.erfinv(x / 3)
    return (
        *inverse,
        functions.i1e(x * 20),
        functions.zeta(positive + 1, positive),
        functions.polygamma(2, positive),
        jnp.nextafter(x, 9.0),
    )


def linear_algebra(a: Any, b: Any) -> Any:
    factor = jnp.linalg.cholesky(a)
    return factor, jax.scipy.linalg.cho_solve((factor, True), b)


def jax_programs() -> dict[str, Program]:
    image = [real(2, 4, 4, 2), real(3, 3, 2, 2), real(8, 3)]
    return {
        "mlp_with_gradient": (
            jax.value_and_grad(mlp_loss, (0, 1, 2)),
            [real(3, 4), real(4), real(4, 3), real(5, 3), whole(0, 3, 5)],
        ),
        "cnn": (cnn, image),
        "cnn_gradient": (jax.grad(lambda *args: cnn(*args).sum(), (0, 1)), image),
        "transformer_block": (transformer_block, [real(1, 3, 4), real(3, 4, 2, 2), real(4)]),
        "layer_norm_gradient": (jax.grad(lambda x, gain: jnp.sin(layer_norm(x, gain)).sum()), [real(2, 4), real(4)]),
        "adam_step": (adam, [real(4), real(4), real(4), real(4), whole(1, 9)]),
        "scan": (recurrent, [real(4, 3), real(3, 3)]),
        "scan_gradient": (jax.grad(lambda xs, weights: recurrent(xs, weights)[1].sum(), 1), [real(3, 3), real(3, 3)]),
        "while": (collatz, [whole(20, 99)]),
        "cond": (lambda x, y: lax.cond(x.sum() > 0, lambda: x * y, lambda: jnp.exp(y)), [real(3), real(3)]),
        "switch": (
            lambda n, x: lax.map(lambda n: lax.switch(n, [jnp.sin, jnp.cos, jnp.abs], x), n),
            [whole(-1, 5, 4), real(2)],
        ),
        "sort": (
            lambda x, n: (jnp.sort(x, 0), jnp.argsort(n, descending=True), jnp.median(x, 1), jnp.lexsort((x[0], n))),
            [real(3, 5), whole(0, 3, 5)],
        ),
        "search": (
            lambda x, n: (jnp.searchsorted(jnp.sort(x), x / 2), jnp.unique(n, size=4), jnp.nonzero(n, size=3)),
            [real(5), whole(0, 3, 6)],
        ),
        "scatter": (
            lambda x, i: (x.at[i].add(1), x.at[:, i].max(0), x.at[i[0], 1:].set(7), x.at[i].mul(2)),
            [real(4, 4), whole(-5, 6, 3)],
        ),
        "gather": (
            lambda x, i: (x[i, :, i], jax.vmap(lambda row, j: row[j])(x, i), jnp.take(x, i + 2, 1)),
            [real(3, 3, 3), whole(-2, 3, 3)],
        ),
        "cache_update": (
            lambda cache, row, at: lax.dynamic_update_slice(cache, row, (at, at)),
            [real(4, 3), real(2, 2), whole(0, 5)],
        ),
        "fft": (
            lambda z, x: (jnp.fft.fft(z), jnp.fft.ifft2(z), jnp.fft.rfft(x), jnp.fft.irfft2(z), jnp.fft.irfft(z, 7)),
            [waves(3, 6), real(2, 5)],
        ),
        "cholesky": (linear_algebra, [definite(4), real(4, 2)]),
        "solve": (
            lambda a, b: (jnp.linalg.solve(a, b), jnp.linalg.inv(a), jnp.linalg.slogdet(a)),
            [definite(4)[::-1].copy(), real(4)],
        ),
        "random_bits": (draws, [whole(0, 99)]),
        "bit_generators": (bit_generators, [whole(0, 2**32, 4, dtype=np.uint32)]),
        "random_sampling": (sampling, [whole(0, 99), real(2, 4)]),
        "bit_tricks": (bit_tricks, [whole(-(2**31), 2**31, 6), np.array([0, 1, 31, 32, -1, 7], np.int32)]),
        "special_values": (special_values, [SPECIAL]),
        "special_functions": (special_functions, [real(4)]),
        "complex": (
            lambda z: (jnp.log(z), jnp.sqrt(z), z**z, jnp.tanh(z), z / z[0], jnp.sign(z), z @ z.conj()),
            [waves(4)],
        ),
        "mixed_precision": (
            lambda a, b: jnp.matmul(a, b, preferred_element_type=jnp.float32),
            [real(2, 3, dtype=jnp.bfloat16), real(3, 2, dtype=jnp.bfloat16)],
        ),
        "int8_product": (
            lambda a, b: lax.dot(a, b, preferred_element_type=jnp.int32),
            [whole(-128, 128, 2, 5, dtype=np.int8), whole(-128, 128, 5, 2, dtype=np.int8)],
        ),
        "running_totals": (
            lambda x: (lax.associative_scan(jnp.add, x), lax.cumlogsumexp(x), jnp.convolve(x, x[:3])),
            [real(6)],
        ),
        "resize": (lambda x: (jax.image.resize(x, (5, 4), "bilinear"), jnp.roll(x, 1, 1), jnp.trace(x)), [real(3, 3)]),
        "checkpoint": (jax.grad(lambda x: jax.checkpoint(lambda y: jnp.sin(y * y).sum())(x)), [real(3)]),
        "hessian": (jax.hessian(lambda x: jax.nn.logsumexp(x * x)), [real(3)]),
    }


def tf_mlp_gradient(x: Any, w1: Any, w2: Any, labels: Any) -> Any:
    logits = tf.nn.relu(x @ w1) @ w2
    loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(tf.one_hot(labels, 3), logits))
    return loss, tf.gradients(loss, [w1, w2])


def tf_cnn(image: Any, kernel: Any, dense: Any) -> Any:
    pooled = tf.nn.max_pool2d(tf.nn.relu(tf.nn.conv2d(image, kernel, 1, "SAME")), 2, 2, "VALID")
    return tf.nn.softmax(tf.reshape(pooled, [2, -1]) @ dense)


def tf_attention(q: Any, k: Any, v: Any) -> Any:
    mask = tf.linalg.band_part(tf.ones([3, 3]), -1, 0)
    return tf.nn.softmax(tf.einsum("bqd,bkd->bqk", q, k) / 2 + (mask - 1) * 1e9) @ v


def tf_layer_norm(x: Any, gain: Any) -> Any:
    return tf.nn.gelu(tf.nn.batch_normalization(x, *tf.nn.moments(x, [-1], keepdims=True), None, gain, 1e-5))


def tf_batch_norm(x: Any, gain: Any, shift: Any) -> Any:
    norm = tf.compat.v1.nn.fused_batch_norm
    return norm(x, gain, shift, shift, gain * gain, is_training=False)[0], norm(x, gain, shift)


def tf_control_flow(x: Any, rounds: Any) -> Any:
    _, grown = tf.while_loop(lambda n, _: n < rounds, lambda n, y: (n + 1, y * 1.5 + 1), (0, x))
    return tf.cond(tf.reduce_sum(x) > 0, lambda: grown, lambda: -x)


def tf_mobile_block(image: Any) -> Any:
    weights = np.random.default_rng(0).integers(-8, 9, (3, 3, 2, 2)).astype(np.float32) / 8
    deep = tf.nn.relu6(tf.nn.depthwise_conv2d(image, weights, [1, 2, 2, 1], "SAME") + [0.5, 0, 1, -1])
    mixed = tf.nn.conv2d(deep, weights.reshape(3, 1, 4, 3), 1, "SAME", dilations=[1, 2, 1, 1])
    return tf.math.l2_normalize(mixed * tf.nn.relu6(mixed + 3) / 6, -1), tf.nn.leaky_relu(mixed) @ weights[0, :, 0]


def tf_layout(x: Any, ids: Any) -> Any:
    parts = tf.split(x, [1, 3], 1), tf.unstack(x), tf.gather(x, ids, axis=1), tf.reverse(x, [0])
    return parts, tf.pad(x, [[1, 0], [1, 2]], "SYMMETRIC"), tf.squeeze(x[:1], 0), tf.sort(x), tf.clip_by_value(x, -1, 1)


def tf_programs() -> dict[str, Program]:
    image = [real(2, 4, 4, 2), real(3, 3, 2, 2), real(8, 3)]
    return {
        "mlp_with_gradient": (tf_mlp_gradient, [real(4, 3), real(3, 4), real(4, 3), whole(0, 3, 4)]),
        "cnn": (tf_cnn, image),
        "cnn_gradient": (lambda x, w, d: tf.gradients(tf_cnn(x, w, d / 8)[:, 0], [x, w]), image),
        "attention": (tf_attention, [real(1, 3, 4), real(1, 3, 4), real(1, 3, 2)]),
        "layer_norm": (tf_layer_norm, [real(2, 4), real(4)]),
        "batch_norm": (tf_batch_norm, [real(2, 2, 2, 3), real(3), real(3)]),
        "control_flow": (tf_control_flow, [real(3), whole(2, 5)]),
        "switch": (lambda x, n: tf.switch_case(n, [lambda: x, lambda: x * x]), [real(3), whole(0, 3)]),
        "mobile_block": (tf_mobile_block, [real(1, 5, 5, 2)]),
        "layout": (tf_layout, [real(2, 4), whole(0, 4, 3)]),
        "masks": (
            lambda x, i: (tf.boolean_mask(x, x > 0), tf.tensor_scatter_nd_add(x, i, x[:2]), tf.nn.l2_loss(x)),
            [real(5), whole(0, 5, 2, 1)],
        ),
    }


def cases(rounds: int) -> Iterator[dict[str, Any]]:
    of_jax, of_tf = jax_programs(), tf_programs()
    groups = [
        ("jax", printed.from_jax, of_jax, list(of_jax)),
        ("jax-tpu", printed.from_jax_for_tpu, of_jax, ["cholesky", "running_totals"]),
        ("jax-generic", printed.from_jax_generic, of_jax, ["cnn_gradient", "while", "fft", "sort"]),
        (
            "jax-any-batch",
            printed.from_jax_with_any_batch,
            of_jax,
            ["layer_norm_gradient", "transformer_block", "scan"],
        ),
        ("mhlo", printed.from_jax_as_mhlo, of_jax, ["cnn_gradient", "scan", "cond", "gather", "fft", "cholesky"]),
        ("tf", printed.from_tf, of_tf, list(of_tf)),
        ("tf-executor", printed.from_tf_executor, of_tf, ["mlp_with_gradient", "control_flow"]),
        ("tf-regions", printed.from_tf_with_regions, of_tf, ["control_flow", "switch"]),
        (
            "tf-stablehlo",
            printed.from_tf_as_stablehlo,
            of_tf,
            ["cnn_gradient", "attention", "batch_norm", "control_flow", "layout"],
        ),
        (
            "tfl",
            printed.from_tflite,
            of_tf,
            ["cnn", "attention", "layer_norm", "control_flow", "mobile_block", "layout"],
        ),
    ]
    for group, export, programs, names in groups:
        for name in names:
            yield as_case(f"{group}/{name}", export(*programs[name]))
    for sweep in SWEEPS:
        for number in range(rounds):
            yield as_case(f"attributes/{sweep.__name__}_{number}", printed.from_jax_for_tpu(*sweep(random)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=4, help="cases for each op with random attributes")
    args = parser.parse_args()
    random = np.random.default_rng(args.seed)
    for case in cases(args.rounds):
        print(json.dumps(case, separators=(",", ":")), flush=True)
