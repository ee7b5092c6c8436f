"""A file of JSON rows to another, beside dd copying and syncing the same bytes."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from bench import shapes
from bench.comparisons import Contenders
from bench.measure import Cost, measure, measure_job
from bench.workload import Workload
from support.kafka import Kafka
from support.local_files import from_file, to_file

SHAPES = [shapes.TRADES, replace(shapes.TRADES, name="10GB", rows=52_000_000, on_request=True)]


@contextlib.contextmanager
def contenders(workload: Workload, kafka: Kafka) -> Iterator[Contenders]:
    copy = workload.folder / "copy.jsonl"

    def wavegate() -> Cost:
        source = from_file(str(workload.json_file), workload.shape.schema)
        cost = measure_job(workload.folder, source, to_file(str(copy), overwrite=True))
        workload.check_json(copy)
        return cost

    def dd() -> Cost:
        cost = measure(["dd", f"if={workload.json_file}", f"of={copy}", "bs=1M", "conv=fdatasync"], workload.folder)
        copy.unlink()
        return cost

    yield {"wavegate": wavegate, "dd": dd}
