"""Writes work into the site's portable/page.html, as www/js/portable/save-page.js does for Share."""

import json
from base64 import b64encode

from ._errors import Unreadable
from ._site import SITE, packed, packed_site
from ._work import Work

# As base64, more would near the longest text that a browser can hold.
MOST_BYTES = 256 << 20


def page_of(work: Work) -> str:
    if sum(len(file) for file in work.files.values()) > MOST_BYTES:
        raise Unreadable(f"A page holds up to {MOST_BYTES >> 20} MiB of data. Open this in `python -m stepfold`.")
    content = {
        "work": work.opening,
        "files": {name: b64encode(packed(file[:])).decode() for name, file in work.files.items()},
        "site": {path: b64encode(file).decode() for path, file in packed_site().items()},
    }
    # With no `<` in it, no text of the user's can end the element that holds it.
    text = json.dumps(content).replace("<", "\\u003c")
    return (SITE / "portable/page.html").read_text(encoding="utf-8").replace('"CONTENT"', text)
