"""Timing a server that turns lines of CSV into Kafka messages or back, and runs until it is told to end."""

import contextlib
import socket
from collections.abc import Callable, Sequence

from bench.endpoints import drain, feed, streams_operator, wait_for_rows
from bench.measure import LONGEST_RUN, Cost, measure
from bench.workload import Workload
from services.ports import HOST, free_port
from support.kafka import Topic
from support.waiting import wait_until

CommandForPort = Callable[[int], Sequence[object]]


def connect(port: int) -> socket.socket | None:
    with contextlib.suppress(ConnectionRefusedError):
        return socket.create_connection((HOST, port))
    return None


def time_into_topic(command: CommandForPort, workload: Workload, topic: Topic) -> Cost:
    """The server listens on the port."""
    rows, port = workload.csv_file, free_port()

    def drive() -> None:
        with wait_until(lambda: connect(port), "the server to listen") as peer:
            feed(peer, rows)
        wait_for_rows(topic, workload.count)

    return measure(command(port), workload.folder, drive=drive)


def time_out_of_topic(command: CommandForPort, workload: Workload) -> Cost:
    """The server connects to the port."""
    file, size = workload.folder / "received.csv", workload.csv_file.stat().st_size

    def drive() -> None:
        wait_until(lambda: file.exists() and file.stat().st_size >= size, "every row", LONGEST_RUN, 0.02)

    with streams_operator(drain, file) as link:
        cost = measure(command(link["port"]), workload.folder, drive=drive)
    workload.check_csv(file)
    return cost
