"""Prints the table in docs/check.md, from the verdicts that `stepfold check --quick --json NAME` wrote to NAME.json.

python3 go_rules.py generic.json AMD64.json …
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path

VERDICTS = ["proved", "tested", "refuted", "vacuous", "unsupported"]
# The names of the seven files' float ops, and of the ops that read a comparison of floats.
FLOAT_OP = re.compile(
    r"\b\w*(32|64|\))F(to\w+)?\b|\b(Sqrt(32)?|Floor|Ceil|Trunc|Round\w*|Abs|Copysign|FMA)\b(?![(|])"
    r"|\bF(?!LOGR)[A-Z]{2,}|\bF(32|64)|\w+S[SD](const)?\b|\bMOV[QL](i2f|f2i)|CVT|\bSET(EQ|NE|GE?)F\b"
    r"|\b(ADD|SUB|MUL|DIV|NEG|ABS|SQRT|CMP(EQ|NE|GE|GT))[FD]\b(?<!DIVD)|\bMOVFconst|\bFP[TF]\b|\b(LDGR|LGDR|L[PN]DFR|LT[DE]BR)\b"
)
MEMORY = re.compile(r"\bmem\b|load|store", re.IGNORECASE)


def is_on_integers(rule: dict) -> bool:
    """Whether the rule can fire, and has no op on floats, memory, calls, vectors or aggregates."""
    # Ops are capitalised and helpers are not. Every op that the checker lacks is of one of those kinds.
    lacks_op = rule.get("missing", "")[:1].isupper()
    is_of_another_kind = lacks_op or FLOAT_OP.search(rule["text"]) or MEMORY.search(rule["text"])
    return rule["verdict"] != "vacuous" and not is_of_another_kind


def main() -> None:
    print(f"| file | {' | '.join(VERDICTS)} | on integers | of those, proved |")
    print("| --- " * (len(VERDICTS) + 3) + "|")
    for path in map(Path, sys.argv[1:]):
        rules = json.loads(path.read_text(encoding="utf-8"))["rules"]
        all_rules = Counter(rule["verdict"] for rule in rules)
        integer = Counter(rule["verdict"] for rule in rules if is_on_integers(rule))
        counts = " | ".join(str(all_rules[verdict]) for verdict in VERDICTS)
        share = integer["proved"] / integer.total()
        print(f"| {path.stem} | {counts} | {integer.total()} | {integer['proved']} ({share:.0%}) |")


if __name__ == "__main__":
    main()
