"""Streams `bin` to Kafka JSON, beside peers that convert, and kcat passing ready-made JSON through."""

import contextlib
import socket
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from bench import shapes
from bench.comparisons import Contenders
from bench.distance import as_reached
from bench.endpoints import check_topic, feed, feed_through_tls, kcat_producer, new_topic, streams_operator
from bench.measure import Cost, measure, measure_job
from bench.peers import benthos, kafka_connect, rsyslog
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
    shape = workload.shape

    def into_new_topic(program: Callable[[Workload, Topic], Cost], rows: Workload = workload) -> Callable[[], Cost]:
        def run_once() -> Cost:
            with new_topic(kafka) as topic, as_reached(topic, shape) as reached:
                cost = program(rows, reached)
                check_topic(topic, rows)
            return cost

        return run_once

    with contextlib.ExitStack() as servers:
        found: Contenders = {"wavegate": into_new_topic(wavegate)}
        if shape.beside:
            found[f"wavegate, {shape.beside.name}"] = into_new_topic(wavegate, workload.like(shape.beside))
        if not shape.marked:
            found["kcat -P"] = into_new_topic(kcat)
        if shape in (shapes.TRADES, CSV):
            found["rsyslog"] = into_new_topic(rsyslog.csv_to_kafka)
        if shape is shapes.TRADES:
            worker = servers.enter_context(kafka_connect.running(workload, kafka))
            found["Kafka Connect"] = into_new_topic(worker.bin_to_kafka)
        if shape is shapes.BENTHOS:
            found["Benthos"] = into_new_topic(benthos.csv_to_kafka)
        yield found
