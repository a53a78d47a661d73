"""Compares freshly generated scripts with installed NumPy and PyTorch. Each must get the library's answer or a refusal.

    python scripts.py --api "stepfold api" [--count 20000] [--seed 1] [--only torch/gradient] [--refusals]
    python scripts.py --count 1000 --record ../conformance/scripts.jsonl

Dtypes and shapes must be equal, and floats agree within the tolerance of the narrowest float type in the script.
A script that the library rejects must be refused on the same line. The exit code is 1 if any answer differs.
"""

import argparse
import json
import math
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from script_forms.generator import FAMILIES, generate
from script_forms.library import Outcome, Output

sys.path.insert(0, str(Path(__file__).parent.parent / "conformance"))
from check import Api, Json, Mismatch, check_outputs

#: (rtol, atol), loosest first.
TOLERANCES = {"bfloat16": (2e-2, 2e-2), "float16": (4e-3, 4e-3), "float32": (1e-4, 1e-5), "float64": (1e-9, 1e-11)}
SAME, BOTH_REFUSE, REFUSED, DIFFERS = VERDICTS = ("same answer", "both refuse", "only stepfold refuses", "differs")


def to_json(output: Output) -> Json:
    def element(value: Any) -> Json:
        if isinstance(value, float) and not math.isfinite(value):
            return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
        return str(value) if isinstance(value, int) and abs(value) > 2**53 else value

    return {"dtype": output.dtype, "shape": output.shape, "data": [element(value) for value in output.cells]}


def expectation(text: str, outcome: Outcome) -> Json:
    if outcome.error:
        return {"error": [], "line": outcome.line}
    dtypes = outcome.dtypes | set(re.findall(r"b?float\d\d", text))
    rtol, atol = next((tolerance for dtype, tolerance in TOLERANCES.items() if dtype in dtypes), TOLERANCES["float64"])
    return {"outputs": [to_json(output) for output in outcome.outputs], "rtol": rtol, "atol": atol}


def judge(reply: Json, expect: Json, outcome: Outcome) -> str:
    if "errors" in reply:
        line = reply["errors"][0].get("line")
        if line is None:
            raise Mismatch(f"refused without a place: {reply['errors']}")
        if not outcome.error or line < outcome.line:
            return REFUSED
        if line == outcome.line:
            return BOTH_REFUSE
    if outcome.error:
        raise Mismatch(f"answered, but line {outcome.line} raises {outcome.error[:200]}")
    check_outputs(reply, expect)
    return SAME


def print_table(tally: Counter[tuple[str, str]], families: list[str]) -> None:
    print(f"{'':20}" + "".join(f"{verdict:>24}" for verdict in VERDICTS))
    for family in [*families, "all"]:
        print(f"{family:20}" + "".join(f"{tally[family, verdict]:24}" for verdict in VERDICTS))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--api", default="stepfold api", help="the command that answers requests")
    parser.add_argument("--count", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="a regular expression for the families to draw from")
    parser.add_argument("--refusals", action="store_true", help="also print what only stepfold refuses")
    parser.add_argument("--record", type=Path, help="save the cases for check.py, but for those that stepfold refuses")
    args = parser.parse_args()

    families = [name for name in FAMILIES if re.search(args.only, name)]
    api = Api(args.api, timeout=60)
    tally: Counter[tuple[str, str]] = Counter()
    recorded = []
    for number in range(args.count):
        family, text, outcome = generate(families, f"{args.seed}/{number}")
        request = {"call": "run", "program": {"text": text}, "inputs": []}
        expect = expectation(text, outcome)
        try:
            reply = api.call(request)
            verdict = judge(reply, expect, outcome)
        except Mismatch as mismatch:
            verdict = DIFFERS
            print(f"# {family}/{number} differs: {mismatch}\n{text}")
        if verdict != REFUSED:
            recorded.append({"id": f"{family}/{number}", "request": request, "expect": expect})
        elif args.refusals:
            error = reply["errors"][0]
            print(f"# {family}/{number} is refused on line {error['line']}: {error['message']}\n{text}")
        tally.update([(family, verdict), ("all", verdict)])
    api.close()
    if args.record:
        lines = (json.dumps(case, separators=(",", ":")) + "\n" for case in recorded)
        args.record.write_text("".join(lines), encoding="utf-8")
    print_table(tally, families)
    return int(tally["all", DIFFERS] > 0)


if __name__ == "__main__":
    sys.exit(main())
