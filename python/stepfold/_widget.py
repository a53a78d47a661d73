"""The kernel's end of a notebook's widget. The browser's end, widget.js, asks for each file a piece at a time."""

import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from ._errors import Unreadable
from ._site import packed_site, release
from ._work import File, Work

# Small enough for any proxy between a kernel and its browser.
PIECE = 2 << 20
KERNEL = uuid.uuid4().hex


class Widget(anywidget.AnyWidget):  # type: ignore[misc]
    _esm = (Path(__file__).parent / "widget.js").read_text(encoding="utf-8")
    contents = traitlets.Dict().tag(sync=True)

    def __init__(self, work: Work) -> None:
        self._files: dict[str, Mapping[str, File]] = {"site": packed_site(), "files": work.files}
        sizes = {group: {name: len(file) for name, file in files.items()} for group, files in self._files.items()}
        super().__init__(contents={"work": work.opening, "release": release().name, "kernel": KERNEL, **sizes})
        self.on_msg(self._answer)

    def __repr__(self) -> str:
        return "stepfold shows this in a running notebook. If you see only these words, run the cell again."

    def _answer(self, _widget: object, request: dict[str, Any], _buffers: object) -> None:
        start = request["start"]
        try:
            piece = self._files[request["group"]][request["name"]][start : start + PIECE]
        except (OSError, Unreadable) as error:
            self.send({"id": request["id"], "error": str(error)})
        else:
            self.send({"id": request["id"]}, [piece])
