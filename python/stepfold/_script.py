"""Turns Python's values into a script that stands alone: tensors become its inputs, and all else its first lines."""

import ast
import copy
import inspect
import math
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from ._errors import Unreadable
from ._source import definition_of, named_defaults, outside_names
from ._tensors import is_tensor, is_torch, npy_of

# Their functions are stepfold's own, so they are imported and their source is not read.
LIBRARIES = {"numpy": "numpy", "jax.numpy": "numpy"} | {
    name: name
    for name in "math einops torch torch.nn torch.nn.functional torch.optim functools itertools dataclasses".split()
}
AS_NUMPY = "  # JAX's code is traced as NumPy"
MOST_ITEMS = 1000


@dataclass
class Script:
    imports: list[str] = field(default_factory=list)
    definitions: list[str] = field(default_factory=list)
    tensors: dict[str, Any] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    # What each name stands for. The script has one scope, where its parts may have had several.
    values: dict[str, object] = field(default_factory=dict)
    reserved: set[str] = field(default_factory=set)
    is_python: bool = True

    def carry_names(self, code: str, scope: Mapping[str, object]) -> None:
        """Carries over what code reads from the scope, and nothing else of it."""
        self.reserved.update(re.findall(r"\w+", code))
        names = outside_names(code)
        if names is None:
            # It may be a program in another language, or have a typing mistake that is then mended in the page.
            self.is_python = False
            words = re.findall(r"\w+", re.sub(r"#.*", "", code))
            names = {word: False for word in words if is_tensor(scope.get(word))}
        for name, is_needed in names.items():
            if name not in scope:
                continue
            before = {part: copy.copy(content) for part, content in vars(self).items()}
            try:
                self.carry(name, scope[name])
            except Unreadable:
                if is_needed:
                    raise
                vars(self).update(before)

    def carry(self, name: str, value: object) -> None:
        if name in self.values:
            if self.values[name] is not value:
                raise Unreadable(f"{name} stands for two things in the functions that this calls. Rename one.")
            return
        self.values[name] = value
        twin = next((other for other, tensor in self.tensors.items() if tensor is value), None)
        if twin and self.is_python:
            self.definitions.append(f"{name} = {twin}")
        elif is_tensor(value):
            self.files[name] = npy_of(name, value)
            self.tensors[name] = value
        elif line := _import_of(name, value):
            self.imports.append(line)
        elif callable(value):
            self._carry_function(name, value)
        else:
            self.definitions.append(f"{name} = {self._literal(name, value)}")

    def argument(self, name: str, value: object) -> str:
        """The text to pass in a call: a number as it is, and else a name like its parameter's."""
        if type(value) in (bool, int, float, str, type(None)):
            return self._literal(name, value)
        while self.values.get(name, value) is not value:
            name += "_"
        self.carry(name, value)
        return name

    def finished(self, code: str) -> tuple[str, str]:
        """The whole text, which ends in `code`, and the library of its inputs."""
        names_torch = re.search(r"\btorch\b", "\n".join([*self.imports, code]))
        uses_torch = bool(names_torch) or any(map(is_torch, self.tensors.values()))
        imports = list(self.imports)
        if uses_torch and not names_torch and re.search(r"\b(np|numpy)\b", "\n".join([*imports, code])):
            imports.append("import torch")
        # Every input arrives as a plain tensor of the one library.
        settings = []
        for name, tensor in self.tensors.items():
            if uses_torch and not is_torch(tensor):
                settings.append(f"{name} = {name}.numpy()")
            elif getattr(tensor, "requires_grad", False):
                settings.append(f"{name}.requires_grad = True")
        head = "\n".join([*imports, *settings, *self.definitions]).strip()
        return f"{head}\n\n{code}" if head and self.is_python else code, "PyTorch" if uses_torch else "NumPy"

    def _carry_function(self, name: str, value: Any) -> None:
        if "torch" in sys.modules and isinstance(value, sys.modules["torch"].nn.Module):
            raise Unreadable(
                f"{name} is a PyTorch module, which cannot be copied. Build it in the code that is traced, pass "
                'its weights as tensors, or save it with torch.onnx.export and call stepfold.show("model.onnx", x).'
            )
        function = inspect.unwrap(value)
        package = getattr(function, "__module__", None) or ""
        is_of_library = package.split(".")[0] in ("numpy", "torch", "jax", "scipy", "tensorflow", "builtins")
        if is_of_library or not isinstance(function, FunctionType | type):
            raise Unreadable(f"stepfold cannot read {name}, {_kind(value)}. Write what it does as a plain function.")
        text = definition_of(name, function)
        if isinstance(function, FunctionType):
            _check_decorators(name, value, function, text)
        own_name = name if function.__name__ == "<lambda>" else function.__name__
        if own_name != name:
            self.carry(own_name, value)
            self.definitions.append(f"{name} = {own_name}")
            return
        scope = _scope_of(function)
        if isinstance(function, FunctionType):
            scope |= _scope_of_defaults(function, text)
        self.carry_names(text, scope | {name: value})
        self.definitions.append(text if function.__name__ == "<lambda>" else f"\n{text}\n")

    def _literal(self, name: str, value: object, depth: int = 0) -> str:
        """Python's text for a plain value. A tensor inside it becomes an input."""
        if is_tensor(value):
            while name in self.values or name in self.reserved:
                name += "_"
            self.carry(name, value)
            return name
        if isinstance(value, float) and not math.isfinite(value):
            return f'float("{value}")'
        if type(value) in (bool, int, float, str, range, type(None), type(...)):
            return repr(value)
        if isinstance(value, np.dtype):
            return repr(value.name)
        if type(value).__module__ == "torch" and type(value).__name__ in ("dtype", "device"):
            return repr(value) if type(value).__name__ == "dtype" else '"cpu"'
        if not isinstance(value, list | tuple | dict) or hasattr(value, "_fields"):
            raise Unreadable(
                f"stepfold cannot read {name}, {_kind(value)}. It takes tensors, numbers, strings, "
                "functions, and lists and dicts of those. Pass the parts that the code needs."
            )
        if len(value) > MOST_ITEMS or depth > 8:
            raise Unreadable(f"{name} is too long or too deep to write out. Pass it as an array.")

        def item(key: object, each: object) -> str:
            return self._literal(re.sub(r"\W", "_", f"{name}_{key}"), each, depth + 1)

        if isinstance(value, dict):
            return "{" + ", ".join(f"{item('key', key)}: {item(key, each)}" for key, each in value.items()) + "}"
        items = ", ".join(item(at, each) for at, each in enumerate(value))
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"


def _kind(value: object) -> str:
    return f"which is of the type {type(value).__name__}"


def _import_of(name: str, value: object) -> str | None:
    """The statement that gives a module, or a library's function, this name."""
    if isinstance(value, ModuleType):
        module = LIBRARIES.get(value.__name__, value.__name__)
        remark = AS_NUMPY if module != value.__name__ else ""
        return f"import {module}{f' as {name}' * (name != module)}{remark}"
    own_name = getattr(value, "__name__", name)
    for source, module in LIBRARIES.items():
        if callable(value) and vars(sys.modules.get(source, object)).get(own_name) is value:
            remark = AS_NUMPY if module != source else ""
            return f"from {module} import {own_name}{f' as {name}' * (name != own_name)}{remark}"
    return None


def _scope_of(function: FunctionType | type) -> dict[str, object]:
    if isinstance(function, type):
        return dict(vars(sys.modules[function.__module__]))
    scope = dict(function.__globals__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            scope[name] = cell.cell_contents
        except ValueError:
            raise Unreadable(f"{function.__name__} reads {name}, which has no value yet.") from None
    return scope


def _scope_of_defaults(function: FunctionType, text: str) -> dict[str, object]:
    """In `def f(x, eps=EPS)`, EPS has the value that it had then, whatever it is now."""
    signature = inspect.signature(function).parameters
    return {name: signature[parameter].default for parameter, name in named_defaults(text).items()}


def _is_compiled(value: Any) -> bool:
    """Whether it is a function's twin from `jax.jit` or `torch.compile`, which computes the same."""
    return (
        type(value).__name__ == "PjitFunction"
        or getattr(value, "_torchdynamo_orig_callable", None) is value.__wrapped__
    )


def _check_decorators(name: str, value: Any, function: FunctionType, text: str) -> None:
    """`wrap(f)` has the source of `f`, in which the wrapping is not seen unless it is a decorator."""
    layers = 0
    while value is not function:
        layers += not _is_compiled(value)
        value = value.__wrapped__
    if layers > len(getattr(ast.parse(text).body[0], "decorator_list", [])):
        raise Unreadable(f"{name} is a wrapper, as from grad or vmap, and only its inner function has a source.")
