"""What an output must hold, given what was sent."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

# `id` counts up from 0, and `last` marks the row that ends a window.
SCHEMA = "tuple<int64 id, boolean last, rstring text>"
Row = dict[str, Any]
Commit = list[Row]


class BrokenPromise(AssertionError):
    """The gateway lost, repeated, changed or reordered rows, or showed part of a window."""


@dataclass
class Stretch:
    """Rows sent with no break between them. Those after the first `kept` may have been in flight at a break."""

    rows: list[Row] = field(default_factory=list)
    kept: int = 0


def rows_owed(stretches: Sequence[Stretch], outputs: Sequence[list[Commit]]) -> list[Row]:
    """Only the tail of a stretch is excused, and only past the last row that any output has."""
    found = {row["id"]: row for commits in outputs for commit in commits for row in commit}
    owed = []
    for stretch in stretches:
        reached = max((count for count, row in enumerate(stretch.rows, 1) if row["id"] in found), default=0)
        owed += stretch.rows[: max(stretch.kept, reached)]
        if reached > stretch.kept and not found[owed[-1]["id"]]["last"]:
            owed[-1] = {**owed[-1], "last": False}  # The break may have fallen between the row and its punctuation.
    return owed


def judge(name: str, commits: list[Commit], owed: list[Row], complete: bool) -> None:
    """An output holds the rows owed: all of them if `complete`, else some from the start."""
    rows = [row for commit in commits for row in commit]
    if not complete:
        newest = max((row["id"] for row in rows), default=-1)
        owed = [row for row in owed if row["id"] <= newest]
    counts = Counter(row["id"] for row in rows)
    forbid(name, "has rows more than once", [number for number, count in counts.items() if count > 1])
    forbid(name, "lacks rows", [row["id"] for row in owed if row["id"] not in counts])
    forbid(name, "has rows that were never sent", sorted(counts.keys() - {row["id"] for row in owed}))
    changed = [row["id"] for row, sent in zip(rows, owed, strict=True) if row != sent]
    forbid(name, "has rows changed, marked wrongly or out of order", changed)
    forbid(name, "showed part of a window, up to", [commit[-1]["id"] for commit in commits if not commit[-1]["last"]])


def forbid(name: str, fault: str, ids: list[int]) -> None:
    if ids:
        raise BrokenPromise(f"{name} {fault}: {ids[:10]}, {len(ids)} in all")
