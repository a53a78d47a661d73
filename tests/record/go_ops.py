"""Record the facts about Go's SSA ops and block kinds from the Go installation on PATH.

    python3 tests/record/go_ops.py           # rewrite src/go/ssa/tables/
    python3 tests/record/go_ops.py --check   # fail if they differ from the installation

The compiler declares its ops in Go code, so this builds those declarations into a small
program that prints them. src/go/ssa/ops.rs describes the format.
"""

from __future__ import annotations

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

TARGETS = ["generic", "Wasm", "RISCV64", "LOONG64", "S390X", "AMD64", "ARM64"]
TABLES = Path(__file__).resolve().parents[2] / "src/go/ssa/tables"

# Stands in for the generators that main.go calls, and prints before main runs.
PRINTER = """package main

import (
	"encoding/json"
	"os"
)

func genRules(arch)          {}
func genSplitLoadRules(arch) {}
func genLateLowerRules(arch) {}
func genAllocators()         {}

func (blockData) auxIntType() string { return "" }

func init() {
	type row = map[string]any
	all := map[string]map[string][]row{}
	for _, a := range archs {
		table := map[string][]row{"blocks": {}}
		for _, o := range a.ops {
			table["ops"] = append(table["ops"], row{
				"name": o.name, "arity": o.argLength, "aux": o.aux, "type": o.typ,
				"c": o.commutative, "k": o.call, "n": o.nilCheck, "s": o.hasSideEffects,
				"r": o.rematerializeable, "f": o.fixedReg, "a": o.symEffect == "Addr",
			})
		}
		for _, b := range a.blocks {
			table["blocks"] = append(table["blocks"], row{"name": b.name, "controls": b.controls, "aux": b.aux})
		}
		all[a.name] = table
	}
	json.NewEncoder(os.Stdout).Encode(all)
	os.Exit(0)
}
"""


def go(*args: str, cwd: Path | str | None = None) -> str:
    return subprocess.run(["go", *args], cwd=cwd, stdout=subprocess.PIPE, text=True, check=True).stdout


def declared(generator: Path) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        for source in [generator / "main.go", *generator.glob("*[Oo]ps.go")]:
            shutil.copyfile(source, Path(folder, source.name))
        # Files are initialised in the order given, and the printer must come last.
        sources = sorted(path.name for path in Path(folder).iterdir())
        Path(folder, "zz_print.go").write_text(PRINTER)
        return dict(json.loads(go("run", *sources, "zz_print.go", cwd=folder)))


def unused_vector_ops(generator: Path) -> set[str]:
    """The generated vector ops that none of the seven rule files names."""
    vector = "".join(path.read_text() for path in generator.glob("simd*.go"))
    rules = "".join((generator / f"{target}.rules").read_text() for target in TARGETS)
    named = set(re.findall(r"\w+", rules))
    for line in rules.splitlines():
        groups = [group.split("|") for group in re.findall(r"\(([\w|]*\|[\w|]*)\)", line)]
        for index in range(min(map(len, groups), default=0)):
            picks = iter(group[index] for group in groups)
            expanded = re.sub(r"\([\w|]*\|[\w|]*\)", lambda _, picks=picks: next(picks), line)
            named.update(re.findall(r"\w+", expanded))
    return set(re.findall(r'name: "(\w+)"', vector)) - named


def table(facts: dict[str, Any], left_out: set[str]) -> str:
    rows = [
        [op["name"], op["arity"], op["aux"], op["type"].replace(" ", ""), "".join(f for f in "cknsrfa" if op[f])]
        for op in facts["ops"]
        if op["name"] not in left_out
    ]
    rows.append([])
    rows += [[block["name"], block["controls"], block["aux"]] for block in facts["blocks"]]
    return "".join(";".join(map(str, row)).rstrip(";") + "\n" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description="Record Go's op tables.")
    parser.add_argument("--check", action="store_true", help="compare, and write nothing")
    check = parser.parse_args().check
    generator = Path(go("env", "GOROOT").strip(), "src/cmd/compile/internal/ssa/_gen")
    facts, left_out = declared(generator), unused_vector_ops(generator)
    for target in TARGETS:
        path, text = TABLES / f"{target.lower()}.ops", table(facts[target], left_out)
        if not check:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"{path} differs from {go('version').strip()}")


if __name__ == "__main__":
    main()
