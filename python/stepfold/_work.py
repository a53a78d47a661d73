"""What the page is to open: a state of Trace, and the files that it names."""

import ast
import inspect
import os
import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ._errors import Unreadable
from ._files import DiskFile, weights_of
from ._script import Script
from ._tensors import is_tensor, npy_of

File = bytes | DiskFile
PROGRAM_FILE = re.compile(r"[^\n]*\.(onnx|tflite|mlir|hlo|pb|pbtxt|txt|py)", re.IGNORECASE)


@dataclass
class Work:
    # The `CarriedWork` of www/js/portable/carried-work.js.
    opening: dict[str, Any]
    files: Mapping[str, File]


def work_of(subject: object, arguments: Sequence[object], named: Mapping[str, object]) -> Work:
    if isinstance(subject, os.PathLike) or (isinstance(subject, str) and PROGRAM_FILE.fullmatch(subject)):
        path = Path(subject).expanduser()
        if path.suffix != ".py":
            return _work_of_program(path, arguments, named)
        subject = path.read_text(encoding="utf-8-sig")
    if isinstance(subject, str):
        if arguments:
            raise Unreadable('Code takes its values by name, as in stepfold.show("q @ k.T", q=q, k=k).')
        words = re.findall(r"\w+", subject)
        for name in named:
            if name not in words:
                raise Unreadable(f"The code has no name {name}. Check its spelling, or leave it out.")
        return work_of_cell(subject, named)
    if callable(subject):
        return _work_of_call(subject, arguments, named)
    raise Unreadable('Give code, a function or a file first. To see a tensor, write stepfold.show("x", x=x).')


def work_of_cell(code: str, scope: Mapping[str, object]) -> Work:
    code = textwrap.dedent(code).strip("\n").rstrip()
    script = Script()
    script.carry_names(code, scope)
    text, library = script.finished(code)
    head_lines = text.count("\n") - code.count("\n")
    return _work_of_script(script, text, library, head_lines + 1 if head_lines else None)


def _work_of_call(function: Callable[..., object], arguments: Sequence[object], named: Mapping[str, object]) -> Work:
    name = getattr(function, "__name__", type(function).__name__.lower())
    name = name if name.isidentifier() else "f"
    script = Script()
    script.carry(name, function)
    try:
        signature = inspect.signature(function)
    except ValueError:
        parameters = []
    else:
        signature.bind(*arguments, **named)
        parameters = [each.name for each in signature.parameters.values() if each.kind <= each.POSITIONAL_OR_KEYWORD]
    names = parameters + [f"x{at}" for at in range(len(parameters), len(arguments))]
    passed = [script.argument(parameter, value) for parameter, value in zip(names, arguments, strict=False)]
    passed += [f"{parameter}={script.argument(parameter, value)}" for parameter, value in named.items()]
    text, library = script.finished(f"{name}({', '.join(passed)})")
    return _work_of_script(script, text, library, _first_line_of(name, text))


def _first_line_of(function: str, text: str) -> int:
    """The first line of its body, past any docstring, or else the line of its call."""
    for node in ast.parse(text).body:
        if isinstance(node, ast.FunctionDef) and node.name == function:
            return node.body[-1 if len(node.body) == 1 else int(ast.get_docstring(node) is not None)].lineno
    return text.count("\n") + 1


def _work_of_script(script: Script, code: str, library: str, line: int | None) -> Work:
    inputs = {name: _input(name, f"{name}.npy") for name in script.files}
    state = {"code": code, "library": library, "inputs": inputs, "view": {"line": line}}
    return Work({"workspace": "trace", "state": state}, script.files)


def _work_of_program(path: Path, arguments: Sequence[object], named: Mapping[str, object]) -> Work:
    files: dict[str, File] = {"program": DiskFile(path)}

    def held(name: str, file: File) -> dict[str, Any]:
        blob = str(len(files))
        files[blob] = file
        return _input(blob, name)

    def given(name: str, value: object) -> dict[str, Any]:
        if is_tensor(value):
            return held(f"{name}.npy", npy_of(name, value))
        if not isinstance(value, int | float | list | tuple) or np.asarray(value).dtype.kind not in "biuf":
            raise Unreadable(f"{name} is of the type {type(value).__name__}. A program takes tensors and numbers.")
        # As text, numbers take the dtype that the program declares.
        return {"text": repr(np.asarray(value).tolist())}

    state = {
        **_input("program", path.name),
        "files": [held(name, file) for name, file in weights_of(path).items()],
        "inputs": {name: given(name, value) for name, value in named.items()},
    }
    positional = [given(f"input {number}", value) for number, value in enumerate(arguments, 1)]
    return Work({"workspace": "trace", "state": state, "positional": positional}, files)


def _input(blob: str, name: str) -> dict[str, Any]:
    return {"file": {"blob": blob, "name": name}}
