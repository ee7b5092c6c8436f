"""One job's memory and CPU time while it waits: with nothing to do, or for an output that takes nothing."""

import contextlib
import socket
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from bench import shapes
from bench.comparisons import Contenders
from bench.endpoints import drain, kcat_producer, new_topic, streams_operator
from bench.measure import Rest, new_gateway, usage_of
from bench.workload import Workload
from services.processes import run
from support.gateway import Gateway
from support.kafka import Kafka
from support.proxy import KafkaProxy, Request

BURST, BACKLOG = 200_000, 1_000_000
IDLE, AFTER_BURST, STALLED = SHAPES = [
    replace(shapes.TRADES, name=name, rows=rows, steady=True)
    for name, rows in (("idle", 100), ("idle-after-a-burst", BURST), ("stalled", BACKLOG))
]
SETTLING, WATCHED = 4, 2  # seconds; a job frees its batches after three, and looks at its topic after five

Move = Callable[[socket.socket, Path], None]


def feed_without_the_end(peer: socket.socket, file: Path) -> None:
    with file.open("rb") as data:
        peer.sendfile(data, count=file.stat().st_size - 1)


def watch(gateway: Gateway) -> Rest:
    time.sleep(SETTLING)
    before = usage_of(gateway.process.pid)
    time.sleep(WATCHED)
    after = usage_of(gateway.process.pid)
    return Rest(after.resident_mib, after.peak_mib, (after.cpu_seconds - before.cpu_seconds) / WATCHED * 100)


@contextlib.contextmanager
def lasting_link(workload: Workload, move: Move, file: Path) -> Iterator[dict[str, Any]]:
    """A Streams operator that stays connected after `move`."""
    finished = threading.Event()

    def serve(peer: socket.socket, file: Path) -> None:
        move(peer, file)
        finished.wait()

    with streams_operator(serve, file) as link:
        try:
            yield {**link, "schema": workload.shape.schema}
        finally:
            finished.set()


def streams_to_kafka(workload: Workload, kafka: Kafka) -> Rest:
    with (
        new_topic(kafka) as topic,
        contextlib.closing(KafkaProxy(kafka.address)) as proxy,
        lasting_link(workload, feed_without_the_end, workload.bin_file) as link,
    ):
        job = {"source": link, "outputs": {"out": topic.options(brokers=proxy.address)}}
        stall = proxy.stall_before(Request.PRODUCE, skip=10) if workload.shape is STALLED else None
        with new_gateway(workload.folder, {"job": job}) as gateway:
            gateway.start()
            if stall:
                stall.wait()
            else:
                run(*topic.consumer("-c", workload.count, "-f", ""))
            return watch(gateway)


def kafka_to_streams(workload: Workload, kafka: Kafka) -> Rest:
    stalled = workload.shape is STALLED
    move: Move = (lambda peer, file: None) if stalled else drain
    with new_topic(kafka) as topic, lasting_link(workload, move, workload.folder / "received.bin") as link:
        run(*kcat_producer(topic, workload))
        job = {"source": topic.options(schema=workload.shape.schema), "outputs": {"out": link}}
        with new_gateway(workload.folder, {"job": job}) as gateway:
            gateway.start()
            gateway.wait_for_status(lambda job: job["outputs"][0]["read"] >= (1 if stalled else workload.count))
            return watch(gateway)


@contextlib.contextmanager
def contenders(workload: Workload, kafka: Kafka) -> Iterator[Contenders]:
    yield {
        "Streams to Kafka": partial(streams_to_kafka, workload, kafka),
        "Kafka to Streams": partial(kafka_to_streams, workload, kafka),
    }
