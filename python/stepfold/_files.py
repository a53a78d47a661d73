"""A program's file, and the files of weights that it names."""

import mmap
import re
from pathlib import Path

from ._errors import Unreadable

# In ONNX, a tensor that is stored elsewhere has an entry whose key is "location". Its value's length comes next.
LOCATION = re.compile(rb"\x0a\x08location\x12([\x01-\x7f]|[\x80-\xff][\x01-\x7f])")


class DiskFile:
    """Reads like bytes, without being in memory. It refuses once the file is not the one that it was."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self._stamp = self._present_stamp()

    def __len__(self) -> int:
        return self._stamp[0]

    def __getitem__(self, part: slice) -> bytes:
        if self._present_stamp() != self._stamp:
            raise Unreadable(f"{self.path.name} has changed. Run the cell again.")
        start, stop, _ = part.indices(len(self))
        with self.path.open("rb") as file:
            file.seek(start)
            return file.read(stop - start)

    def _present_stamp(self) -> tuple[int, int]:
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns


def weights_of(model: Path) -> dict[str, DiskFile]:
    """By the names that the model has for them."""
    if model.suffix.lower() != ".onnx" or model.stat().st_size == 0:
        return {}
    names = set()
    with model.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        for found in list(LOCATION.finditer(content)):
            length = sum((byte & 0x7F) << (7 * at) for at, byte in enumerate(found[1]))
            names.add(content[found.end() : found.end() + length].decode(errors="replace"))
    weights = {}
    for name in sorted(names):
        path = model.parent / name
        # A stranger's model must not put any file that it likes into a page that is then shared.
        if Path(name).anchor or any(part.startswith(".") for part in Path(name).parts):
            raise Unreadable(f"{model.name} keeps its weights in {name}. They must be a plain file in its own folder.")
        if not path.is_file():
            raise Unreadable(f"{model.name} keeps its weights in {name}, which is missing. Put it beside the model.")
        weights[name] = DiskFile(path)
    return weights
