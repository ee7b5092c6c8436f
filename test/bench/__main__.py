"""Times wavegate beside its peers against a real broker, and prints the medians as a Markdown table."""

import argparse
import contextlib
import importlib
import os
import pkgutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import astuple
from fnmatch import fnmatch
from pathlib import Path
from statistics import median
from types import ModuleType

from bench import comparisons
from bench.measure import Cost
from bench.shapes import Shape
from bench.workload import Workload
from services.kafka import Broker
from support.kafka import Kafka

HEADING = """\
| Comparison | Rows | Program | CPU ns a row | Rows a second | Peak MiB | wavegate's rows per CPU second \
| wavegate's rate |
|---|--:|---|--:|--:|--:|--:|--:|"""


def all_comparisons() -> Iterator[tuple[str, ModuleType, Shape]]:
    for found in pkgutil.iter_modules(comparisons.__path__):
        module = importlib.import_module(f"{comparisons.__name__}.{found.name}")
        for shape in module.SHAPES:
            yield f"{found.name.replace('_', '-')}/{shape.name}", module, shape


@contextlib.contextmanager
def running_kafka() -> Iterator[Kafka]:
    if address := os.environ.get("WAVEGATE_TEST_KAFKA"):
        yield Kafka(address)
        return
    os.environ["_JAVA_OPTIONS"] = "-XX:TieredStopAtLevel=4"  # The tests' broker does without the optimising compiler.
    with tempfile.TemporaryDirectory(prefix="wavegate-broker-") as home:
        broker = Broker(Path(home))
        try:
            broker.start()
            yield Kafka(broker.address)
        finally:
            broker.kill()


def median_costs(contenders: comparisons.Contenders, runs: int) -> dict[str, Cost]:
    """The programs take turns, so that they share the machine's noise. The first round only warms up."""
    rounds = [{name: run_once() for name, run_once in contenders.items()} for _ in range(1 + runs)][1:]
    figures = {name: zip(*(astuple(costs[name]) for costs in rounds), strict=True) for name in contenders}
    return {name: Cost(*map(median, series)) for name, series in figures.items()}


def print_rows(comparison: str, count: int, costs: dict[str, Cost]) -> None:
    ours = costs["wavegate"]
    for program, cost in costs.items():
        place = [comparison, f"{count:,}"] if cost is ours else ["", ""]
        figures = [f"{cost.cpu_seconds * 1e9 / count:,.0f}", f"{count / cost.seconds:,.0f}", f"{cost.peak_mib:.0f}"]
        ratios = [f"{cost.cpu_seconds / ours.cpu_seconds:.2f}×", f"{cost.seconds / ours.seconds:.2f}×"]
        print("|", " | ".join([*place, program, *figures, *(["", ""] if cost is ours else ratios)]), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench BENCH=...", description=__doc__)
    parser.add_argument("names", nargs="*", help="run only the comparisons whose names contain one of these")
    parser.add_argument("--rows", type=int, default=sys.maxsize, help="at most this many rows a run")
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each program (default: 3)")
    parser.add_argument("--list", action="store_true", help="print the comparisons' names")
    arguments = parser.parse_args()
    patterns = [f"*{name}*" for name in arguments.names or [""]]
    chosen = [found for found in all_comparisons() if any(fnmatch(found[0], pattern) for pattern in patterns)]
    chosen = [
        found for found in chosen if arguments.list or not found[2].on_request or found[2].name in arguments.names
    ]
    if not chosen:
        parser.error("no comparison has such a name; see --list")
    if arguments.list:
        print(*(name for name, _, _ in chosen), sep="\n")
        return

    with running_kafka() as kafka:
        print(HEADING, flush=True)
        for name, module, shape in chosen:
            with tempfile.TemporaryDirectory(prefix="wavegate-bench-") as folder:
                workload = Workload(shape, min(shape.rows, arguments.rows), Path(folder))
                with module.contenders(workload, kafka) as contenders:
                    print_rows(name, workload.count, median_costs(contenders, arguments.runs))
    print("\nThe last two columns are multiples of that peer's: above 1, wavegate is ahead.")


if __name__ == "__main__":
    main()
