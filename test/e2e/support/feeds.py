"""Each kind of source behind the same few calls, for tests of what the engine does whatever the source."""

from collections.abc import Iterable
from typing import Any

from support.kafka import WAVE_HEADER, Topic
from support.streams import Record, TcpSink

NUMBERED = "tuple<int64 id>"


def numbered(first: int, last: int) -> list[dict[str, Any]]:
    return [{"id": number} for number in range(first, last + 1)]


class StreamsFeed:
    def __init__(self, application: TcpSink) -> None:
        self.application = application

    def options(self) -> dict[str, Any]:
        return self.application.options()

    def send(self, records: Iterable[Record]) -> None:
        """Needs a running gateway, and returns when that has read the records."""
        self.application.send(records)
        self.application.wait_until_read()

    def note_restart(self) -> None:
        self.application.disconnect()


class KafkaFeed:
    def __init__(self, topic: Topic) -> None:
        self.topic = topic

    def options(self) -> dict[str, Any]:
        return self.topic.options(schema=NUMBERED)

    def send(self, records: Iterable[Record]) -> None:
        """A window punctuation becomes a header on the row before it."""
        rows = []
        for record in records:
            if isinstance(record, dict):
                rows.append(record)
            else:
                self.topic.produce(rows[:-1])
                self.topic.produce(rows[-1:], headers={WAVE_HEADER: "1"})
                rows = []
        self.topic.produce(rows)

    def note_restart(self) -> None:
        """The topic does not care."""
