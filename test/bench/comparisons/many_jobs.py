"""Streams `bin` to Kafka JSON as 100 jobs at once, beside one job that carries all their rows."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from bench import shapes
from bench.comparisons import Contenders
from bench.endpoints import check_topic, feed, new_topic, streams_operator
from bench.measure import Cost, measure_jobs
from bench.workload import Workload
from support.kafka import Kafka

JOBS = 100
SHAPES = [replace(shapes.TRADES, name=f"{JOBS}-jobs")]


@contextlib.contextmanager
def contenders(workload: Workload, kafka: Kafka) -> Iterator[Contenders]:
    def run(job_count: int, share: Workload) -> Cost:
        with new_topic(kafka) as topic, contextlib.ExitStack() as operators:
            links = [operators.enter_context(streams_operator(feed, share.bin_file)) for _ in range(job_count)]
            jobs = {
                f"job{number}": {"source": {**link, "schema": share.shape.schema}, "outputs": {"out": topic.options()}}
                for number, link in enumerate(links)
            }
            cost = measure_jobs(workload.folder, jobs)
            check_topic(topic, workload)
        return cost

    share = workload.like(workload.shape, workload.count // JOBS)
    yield {"wavegate": partial(run, JOBS, share), "wavegate, one job": partial(run, 1, workload)}
