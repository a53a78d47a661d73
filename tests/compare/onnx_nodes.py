"""Runs the node tests that come with the installed `onnx` package, each with its own tolerances.

    python onnx_nodes.py --api "stepfold api" [--only Resize]

A test is left out if a request cannot carry its values (strings, sequences, optionals, 2-bit and 6-bit numbers), if it
is random or in training mode, or if it uses an op on such values or from another domain. Each other one must pass, or
be refused by the name of one of its ops. The exit code is 1 if any is not.
"""

import argparse
import base64
import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases
from onnx.backend.test.case.test_case import TestCase

sys.path.insert(0, str(Path(__file__).parent.parent))
from conformance.check import Api, Json, Mismatch, check_outputs
from record.casefile import tensor_json

UNCARRIED_DTYPES = re.compile("UNDEFINED|STRING|INT2$|FLOAT6")
UNCARRIED_OPS = re.compile("Sequence[A-Z]|(From|To)Sequence|Optional|String|Regex|TfIdf|ImageDecoder")
RANDOM_OPS = re.compile("Random|Bernoulli|Multinomial")
PASSES, REFUSED, UNEXPLAINED, DIFFERS = VERDICTS = ("pass", "refused by name", "refused with no op named", "differ")


def nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for body in node.attribute:
            yield from nodes(body.g)


def is_left_out(test: TestCase) -> bool:
    graph = test.model.graph
    dtypes = [onnx.TensorProto.DataType.Name(x.type.tensor_type.elem_type) for x in [*graph.input, *graph.output]]
    ops = " ".join(node.op_type for node in nodes(graph))
    return bool(
        re.search("training_(dropout|mode)", test.name)
        or any(UNCARRIED_DTYPES.search(dtype) for dtype in dtypes)
        or UNCARRIED_OPS.search(ops)
        or RANDOM_OPS.search(ops)
        or any(node.domain not in ("", "ai.onnx") for node in nodes(graph))
    )


def as_json(value: np.ndarray | onnx.TensorProto) -> Json:
    return tensor_json(onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value)


def verdict(api: Api, test: TestCase) -> tuple[str, str]:
    inputs, outputs = ([as_json(value) for value in side] for side in test.data_sets[0])
    program = {"name": "test.onnx", "base64": base64.b64encode(test.model.SerializeToString()).decode()}
    try:
        reply = api.call({"call": "run", "program": program, "inputs": inputs})
        if "errors" in reply:
            message = " ".join(error["message"] for error in reply["errors"])
            is_named = any(node.op_type in message for node in nodes(test.model.graph))
            return REFUSED if is_named else UNEXPLAINED, message
        check_outputs(reply, {"outputs": outputs, "rtol": test.rtol, "atol": test.atol})
    except Mismatch as mismatch:
        return DIFFERS, str(mismatch)
    return PASSES, ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--api", default="stepfold api", help="the command that answers requests")
    parser.add_argument("--only", default="", help="a regular expression for the tests' ops")
    args = parser.parse_args()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tests = {test.name: test for test in collect_testcases()}
    api = Api(args.api, timeout=60)
    tally: Counter[str] = Counter()
    for name, test in sorted(tests.items()):
        # The test x_expanded is the test x with its op written out in simpler ones.
        whole = tests.get(name.partition("_expanded")[0], test)
        if is_left_out(test) or is_left_out(whole) or not re.search(args.only, whole.model.graph.node[-1].op_type):
            continue
        outcome, detail = verdict(api, test)
        tally[outcome] += 1
        if outcome != PASSES:
            print(f"{name}: {outcome}: {detail}")
    api.close()
    print(f"onnx {onnx.__version__}, {tally.total()} tests:", ", ".join(f"{tally[each]} {each}" for each in VERDICTS))
    return int(tally[DIFFERS] + tally[UNEXPLAINED] > 0)


if __name__ == "__main__":
    sys.exit(main())
