"""Finds the text of a function or a class, and the names that code takes from outside itself."""

import ast
import dis
import inspect
import re
import textwrap
from collections.abc import Iterator
from types import CodeType, FunctionType

from ._errors import Unreadable

# They change how a function is run, and not what it computes.
COMPILING = re.compile(r"\b(jit|torch\.compile)\b")
BRANCHING = (ast.If, ast.For, ast.While, ast.Try)


def definition_of(name: str, function: FunctionType | type) -> str:
    """A statement that defines it, under its own name unless it is a lambda."""
    try:
        if function.__name__ == "<lambda>" and isinstance(function, FunctionType):
            return f"{name} = {_lambda_text(name, function)}"
        lines = textwrap.dedent(inspect.getsource(function)).rstrip().split("\n")
        statement = ast.parse("\n".join(lines)).body[0]
    except (OSError, TypeError, SyntaxError):
        raise Unreadable(
            f"Python has not kept the source of {name}. Pass its code as a string, or put it in a %%stepfold cell."
        ) from None
    for decorator in reversed(getattr(statement, "decorator_list", [])):
        if COMPILING.search(ast.unparse(decorator)):
            del lines[decorator.lineno - 1 : decorator.end_lineno]
    return "\n".join(lines)


def _lambda_text(name: str, function: FunctionType) -> str:
    """Python knows only the line of a lambda, so each one there is compiled and compared with it."""
    text = "".join(inspect.findsource(function)[0])
    own = function.__code__
    found = {}
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Lambda) and node.lineno == own.co_firstlineno:
            found[ast.unparse(node)] = next(_nested(compile(ast.Expression(node), "", "eval")))
    matching = [text for text, code in found.items() if len(found) == 1 or _outline(code) == _outline(own)]
    if len(matching) != 1:
        raise Unreadable(f"{name} cannot be told from another lambda on its line. Give it a line of its own.")
    return matching[0]


def _outline(code: CodeType) -> object:
    constants = [repr(each) for each in code.co_consts if not isinstance(each, CodeType)]
    operators = [each.argrepr for each in dis.get_instructions(code) if each.opname in ("BINARY_OP", "COMPARE_OP")]
    return code.co_varnames, sorted(code.co_names + code.co_freevars), constants, operators


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


def named_defaults(definition: str) -> dict[str, str]:
    """The parameters of a function whose default is a name, each with that name."""
    parameters = next(node for node in ast.walk(ast.parse(definition)) if isinstance(node, ast.arguments))
    positional = zip(reversed(parameters.posonlyargs + parameters.args), reversed(parameters.defaults), strict=False)
    pairs = [*positional, *zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True)]
    return {parameter.arg: default.id for parameter, default in pairs if isinstance(default, ast.Name)}


class _WithoutAnnotations(ast.NodeTransformer):
    def visit_arg(self, node: ast.arg) -> ast.arg:
        node.annotation = None
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_Nonlocal(self, node: ast.Nonlocal) -> ast.AST:
        return ast.copy_location(ast.Pass(), node)


def outside_names(code: str) -> dict[str, bool] | None:
    """The names that code may read before it sets them, in order, each with whether it surely needs a value.

    It is None for text that is not Python.
    """
    try:
        plain = re.sub(r"(?m)^[%!].*", "", textwrap.dedent(code))
        statements = _WithoutAnnotations().visit(ast.parse(plain)).body
        compiled = [compile(ast.Module([statement], []), "", "exec") for statement in statements]
    except (SyntaxError, ValueError):
        return None
    names: dict[str, bool] = {}
    surely_set: set[str] = set()
    maybe_set: set[str] = set()
    read_in_calls: list[str] = []
    for statement, body in zip(statements, compiled, strict=True):
        for instruction in dis.get_instructions(body):
            name = instruction.argval
            if instruction.opname in ("STORE_NAME", "STORE_GLOBAL"):
                (maybe_set if isinstance(statement, BRANCHING) else surely_set).add(name)
            elif instruction.opname in ("LOAD_NAME", "LOAD_GLOBAL") and name not in surely_set:
                names.setdefault(name, name not in maybe_set)
        for inner in _nested(body):
            instructions = list(dis.get_instructions(inner))
            of_class = {each.argval for each in instructions if each.opname == "STORE_NAME"}
            read = [each.argval for each in instructions if each.opname in ("LOAD_NAME", "LOAD_GLOBAL")]
            read_in_calls += [name for name in read if name not in of_class and name not in surely_set]
    # A function may be called before or after the code sets a name that it reads.
    for name in read_in_calls:
        names.setdefault(name, name not in surely_set | maybe_set)
    return {name: is_needed for name, is_needed in names.items() if not name.startswith("__")}
