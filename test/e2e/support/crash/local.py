"""Files on this machine as ends of the job."""

import gzip
import random
from pathlib import Path
from typing import Any

from support.crash.checker import Output, Source
from support.crash.verdict import SCHEMA, Commit, Row
from support.gateway import Gateway
from support.local_files import as_lines, from_file, rows_in, to_file

WINDOW_ROWS = 23


class FileSource(Source):
    """Files that grow and multiply, some of them compressed. Nothing is ever excused."""

    runs_finish = True

    def __init__(self, folder: Path) -> None:
        super().__init__()
        folder.mkdir()
        self.folder = folder
        self._unwritten: list[Row] = []
        self._writes = 0
        (folder / "0").touch()

    def options(self) -> dict[str, Any]:
        return from_file(f"{self.folder}/*", SCHEMA)

    def marking(self) -> dict[str, Any]:
        return {"mark_end_of_wave": "record_count", "record_count": WINDOW_ROWS}

    def ends_window(self, row_id: int, chance: random.Random) -> bool:
        return (row_id + 1) % WINDOW_ROWS == 0

    def send(self, rows: list[Row], gateway: Gateway) -> None:
        """The end of the input ends a wave, so the files only ever show whole windows."""
        self._unwritten += rows
        count = len(self._unwritten) - len(self._unwritten) % WINDOW_ROWS
        windows, self._unwritten = self._unwritten[:count], self._unwritten[count:]
        number = self._writes // 10
        file, draft = self.folder / f"{number:06}", self.folder / ".draft"
        data = gzip.compress(as_lines(windows), 1) if number % 2 else as_lines(windows)
        draft.write_bytes((file.read_bytes() if file.exists() else b"") + data)
        draft.rename(file)
        self._writes += 1
        self.stretches[0].rows += windows
        self.stretches[0].kept += count


class LiveFileOutput(Output):
    """A reader can meet a commit that is still being appended, so only whole windows count."""

    def __init__(self, file: Path) -> None:
        self.file = file

    def options(self) -> dict[str, Any]:
        return to_file(str(self.file))

    def commits(self) -> list[Commit]:
        rows = rows_in(self.file)
        while rows and not rows[-1]["last"]:
            rows.pop()
        return [rows] if rows else []
