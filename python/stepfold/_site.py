"""The built site, which the wheel holds."""

import gzip
import json
from functools import cache
from pathlib import Path

SITE = Path(__file__).parent / "site"


def release() -> Path:
    """The folder of the site's code. Its name changes with its content."""
    for folder in SITE.glob("release-*"):
        return folder
    raise RuntimeError("This copy of stepfold lacks its site. Run `cargo xtask build`, then `pip install ./python`.")


@cache
def packed_site() -> dict[str, bytes]:
    """The few files that a widget needs, gzipped, by their paths."""
    folder = release()
    paths = json.loads((SITE / "portable/files.json").read_bytes())
    return {path: packed((folder / path).read_bytes()) for path in paths}


def packed(content: bytes) -> bytes:
    return gzip.compress(content, compresslevel=4, mtime=0)
