"""From a window's end until a consumer sees its one row, beside a bare transaction of one message."""

import contextlib
import json
import socket
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from statistics import median, quantiles

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

from bench import shapes
from bench.comparisons import Contenders
from bench.endpoints import PARTITIONS, new_topic
from bench.measure import Latency, new_gateway
from bench.workload import Workload, WrongOutput
from services.ports import HOST
from support.kafka import Kafka, Topic
from support.spl.binary import WINDOW
from support.waiting import PATIENCE

SHAPES = [replace(shapes.TRADES, name="light-load", rows=210)]
WARM_UP_ROWS = 10
PAUSE = 0.01  # seconds, from seeing a row to sending the next


def time_each_row(workload: Workload, topic: Topic, send: Callable[[int], None]) -> Latency:
    settings = {"bootstrap.servers": topic.address, "group.id": topic.name, "enable.auto.commit": False}
    delays = []
    with contextlib.closing(Consumer({**settings, "isolation.level": "read_committed"})) as consumer:
        consumer.assign([TopicPartition(topic.name, number, OFFSET_BEGINNING) for number in range(PARTITIONS)])
        for number, row in enumerate(workload.rows):
            start = time.perf_counter()
            send(number)
            message = consumer.poll(PATIENCE)
            delays.append((time.perf_counter() - start) * 1000)
            if not message or json.loads(message.value() or "null") != row:
                raise WrongOutput(f"row {number} did not arrive")
            time.sleep(PAUSE)
    timed = delays[WARM_UP_ROWS:] or delays
    return Latency(median(timed), quantiles(timed, n=100, method="inclusive")[-1])


def wavegate(workload: Workload, kafka: Kafka) -> Latency:
    with new_topic(kafka) as topic, socket.create_server((HOST, 0)) as listener:
        source = {"type": "streams", "host": HOST, "port": listener.getsockname()[1], "schema": workload.shape.schema}
        job = {"source": source, "mark_end_of_wave": "window_punctuations", "outputs": {"out": topic.options()}}
        with new_gateway(workload.folder, {"job": job}) as gateway:
            gateway.start()
            listener.settimeout(PATIENCE)
            with listener.accept()[0] as peer:
                window_end = bytes([WINDOW.value])
                return time_each_row(workload, topic, lambda number: peer.sendall(workload.tuples[number] + window_end))


def bare_transaction(workload: Workload, kafka: Kafka) -> Latency:
    with new_topic(kafka) as topic:
        settings = {"bootstrap.servers": topic.address, "transactional.id": topic.name}
        producer = Producer({**settings, "linger.ms": 0, "retry.backoff.ms": 20})
        producer.init_transactions()
        producer.list_topics(topic.name)

        def send(number: int) -> None:
            producer.begin_transaction()
            producer.produce(topic.name, json.dumps(workload.rows[number]).encode())
            producer.commit_transaction()

        return time_each_row(workload, topic, send)


@contextlib.contextmanager
def contenders(workload: Workload, kafka: Kafka) -> Iterator[Contenders]:
    yield {"wavegate": lambda: wavegate(workload, kafka), "bare transaction": lambda: bare_transaction(workload, kafka)}
