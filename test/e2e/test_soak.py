"""`make soak`: under a steady load with reloads and reconnects, the service does not grow and loses no row."""

import itertools
import os
import re
import shutil
import socket
import statistics
import time
from pathlib import Path
from typing import NamedTuple

import pytest

from support.gateway import BUILD
from support.local_files import rows_in, to_file
from support.proxy import SqlProxy
from support.streams import WINDOW
from support.waiting import wait_until

MINUTES = float(os.environ.get("SOAK_MINUTES", "30"))
SCHEMA = "tuple<int64 id, rstring text>"
WINDOW_ROWS = 50
WINDOWS_PER_TURN = 10


class Footprint(NamedTuple):
    kibibytes: float
    descriptors: float
    threads: float


ALLOWED_GROWTH = Footprint(kibibytes=2048, descriptors=2, threads=1)


def footprint(process):
    folder = Path(f"/proc/{process.pid}")
    memory = re.search(r"RssAnon:\s*(\d+)", (folder / "status").read_text())
    return Footprint(int(memory[1]), len(os.listdir(folder / "fd")), len(os.listdir(folder / "task")))


def typical(samples):
    return Footprint(*map(statistics.median, zip(*samples, strict=True)))


class Service:
    """Rows go from Streams to Kafka and files, on to Streams and PostgreSQL, and from there to SQLite."""

    def __init__(self, gateway, sender, receiver, topic, kafka_proxy, postgres, sql_proxy, sqlite):
        self.gateway, self.sender, self.receiver, self.topic = gateway, sender, receiver, topic
        self.kafka_proxy, self.postgres, self.sql_proxy, self.sqlite = kafka_proxy, postgres, sql_proxy, sqlite
        self.sent = self.reloads = 0
        for database in (postgres, sqlite):
            database.run("CREATE TABLE landed (id bigint, text text); CREATE INDEX by_id ON landed (id)")
        self.configure()

    def configure(self):
        """Every reload changes a rule, and some replace an output, or add or remove a job."""
        topic = self.topic.options(brokers=self.kafka_proxy.address)
        polled = self.postgres.options(query="SELECT * FROM landed", id_field="id", poll_interval="1s", schema=SCHEMA)
        jobs = {
            "inbound": {
                "source": self.sender.options(reconnect_interval=1, journal_max_size="8MiB"),
                "mark_end_of_wave": "window_punctuations",
                "outputs": {
                    "topic": {**topic, "constraint": f"id > {-1 - self.reloads}"},
                    "files": to_file("files/out.jsonl", roll_interval=f"{30 + self.reloads % 2}s"),
                },
            },
            "outbound": {
                "source": {**topic, "schema": SCHEMA},
                "outputs": {
                    "application": self.receiver.options(reconnect_interval=1),
                    "table": self.postgres.options(self.sql_proxy.address, table="landed"),
                },
            },
            "polled": {"source": polled, "outputs": {"table": self.sqlite.options(table="landed")}},
        }
        if self.reloads % 2:
            source = self.topic.options(schema=SCHEMA, group="passing")
            jobs["passing"] = {"source": source, "outputs": {"file": to_file("passing.jsonl", constraint="id < 0")}}
        self.gateway.configure({"jobs": jobs})

    def send_window(self):
        numbers = range(self.sent, self.sent + WINDOW_ROWS)
        self.sender.send([*({"id": number, "text": "é" * (number % 90)} for number in numbers), WINDOW])
        self.sent += WINDOW_ROWS

    def reload(self):
        self.reloads += 1
        self.configure()
        done = self.gateway.reload()
        assert done.returncode == 0, done.stderr

    def reconnect_sender(self):
        self.sender.send_bytes(b"\0\1")  # a reject, too
        self.sender.disconnect()

    def reconnect_receiver(self):
        """The stand-in goes on reading what its kernel has acknowledged, which a plain close would lose."""
        wait_until(lambda: self.receiver.peer, "a connection").shutdown(socket.SHUT_WR)

    def disturbances(self):
        others = (self.reconnect_sender, self.kafka_proxy.cut, self.reconnect_receiver, self.sql_proxy.cut)
        return itertools.cycle(step for other in others for step in (self.reload, other, self.gateway.status))

    def expect_every_row(self):
        numbers = list(range(self.sent))
        self.sqlite.wait_for_count("landed", self.sent)
        assert self.gateway.stop() == 0
        files = [row for file in (self.gateway.folder / "files").glob("out*") for row in rows_in(file)]
        assert sorted(row["id"] for row in files) == numbers
        assert [row["id"] for row in self.topic.rows()] == numbers
        for database in (self.postgres, self.sqlite):
            assert database.numbers("SELECT id FROM landed ORDER BY id") == numbers
        wait_until(lambda: {row["id"] for row in self.receiver.rows} == set(numbers), "every row in Streams")


@pytest.mark.long
def test_the_service_does_not_grow(
    postgres, sqlite, new_gateway, kafka, proxy, tcp_sink, tcp_source, closing, tmp_path
):
    gateway = new_gateway(binary=Path(shutil.copy(BUILD / "wavegate", tmp_path)))
    ends = (tcp_sink(SCHEMA), tcp_source(SCHEMA), kafka.topic(), proxy)
    service = Service(gateway, *ends, postgres, closing(SqlProxy(postgres.address)), sqlite)
    gateway.start()

    samples, deadline = [], time.monotonic() + MINUTES * 60
    for disturb in service.disturbances():
        for _ in range(WINDOWS_PER_TURN):
            service.send_window()
            time.sleep(0.4)
        if service.reloads % 2 == 0:  # so that every sample is of the same jobs
            samples.append(footprint(gateway.process))
        if time.monotonic() > deadline:
            break
        disturb()

    service.expect_every_row()
    fifths = [typical(samples[len(samples) * part // 5 : len(samples) * (part + 1) // 5]) for part in range(5)]
    print(f"\n{service.sent} rows, {service.reloads} reloads and as many reconnects", *fifths, sep="\n")
    # Caches and the allocator fill up during the first two.
    for name, early, late, allowed in zip(Footprint._fields, fifths[2], fifths[-1], ALLOWED_GROWTH, strict=True):
        assert late - early <= allowed, f"{name} grew from {early} to {late}"
