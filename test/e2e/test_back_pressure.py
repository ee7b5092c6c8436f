"""A slow output pauses its source, and neither a backlog nor a wave has to fit in memory."""

import contextlib
import gzip
import json
import struct
import subprocess
import threading
import time

import pytest

from support.gateway import SANITIZED
from support.streams import WINDOW
from support.waiting import wait_until

MIB = 1 << 20
SCHEMA = "tuple<int64 id, rstring text>"
TEXT = "x" * 1010  # which makes a tuple 1 KiB
ROWS_PER_MIB = 1024


def send_mebibytes(application, count):
    after_id = application.encode([{"id": 0, "text": TEXT}])[9:]
    for first in range(0, count * ROWS_PER_MIB, ROWS_PER_MIB):
        ids = range(first, first + ROWS_PER_MIB)
        application.send_bytes(b"".join(struct.pack(">Bq", 0, number) + after_id for number in ids))


def expect_mebibytes(topic, count):
    """Reads the rows without holding them, and returns how many offsets they span."""
    rows, first = count * ROWS_PER_MIB, None
    with subprocess.Popen(topic.consumer("-c", rows, "-f", r"%o %s\n"), stdout=subprocess.PIPE) as reader:
        try:
            for number in range(rows):
                offset, value = reader.stdout.readline().split(b" ", 1)
                assert json.loads(value) == {"id": number, "text": TEXT}
                first = int(offset) if first is None else first
        finally:
            reader.kill()
    return int(offset) - first + 1


def expect_level_memory(gateway, limit=64 * MIB):
    """The sanitizers' own memory would drown the figure."""
    assert SANITIZED or 0 < gateway.peak_memory() <= limit


def journal_size(gateway):
    size = 0
    for file in gateway.state.glob("*/journal/*"):
        with contextlib.suppress(FileNotFoundError):  # It has just been trimmed.
            size += file.stat().st_size
    return size


def wait_until_level(measure):
    """Returns a measure once it is above zero and has stayed the same for a second."""

    def level():
        before = measure()
        time.sleep(1)
        return before if measure() == before else None

    return wait_until(level, "the flow to pause")


def test_a_full_journal_pauses_the_sender_until_the_output_is_back(gateway, kafka, proxy, tcp_sink):
    application, topic = tcp_sink(SCHEMA), kafka.topic()
    source = application.options(journal_max_size="8MiB", data_receive_timeout=0)
    gateway.configure_job(source, {"out": topic.options(brokers=proxy.address)})
    proxy.stall()
    gateway.start()
    application.connect()
    sender = threading.Thread(target=send_mebibytes, args=(application, 100), daemon=True)
    sender.start()

    def size_when_full():
        size = journal_size(gateway)
        return size if size >= 8 * MIB else 0

    assert wait_until_level(size_when_full) < 9 * MIB
    assert sender.is_alive()
    proxy.resume()

    expect_mebibytes(topic, 100)
    application.finish()
    assert gateway.wait() == 0
    expect_level_memory(gateway)


def test_a_stalled_streams_application_pauses_a_kafka_source(gateway, kafka, tcp_source):
    source, application, count = kafka.topic(), tcp_source(SCHEMA), (30 if SANITIZED else 150) * ROWS_PER_MIB
    source.produce({"id": number, "text": TEXT} for number in range(count))
    application.pause()
    gateway.configure_job(source.options(schema=SCHEMA, stop_at_end=True), {"out": application.options()})
    gateway.start()

    wait_until(lambda: application.connections, "a connection")
    wait_until_level(gateway.peak_memory)
    application.resume()

    assert gateway.wait() == 0
    application.wait_until_disconnected()
    assert [row["id"] for row in application.rows] == list(range(count))
    expect_level_memory(gateway)


def test_a_query_of_ten_million_rows_with_no_ids_stops_at_the_journals_limit(sqlite, gateway, tcp_source):
    sqlite.run("CREATE TABLE t (id bigint PRIMARY KEY)")
    sqlite.run(f"INSERT INTO t SELECT n FROM {sqlite.series(10_000)}")
    query = f"SELECT a.id * 10000 + b.id AS id, '{TEXT}' AS text FROM t a, t b WHERE a.id <= 1000"
    application = tcp_source(SCHEMA)
    application.pause()
    gateway.configure_job(sqlite.options(query=query, journal_max_size="100MiB"), {"out": application.options()})

    assert gateway.run() == 1
    assert "journal_max_size" in gateway.log
    expect_level_memory(gateway)


@pytest.mark.parametrize("text", [b"x" * 1023 + b"\n", b"x" * 1024], ids=["rows", "one_line"])
def test_a_compressed_stream_that_expands_without_end_leaves_the_service_well(gateway, tcp_sink, tcp_source, text):
    sender, receiver = tcp_sink("tuple<rstring text>"), tcp_source("tuple<rstring text>")
    receiver.pause()
    source = sender.options(format="line", compression="gzip", journal_max_size="32MiB", max_tuple_size="4MiB")
    gateway.configure_job(source, {"out": receiver.options()})
    gateway.start()
    sender.send_bytes(gzip.compress(text * 1024 * 4) * 50)

    wait_until_level(gateway.peak_memory)
    assert gateway.status()["jobs"]
    assert journal_size(gateway) < 40 * MIB
    expect_level_memory(gateway)


def test_a_wave_too_large_for_the_journal_fails_by_name_and_lands_once_there_is_room(gateway, kafka, tcp_sink):
    application, topic = tcp_sink(SCHEMA), kafka.topic()

    def start(journal_max_size):
        source = application.options(journal_max_size=journal_max_size)
        gateway.configure_job(source, {"out": topic.options()}, mark_end_of_wave="window_punctuations")
        gateway.start()

    start("1MiB")
    send_mebibytes(application, 1)
    assert gateway.wait() == 1
    assert "raise journal_max_size" in gateway.log
    assert topic.messages("read_uncommitted") == []

    application.disconnect()
    start("2MiB")
    application.send([WINDOW])
    assert expect_mebibytes(topic, 1) == ROWS_PER_MIB


def test_a_gigabyte_window_lands_whole_within_64_mebibytes(gateway, kafka, tcp_sink):
    application, topic, size = tcp_sink(SCHEMA), kafka.topic(), 100 if SANITIZED else 1024
    source = application.options(data_receive_timeout=0)
    gateway.configure_job(source, {"out": topic.options()}, mark_end_of_wave="window_punctuations")
    gateway.start()

    send_mebibytes(application, size)
    assert topic.messages("read_uncommitted") == []
    application.send([WINDOW])
    application.finish()

    assert gateway.wait(timeout=400) == 0
    expect_level_memory(gateway)
    assert expect_mebibytes(topic, size) == size * ROWS_PER_MIB, "a commit's marker lies inside the window"


def test_a_topic_that_compresses_a_hundredfold_is_read_in_level_memory(gateway, kafka):
    source, target, count = kafka.topic(2), kafka.topic(), (30 if SANITIZED else 200) * ROWS_PER_MIB
    lines = b"".join(b'{"id": %d, "text": "%b"}\n' % (number, TEXT.encode()) for number in range(count))
    subprocess.run(source.kcat("-P", "-z", "zstd", "-X", "linger.ms=100"), input=lines, check=True)
    output = target.options(constraint="Mod(id, 1000) = 0", select="id")
    gateway.configure_job(source.options(schema=SCHEMA, stop_at_end=True), {"out": output})

    assert gateway.run() == 0
    assert f"{count} read" in gateway.log
    expected = list(range(0, count, 1000))
    assert sorted(row["id"] for row in target.wait_for_rows(len(expected))) == expected
    expect_level_memory(gateway, 96 * MIB)  # The peak varies from run to run, and can pass 64 MiB.
