"""Lower functions of Go's standard library with stepfold, and compare with the compiler.

    python3 tests/compare/go_stdlib.py --api "target/release/stepfold api" [--arch amd64 arm64]

Each function's dump from before the pass `lower` goes to stepfold with the target's rule file, and nothing else.
Two lowerings agree when their blocks end alike and hold the same values: the same op, type, auxint and aux, and
arguments that agree in turn. Values' numbers, copies and the order of commutative arguments do not count.
Fails unless every function loads and 90% agree on each target.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

# Most of strconv's code lives in internal/strconv.
PACKAGES = ["math/bits", "strconv", "internal/strconv", "hash/fnv", "unicode/utf8", "sort"]
RULES = {name.lower(): name for name in ("AMD64", "ARM64", "LOONG64", "RISCV64", "S390X", "Wasm")}
SETTINGS = {"GOAMD64": "v3", "GOARM64": "v8.0", "GORISCV64": "rva20u64", "GOWASM": "", "GOEXPERIMENT": ""}
TABLES = Path(__file__).resolve().parents[2] / "src/go/ssa/tables"
SHUFFLES = 4

QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')
VALUE = re.compile(r"\(\S+\) (v\d+) = (\w+)( <.*?)((?: v\d+)*)(?: \(.*\))?")
END = re.compile(r"(\w+.*?)((?: v\d+)*)((?: ->(?: b\d+)+)?)(?: \(\w+\))?")
DIRECTION = re.compile(r"(LT|GT|LE|GE|Less|Greater|HI|CS|LS|CC|(?<=SET)[LGAB]E?)")
UNFORMATTED_AUX = re.compile(r"\[auxtype=\d+ AuxInt=(\d+) Aux=(\{.*\})\]")


@dataclass(frozen=True)
class Value:
    block: str
    op: str
    details: str
    args: list[str]


def go(*args: str, arch: str, cwd: Path | None = None) -> str:
    system = "js" if arch == "wasm" else "linux"
    env = {**os.environ, **SETTINGS, "GOARCH": arch, "GOOS": system, "CGO_ENABLED": "0", "GOSSADIR": ""}
    return subprocess.run(["go", *args], cwd=cwd, env=env, stdout=subprocess.PIPE, text=True, check=True).stdout


def dumps(package: str, arch: str, passes: tuple[str, str], seed: int = 0) -> dict[str, tuple[str, str]]:
    """Each function before and after a pass. With a seed, the compiler visits values in a shuffled order."""
    listing = "{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}"
    sources = go("list", "-f", "{{range .GoFiles}}{{$.Dir}}/{{.}}\n{{end}}", package, arch=arch).splitlines()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        (work / "importcfg").write_text(go("list", "-export", "-deps", "-f", listing, package, arch=arch))
        command = ["tool", "compile", "-std", f"-p={package}", "-importcfg=importcfg", "-o=p.o"]
        files = [source for source in sources if source]
        assembly = go(*command, "-S", *files, arch=arch, cwd=work)
        names = re.findall(rf"^{re.escape(package)}\.([^\s,\[]+) STEXT", assembly, re.MULTILINE)
        options = [f"ssa/{step}/dump={name}" for name in names for step in passes]
        options += [f"ssa/check/seed={seed}"] if seed else []
        go(*command, f"-d={','.join(options)}", *files, arch=arch, cwd=work)
        pairs = {name: sorted(work.glob(f"{name.replace('*', '[*]')}_0?__*.dump")) for name in names}
        return {name: (pair[0].read_text(), pair[1].read_text()) for name, pair in pairs.items() if len(pair) == 2}


@cache
def commutative(rules: str) -> frozenset[str]:
    tables = [(TABLES / f"{name}.ops").read_text() for name in ("generic", rules.lower())]
    rows = [row.split(";") for table in tables for row in table.split()]
    return frozenset(row[0] for row in rows if len(row) == 5 and "c" in row[4])


def fingerprint(dump: str, rules: str, loose: bool = False) -> Counter[tuple[str, int]]:
    """A hash of each value and each block's end, beside its op. `loose` hides which way round comparisons are."""
    values: dict[str, Value] = {}
    ends, block = [], ""
    for raw in dump[dump.index("\n  b") :].splitlines():
        line = QUOTED.sub(lambda text: str(hash(text[0])), UNFORMATTED_AUX.sub(r" {\2} [\1]", raw.strip()))
        line = DIRECTION.sub("_", line) if loose else line
        if label := re.match(r"b\d+(?=:)", line):
            block = label[0]
        elif value := VALUE.fullmatch(line):
            values[value[1]] = Value(block, value[2], value[3].replace(">[", "> ["), value[4].split())
        elif not line.startswith("name ") and (end := END.fullmatch(line)):
            ends.append(Value(block, end[1], end[3], end[2].split()))

    @cache
    def named(name: str) -> int:
        value = values.get(name)
        if value is None or value.op == "Phi":
            return hash(value and name)
        return named(value.args[0]) if value.op == "Copy" else described(value)

    def described(value: Value) -> int:
        args = [named(arg) for arg in value.args]
        if value.op in commutative(rules) or (loose and re.match("CMP|CL?G?RJ", value.op)):
            args[:2] = sorted(args[:2])
        return hash((value.block, value.op, value.details, *args))

    return Counter((value.op, described(value)) for value in [*values.values(), *ends] if value.op != "Copy")


def lowered(api: str, rules: str, texts: list[str]) -> list[dict[str, Any]]:
    path = Path(go("env", "GOROOT", arch="amd64").strip(), f"src/cmd/compile/internal/ssa/_gen/{rules}.rules")
    source = {"name": path.name, "text": path.read_text()}
    lines = (json.dumps({"call": "rewrite", "program": {"text": text}, "rules": [source]}) + "\n" for text in texts)
    done = subprocess.run(shlex.split(api), input="".join(lines), stdout=subprocess.PIPE, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def compare(options: argparse.Namespace, arch: str) -> bool:
    rules = "generic" if options.opt else RULES[arch]
    passes = ("pre-opt_deadcode", "opt") if options.opt else ("writebarrier", "lower")
    recorded = cache(lambda package, seed: dumps(package, arch, passes, seed))

    def cause(package: str, name: str, reply: dict[str, Any]) -> str:
        if "errors" in reply:
            return "does not load"
        ours = fingerprint(reply["program"], rules)
        start, end = (fingerprint(text, rules) for text in recorded(package, 0)[name])
        if ours == end:
            return "agrees"
        if any("does not say what" in warning["message"] for warning in reply.get("warnings", [])):
            return "a rule needs a named type's layout"
        if "warnings" in reply:
            return "another rule was skipped"
        if fingerprint(reply["program"], rules, True) == fingerprint(recorded(package, 0)[name][1], rules, True):
            return "a comparison is the other way round"
        for seed in range(1, SHUFFLES + 1):
            other_start, other_end = (fingerprint(text, rules) for text in recorded(package, seed)[name])
            if other_start == start and other_end != end:
                return "the compiler's own outcome depends on the order of values"
        return "a named type was guessed" if "// guessed" in reply["program"] else "unexplained"

    functions = [(package, name, pair) for package in options.packages for name, pair in recorded(package, 0).items()]
    replies = lowered(options.api, rules, [before for _, _, (before, _) in functions])
    tally: Counter[str] = Counter()
    for (package, name, (before, after)), reply in zip(functions, replies, strict=True):
        verdict = cause(package, name, reply)
        tally[verdict] += 1
        if verdict != "agrees":
            print(f"{arch} {package}.{name}: {verdict}")
        if verdict != "agrees" and options.keep:
            options.keep.mkdir(exist_ok=True)
            remarks = json.dumps(reply.get("errors") or reply.get("warnings"))
            ours = f"{reply.get('program', '')}// {remarks}\n"
            for suffix, text in ("before", before), ("go", after), ("ours", ours):
                (options.keep / f"{arch}.{package.replace('/', '_')}.{name}.{suffix}").write_text(text)
    branching = sum(" -> " in before for _, _, (before, _) in functions)
    with_memory = sum(bool(re.search(r"= (Load|Store) ", before)) for _, _, (before, _) in functions)
    share = tally["agrees"] / len(functions)
    print(f"{arch}: {len(functions)} functions, {branching} with branches, {with_memory} with loads or stores")
    print(f"{arch}: {share:.1%} agree: {dict(tally.most_common())}")
    return share >= 0.9 and not tally["does not load"]


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare stepfold's lowering with the Go compiler's.")
    parser.add_argument("--api", required=True, help="the command that answers requests")
    parser.add_argument("--arch", nargs="+", choices=RULES, default=["amd64", "arm64"])
    parser.add_argument("--packages", nargs="+", default=PACKAGES)
    parser.add_argument("--opt", action="store_true", help="compare the pass `opt` and generic.rules instead")
    parser.add_argument("--keep", type=Path, help="a folder for the dumps of the functions that differ")
    options = parser.parse_args()
    sys.setrecursionlimit(20_000)
    outcomes = [compare(options, arch) for arch in options.arch]
    sys.exit(0 if all(outcomes) else 1)


if __name__ == "__main__":
    main()
