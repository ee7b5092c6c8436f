"""Bytes captured from IBM's own operators. They lie outside the repository, and tests skip without them."""

import json
from pathlib import Path

import pytest

from support.gateway import ROOT
from support.streams import FINAL, WINDOW, Record

VECTORS = ROOT.parent / "shared/streams/vectors"

needs_vectors = pytest.mark.skipif(not VECTORS.is_dir(), reason=f"the golden vectors are not in {VECTORS}")
each_vector = pytest.mark.parametrize(
    "vector", [pytest.param(case, id=case.name) for case in sorted(VECTORS.glob("[0-9]*"))]
)


def expected_records(vector: Path) -> list[Record]:
    """A case's rows, with its punctuations in their places."""
    records: list[Record] = [json.loads(line) for line in (vector / "expected.jsonl").read_bytes().split(b"\n")[:-1]]
    for line in reversed((vector / "marks.txt").read_text().splitlines()):
        rows_before, kind = line.split()
        records.insert(int(rows_before), WINDOW if kind == "window" else FINAL)
    return records


def has_delay_field(vector: Path) -> bool:
    parameters = vector / "params.txt"
    return parameters.exists() and "hasDelayField=true" in parameters.read_text()
