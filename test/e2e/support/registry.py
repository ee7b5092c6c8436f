"""A stand-in for Confluent's Schema Registry: the calls that wavegate and Confluent's Python client make."""

import base64
import json
import ssl
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote, urlsplit

from services.ports import HOST
from support.sockets import in_background

Reply = tuple[int, dict[str, Any]]


def refusal(code: int, message: str) -> Reply:
    return int(str(code)[:3]), {"error_code": code, "message": message}


def fields_of(entry: dict[str, Any]) -> list[dict[str, Any]]:
    schema = json.loads(entry["schema"])
    return list(schema.get("fields", [])) if isinstance(schema, dict) else []


class Registry:
    """`asked` lists the requests. While `outage` is set, that is every reply. `login` is "user:password".

    Of backward compatibility it checks one rule: a field that a version adds must have a default.
    """

    def __init__(self, tls: ssl.SSLContext | None = None, login: str | None = None) -> None:
        self.schemas: list[dict[str, Any]] = []  # an id is a position, from 1
        self.subjects: dict[str, list[int]] = {}
        self.asked: list[str] = []
        self.outage: Reply | None = None
        self._authorization = login and "Basic " + base64.b64encode(login.encode()).decode()
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"] or 0))
                status, reply = answer(self.command, urlsplit(self.path).path, body, self.headers["Authorization"])
                text = json.dumps(reply).encode()
                self.send_response(status)
                self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
                self.send_header("Content-Length", str(len(text)))
                self.end_headers()
                self.wfile.write(text)

            do_POST = do_GET

            def log_message(self, *arguments: Any, **named: Any) -> None:
                pass

        self._server = ThreadingHTTPServer((HOST, 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True, do_handshake_on_connect=False)
        self.url = f"{'https' if tls else 'http'}://{HOST}:{self._server.server_port}"
        in_background(self._server.serve_forever, 0.05)

    def add(self, subject: str, schema: object, **more: Any) -> int:
        """Adds a version, compatible or not, and returns its id."""
        return self._store(subject, {"schema": json.dumps(schema, indent=1), **more})

    def latest(self, subject: str) -> Any:
        return json.loads(self.schemas[self.subjects[subject][-1] - 1]["schema"])

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _store(self, subject: str, entry: dict[str, Any]) -> int:
        if entry not in self.schemas:
            self.schemas.append(entry)
        number, versions = self.schemas.index(entry) + 1, self.subjects.setdefault(subject, [])
        if number not in versions:
            versions.append(number)
        return number

    def _register(self, subject: str, request: dict[str, Any]) -> Reply:
        entry = {name: request[name] for name in ("schema", "references") if request.get(name)}
        if subject in self.subjects:
            known = {field["name"] for field in fields_of(self.schemas[self.subjects[subject][-1] - 1])}
            for field in fields_of(entry):
                if field["name"] not in known and "default" not in field:
                    return refusal(409, f"READER_FIELD_MISSING_DEFAULT_VALUE: {field['name']}")
        return 200, {"id": self._store(subject, entry)}

    def _version(self, subject: str, version: str) -> Reply:
        versions = self.subjects.get(subject, [])
        place = len(versions) if version == "latest" else int(version)
        if not 0 < place <= len(versions):
            return refusal(40402, "Version not found") if versions else refusal(40401, "Subject not found")
        number = versions[place - 1]
        return 200, {"subject": subject, "version": place, "id": number, **self.schemas[number - 1]}

    def _answer(self, method: str, path: str, body: bytes, authorization: str | None) -> Reply:
        self.asked.append(f"{method} {path}")
        if self.outage:
            return self.outage
        if authorization != self._authorization:
            return refusal(401, "Unauthorized")
        match [method, *map(unquote, path.strip("/").split("/"))]:
            case ["POST", "subjects", subject, "versions"]:
                return self._register(subject, json.loads(body))
            case ["GET", "subjects", subject, "versions", version]:
                return self._version(subject, version)
            case ["GET", "schemas", "ids", number] if 0 < int(number) <= len(self.schemas):
                return 200, self.schemas[int(number) - 1]
            case ["GET", "schemas", "ids", number]:
                return refusal(40403, f"Schema {number} not found")
        return refusal(404, "HTTP 404 Not Found")
