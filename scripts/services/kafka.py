"""Apache Kafka as one KRaft node, and the few administrative requests that tests make of it."""

import socket
import struct
import time
from collections.abc import Mapping
from pathlib import Path

from services import processes
from services.downloads import class_path
from services.ports import HOST, free_port

VERSION = "4.4.0"
CLUSTER_ID = "d2F2ZWdhdGUtdGVzdGluZw"
LIST_OFFSETS, CREATE_TOPICS, DELETE_TOPICS = 2, 19, 20
TOPIC_ALREADY_EXISTS = 36
TIMEOUT_MS = 60_000

SETTINGS = """\
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@{controller}
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://{plain},CONTROLLER://{controller}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
log.dirs=data
log.segment.delete.delay.ms=1000
log.cleaner.dedupe.buffer.size=8388608
auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
transaction.abort.timed.out.transaction.cleanup.interval.ms=1000
group.initial.rebalance.delay.ms=0
# After a kill, the broker cannot register again until its old session has expired.
broker.session.timeout.ms=3000
broker.heartbeat.interval.ms=500
"""


def jars() -> str:
    """The class path of the broker, its tools and Kafka Connect."""
    artifacts = (f"org.apache.kafka:{name}:{VERSION}" for name in ("kafka_2.13", "kafka-tools"))
    return class_path(f"kafka-{VERSION}", *artifacts, "org.slf4j:slf4j-simple:1.7.36")


class Broker:
    """Listens in plain text at `address`. What a subclass adds to `settings` overrides what is there."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.address, self.controller = (f"{HOST}:{free_port()}" for _ in range(2))
        self.settings = SETTINGS.format(plain=self.address, controller=self.controller)
        self.java_flags: list[str] = []
        self.format_flags: list[str] = []

    def start(self) -> None:
        """Returns once the broker serves. After `kill` it comes back with its data, on the same ports."""
        # The optimising compiler and the parallel collector cost more than they gain in a short life on few cores.
        java = ["java", "-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", *self.java_flags, "-cp", jars()]
        if not (self.home / "data").exists():
            self._format(java)
        processes.spawn(self.home, "broker", *java, "kafka.Kafka", "server.properties")
        processes.wait_until_ready(self.home, self._serves)

    def kill(self) -> None:
        processes.kill(self.home)

    def _format(self, java: list[str]) -> None:
        self.home.mkdir(parents=True, exist_ok=True)
        (self.home / "server.properties").write_text(self.settings)
        tool = ["kafka.tools.StorageTool", "format", "--cluster-id", CLUSTER_ID, "--config", "server.properties"]
        processes.run(*java, *tool, *self.format_flags, cwd=self.home)

    def _serves(self) -> bool:
        created = _request_topic(self.address, "ready", 1, {}) in (0, TOPIC_ALREADY_EXISTS)
        return created and _has_leader(self.address, "ready", 0)


def create_topic(address: str, name: str, partitions: int = 1, settings: Mapping[str, object] | None = None) -> None:
    """Returns once every partition has a leader."""
    if error := _request_topic(address, name, partitions, settings or {}):
        raise RuntimeError(f"Kafka refused to create topic {name} with error {error}")
    deadline = time.monotonic() + TIMEOUT_MS / 1000
    while not all(_has_leader(address, name, partition) for partition in range(partitions)):
        if time.monotonic() > deadline:
            raise TimeoutError(f"topic {name} has a partition with no leader")
        time.sleep(0.02)


def delete_topic(address: str, name: str) -> None:
    reply = request(address, DELETE_TOPICS, 1, struct.pack(">i", 1) + string(name) + struct.pack(">i", TIMEOUT_MS))
    if error := _error_at(reply, 8 + len(string(name))):
        raise RuntimeError(f"Kafka refused to delete topic {name} with error {error}")


def request(address: str, api_key: int, version: int, body: bytes) -> bytes:
    """Sends one request and returns the body of its reply. Kafka's own tools take seconds to start."""
    host, port = address.rsplit(":", 1)
    message = struct.pack(">hhi", api_key, version, 1) + string("wavegate-tests") + body
    with socket.create_connection((host, int(port)), TIMEOUT_MS / 1000) as broker, broker.makefile("rb") as replies:
        broker.sendall(struct.pack(">i", len(message)) + message)
        reply = replies.read(int.from_bytes(replies.read(4)))
    if not reply:
        raise ConnectionError("the broker closed the connection")
    return reply[4:]


def string(text: str) -> bytes:
    return struct.pack(">h", len(text.encode())) + text.encode()


def _error_at(reply: bytes, offset: int) -> int:
    return int.from_bytes(reply[offset : offset + 2], signed=True)


def _request_topic(address: str, name: str, partitions: int, settings: Mapping[str, object]) -> int:
    topic = string(name) + struct.pack(">ihii", partitions, 1, 0, len(settings))
    topic += b"".join(string(key) + string(str(value)) for key, value in settings.items())
    reply = request(address, CREATE_TOPICS, 2, struct.pack(">i", 1) + topic + struct.pack(">i?", TIMEOUT_MS, False))
    return _error_at(reply, 8 + len(string(name)))


def _has_leader(address: str, topic: str, partition: int) -> bool:
    latest_offset = struct.pack(">ii", -1, 1) + string(topic) + struct.pack(">iiq", 1, partition, -1)
    return _error_at(request(address, LIST_OFFSETS, 1, latest_offset), 12 + len(string(topic))) == 0
