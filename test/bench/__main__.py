"""Times wavegate beside its peers against a real broker, and prints the medians as Markdown tables."""

import argparse
import contextlib
import importlib
import os
import pkgutil
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path
from statistics import median
from types import ModuleType

from bench import comparisons
from bench.chart import chart
from bench.comparisons import streams_to_kafka
from bench.endpoints import kcat_consumer, new_topic
from bench.measure import Measurement, measure
from bench.results import Result, detail_tables
from bench.shapes import TRADES, Shape
from bench.targets import NEEDED, targets_table
from bench.workload import Workload
from services.kafka import Broker
from support.kafka import Kafka


def all_comparisons() -> Iterator[tuple[str, ModuleType, Shape]]:
    for found in pkgutil.iter_modules(comparisons.__path__):
        module = importlib.import_module(f"{comparisons.__name__}.{found.name}")
        for shape in module.SHAPES:
            yield f"{found.name.replace('_', '-')}/{shape.name}", module, shape


def warm_up(kafka: Kafka) -> None:
    """For its first dozen runs, a new broker spends up to a core on compiling its own code."""
    with tempfile.TemporaryDirectory(prefix="wavegate-bench-") as folder:
        workload = Workload(TRADES, TRADES.rows, Path(folder))
        for program in [streams_to_kafka.kcat, *[streams_to_kafka.wavegate] * 3] * 4:
            with new_topic(kafka) as topic:
                program(workload, topic)
                measure(kcat_consumer(topic), workload.folder)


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
            warm_up(Kafka(broker.address))
            yield Kafka(broker.address)
        finally:
            broker.kill()


def median_of(series: list[Measurement]) -> Measurement:
    return type(series[0])(*map(median, zip(*map(astuple, series), strict=True)))


def compare(module: ModuleType, shape: Shape, kafka: Kafka, arguments: argparse.Namespace) -> Result:
    """The programs take turns, so that they share the machine's noise. The first turn only warms up."""
    runs = 1 if shape.steady else 1 + arguments.runs
    with tempfile.TemporaryDirectory(prefix="wavegate-bench-") as folder:
        workload = Workload(shape, min(shape.rows, arguments.rows), Path(folder))
        with module.contenders(workload, kafka) as programs:
            rounds = [{name: run_once() for name, run_once in programs.items()} for _ in range(runs)][-arguments.runs :]
    return Result(workload.count, {name: median_of([found[name] for found in rounds]) for name in programs})


def is_chosen(name: str, shape: Shape, arguments: argparse.Namespace) -> bool:
    if shape.on_request:
        return shape.name in arguments.names or name in arguments.names or arguments.list
    named = any(name == word if "/" in word.strip("/") else word in name for word in arguments.names)
    return named or (name in NEEDED if arguments.targets else not arguments.names)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench BENCH=...", description=__doc__)
    parser.add_argument("names", nargs="*", help="run only these comparisons, or those whose names have these words")
    parser.add_argument("--targets", action="store_true", help="run only what the targets need, and what is named")
    parser.add_argument("--rows", type=int, default=sys.maxsize, help="at most this many rows a run")
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each program (default: 3)")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the two main paths in this SVG file")
    parser.add_argument("--list", action="store_true", help="print the comparisons' names")
    return parser.parse_intermixed_args()


def run_all(chosen: list[tuple[str, ModuleType, Shape]], arguments: argparse.Namespace) -> dict[str, Result]:
    """Shows its progress on standard error. A comparison that fails is left out, and the others go on."""
    results = {}
    with running_kafka() as kafka:
        for name, module, shape in chosen:
            start = time.monotonic()
            try:
                results[name] = compare(module, shape, kafka, arguments)
            except Exception:
                traceback.print_exc()
            outcome = "took" if name in results else "FAILED after"
            print(f"{name} {outcome} {time.monotonic() - start:.0f} s", file=sys.stderr, flush=True)
    return results


def main() -> None:
    arguments = parse_arguments()
    chosen = [(name, module, shape) for name, module, shape in all_comparisons() if is_chosen(name, shape, arguments)]
    if not chosen:
        sys.exit("no comparison has such a name; see --list")
    if arguments.list:
        print(*(name for name, _, _ in chosen), sep="\n")
        return
    results = run_all(chosen, arguments)
    print("", targets_table(results), *detail_tables(results), sep="\n\n")
    if arguments.chart:
        arguments.chart.write_text(chart(results), encoding="utf-8")
    if failed := [name for name, _, _ in chosen if name not in results]:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
