"""Runs of one job that has an end, each taking the rows that are new in its topic."""

import csv
import io
from collections.abc import Iterable, Mapping
from typing import Any

from support.gateway import Gateway
from support.kafka import Topic

NAMED = "tuple<int64 id, rstring name>"


def named(first: int, last: int) -> list[dict[str, Any]]:
    return [{"id": number, "name": f"row {number}"} for number in range(first, last + 1)]


def csv_of(rows: Iterable[Mapping[str, Any]], header: bool = True) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, ["id", "name"], lineterminator="\n")
    if header:
        writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


class Load:
    def __init__(self, gateway: Gateway, topic: Topic) -> None:
        self.gateway = gateway
        self.topic = topic
        self.schema = NAMED

    def start(self, rows: list[dict[str, Any]], output: Mapping[str, Any], **job: Any) -> None:
        if rows:
            self.topic.produce(rows)
        self.gateway.configure_job(self.topic.options(schema=self.schema, stop_at_end=True), {"out": output}, **job)
        self.gateway.start()

    def run(self, rows: list[dict[str, Any]], output: Mapping[str, Any], **job: Any) -> int:
        self.start(rows, output, **job)
        return self.gateway.wait()
