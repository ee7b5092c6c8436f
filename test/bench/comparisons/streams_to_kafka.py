"""Streams `bin` to Kafka JSON, beside rsyslog converting CSV and kcat passing ready-made JSON through."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial

from bench import shapes
from bench.comparisons import Contenders
from bench.endpoints import check_topic, feed, kcat_producer, new_topic, streams_operator
from bench.measure import Cost, measure, measure_job
from bench.rsyslog import csv_to_kafka
from bench.workload import Workload
from support.kafka import Kafka, Topic

SHAPES = shapes.SHAPES


def wavegate(workload: Workload, topic: Topic) -> Cost:
    shape = workload.shape
    waves = {"mark_end_of_wave": "window_punctuations"} if shape.marked else {}
    output = topic.options(key=shape.key) if shape.key else topic.options()
    with streams_operator(feed, workload.bin_file) as link:
        return measure_job(workload.folder, {**link, "schema": shape.schema}, output, **waves)


def kcat(workload: Workload, topic: Topic) -> Cost:
    return measure(kcat_producer(topic, workload), workload.folder)


@contextlib.contextmanager
def contenders(workload: Workload, kafka: Kafka) -> Iterator[Contenders]:
    def into_new_topic(program: Callable[[Workload, Topic], Cost]) -> Cost:
        with new_topic(kafka) as topic:
            cost = program(workload, topic)
            check_topic(topic, workload)
        return cost

    programs: dict[str, Callable[[Workload, Topic], Cost]] = {"wavegate": wavegate, "kcat -P": kcat}
    if workload.shape is shapes.TRADES:
        programs["rsyslog"] = csv_to_kafka
    yield {name: partial(into_new_topic, program) for name, program in programs.items()}
