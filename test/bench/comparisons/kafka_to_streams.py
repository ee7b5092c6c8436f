"""Kafka JSON to Streams `bin`, beside kcat writing the same messages to a file."""

import contextlib
from collections.abc import Iterator

from bench import shapes
from bench.comparisons import Contenders
from bench.endpoints import drain, kcat_consumer, kcat_producer, new_topic, streams_operator
from bench.measure import Cost, measure, measure_job
from bench.workload import Workload
from services.processes import run
from support.kafka import Kafka, Topic

SHAPES = [shape for shape in shapes.SHAPES if not shape.key]


def wavegate(workload: Workload, topic: Topic, **options: str) -> Cost:
    shape, file = workload.shape, workload.folder / "received.bin"
    waves = {"mark_end_of_wave": "record_count", "record_count": shape.window} if shape.marked else {}
    with streams_operator(drain, file) as link:
        source = topic.options(schema=shape.schema, stop_at_end=True, **options)
        output = {**link, "schema": shape.schema, "send_window_punctuations": shape.marked}
        cost = measure_job(workload.folder, source, output, **waves)
    workload.check_bin(file)
    return cost


def kcat(workload: Workload, topic: Topic) -> Cost:
    file = workload.folder / "received.jsonl"
    cost = measure(kcat_consumer(topic), workload.folder, output=file)
    workload.check_json(file)
    return cost


@contextlib.contextmanager
def contenders(workload: Workload, kafka: Kafka) -> Iterator[Contenders]:
    with new_topic(kafka) as topic:
        run(*kcat_producer(topic, workload))
        yield {"wavegate": lambda: wavegate(workload, topic), "kcat -C": lambda: kcat(workload, topic)}
