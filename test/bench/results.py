"""What the comparisons measured, and the tables of its details."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from bench.measure import Cost, Latency, Measurement, Rest


@dataclass(frozen=True)
class Result:
    rows: int
    programs: dict[str, Measurement]


Results = Mapping[str, Result]  # by the comparison's name

HEADINGS = {
    Cost: ["CPU ns a row", "Rows a second", "Peak MiB", "CPU ÷ the first's", "Time ÷ the first's"],
    Latency: ["Median ms", "p99 ms"],
    Rest: ["Resident MiB", "Peak MiB", "CPU, of one core"],
}


def markdown_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def markdown_table(headings: Sequence[str], alignment: str, rows: Iterable[Sequence[str]]) -> str:
    """`alignment` has an l or an r for each column."""
    rule = "".join("|--:" if side == "r" else "|---" for side in alignment) + "|"
    return "\n".join([markdown_row(headings), rule, *map(markdown_row, rows)])


def figures(measured: Measurement, first: Measurement, rows: int) -> list[str]:
    if isinstance(measured, Latency):
        return [f"{measured.median_ms:.1f}", f"{measured.p99_ms:.1f}"]
    if isinstance(measured, Rest):
        return [f"{measured.resident_mib:.1f}", f"{measured.peak_mib:.1f}", f"{measured.cpu_percent:.2f}%"]
    assert isinstance(first, Cost)
    own = [f"{measured.cpu_seconds * 1e9 / rows:,.0f}", f"{rows / measured.seconds:,.0f}", f"{measured.peak_mib:.0f}"]
    ratios = [f"{measured.cpu_seconds / first.cpu_seconds:.2f}", f"{measured.seconds / first.seconds:.2f}"]
    return [*own, *(["", ""] if measured is first else ratios)]


def detail_rows(name: str, result: Result) -> Iterator[list[str]]:
    first = next(iter(result.programs.values()))
    for program, measured in result.programs.items():
        place = [name, f"{result.rows:,}"] if measured is first else ["", ""]
        yield [*place, program, *figures(measured, first, result.rows)]


def detail_tables(results: Results) -> Iterator[str]:
    """One for each kind of measurement."""
    for kind, headings in HEADINGS.items():
        names = [name for name, result in results.items() if isinstance(next(iter(result.programs.values())), kind)]
        if rows := [row for name in names for row in detail_rows(name, results[name])]:
            yield markdown_table(["Comparison", "Rows", "Program", *headings], "lrl" + "r" * len(headings), rows)
