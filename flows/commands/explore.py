"""Serve a store's findings, documents and words as web pages, on this machine only. It prints the address to open."""

import errno
import logging
import os
import secrets
import socket
import sys
import threading
import webbrowser
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from saliency_ops.basics.errors import InputError
from saliency_ops.flows.options import add_config, add_options, read_settings
from saliency_ops.tasks.runtime import notice
from saliency_ops.tasks.runtime.janitor import scratch_folder
from saliency_ops.tasks.settings import Stored
from saliency_ops.tasks.store import Store

_HOST, _USUAL_PORT = "127.0.0.1", 8642
_LONGEST_ADDRESS = 2**21  # bytes. An edited text is part of its page's address


def configure(parser: ArgumentParser) -> None:
    add_options(parser, Stored)
    add_config(parser)
    parser.add_argument("--port", metavar="N", type=int, help=f"0 for any (default: {_USUAL_PORT} if it is free)")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.add_argument(
        "--allow-code", action="store_true", help="let an edit load a model that is a function, a pickle or has code"
    )


def run(arguments: Namespace) -> None:
    store, token = Store.existing(read_settings(arguments, Stored).store), secrets.token_urlsafe(24)

    from waitress.server import create_server

    from saliency_ops.tasks.explorer import create_app
    from saliency_ops.tasks.explorer.deciding import wait_for_reports

    logging.getLogger("waitress").setLevel(logging.ERROR)  # it warns of each request that waits its turn
    with _listening(arguments.port) as listener, scratch_folder(".saliency-explore-") as scratch:
        app = create_app(store, token, arguments.allow_code)
        server = create_server(app, sockets=[listener], threads=8, max_request_header_size=_LONGEST_ADDRESS)
        print(address := f"http://{_HOST}:{listener.getsockname()[1]}/?token={token}", flush=True)
        notice("Whoever has that address on this machine can read the store's texts. Ctrl-C stops the explorer.")
        if not arguments.no_browser and (sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()):
            # Through a file of our own, since other users can see the arguments of the browser's process.
            (opener := scratch.folder / "open.html").write_text(
                f'<meta http-equiv="refresh" content="0;url={address}">'
            )
            threading.Thread(target=webbrowser.open, args=[opener.as_uri()], daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.run()
        wait_for_reports()


def _listening(port: int | None) -> socket.socket:
    try:
        return socket.create_server((_HOST, _USUAL_PORT if port is None else port))
    except (OSError, OverflowError) as error:
        if port is None and getattr(error, "errno", None) == errno.EADDRINUSE:
            return socket.create_server((_HOST, 0))
        raise InputError(
            f"The port {port or _USUAL_PORT} cannot be used: {error}. Give --port another, or 0."
        ) from None
