"""Records what Python, NumPy and PyTorch print for the scripts in src/python/tests/transcripts.txt, in place.

    python tests/record/transcripts.py

A line `# --- name` starts a script, and each line that it prints follows it after `#> `.
"""

import contextlib
import io
import re
import warnings
from pathlib import Path

import ml_dtypes
import numpy as np
import torch

PATH = Path(__file__).parents[2] / "src/python/tests/transcripts.txt"


def recorded(block: str) -> str:
    script = "".join(line for line in block.splitlines(keepends=True) if not line.startswith("#>"))
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), np.printoptions(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        exec(script, {"__name__": "__main__", "np": np, "torch": torch, "ml_dtypes": ml_dtypes})
    return script + "".join(f"#> {line}".rstrip() + "\n" for line in printed.getvalue().splitlines())


def main() -> None:
    blocks = re.split(r"^(?=# --- )", PATH.read_text(encoding="utf-8"), flags=re.MULTILINE)
    PATH.write_text("".join(map(recorded, blocks)), encoding="utf-8")


if __name__ == "__main__":
    main()
