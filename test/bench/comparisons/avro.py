"""Avro messages out of Streams `bin` and into it, each beside wavegate doing the same with JSON."""

import contextlib
import io
import json
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

import fastavro

from bench import shapes
from bench.comparisons import Contenders, kafka_to_streams, streams_to_kafka
from bench.endpoints import check_topic, kcat_consumer, new_topic
from bench.measure import Cost
from bench.workload import Workload
from services.processes import run
from support.kafka import Kafka, Topic
from support.registry import Registry

OUTPUT, INPUT = SHAPES = [replace(shapes.TRADES, name=name) for name in ("output", "input")]
PREFIX_SIZE = 5


def as_json(trade: Any) -> str:
    seconds, nanos = divmod(trade["ts"], 10**9)
    return json.dumps({**trade, "ts": f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S}.{nanos:09}Z"})


def check_avro_topic(topic: Topic, workload: Workload, registry: Registry) -> None:
    """Counts every message, and has fastavro decode those that the workload checks."""
    schema = fastavro.parse_schema(registry.latest(f"{topic.name}-value"))
    messages = io.BytesIO(run(*kcat_consumer(topic), "-f", "%R%s"))
    file = workload.folder / "read-back.jsonl"
    with file.open("w") as lines:
        for number, size in enumerate(iter(partial(messages.read, 4), b""), 1):
            datum = messages.read(int.from_bytes(size))[PREFIX_SIZE:]
            is_checked = number % workload.sample_step == 0
            print(as_json(fastavro.schemaless_reader(io.BytesIO(datum), schema)) if is_checked else "", file=lines)
    workload.check_json(file)


def write(workload: Workload, kafka: Kafka, registry: Registry | None) -> Cost:
    with new_topic(kafka) as topic:
        if registry:
            cost = streams_to_kafka.wavegate(workload, topic, schema_registry=registry.url)
            check_avro_topic(topic, workload, registry)
        else:
            cost = streams_to_kafka.wavegate(workload, topic)
            check_topic(topic, workload)
    return cost


@contextlib.contextmanager
def contenders(workload: Workload, kafka: Kafka) -> Iterator[Contenders]:
    with contextlib.closing(Registry()) as registry:
        if workload.shape is OUTPUT:
            yield {
                "wavegate": partial(write, workload, kafka, registry),
                "wavegate, JSON": partial(write, workload, kafka, None),
            }
            return
        with new_topic(kafka) as in_avro, new_topic(kafka) as in_json:
            streams_to_kafka.wavegate(workload, in_avro, schema_registry=registry.url)
            streams_to_kafka.wavegate(workload, in_json)
            yield {
                "wavegate": partial(kafka_to_streams.wavegate, workload, in_avro, schema_registry=registry.url),
                "wavegate, JSON": partial(kafka_to_streams.wavegate, workload, in_json),
            }
