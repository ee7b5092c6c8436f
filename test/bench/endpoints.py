"""The far ends of a run: sockets that the kernel feeds and drains, and topics."""

import contextlib
import os
import socket
import ssl
import struct
from collections.abc import Callable, Iterator
from fcntl import F_SETPIPE_SZ, fcntl
from pathlib import Path
from typing import Any

from bench.measure import LONGEST_RUN
from bench.workload import Workload
from services import kafka as admin
from services.ports import HOST
from services.processes import run
from support.kafka import Kafka, Topic
from support.sockets import hang_up, in_background
from support.waiting import PATIENCE, wait_until

PARTITIONS = 4
PIPE_SIZE = 1 << 20


def feed(peer: socket.socket, file: Path) -> None:
    with file.open("rb") as data:
        peer.sendfile(data)


def feed_through_tls(context: ssl.SSLContext, peer: socket.socket, file: Path) -> None:
    with context.wrap_socket(peer, server_side=True) as secured, file.open("rb") as data:
        while piece := data.read(PIPE_SIZE):
            secured.sendall(piece)


def drain(peer: socket.socket, file: Path) -> None:
    reader, writer = os.pipe()
    with file.open("wb") as data, open(reader, "rb"), open(writer, "wb"):
        fcntl(writer, F_SETPIPE_SZ, PIPE_SIZE)
        while waiting := os.splice(peer.fileno(), writer, PIPE_SIZE):
            while waiting:
                waiting -= os.splice(reader, data.fileno(), waiting)


@contextlib.contextmanager
def streams_operator(move: Callable[[socket.socket, Path], None], file: Path) -> Iterator[dict[str, Any]]:
    """Feeds or drains one connection. Yields the gateway's options for it."""
    listener = socket.create_server((HOST, 0))

    def serve() -> None:
        with listener.accept()[0] as peer:
            move(peer, file)

    thread = in_background(serve)
    try:
        yield {"type": "streams", "host": HOST, "port": listener.getsockname()[1]}
        thread.join(PATIENCE)
    finally:
        hang_up(listener)


@contextlib.contextmanager
def new_topic(kafka: Kafka) -> Iterator[Topic]:
    topic = kafka.topic(PARTITIONS)
    try:
        yield topic
    finally:
        topic.delete()


def kcat_producer(topic: Topic, workload: Workload) -> list[str]:
    keys = ["-K", r"\t", "-X", "partitioner=murmur2_random"] if workload.shape.key else []
    return topic.kcat("-P", "-X", "enable.idempotence=true", *keys, "-l", workload.json_file)


def kcat_consumer(topic: Topic) -> list[str]:
    """With a shorter queue kcat stalls."""
    return topic.consumer("-e", "-X", "queued.min.messages=10000000", "-X", "queued.max.messages.kbytes=2000000")


def check_topic(topic: Topic, workload: Workload) -> None:
    file = workload.folder / "read-back.jsonl"
    run("sh", "-c", 'exec "$@" >"$0"', file, *kcat_consumer(topic))
    workload.check_json(file)


def wait_for_rows(topic: Topic, count: int) -> None:
    """Only for a topic without transactions, whose markers would count."""
    wait_until(lambda: end_offsets(topic) >= count, "every row to be delivered", LONGEST_RUN, longest_pause=0.02)


def end_offsets(topic: Topic) -> int:
    """The sum over all partitions. It is asked for while a run is timed, when starting kcat would cost too much."""
    partitions = b"".join(struct.pack(">iq", partition, -1) for partition in range(PARTITIONS))
    body = struct.pack(">ii", -1, 1) + admin.string(topic.name) + struct.pack(">i", PARTITIONS) + partitions
    reply = admin.request(topic.address, admin.LIST_OFFSETS, 1, body)
    answer = struct.Struct(">ihqq")
    return sum(offset for *_, offset in answer.iter_unpack(reply[-answer.size * PARTITIONS :]))
