"""Records which outputs TensorFlow's ops have, for the GraphDef reader.

python tests/record/tf_outputs.py > src/formats/graphdef/outputs.txt
"""

import tensorflow as tf
from tensorflow.python.framework import op_def_registry

print(f"# The ops of TensorFlow {tf.__version__} that have not exactly one output, from tests/record/tf_outputs.py.")
print("# `name*attr` is a list: the attribute is its length, or has a type for each of its items.")
for name in sorted(dir(tf.raw_ops)):
    if op := op_def_registry.get(name):
        outputs = ["*".join(filter(None, [arg.name, arg.number_attr or arg.type_list_attr])) for arg in op.output_arg]
        if len(outputs) != 1 or "*" in outputs[0]:
            print(name, *outputs)
