"""Has JAX's and TensorFlow's own parsers and verifiers read what stepfold prints for the conformance cases.

    python tests/record/accepted.py target/debug/stepfold

A program is printed as it was read, and a rewrite's program also after its rules.
"""

import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf
from jax._src.interpreters.mlir import make_ir_context
from jaxlib.mlir import ir

CASES = Path(__file__).parent.parent / "conformance"


def requests() -> Iterator[tuple[str, dict[str, Any]]]:
    for name in ["programs", "shapes", "exported", "legalize"]:
        for case in map(json.loads, (CASES / f"{name}.jsonl").read_text().splitlines()):
            if "error" not in case["expect"]:
                kept = {key: value for key, value in case["request"].items() if key in ("program", "fetch", "rules")}
                yield f"{name} {case['id']}", {"call": "rewrite", "rules": [], **kept}


def judge_of(text: str) -> str:
    """Neither library registers TFLite's dialect for Python, so there only the syntax is checked."""
    dialects = set(re.findall(r'\b(tfl?)\.\w+"', text))
    return "JAX, syntax only" if "tfl" in dialects else "TensorFlow" if dialects else "JAX"


def parse(text: str, judge: str) -> None:
    if judge == "TensorFlow":
        tf.mlir.experimental.run_pass_pipeline(text, "")
        return
    with make_ir_context() as context:
        context.allow_unregistered_dialects = judge != "JAX"
        ir.Module.parse(text).operation.verify()


def main() -> int:
    names, asked = zip(*requests(), strict=True)
    lines = "".join(json.dumps(request) + "\n" for request in asked)
    replies = subprocess.run([sys.argv[1], "api"], input=lines, capture_output=True, text=True, check=True).stdout
    tried: Counter[str] = Counter()
    accepted: Counter[str] = Counter()
    for name, reply in zip(names, map(json.loads, replies.splitlines()), strict=True):
        judge = judge_of(reply["program"])
        tried[judge] += 1
        try:
            parse(reply["program"], judge)
            accepted[judge] += 1
        except (ir.MLIRError, tf.errors.OpError) as error:
            print(f"{judge} refuses {name}: {str(error):.400}")
    for judge, count in tried.items():
        print(f"{judge}: {accepted[judge]} of {count}")
    return int(accepted != tried)


if __name__ == "__main__":
    sys.exit(main())
