"""`wavegate convert` between each pair of formats, beside jansson parsing the same rows as JSON."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench import shapes
from bench.comparisons import Contenders
from bench.measure import Cost, measure
from bench.workload import Workload, WrongOutput
from support.gateway import BUILD
from support.kafka import Kafka

FORMATS = ["json", "csv", "avro", "spl_bin", "spl_csv", "spl_txt", "hive_text"]
# These have one column and no schema to give, so they carry the rows' JSON text.
UNTYPED = {"line": [], "block": ["--block-size", "200"]}


SHAPES = [replace(shapes.TRADES, rows=500_000)]
PAIRS = [*itertools.product(FORMATS, repeat=2), *((name, name) for name in UNTYPED)]


def convert(workload: Workload, source: str, file: Path, target: str, output: Path | None) -> Cost:
    flags = UNTYPED.get(source, ["--schema", workload.shape.schema])
    command = [BUILD / "wavegate", "convert", *flags, "--from", source, "--to", target, file]
    return measure(command, workload.folder, output)


def jansson(workload: Workload) -> Cost:
    printed = workload.folder / "count.txt"
    cost = measure([BUILD / "parse_with_jansson", workload.json_file], workload.folder, printed)
    if int(printed.read_text()) != workload.count:
        raise WrongOutput(f"jansson parsed {printed.read_text()} rows")
    return cost


@contextlib.contextmanager
def contenders(workload: Workload, kafka: Kafka) -> Iterator[Contenders]:
    """jansson writes nothing, so the timed output goes to /dev/null, after one run whose output is checked."""
    converted, read_back = workload.folder / "converted", workload.folder / "read-back"
    found: Contenders = {"jansson": partial(jansson, workload)}
    for source, target in PAIRS:
        given, plain = workload.folder / f"given.{source}", source if source in UNTYPED else "json"
        if not given.exists():
            convert(workload, plain, workload.json_file, source, given)
        convert(workload, source, given, target, converted)
        convert(workload, target, converted, plain, read_back)
        workload.check_json(read_back)
        found[f"{source} to {target}"] = partial(convert, workload, source, given, target, None)
    yield found
