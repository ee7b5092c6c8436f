"""A stand-in for the server that knows where named Streams operators listen."""

import base64
import json
import ssl
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from services.ports import HOST
from support.sockets import in_background

USER, PASSWORD = "streamsadmin", "pass:wörd@1"
PATH = "/api/endpoints/job/Default/endpoint/feed"


class NameServer:
    """Answers a GET from `replies`, which holds a status and a body for each path. `asked` lists the paths."""

    def __init__(self, tls: ssl.SSLContext | None) -> None:
        self.replies: dict[str, tuple[int, bytes]] = {}
        self.asked: list[str] = []
        self._https = tls is not None
        owner = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                status, body = owner._answer(self.path, self.headers["Authorization"])
                self.send_response(status)
                self.send_header("Content-Length", str(len(body)))
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.write(body)

        self._server = ThreadingHTTPServer((HOST, 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True, do_handshake_on_connect=False)
        in_background(self._server.serve_forever, 0.05)

    def register(self, port: int, path: str = PATH) -> None:
        self.replies[path] = 200, json.dumps({"canonicalName": HOST, "port": port, "protocol": "TCP"}).encode()

    def options(self, **more: Any) -> dict[str, Any]:
        """The gateway's `name_server`."""
        address = {"host": HOST, "port": self._server.server_port, "https": self._https}
        return {**address, "user_name": USER, "password": PASSWORD, **more}

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, path: str, authorization: str | None) -> tuple[int, bytes]:
        self.asked.append(path)
        if authorization != "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode():
            return 401, b""
        return self.replies.get(path, (404, b""))
