"""Stands between the gateway and a real NameNode and DataNode, and does harm on request."""

import contextlib
import enum
import json
import re
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from services.ports import HOST

TO_DATANODE = "/datanode"
TOKEN = "IAAEdGVzdAR0b2tlbg"  # Each redirect carries it, as those of a secure cluster do.


class Harm(enum.Enum):
    DROP_REPLY = enum.auto()  # The server does the work, and the connection closes.
    STALL_BEFORE = enum.auto()  # The server never hears of it, and no reply comes.
    STALL_AFTER = enum.auto()  # The server does the work, and no reply comes.
    SAY_FALSE = enum.auto()  # The server never hears of it, and the reply is 200 with `false`.
    CUT_UPLOAD = enum.auto()  # Half is stored, the connection closes, and the file's lease is never given back.
    SHORTEN_UPLOAD = enum.auto()  # Half is stored, and the reply says that all is well.
    QUOTE_REQUEST = enum.auto()  # The server never hears of it, and the reply is an error that quotes the URL.
    MEDDLE = enum.auto()  # The server does the work, and something else happens before the reply.


@dataclass
class Fault:
    harm: Harm
    operation: str
    path: re.Pattern[str]
    struck: bool = False


class WebHdfsProxy:
    """An upload is harmed on its way to the DataNode, and any other operation on its way to the NameNode."""

    def __init__(self, address: str) -> None:
        self.name_node = urlsplit(address).netloc
        self.data_node = ""
        self.is_standby = False
        self.is_down = False
        self.operations: list[tuple[str, str]] = []
        self.leased: set[str] = set()
        self.meddle: Callable[[], None] = lambda: None
        self.closing = threading.Event()
        self._faults: list[Fault] = []
        self.tls: ssl.SSLContext | None = None
        self._server = ThreadingHTTPServer((HOST, 0), self._serve)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def address(self) -> str:
        return f"{'https' if self.tls else 'http'}://{HOST}:{self._server.server_port}"

    def _serve(self, peer: socket.socket, *arguments: Any) -> Any:
        """The gateway may be killed at any moment, or refuse the certificate."""
        tls = self.tls
        with contextlib.suppress(OSError), tls.wrap_socket(peer, server_side=True) if tls else peer as connection:
            _Handler(self, connection, *arguments)

    def harm(self, harm: Harm, operation: str, path: str = "") -> Fault:
        """Strikes once, at the next such operation on a path that the regular expression is found in."""
        self._faults.append(Fault(harm, operation, re.compile(path)))
        return self._faults[-1]

    def after(self, operation: str, path: str, meddle: Callable[[], None]) -> Fault:
        self.meddle = meddle
        return self.harm(Harm.MEDDLE, operation, path)

    @contextlib.contextmanager
    def outage(self) -> Iterator[None]:
        self.is_down = True
        try:
            yield
        finally:
            self.is_down = False

    def close(self) -> None:
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def take_harm(self, operation: str, path: str) -> Harm | None:
        self.operations.append((operation, path))
        for fault in self._faults:
            if not fault.struck and fault.operation == operation and fault.path.search(path):
                return fault.harm
        return None

    def note_struck(self, harm: Harm | None) -> None:
        for fault in self._faults:
            if not fault.struck and fault.harm is harm:
                fault.struck = True
                return


class _Handler(BaseHTTPRequestHandler):
    def __init__(self, proxy: WebHdfsProxy, *arguments: Any) -> None:
        self.proxy = proxy
        super().__init__(*arguments)

    def log_message(self, *_: object) -> None:
        pass

    def serve(self) -> None:
        proxy, is_data = self.proxy, self.path.startswith(TO_DATANODE)
        target = self.path.removeprefix(TO_DATANODE).replace(f"delegation={TOKEN}&", "")
        path, operation = unquote(urlsplit(target).path), parse_qs(urlsplit(target).query)["op"][0]
        body = self._read_body()
        if proxy.is_down:
            return
        if proxy.is_standby and not is_data:
            self._refuse("StandbyException", "Operation category WRITE is not supported in state standby")
        elif is_data and path in proxy.leased:
            self._refuse("AlreadyBeingCreatedException", f"Failed to CREATE_FILE {path}: another client has the lease")
        else:
            is_last_step = is_data or operation not in ("CREATE", "APPEND")
            harm = proxy.take_harm(operation, path) if is_last_step else None
            self._pass_on(proxy.data_node if is_data else proxy.name_node, target, body, harm, path)

    do_GET = do_PUT = do_POST = do_DELETE = serve

    def _read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks: list[bytes] = []
        while not chunks or chunks[-1]:
            if not (size := self.rfile.readline()):
                raise ConnectionResetError
            chunks.append(self.rfile.read(int(size, 16)))
            self.rfile.readline()
        return b"".join(chunks)

    def _pass_on(self, server: str, target: str, body: bytes, harm: Harm | None, path: str) -> None:
        if harm in (Harm.CUT_UPLOAD, Harm.SHORTEN_UPLOAD):
            body = body[: len(body) // 2]
        if harm is Harm.CUT_UPLOAD:
            self.proxy.leased.add(path)
        if harm is Harm.QUOTE_REQUEST:
            self.proxy.note_struck(harm)
            self._refuse("IOException", f"Failed to serve {self.path}")
            return
        reply: tuple[int, bytes, str | None] = (HTTPStatus.OK, b'{"boolean":false}', None)
        if harm not in (Harm.STALL_BEFORE, Harm.SAY_FALSE):
            with contextlib.closing(HTTPConnection(server)) as connection:
                connection.request(self.command, target, body, {"Content-Type": "application/octet-stream"})
                response = connection.getresponse()
                reply = (response.status, response.read(), response.getheader("Location"))
        if harm is Harm.MEDDLE:
            self.proxy.meddle()
        self.proxy.note_struck(harm)
        if harm in (Harm.STALL_BEFORE, Harm.STALL_AFTER):
            self.proxy.closing.wait()
        elif harm not in (Harm.DROP_REPLY, Harm.CUT_UPLOAD):
            self._reply(*reply)

    def _refuse(self, exception: str, message: str) -> None:
        reply = {"RemoteException": {"exception": exception, "message": message}}
        self._reply(HTTPStatus.FORBIDDEN, json.dumps(reply).encode(), None)

    def _reply(self, status: int, body: bytes, location: str | None) -> None:
        self.send_response(status)
        if location and status == HTTPStatus.TEMPORARY_REDIRECT:
            parts = urlsplit(location)
            self.proxy.data_node = parts.netloc
            self.send_header(
                "Location", f"{self.proxy.address}{TO_DATANODE}{parts.path}?delegation={TOKEN}&{parts.query}"
            )
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
