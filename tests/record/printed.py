"""Has JAX, TensorFlow and the TFLite converter print a function and run it."""

import re
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import tensorflow as tf
from casefile import Arrays, Export
from tensorflow.compiler.mlir.lite.python import wrap_converter

Function = Callable[..., Any]

# The answers must be those of the graph as it is printed.
tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})


def from_jax(function: Function, inputs: Arrays, platform: str = "cpu") -> Export:
    """The StableHLO that is lowered for `platform`, and the CPU's answer."""
    jitted = jax.jit(function, keep_unused=True)
    text = jitted.trace(*inputs).lower(lowering_platforms=(platform,)).as_text()
    return text, inputs, [np.asarray(leaf) for leaf in jax.tree.leaves(jitted(*inputs))]


def from_jax_for_tpu(function: Function, inputs: Arrays) -> Export:
    """For the CPU, JAX calls LAPACK in place of StableHLO's own linear algebra."""
    return from_jax(function, inputs, "tpu")


def from_jax_generic(function: Function, inputs: Arrays) -> Export:
    module = jax.jit(function, keep_unused=True).lower(*inputs).compiler_ir()
    return module.operation.get_asm(print_generic_op_form=True), *from_jax(function, inputs)[1:]


def from_jax_as_mhlo(function: Function, inputs: Arrays) -> Export:
    text, _, outputs = from_jax_for_tpu(function, inputs)
    return tf.mlir.experimental.run_pass_pipeline(text, "stablehlo-legalize-to-hlo"), inputs, outputs


def from_jax_with_any_batch(function: Function, inputs: Arrays) -> Export:
    """The first axis of the first input has a symbolic size."""
    (batch,) = jax.export.symbolic_shape("b")
    first = jax.ShapeDtypeStruct((batch, *inputs[0].shape[1:]), inputs[0].dtype)
    text = jax.export.export(jax.jit(function, keep_unused=True))(first, *inputs[1:]).mlir_module()
    return re.sub(r'"/[^"]*/([^"/]+)"', r'"\1"', text), *from_jax(function, inputs)[1:]


def traced(function: Function, inputs: Arrays) -> Any:
    return tf.function(function, autograph=False).get_concrete_function(
        *map(tf.TensorSpec.from_tensor, map(tf.constant, inputs))
    )


def from_tf(function: Function, inputs: Arrays, passes: str = "tf-standard-pipeline") -> Export:
    concrete = traced(function, inputs)
    outputs = [np.asarray(leaf) for leaf in tf.nest.flatten(concrete(*map(tf.constant, inputs)))]
    return tf.mlir.experimental.convert_function(concrete, passes), inputs, outputs


def from_tf_executor(function: Function, inputs: Arrays) -> Export:
    return from_tf(function, inputs, "")


def from_tf_with_regions(function: Function, inputs: Arrays) -> Export:
    return from_tf(function, inputs, "tf-standard-pipeline,tf-functional-control-flow-to-regions,inline")


def from_tf_as_stablehlo(function: Function, inputs: Arrays) -> Export:
    text, _, outputs = from_tf(function, inputs)
    return tf.mlir.experimental.run_pass_pipeline(text, "tf-lower-to-mlprogram-and-hlo"), inputs, outputs


def from_tflite(function: Function, inputs: Arrays) -> Export:
    concrete = traced(function, inputs)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([concrete])
    converter.exclude_conversion_metadata = True
    model = converter.convert()
    kernels = tf.lite.experimental.OpResolverType.BUILTIN_REF
    interpreter = tf.lite.Interpreter(model_content=model, experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    names = [tensor.op.name for tensor in concrete.inputs]
    slots = interpreter.get_input_details()
    ordered = [inputs[names.index(slot["name"])] for slot in slots]
    for slot, array in zip(slots, ordered, strict=True):
        interpreter.set_tensor(slot["index"], array)
    interpreter.invoke()
    outputs = [interpreter.get_tensor(slot["index"]) for slot in interpreter.get_output_details()]
    return wrap_converter.wrapped_flat_buffer_file_to_mlir(model, False), ordered, outputs
