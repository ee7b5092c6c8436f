"""Topics on a real broker, written and read with kcat."""

import io
import itertools
import json
import re
import subprocess
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from services import kafka as admin
from services.processes import run
from support.waiting import PATIENCE, wait_until

WAVE_HEADER = "wavegate-wave"
MESSAGE_FORMAT = r"%p %o %T %K %S\n%k%s%h\n"


@dataclass(frozen=True)
class Message:
    partition: int
    offset: int
    timestamp: int  # milliseconds since 1970
    key: bytes | None
    value: bytes | None
    headers: dict[str, str]

    @property
    def row(self) -> Any:
        assert self.value is not None, "a tombstone holds no row"
        return json.loads(self.value)

    @property
    def ends_wave(self) -> bool:
        return WAVE_HEADER in self.headers


class Topic:
    def __init__(self, address: str, name: str) -> None:
        self.address = address
        self.name = name

    def options(self, **more: Any) -> dict[str, Any]:
        """This topic as a source or an output. To go through a proxy, pass brokers=proxy.address."""
        return {"type": "kafka", "brokers": self.address, "topic": self.name, **more}

    def produce(
        self,
        values: Iterable[Mapping[str, Any] | bytes | None],
        keys: Sequence[bytes] | None = None,
        partition: int = -1,
        headers: Mapping[str, str] | None = None,
        properties: Mapping[str, object] | None = None,
    ) -> None:
        """Sends each dict as JSON, bytes as they are, and None as a tombstone. Keys are partitioned as Java does.

        `headers` go on every message. `properties` are librdkafka's, such as transactional.id.
        """
        payloads = [json.dumps(value).encode() if isinstance(value, Mapping) else value for value in values]
        assert not (None in payloads and b"" in payloads), "kcat cannot send tombstones and empty values together"
        pairs = list(zip(keys or [b""] * len(payloads), (payload or b"" for payload in payloads), strict=True))
        after_key, after_value = _unused_bytes(b"".join(key + value for key, value in pairs))[:2]
        flags = ["-p", partition, "-K", rf"\x{after_key:02x}", "-D", rf"\x{after_value:02x}"]
        flags += [] if b"" in payloads else ["-Z"]
        flags += _each("-H", headers or {})
        flags += _each("-X", {"partitioner": "murmur2_random", "max.in.flight": 1, **(properties or {})})
        stream = b"".join(b"%b%c%b%c" % (key, after_key, value, after_value) for key, value in pairs)
        run(*self.kcat("-P", *flags), input=stream, timeout=PATIENCE)

    def messages(self, isolation: str = "read_committed") -> list[Message]:
        """All that is visible now, by partition and offset.

        A commit shows a moment after it is acknowledged, so use the wait_for_ methods to see that something arrived.
        """
        output = run(*self.consumer("-e", "-f", MESSAGE_FORMAT, isolation=isolation), timeout=PATIENCE)
        stream, messages = io.BytesIO(output), []
        while stream.tell() < len(output):
            messages.append(_read_message(stream))
        return sorted(messages, key=lambda message: (message.partition, message.offset))

    def rows(self) -> list[Any]:
        return [message.row for message in self.messages()]

    def wait_for_messages(self, count: int, isolation: str = "read_committed") -> list[Message]:
        """Waits for at least `count`, and returns all that are visible then."""
        try:
            run(*self.consumer("-c", count, "-f", "", isolation=isolation), timeout=PATIENCE)
        except subprocess.TimeoutExpired:
            found = len(self.messages(isolation))
            raise AssertionError(f"gave up waiting for {count} messages in {self.name}, which has {found}") from None
        return self.messages(isolation)

    def wait_for_rows(self, count: int) -> list[Any]:
        return [message.row for message in self.wait_for_messages(count)]

    def wait_for_partitions(self, count: int) -> None:
        """The broker learns of a change a moment after it is acknowledged. A deleted topic has 0."""
        listed = f'"{self.name}" with {count} partitions'.encode()
        wait_until(lambda: listed in run(*self.kcat("-L"), timeout=PATIENCE), f"{count} partitions in {self.name}")

    def create(self, partitions: int = 1, settings: Mapping[str, object] | None = None) -> None:
        admin.create_topic(self.address, self.name, partitions, settings)

    def delete(self) -> None:
        admin.delete_topic(self.address, self.name)

    def kcat(self, *flags: object) -> list[str]:
        """A kcat command line for this topic."""
        return ["kcat", "-q", "-b", self.address, "-t", self.name, *map(str, flags)]

    def consumer(self, *flags: object, isolation: str = "read_committed") -> list[str]:
        """A kcat command line that reads from the beginning."""
        properties = _each("-X", {"isolation.level": isolation, "fetch.wait.max.ms": 20})
        return self.kcat("-C", "-o", "beginning", *properties, *flags)


class Kafka:
    """One test's view of a broker."""

    def __init__(self, address: str) -> None:
        self.address = address
        self.topics: list[Topic] = []

    def topic(self, partitions: int = 1, settings: Mapping[str, object] | None = None) -> Topic:
        """A new, empty topic. `settings` are Kafka's, such as max.message.bytes."""
        topic = Topic(self.address, f"test-{uuid.uuid4().hex[:12]}")
        topic.create(partitions, settings)
        self.topics.append(topic)
        return topic


def transactions(messages: Iterable[Message]) -> list[list[Any]]:
    """One partition's rows by transaction, if it has one writer: each commit's marker leaves a gap in the offsets."""
    groups = itertools.groupby(enumerate(messages), lambda numbered: numbered[1].offset - numbered[0])
    return [[message.row for _, message in group] for _, group in groups]


def _each(flag: str, pairs: Mapping[str, object]) -> list[str]:
    return [word for name, value in pairs.items() for word in (flag, f"{name}={value}")]


def _unused_bytes(data: bytes) -> list[int]:
    return [byte for byte in range(1, 256) if byte not in data]


def _read_message(stream: io.BytesIO) -> Message:
    partition, offset, timestamp, key_size, value_size = map(int, stream.readline().split())
    key, value = (None if size < 0 else stream.read(size) for size in (key_size, value_size))
    headers = re.findall(r"([^=]+)=(.*?)(?:,(?=[^,=]+=)|$)", stream.readline().decode(errors="replace"))
    return Message(partition, offset, timestamp, key, value, dict(headers))
