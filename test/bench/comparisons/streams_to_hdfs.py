"""Streams `bin` to one JSON file in HDFS, beside the same job to a local file and curl uploading the finished file."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench import shapes
from bench.comparisons import Contenders
from bench.endpoints import feed, streams_operator
from bench.measure import Cost, measure, measure_job
from bench.workload import Workload
from services.hdfs import Hdfs
from support.kafka import Kafka
from support.places import HdfsPlace

# HDFS often takes 400 ms to close a file, which is as long as curl needs for the smaller one.
SHAPES = [shapes.TRADES, replace(shapes.TRADES, name="2GB", rows=10_000_000)]
NAME = "rows.jsonl"


@contextlib.contextmanager
def running_hdfs(home: Path) -> Iterator[str]:
    if address := os.environ.get("WAVEGATE_TEST_HDFS"):
        yield address
        return
    cluster = Hdfs(home)
    cluster.java_options, cluster.tuning = ["-Xmx512m"], {}
    try:
        cluster.start()
        yield cluster.address
    finally:
        cluster.kill()


def run_job(workload: Workload, output: dict[str, Any]) -> Cost:
    with streams_operator(feed, workload.bin_file) as link:
        source = {**link, "schema": workload.shape.schema}
        return measure_job(workload.folder, source, output, mark_end_of_wave="window_punctuations")


@contextlib.contextmanager
def contenders(workload: Workload, _: Kafka) -> Iterator[Contenders]:
    copy = workload.folder / "written" / NAME
    copy.parent.mkdir()

    def checked(cost: Cost, place: HdfsPlace) -> Cost:
        place.curl("GET", place.path(NAME), "OPEN", "--fail", "--output", copy)
        place.remove(NAME)
        workload.check_json(copy)
        return cost

    def to_hdfs() -> Cost:
        return checked(run_job(workload, place.options(NAME, roll_interval="never")), place)

    def to_local_file() -> Cost:
        cost = run_job(workload, {"type": "file", "path": copy})
        workload.check_json(copy)
        return cost

    def curl() -> Cost:
        command = ["curl", "--silent", "--fail", "--location", "--upload-file", workload.json_file]
        return checked(measure([*command, place.url(place.path(NAME), "CREATE")], workload.folder), place)

    with running_hdfs(workload.folder / "hdfs") as address:
        place = HdfsPlace(address)
        yield {"wavegate": to_hdfs, "wavegate to a local file": to_local_file, "curl": curl}
