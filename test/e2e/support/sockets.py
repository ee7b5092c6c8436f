"""Blocking sockets on threads, for the stand-ins and the proxy."""

import contextlib
import re
import socket
import threading
from collections.abc import Callable
from pathlib import Path


def in_background(work: Callable[..., object], *arguments: object) -> threading.Thread:
    """Runs `work` on a thread, which ends quietly when a socket that it uses is closed."""

    def until_closed() -> None:
        with contextlib.suppress(OSError):
            work(*arguments)

    thread = threading.Thread(target=until_closed, daemon=True)
    thread.start()
    return thread


def receive_exactly(peer: socket.socket, size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        if not (part := peer.recv(size - len(data))):
            raise ConnectionError(f"the connection ended after {len(data)} of {size} bytes")
        data += part
    return bytes(data)


def hang_up(peer: socket.socket) -> None:
    """Closes a socket, and wakes any thread that is blocked on it."""
    with contextlib.suppress(OSError):
        peer.shutdown(socket.SHUT_RDWR)
    peer.close()


def receive_queue(local: tuple[str, int], remote: tuple[str, int]) -> int:
    """The bytes that wait in the kernel for whichever process holds this end of a loopback connection."""
    ends = rf":{local[1]:04X} \w+:{remote[1]:04X} \w\w \w+:(\w+)"
    for _ in range(3):  # The listing can skip a line while other sockets come and go.
        if found := re.search(ends, Path("/proc/net/tcp").read_text()):
            return int(found[1], 16)
    raise ConnectionError("the other end of the connection is gone")
