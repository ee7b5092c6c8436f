"""Streams `bin` to Kafka JSON, beside rsyslog converting CSV and kcat passing ready-made JSON through."""

import contextlib
import socket
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from bench import shapes
from bench.comparisons import Contenders
from bench.endpoints import check_topic, feed, feed_through_tls, kcat_producer, new_topic, streams_operator
from bench.measure import Cost, measure, measure_job
from bench.rsyslog import csv_to_kafka
from bench.workload import Workload
from support.certificates import Certificates
from support.kafka import Kafka, Topic

CSV, GZIP, TLS = (replace(shapes.TRADES, name=f"trades-{name}") for name in ("csv", "gzip", "tls"))
SHAPES = [*shapes.SHAPES, CSV, GZIP, TLS]


def link_for(workload: Workload) -> tuple[Callable[[socket.socket, Path], None], Path, dict[str, Any]]:
    """How the operator sends, what it sends, and the gateway's options for that."""
    if workload.shape is CSV:
        return feed, workload.spl_csv_file, {"format": "csv", "finish_on_close": True}
    if workload.shape is GZIP:
        return feed, workload.gzip_file, {"compression": "gzip"}
    if workload.shape is TLS:
        certificates = Certificates(workload.folder / "certificates")
        move = partial(feed_through_tls, certificates.server_context())
        return move, workload.bin_file, {"tls": {"ca_file": certificates.authority()}}
    return feed, workload.bin_file, {}


def wavegate(workload: Workload, topic: Topic, **options: str) -> Cost:
    shape = workload.shape
    waves = {"mark_end_of_wave": "window_punctuations"} if shape.marked else {}
    output = topic.options(key=shape.key) if shape.key else topic.options(**options)
    move, file, options = link_for(workload)
    with streams_operator(move, file) as link:
        return measure_job(workload.folder, {**link, **options, "schema": shape.schema}, output, **waves)


def kcat(workload: Workload, topic: Topic) -> Cost:
    return measure(kcat_producer(topic, workload), workload.folder)


@contextlib.contextmanager
def contenders(workload: Workload, kafka: Kafka) -> Iterator[Contenders]:
    def into_new_topic(program: Callable[[Workload, Topic], Cost]) -> Cost:
        with new_topic(kafka) as topic:
            cost = program(workload, topic)
            check_topic(topic, workload)
        return cost

    programs: dict[str, Callable[[Workload, Topic], Cost]] = {"wavegate": wavegate, "kcat -P": kcat}
    if workload.shape in (shapes.TRADES, CSV):
        programs["rsyslog"] = csv_to_kafka
    yield {name: partial(into_new_topic, program) for name, program in programs.items()}
