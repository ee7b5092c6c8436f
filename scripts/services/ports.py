"""Loopback ports that nobody else takes between choosing one and binding it."""

import fcntl
import os
import socket
import tempfile
from pathlib import Path

HOST = "127.0.0.1"

# The kernel's own choices start at 32768. A process keeps others from a port by locking that byte of a common file.
_candidates = iter(range(20000, 32768))
_claims = (Path(tempfile.gettempdir()) / f"wavegate-ports-{os.getuid()}").open("a")


def free_port() -> int:
    """A port that stays this process's own until it ends, so a server can leave it and come back."""
    for port in _candidates:
        try:
            fcntl.lockf(_claims, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, port)
            with socket.socket() as probe:
                probe.bind((HOST, port))
        except OSError:
            continue
        return port
    raise RuntimeError("no port is free")
