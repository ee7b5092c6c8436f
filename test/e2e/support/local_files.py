"""Files as the two ends of a job, for tests that need no server."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from support.feeds import NUMBERED


def as_lines(rows: Iterable[dict[str, Any]]) -> bytes:
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def append(file: Path, data: bytes) -> None:
    with file.open("ab") as opened:
        opened.write(data)


def rows_in(file: Path) -> list[dict[str, Any]]:
    """The whole lines of a file of JSON rows, which need not exist."""
    return [json.loads(line) for line in file.read_bytes().split(b"\n")[:-1]] if file.exists() else []


def from_file(path: str, schema: str = NUMBERED, **options: Any) -> dict[str, Any]:
    return {"type": "file", "path": path, "schema": schema, **options}


def to_file(path: str, **options: Any) -> dict[str, Any]:
    return {"type": "file", "path": path, **options}
