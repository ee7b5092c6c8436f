"""Kafka JSON to Streams `bin`, beside peers that convert, and kcat writing the same messages to a file."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from bench import shapes
from bench.comparisons import Contenders
from bench.distance import as_reached
from bench.endpoints import drain, kcat_consumer, kcat_producer, new_topic, streams_operator
from bench.measure import Cost, measure, measure_job
from bench.peers import benthos, kafka_connect, rsyslog
from bench.workload import Workload
from services.processes import run
from support.kafka import Kafka, Topic

RSYSLOG = replace(shapes.TRADES, name="rsyslog", rows=500_000)  # fewer, since it is slow this way
SHAPES = [*(shape for shape in shapes.SHAPES if not shape.key), RSYSLOG]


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
    shape = workload.shape
    with new_topic(kafka) as near, as_reached(near, shape) as topic, contextlib.ExitStack() as servers:
        run(*kcat_producer(near, workload))
        found: Contenders = {"wavegate": partial(wavegate, workload, topic)}
        if shape.beside:
            found[f"wavegate, {shape.beside.name}"] = partial(wavegate, workload.like(shape.beside), topic)
        if not shape.marked:
            found["kcat -C"] = partial(kcat, workload, topic)
        if shape is shapes.TRADES:
            worker = servers.enter_context(kafka_connect.running(workload, kafka))
            found["Kafka Connect"] = partial(worker.kafka_to_bin, workload, topic)
        if shape is RSYSLOG:
            found["rsyslog"] = partial(rsyslog.kafka_to_csv, workload, topic)
        if shape is shapes.BENTHOS:
            found["Benthos"] = partial(benthos.kafka_to_csv, workload, topic)
        yield found
