"""Watch NumPy and PyTorch code run one step at a time: `show`, `save_html` and the cell magic `%%stepfold`."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ._errors import Unreadable
from ._page import page_of
from ._work import Work, work_of, work_of_cell

__all__ = ["Unreadable", "save_html", "show"]

_Subject = str | os.PathLike[str] | Callable[..., object]


def show(subject: _Subject, /, *arguments: object, **named: object) -> None:
    """Traces code, a function or a model's file under the notebook's cell.

        stepfold.show("q @ k.T", q=q, k=k)
        stepfold.show(attention, q, k, v)
        stepfold.show("model.onnx", x)

    The values are copied as they are now. Raises `Unreadable` for what cannot be taken to the browser.
    """
    _display(work_of(subject, arguments, named))


def save_html(path: str | os.PathLike[str], subject: _Subject, /, *arguments: object, **named: object) -> Path:
    """Writes what `show` would show as one web page, which opens from disk with no network. Returns its path.

    The page holds the code and the values that it names, or the whole model.
    """
    path = Path(path)
    # With the path left out, the subject's own file would be overwritten.
    if path.suffix.lower() not in (".html", ".htm"):
        raise ValueError('The first argument is the page to write, as in save_html("week-2.html", "q @ k.T", ...).')
    path.write_text(page_of(work_of(subject, arguments, named)), encoding="utf-8")
    return path


def load_ipython_extension(shell: Any) -> None:
    """Defines `%%stepfold`. Importing stepfold in a notebook does so too."""

    def stepfold(line: str, cell: str) -> None:
        """Traces this cell with the notebook's variables. The kernel does not run it, so no variable changes."""
        if line.strip():
            raise Unreadable("%%stepfold takes no options. Start the code on the next line.")
        _display(work_of_cell(cell, shell.user_ns))

    shell.register_magic_function(stepfold, "cell")


def _shell() -> Any:
    """IPython's shell, if this runs in one. Importing IPython to ask would slow every script."""
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def _display(work: Work) -> None:
    if not hasattr(_shell(), "kernel"):
        raise RuntimeError('stepfold.show needs a notebook. Elsewhere, use stepfold.save_html("page.html", ...).')
    from IPython.display import display

    from ._widget import Widget

    display(Widget(work))


if _shell() is not None:
    load_ipython_extension(_shell())
