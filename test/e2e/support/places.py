"""A folder that an output writes to, on this machine or in HDFS, as its users see it. HDFS is read with curl."""

import json
import os
import shutil
import uuid
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any
from urllib.parse import quote

from services.processes import run
from support.waiting import wait_until


def is_hidden(name: str) -> bool:
    return any(part.startswith(".") for part in name.split("/"))


def _rows_of(files: dict[str, bytes]) -> list[Any]:
    return [json.loads(line) for data in files.values() for line in data.splitlines()]


class Place(ABC):
    """Names are relative to the folder."""

    @abstractmethod
    def path(self, name: str) -> str: ...

    @abstractmethod
    def options(self, name: str, **more: Any) -> dict[str, Any]:
        """The gateway's options for an output at `name`."""

    @abstractmethod
    def all_names(self) -> list[str]:
        """Of every file at any depth, hidden ones too."""

    @abstractmethod
    def read(self, name: str) -> bytes: ...

    @abstractmethod
    def write(self, name: str, data: bytes) -> None: ...

    @abstractmethod
    def remove(self, name: str) -> None: ...

    def names(self) -> list[str]:
        return sorted(name for name in self.all_names() if not is_hidden(name))

    def files(self) -> dict[str, bytes]:
        return {name: self.read(name) for name in self.names()}

    def rows(self) -> list[Any]:
        """The JSON lines of all files, in the order of their names."""
        return _rows_of(self.files())

    def wait_for_rows(self, count: int) -> list[Any]:
        """A file that is being appended to can end in mid-row, so lines are counted before any is parsed."""

        def enough() -> list[Any] | None:
            files = self.files()
            return _rows_of(files) if sum(data.count(b"\n") for data in files.values()) >= count else None

        return wait_until(enough, f"{count} rows in the files")

    def staged(self) -> list[str]:
        """Hidden files, but for the note that an output has begun to write here."""
        return [name for name in self.all_names() if is_hidden(name) and not name.endswith(".began")]


class LocalPlace(Place):
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self.folder = folder

    def path(self, name: str) -> str:
        return f"{self.folder}/{name}"

    def options(self, name: str, **more: Any) -> dict[str, Any]:
        return {"type": "file", "path": self.path(name), **more}

    def all_names(self) -> list[str]:
        return [
            str(Path(folder, name).relative_to(self.folder))
            for folder, _, names in os.walk(self.folder)
            for name in names
        ]

    def read(self, name: str) -> bytes:
        return (self.folder / name).read_bytes()

    def write(self, name: str, data: bytes) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(data)

    def remove(self, name: str) -> None:
        path = self.folder / name
        shutil.rmtree(path) if path.is_dir() else path.unlink()


class HdfsPlace(Place):
    """The folder `files` in the home of a user of its own."""

    def __init__(self, address: str) -> None:
        self.address = address
        self.user = f"user-{uuid.uuid4().hex[:12]}"
        self.home = f"/user/{self.user}"

    def path(self, name: str) -> str:
        return f"{self.home}/files/{name}"

    def options(self, name: str, **more: Any) -> dict[str, Any]:
        return {"type": "hadoop", "url": self.address, "user_name": self.user, "path": self.path(name), **more}

    def url(self, path: str, operation: str) -> str:
        return f"{self.address}/webhdfs/v1{quote(path)}?op={operation}&user.name={self.user}"

    def curl(self, method: str, path: str, operation: str, *flags: object, **options: Any) -> bytes:
        return run("curl", "--silent", "--location", "--request", method, *flags, self.url(path, operation), **options)

    def all_names(self) -> list[str]:
        return self.names_in(self.path(""))

    def names_in(self, folder: str) -> list[str]:
        """Of the files at any depth in a folder, whose absolute path ends with a slash."""
        reply = json.loads(self.curl("GET", folder, "LISTSTATUS"))
        if reply.get("RemoteException", {}).get("exception") == "FileNotFoundException":
            return []
        names: list[str] = []
        for entry in reply["FileStatuses"]["FileStatus"]:
            name = entry["pathSuffix"]
            if entry["type"] == "DIRECTORY":
                names += [f"{name}/{inner}" for inner in self.names_in(f"{folder}{name}/")]
            else:
                names.append(name)
        return names

    def read(self, name: str) -> bytes:
        return self.curl("GET", self.path(name), "OPEN", "--fail")

    def write(self, name: str, data: bytes) -> None:
        self.curl("PUT", self.path(name), "CREATE&overwrite=true", "--fail", "--data-binary", "@-", input=data)

    def remove(self, name: str) -> None:
        self.curl("DELETE", self.path(name), "DELETE&recursive=true", "--fail")
