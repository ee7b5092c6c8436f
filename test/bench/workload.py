"""A shape's rows as ready-made files, and the checks that a program's output holds them."""

import gzip
import itertools
import json
import mmap
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import cache, cached_property
from pathlib import Path
from random import Random
from typing import Any

from bench.shapes import Row, Shape
from support.spl.binary import FINAL, WINDOW, decode_records, encode_records
from support.spl.types import parse_type

SAMPLE_SIZE = 5000


class WrongOutput(Exception):
    """A run does not count."""


@cache
def distinct_rows(schema: str, make_row: Callable[[int, Random], Row], count: int) -> tuple[list[bytes], list[Row]]:
    """Each row as a `bin` record, and as it should be read from JSON."""
    row_type, random = parse_type(schema), Random(1)
    tuples = [encode_records(row_type, [{"id": number, **make_row(number, random)}]) for number in range(count)]
    records, _ = decode_records(row_type, b"".join(tuples))
    return tuples, [record for record in records if isinstance(record, dict)]


class Workload:
    """The files lie in `folder`, and are written when first asked for."""

    def __init__(self, shape: Shape, count: int, folder: Path) -> None:
        self.shape = shape
        self.count = count
        self.folder = folder
        self.sample_step = max(1, count // SAMPLE_SIZE)
        self._type = parse_type(shape.schema)
        self.tuples, self.rows = distinct_rows(shape.schema, shape.make_row, min(count, shape.distinct_rows))

    def like(self, shape: Shape, count: int | None = None) -> "Workload":
        """Another workload, which is deleted with this one."""
        return Workload(shape, count or self.count, Path(tempfile.mkdtemp(dir=self.folder)))

    @cached_property
    def bin_file(self) -> Path:
        """What a TCPSink sends, with its window punctuations and the final one."""
        tuples = iter(self._repeated(self.tuples))
        window_end, final = (encode_records(self._type, [mark]) for mark in (WINDOW, FINAL))
        with (self.folder / "rows.bin").open("wb") as file:
            while window := list(itertools.islice(tuples, self.shape.window)):
                file.writelines([*window, window_end])
            file.write(final)
        return Path(file.name)

    @cached_property
    def json_file(self) -> Path:
        """One message a line, after its key and a tab if the shape has a key."""

        def line(row: Row) -> str:
            key = f"{row[self.shape.key]}\t" if self.shape.key else ""
            return key + json.dumps(row, separators=(",", ":"), ensure_ascii=False)

        return self._write_lines("rows.jsonl", line)

    @cached_property
    def csv_file(self) -> Path:
        """Only for flat rows whose text needs no quotes."""

        def line(row: Row) -> str:
            return ",".join(value if isinstance(value, str) else json.dumps(value) for value in row.values())

        return self._write_lines("rows.csv", line)

    @cached_property
    def gzip_file(self) -> Path:
        with self.bin_file.open("rb") as plain, gzip.open(self.folder / "rows.bin.gz", "wb", compresslevel=6) as packed:
            shutil.copyfileobj(plain, packed)
        return self.folder / "rows.bin.gz"

    @cached_property
    def spl_csv_file(self) -> Path:
        """Streams' own csv, without punctuations. Only for flat rows of numbers, booleans, strings and timestamps."""

        def field(kind: str, value: Any) -> str:
            if kind != "timestamp":
                return json.dumps(value, ensure_ascii=False)
            return f"({int(datetime.fromisoformat(value[:19] + 'Z').timestamp())},{int(value[20:29])},0)"

        kinds = [member.kind for member in self._type.members]
        return self._write_lines("rows.spl.csv", lambda row: ",".join(map(field, kinds, row.values())))

    def check_json(self, file: Path) -> None:
        """Checks the number of lines, and the values of a sample. Then deletes the file."""
        found = 0
        with file.open("rb") as lines:
            for found, line in enumerate(lines, 1):
                if found % self.sample_step == 0 and (row := json.loads(line)) != self.rows[row["id"]]:
                    raise WrongOutput(f"expected {self.rows[row['id']]}, found {row}")
        file.unlink()
        if found != self.count:
            raise WrongOutput(f"expected {self.count} rows, found {found}")

    def check_csv(self, file: Path) -> None:
        """Checks that the lines are those of `csv_file`, in whatever order they came. Then deletes the file."""
        with file.open("rb") as found, self.csv_file.open("rb") as expected:
            if Counter(found) != Counter(expected):
                raise WrongOutput(f"{file} does not hold the rows")
        file.unlink()

    def check_bin(self, file: Path) -> None:
        """Checks every byte of every tuple, in whatever order they came. Then deletes the file."""
        found = Counter[bytes]()
        with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, prot=mmap.PROT_READ) as data:
            at = 0
            while at < len(data):
                is_window = data[at] == WINDOW.value
                size = 1 if is_window else len(self.tuples[int.from_bytes(data[at + 1 : at + 9])])
                found[data[at : at + size]] += 1
                at += size
        file.unlink()
        expected = Counter(self._repeated(self.tuples))
        if self.shape.marked:
            expected[bytes([WINDOW.value])] = -(-self.count // self.shape.window)
        if found != expected:
            missing, extra = (expected - found).total(), (found - expected).total()
            raise WrongOutput(f"{missing} records are missing, and {extra} were not expected")

    def _repeated(self, records: list[bytes]) -> Iterable[bytes]:
        return itertools.islice(itertools.cycle(records), self.count)

    def _write_lines(self, name: str, line: Callable[[Row], str]) -> Path:
        with (self.folder / name).open("wb") as file:
            file.writelines(self._repeated([f"{line(row)}\n".encode() for row in self.rows]))
        return Path(file.name)
