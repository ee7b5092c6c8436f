"""Kafka Connect as a peer. One worker serves all the runs, so that it is timed warm and without its start."""

import contextlib
import json
import socket
import time
import urllib.request
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from bench.endpoints import drain, feed, streams_operator, wait_for_rows
from bench.measure import LONGEST_RUN, Cost, usage_of
from bench.workload import Workload
from services import processes
from services.kafka import jars
from services.ports import HOST, free_port
from support.kafka import Kafka, Topic
from support.waiting import wait_until

SETTINGS = """\
bootstrap.servers={broker}
listeners={url}
plugin.discovery=service_load
offset.storage.file.filename=offsets
key.converter=org.apache.kafka.connect.json.JsonConverter
value.converter=org.apache.kafka.connect.json.JsonConverter
key.converter.schemas.enable=false
value.converter.schemas.enable=false
producer.batch.size=500000
producer.linger.ms=20
consumer.max.poll.records=5000
"""
JAVA = ["java", "-Xmx1g", "-XX:+UseParallelGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]


class Worker:
    def __init__(self, home: Path) -> None:
        self.home = home
        self._url = f"http://{HOST}:{free_port()}"

    def start(self, broker: str) -> None:
        services = self.home / "META-INF/services"
        services.mkdir(parents=True)
        for kind in ("Source", "Sink"):
            (services / f"org.apache.kafka.connect.{kind.lower()}.{kind}Connector").write_text(f"Trades${kind}\n")
        processes.run("javac", "-cp", jars(), "-d", self.home, Path(__file__).with_name("Trades.java"))
        (self.home / "worker.properties").write_text(SETTINGS.format(broker=broker, url=self._url))
        main = ["org.apache.kafka.connect.cli.ConnectStandalone", "worker.properties"]
        processes.spawn(self.home, "worker", *JAVA, "-cp", f".:{jars()}", *main)
        processes.wait_until_ready(self.home, lambda: self._request("GET", "/connectors") == b"[]")

    def bin_to_kafka(self, workload: Workload, topic: Topic) -> Cost:
        def send(peer: socket.socket, file: Path) -> None:
            feed(peer, file)
            peer.shutdown(socket.SHUT_WR)
            wait_for_rows(topic, workload.count)

        return self._run(send, workload.bin_file, {"connector.class": "Trades$Source", "topic": topic.name})

    def kafka_to_bin(self, workload: Workload, topic: Topic) -> Cost:
        file = workload.folder / "received.bin"
        cost = self._run(drain, file, {"connector.class": "Trades$Sink", "topics": topic.name, "rows": workload.count})
        workload.check_bin(file)
        return cost

    def _run(self, move: Callable[[socket.socket, Path], None], file: Path, settings: dict[str, Any]) -> Cost:
        """Times a new connector from when it connects."""
        pid, path = int((self.home / "worker.pid").read_text().split()[0]), f"/connectors/{uuid.uuid4().hex}"
        costs: list[Cost] = []

        def timed(peer: socket.socket, file: Path) -> None:
            before, start = usage_of(pid), time.perf_counter()
            move(peer, file)
            after = usage_of(pid)
            costs.append(Cost(after.cpu_seconds - before.cpu_seconds, time.perf_counter() - start, after.peak_mib))

        with streams_operator(timed, file) as link:
            self._request("PUT", f"{path}/config", {**settings, "host": link["host"], "port": link["port"]})
            wait_until(lambda: costs, "Kafka Connect to move every row", LONGEST_RUN)
        self._request("DELETE", path)
        return costs[0]

    def _request(self, method: str, path: str, body: dict[str, Any] | None = None) -> bytes:
        data = json.dumps({name: str(value) for name, value in body.items()}).encode() if body else None
        request = urllib.request.Request(self._url + path, data, {"Content-Type": "application/json"}, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return bytes(reply.read())


@contextlib.contextmanager
def running(workload: Workload, kafka: Kafka) -> Iterator[Worker]:
    worker = Worker(workload.folder / "connect")
    try:
        worker.start(kafka.address)
        yield worker
    finally:
        processes.kill(worker.home)
