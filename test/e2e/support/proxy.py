"""A proxy that puts faults between the gateway and a real server, and leaves the server's other clients alone."""

import contextlib
import re
import socket
import struct
import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from services.ports import HOST, free_port
from support.sockets import hang_up, in_background, receive_exactly
from support.waiting import wait_until


class Request(IntEnum):
    PRODUCE = 0
    FETCH = 1
    LIST_OFFSETS = 2
    METADATA = 3
    OFFSET_COMMIT = 8
    FIND_COORDINATOR = 10
    JOIN_GROUP = 11
    INIT_PRODUCER_ID = 22
    ADD_PARTITIONS_TO_TXN = 24
    END_TXN = 26


@dataclass
class Fault:
    kind: Literal["stall_before", "stall_after", "drop_reply"]
    request: Request
    skip: int
    struck: bool = False

    def wait(self) -> None:
        wait_until(lambda: self.struck, f"the fault at a {self.request.name} request")


Awaited = dict[bytes, tuple[int, Fault | None]]


class Proxy(ABC):
    """`requests` counts them by kind."""

    def __init__(self, broker: str) -> None:
        host, port = broker.rsplit(":", 1)
        self._broker = (host, int(port))
        self._port = free_port()
        self.address = f"{HOST}:{self._port}"
        self.requests: Counter[int] = Counter()
        self._faults: list[Fault] = []
        self._sockets: list[socket.socket] = []
        self._lock = threading.Lock()
        self._flowing = threading.Event()
        self.resume()
        self._listen()

    def stall(self) -> None:
        """Forwards nothing more in either direction, but keeps connections open and accepts new ones."""
        self._flowing.clear()

    def resume(self) -> None:
        self._flowing.set()

    def cut(self) -> None:
        """Closes every connection. What a stall was holding back is lost."""
        with self._lock:
            while self._sockets:
                hang_up(self._sockets.pop())

    @contextlib.contextmanager
    def outage(self) -> Iterator[None]:
        """Looks like a dead broker while the block lasts: connections are cut, and new ones refused."""
        self.close()
        yield
        self._listen()

    def stall_before(self, request: Request, skip: int = 0) -> Fault:
        """Stalls at the next such request but `skip`, which the broker does not see."""
        return self._arm(Fault("stall_before", request, skip))

    def stall_after(self, request: Request, skip: int = 0) -> Fault:
        """Stalls once the broker has carried out such a request, before the client hears of it."""
        return self._arm(Fault("stall_after", request, skip))

    def drop_reply(self, request: Request, skip: int = 0) -> Fault:
        """Lets the broker carry out such a request, and closes that connection instead of replying."""
        return self._arm(Fault("drop_reply", request, skip))

    def close(self) -> None:
        hang_up(self._listener)
        self._acceptor.join()
        self.cut()
        self.resume()

    def _arm(self, fault: Fault) -> Fault:
        self._faults.append(fault)
        return fault

    def _listen(self) -> None:
        self._listener = socket.create_server((HOST, self._port))
        self._acceptor = in_background(self._accept)

    def _accept(self) -> None:
        while True:
            client, _ = self._listener.accept()
            try:
                broker = socket.create_connection(self._broker)
            except OSError:
                hang_up(client)
                continue
            for side in (client, broker):
                side.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self._lock:
                self._sockets += [client, broker]
            awaited: Awaited = {}  # by correlation id
            in_background(self._forward_requests, client, broker, awaited)
            in_background(self._forward_replies, broker, client, awaited)

    def _count(self, request: int) -> Fault | None:
        """Notes a request, and returns the fault that is due at it."""
        with self._lock:
            self.requests[request] += 1
            matching = [fault for fault in self._faults if fault.request == request]
            for fault in matching:
                fault.skip -= 1
            return next((fault for fault in matching if fault.skip == -1), None)

    @abstractmethod
    def _forward_requests(self, client: socket.socket, broker: socket.socket, awaited: Awaited) -> None: ...

    def _forward_replies(self, broker: socket.socket, client: socket.socket, awaited: Awaited) -> None:
        """This suits a protocol with one request at a time, whose fault is awaited under an empty key."""
        with closing_both(client, broker):
            while data := broker.recv(1 << 16):
                _, fault = awaited.pop(b"", (0, None))
                if fault and fault.kind == "drop_reply":
                    fault.struck = True
                    return
                self._flowing.wait()
                client.sendall(data)


class SqlProxy(Proxy):
    """For PostgreSQL or MariaDB, without TLS. The only request that it knows is a COMMIT, as Request.END_TXN."""

    COMMIT = re.compile(rb"[\0\x03]COMMIT(\0|$)", re.IGNORECASE)

    def _forward_requests(self, client: socket.socket, broker: socket.socket, awaited: Awaited) -> None:
        with closing_both(client, broker):
            while data := client.recv(1 << 16):
                fault = self._count(Request.END_TXN) if len(data) < 100 and self.COMMIT.search(data) else None
                awaited[b""] = (Request.END_TXN, fault)
                if fault and fault.kind == "stall_before":
                    self.stall()
                    fault.struck = True
                self._flowing.wait()
                broker.sendall(data)


class KafkaProxy(Proxy):
    """Advertises itself as the broker, so clients that start at `address` stay on it."""

    def _forward_requests(self, client: socket.socket, broker: socket.socket, awaited: Awaited) -> None:
        with closing_both(client, broker):
            while True:
                frame = _receive_frame(client)
                request = int.from_bytes(frame[4:6])
                fault = self._count(request)
                awaited[frame[8:12]] = (request, fault)
                if fault and fault.kind == "stall_before":
                    self.stall()
                    fault.struck = True
                self._flowing.wait()
                broker.sendall(frame)

    def _forward_replies(self, broker: socket.socket, client: socket.socket, awaited: Awaited) -> None:
        with closing_both(client, broker):
            while True:
                frame = _receive_frame(broker)
                request, fault = awaited.pop(frame[4:8])
                if fault and fault.kind == "stall_after":
                    self.stall()
                if fault:
                    fault.struck = True
                if fault and fault.kind == "drop_reply":
                    return
                self._flowing.wait()
                client.sendall(self._advertise(frame) if request in NAMES_BROKERS else frame)

    def _advertise(self, reply: bytes) -> bytes:
        """Every version of these replies has the port straight after the host's name."""
        host, port = self._broker
        return reply.replace(host.encode() + struct.pack(">i", port), host.encode() + struct.pack(">i", self._port))


NAMES_BROKERS = (Request.METADATA, Request.FIND_COORDINATOR)


def _receive_frame(peer: socket.socket) -> bytes:
    size = receive_exactly(peer, 4)
    return size + receive_exactly(peer, int.from_bytes(size))


@contextlib.contextmanager
def closing_both(*sides: socket.socket) -> Iterator[None]:
    try:
        yield
    finally:
        for side in sides:
            hang_up(side)
