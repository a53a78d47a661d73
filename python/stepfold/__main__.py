"""`python -m stepfold` serves the whole site to this computer alone."""

import argparse
import contextlib
import webbrowser
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from ._site import SITE


class Handler(SimpleHTTPRequestHandler):
    # A browser refuses these under another type, and Windows' registry often gives one.
    extensions_map = {".js": "text/javascript", ".wasm": "application/wasm", ".css": "text/css"}

    def log_message(self, format: str, *args: object) -> None:
        pass


def main() -> None:
    parser = argparse.ArgumentParser("python -m stepfold", description="Serves stepfold to this computer alone.")
    parser.add_argument("--port", type=int, default=8642, help="the browser keeps your work by port (default: 8642)")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    options = parser.parse_args()
    try:
        server = ThreadingHTTPServer(("127.0.0.1", options.port), partial(Handler, directory=str(SITE)))
    except (OSError, OverflowError) as error:
        parser.exit(1, f"Port {options.port} cannot be used ({error}). Choose another with --port.\n")
    address = f"http://127.0.0.1:{server.server_port}/"
    print(f"stepfold is at {address} until you press Ctrl+C.", flush=True)
    if not options.no_browser:
        webbrowser.open(address)
    with server, contextlib.suppress(KeyboardInterrupt):
        server.serve_forever()


if __name__ == "__main__":
    main()
