"""Stand-ins for Streams' TCPSink and TCPSource operators. They know format `bin`; others go as bytes."""

import contextlib
import fcntl
import os
import select
import socket
import ssl
import struct
import sys
import termios
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from services.ports import HOST, free_port
from support.sockets import hang_up, in_background, receive_queue
from support.spl import handshake
from support.spl.binary import FINAL, WINDOW, Record, decode_records, encode_records
from support.spl.types import parse_type
from support.waiting import PATIENCE, wait_until

__all__ = ["FINAL", "WINDOW", "Record", "TcpSink", "TcpSource"]


class Operator:
    """What both operators share. The arguments are their parameters; `role` is the operator's, not the gateway's.

    A server listens from the start, unless `listening` is false. `refusals` holds the message of each failed
    handshake, and `offer`, the XML document, may be replaced.
    """

    def __init__(
        self,
        schema: str,
        role: Literal["server", "client"] = "server",
        confirm_wire_format: bool = False,
        punctuations: bool = True,
        has_delay_field: bool = False,
        listening: bool = True,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self.tls = tls
        self.schema = parse_type(schema)
        self.role = role
        self.confirm_wire_format = confirm_wire_format
        self.punctuations = punctuations
        self.has_delay_field = has_delay_field
        self.port = free_port()
        self.offer = handshake.document(self.schema, punctuations, has_delay_field)
        self.refusals: list[str] = []
        self.peer: socket.socket | None = None
        self._listener: socket.socket | None = None
        if role == "server" and listening:
            self.listen()

    def options(self, **more: Any) -> dict[str, Any]:
        """The gateway's end of this link, as a source or an output. An option given as None is left out."""
        address = {"host": HOST, "port": self.port} if self.role == "server" else {"listen": f"{HOST}:{self.port}"}
        options = {
            "type": "streams",
            **address,
            "schema": str(self.schema),
            "confirm_wire_format": True if self.confirm_wire_format else None,
            "punctuations": None if self.punctuations else False,
            "has_delay_field": True if self.has_delay_field else None,
            **more,
        }
        return {name: value for name, value in options.items() if value is not None}

    def encode(self, records: Iterable[Record]) -> bytes:
        return encode_records(self.schema, records, self.punctuations, self.has_delay_field)

    def listen(self) -> None:
        self._listener = socket.create_server((HOST, self.port), backlog=5)
        self._listener.settimeout(0.1)

    def stop_listening(self) -> None:
        listener, self._listener = self._listener, None
        if listener:
            hang_up(listener)

    def disconnect(self, reset: bool = False) -> None:
        """Ends the connection: in order, or with a reset that discards what is unsent."""
        peer, self.peer = self.peer, None
        if peer and reset:
            peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            peer.close()
        elif peer:
            peer.close()

    def close(self) -> None:
        self.stop_listening()
        self.disconnect()

    def try_to_connect(self) -> socket.socket | None:
        """One short attempt at a connection and its handshake."""
        peer = None
        with contextlib.suppress(OSError):
            if self.role == "client":
                peer = socket.create_connection((HOST, self.port))
            elif listener := self._listener:
                peer, _ = listener.accept()
            if peer:
                peer.settimeout(PATIENCE)
                peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if self.tls:
                    peer = self.tls.wrap_socket(peer, server_side=self.role == "server")
                if not self.confirm_wire_format or self._shake_hands(peer):
                    self.peer = peer
                    return peer
        if peer:
            peer.close()
        return None

    def _shake_hands(self, peer: socket.socket) -> bool:
        """In clear on the bare socket, even after TLS's own handshake."""
        with socket.socket(fileno=os.dup(peer.fileno())) as bare:
            bare.settimeout(PATIENCE)
            return self._confirm_wire_format(bare)

    def _confirm_wire_format(self, peer: socket.socket) -> bool:
        if self.role == "server":
            peer.sendall(handshake.offer(self.offer))
            refusal = handshake.receive_reply(peer)
        else:
            same = handshake.meaning(handshake.receive_offer(peer)) == handshake.meaning(self.offer)
            refusal = None if same else "the wire formats differ"
            peer.sendall(handshake.reply(refusal))
        if refusal is not None:
            self.refusals.append(refusal)
        return refusal is None


class TcpSink(Operator):
    """Sends to the gateway, on the test's own thread. Each call first waits for a connection, if there is none.

    It does not notice that the gateway has gone: call `disconnect` after a kill or a stop.
    """

    def options(self, **more: Any) -> dict[str, Any]:
        """A test is silent for as long as its other steps take, so that fails the job only if the test asks for it."""
        return super().options(**{"data_receive_timeout": 0, **more})

    def connect(self) -> socket.socket:
        return self.peer or wait_until(self.try_to_connect, "a connection with the gateway")

    def send(self, records: Iterable[Record]) -> None:
        """Sends rows and punctuations, such as [{"id": 1}, WINDOW]."""
        self.send_bytes(self.encode(records))

    def send_bytes(self, data: bytes) -> None:
        self.connect().sendall(data)

    def finish(self) -> None:
        """Sends the final punctuation, and closes for good."""
        self.send([FINAL])
        self.close()

    def unread(self) -> int:
        """How many of the bytes sent the gateway has yet to take from the kernel."""
        peer = self.connect()
        unsent = int.from_bytes(fcntl.ioctl(peer, termios.TIOCOUTQ, bytes(4)), sys.byteorder)
        return unsent + receive_queue(peer.getpeername(), peer.getsockname())

    def wait_until_read(self) -> None:
        wait_until(lambda: self.unread() == 0, "the gateway to read what was sent")


@dataclass
class Connection:
    """What a TcpSource got over one connection."""

    records: list[Record] = field(default_factory=list)
    data: bytearray = field(default_factory=bytearray)
    partial: bytes = b""  # the start of a record; a real TCPSource dies if the connection ends here
    ended: bool = False


class TcpSource(Operator):
    """Receives from the gateway in the background, over one connection after another, until a final punctuation.

    With `decodes` false it only keeps each connection's `data`.
    """

    def __init__(self, schema: str, decodes: bool = True, **parameters: Any) -> None:
        super().__init__(schema, **parameters)
        self._decodes = decodes
        self.connections: list[Connection] = []
        self._reading = threading.Event()
        self._closed = threading.Event()
        self._turn = threading.RLock()  # held for each read, so that a socket is never closed under one
        self.resume()
        in_background(self._serve)

    @property
    def records(self) -> list[Record]:
        """The rows and punctuations of all connections."""
        return [record for connection in self.connections for record in connection.records]

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [record for record in self.records if isinstance(record, dict)]

    def wait_for_records(self, count: int) -> list[Record]:
        wait_until(lambda: len(self.records) >= count, f"{count} records from the gateway")
        return self.records

    def wait_for_rows(self, count: int) -> list[dict[str, Any]]:
        wait_until(lambda: len(self.rows) >= count, f"{count} rows from the gateway")
        return self.rows

    def wait_until_disconnected(self) -> list[Record]:
        """Waits for the latest connection to end, and returns all records."""
        wait_until(lambda: self.connections and self.connections[-1].ended, "the connection to end")
        return self.records

    def wait_for_data(self) -> bytes:
        """Waits for the latest connection to end, and returns its bytes."""
        self.wait_until_disconnected()
        return bytes(self.connections[-1].data)

    def has_unread(self) -> bool:
        """Whether bytes wait in the kernel, as they do after a pause."""
        peer = self.peer
        return peer is not None and receive_queue(peer.getsockname(), peer.getpeername()) > 0

    def pause(self) -> None:
        """Stops reading, as a busy application does."""
        self._reading.clear()

    def resume(self) -> None:
        self._reading.set()

    def disconnect(self, reset: bool = False) -> None:
        with self._turn:
            super().disconnect(reset)

    def close(self) -> None:
        self._closed.set()
        super().close()

    def _serve(self) -> None:
        while not self._closed.wait(0.01):
            if peer := self.try_to_connect():
                connection = Connection()
                self.connections.append(connection)
                with contextlib.suppress(OSError):
                    self._receive(peer, connection)
                self.disconnect()
                connection.ended = True

    def _receive(self, peer: socket.socket, connection: Connection) -> None:
        readable = select.poll()
        with self._turn:
            if self.peer is peer:  # The test may have closed it already.
                readable.register(peer, select.POLLIN)
        while self.peer is peer and not self._closed.is_set():
            if not (self._reading.wait(0.05) and readable.poll(50) and self._reading.is_set()):
                continue
            with self._turn:
                if not (data := peer.recv(1 << 20)):
                    return
            connection.data += data
            if not self._decodes:
                continue
            pending = connection.partial + data
            records, connection.partial = decode_records(self.schema, pending, self.punctuations, self.has_delay_field)
            connection.records += records
            if FINAL in records:
                self.close()
