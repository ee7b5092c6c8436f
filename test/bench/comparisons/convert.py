"""`wavegate convert` between each pair of formats, beside jansson parsing the same rows as JSON."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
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


@dataclass(frozen=True)
class Conversion(shapes.Shape):
    source: str = "json"
    target: str = "json"


def conversion(source: str, target: str) -> Conversion:
    trades = replace(shapes.TRADES, name=f"{source}-to-{target}", rows=500_000)
    return Conversion(**vars(trades), source=source, target=target)


SHAPES = list(itertools.starmap(conversion, itertools.product(FORMATS, repeat=2)))
SHAPES += [conversion(name, name) for name in UNTYPED]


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
    shape = workload.shape
    assert isinstance(shape, Conversion)
    given, converted, read_back = (workload.folder / name for name in ("given", "converted", "read-back"))
    plain = shape.source if shape.source in UNTYPED else "json"
    convert(workload, plain, workload.json_file, shape.source, given)
    convert(workload, shape.source, given, shape.target, converted)
    convert(workload, shape.target, converted, plain, read_back)
    workload.check_json(read_back)
    yield {
        "wavegate": lambda: convert(workload, shape.source, given, shape.target, None),
        "jansson": lambda: jansson(workload),
    }
