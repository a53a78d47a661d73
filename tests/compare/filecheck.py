"""Compares `stepfold rewrite --filecheck` with LLVM's FileCheck on generated tests. Both must pass, or both fail.

python filecheck.py --stepfold stepfold --filecheck FileCheck-22 [--count 3000] [--seed 1]
python filecheck.py --count 600 --record ../fixtures/filecheck.json
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAM = """
func.func @main(%x: tensor<2xf32>, %xx: tensor<2xf32>) -> tensor<2xf32> {
  %a = "tf.Neg"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %ab = "tf.AddV2"(%a, %a) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %b = "tf.Mul"(%ab, %a) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %c = "tf.Neg"(%b) : (tensor<2xf32>) -> tensor<2xf32>
  %d = "tf.Sub"(%c, %xx) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %d : tensor<2xf32>
}
func.func @other(%x: tensor<12xi32>) -> tensor<12xi32> {
  %e = stablehlo.multiply %x, %x : tensor<12xi32>
  return %e : tensor<12xi32>
}
"""
# No rule of this set fires, so the output is the program as stepfold prints it.
REWRITE = ["rewrite", "--rules", "expand-lgamma"]

DIRECTIVES = ["CHECK:"] * 6 + ["CHECK-NOT:", "CHECK-DAG:"] * 4 + ["CHECK-NEXT:", "CHECK-SAME:", "CHECK-LABEL:"] * 2
DIRECTIVES += ["CHECK-COUNT-2:", "CHECK{LITERAL}:", "CHECK-NOT{ LITERAL }:", "CHECK-GPU:", "CHECK :", "CHECK_NOT:"]
OPENINGS = [""] * 24 + ["DRYRUN: ", "RUN: ", "COM: ", "TELECOM: ", "RUN-X: ", "NO", "see CHECK-GPU: ", "é"]
REGEXES = [".*", ".*", ".+", ".", "[^,]*", "[^ ]+", "[a-z]+", "%[a-z]*", "[[:alnum:]_]+", "(a|ab)", "a|ab|%a|%ab"]
REGEXES += ["[[:space:]]+", "[0-9]+", "(.{1,3})", "x?", "(t|te)(n|ensor)?", "[]a-z[]+", "[\\w]+", "\\d+", "\\w*"]
REGEXES += ["(%a, )*", "[%a-]+", "[ \t]+", "a  *"]
EDGES = ["^", "$", "\\<", "\\>", "\\(", "[[:<:]]", "[[:>:]]", "^ ", "^.", ".$", "()", "\\b", "\\s"]
FAULTY = ["a+?", "a|", "(a", "[b-a]", "(?:a)", "a{2}", "*"]


def pattern(dice: random.Random, line: str) -> str:
    """A part of the line, with some of its tokens made regular expressions and variables."""
    tokens = re.findall(r"\w+|.", line)
    start = dice.choice([0, dice.randrange(len(tokens))])
    pieces = []
    for token in tokens[start : start + dice.choice([1, 2, 3, 5, 8, 14, 40])]:
        name = dice.choice("AB")
        edge = "{{" + dice.choice(EDGES if dice.random() < 0.95 else FAULTY) + "}}"
        regex = dice.choice(REGEXES)
        variants = [token, "{{" + regex + "}}", f"[[{name}:{regex}]]", f"[[{name}]]", edge, edge + token, token + edge]
        weights = [14, 3, 4, 1.5, 0.3, 0.5, 0.5] if token.isalnum() else [40, 1, 1, 0.2, 1, 0.5, 0.5]
        pieces += dice.choices(variants, weights)
    return "".join(pieces).replace(" ", dice.choice([" ", " ", " \t "]))


def repeated_variable(dice: random.Random) -> str:
    regex = dice.choice(REGEXES)
    return dice.choice(["%[[A:R]], %[[A]]", "([[A:R]], [[A]])", "[[A:R]][[A]]", "[[A:R]] = {{.*}}[[A]]"]).replace(
        "R", regex
    )


def make_test(dice: random.Random, output: str) -> str:
    lines = [line for line in output.splitlines() if line]
    at = dice.randrange(len(lines))
    checks = ["// CHECK: @[[A:m]]ain(%[[B:x]]"] if dice.random() < 0.5 else []
    directive, text = "", ""
    for _ in range(dice.choice([1, 1, 2, 2, 3, 5])):
        is_another_dag = directive == "CHECK-DAG:" and dice.random() < 0.7
        directive = directive if is_another_dag else dice.choice(DIRECTIVES)
        at += 0 if "SAME" in directive else 1 if "NEXT" in directive else dice.choice([0, 1, 1, 2, -1])
        if not is_another_dag or dice.random() < 0.5:
            text = repeated_variable(dice) if dice.random() < 0.12 else pattern(dice, lines[at % len(lines)])
        checks.append(f"// {dice.choice(OPENINGS)}{directive} {text}")
    return "\n".join(checks) + "\n"


def passes(command: list[str], given: str = "") -> bool:
    return subprocess.run(command, input=given.encode(), capture_output=True, check=False).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--stepfold", default="stepfold")
    parser.add_argument("--filecheck", default="FileCheck")
    parser.add_argument("--count", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--record", type=Path, help="save FileCheck's verdicts for the command's own tests")
    args = parser.parse_args()

    output = subprocess.check_output([args.stepfold, *REWRITE, "-"], input=PROGRAM, text=True)
    dice = random.Random(args.seed)
    tests: dict[str, list[str]] = {"pass": [], "fail": []}
    differences = 0
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "test.mlir"
        for _ in range(args.count):
            test = make_test(dice, output)
            file.write_text(test + PROGRAM, encoding="utf-8")
            verdict = passes([args.filecheck, str(file)], output)
            tests["pass" if verdict else "fail"].append(test)
            if verdict != passes([args.stepfold, *REWRITE, "--filecheck", str(file)]):
                differences += 1
                print(f"Only {'FileCheck' if verdict else 'stepfold'} passes:\n{test}")
    if args.record:
        args.record.write_text(json.dumps({"output": output, **tests}, indent=0) + "\n", encoding="utf-8")
    print(f"FileCheck passes {len(tests['pass'])} and fails {len(tests['fail'])}. stepfold differs on {differences}.")
    return int(differences > 0)


if __name__ == "__main__":
    sys.exit(main())
