"""On PYTHONPATH, this stops every Python process from reaching past loopback, and notes each try in $GUARD_LOG."""

import os
import socket
import sys

HARMLESS = ("None", "", "localhost", "::1", "::", "0.0.0.0", socket.gethostname())


def guard(event, details):
    match event, details:
        case ("socket.connect" | "socket.sendto", (_, (host, *_))) | ("socket.getaddrinfo", (host, *_)):
            name = os.fsdecode(host) if host else str(host)
            if name not in HARMLESS and not name.startswith("127."):
                with open(os.environ["GUARD_LOG"], "a") as log:  # noqa: PTH123
                    log.write(f"{name} from {sys.argv[:1]}\n")
                raise PermissionError(f"{name} is not this machine")


sys.addaudithook(guard)
