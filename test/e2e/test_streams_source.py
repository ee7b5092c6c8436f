"""What a Streams source makes of its input: ends, silences, half tuples, corruption and a full journal."""

import contextlib
import signal
import time

import pytest

from support.spl import handshake
from support.spl.types import parse_type
from support.streams import FINAL
from support.vectors import each_vector, expected_records, has_delay_field, needs_vectors
from support.waiting import PATIENCE, wait_until

SCHEMA = "tuple<int64 id,rstring note>"
ROWS = [{"id": number, "note": f"row {number}"} for number in range(4)]


@needs_vectors
@each_vector
def test_captured_tuples_pass_through_kafka_and_back(gateway, new_gateway, kafka, tcp_sink, tcp_source, vector):
    schema = (vector / "schema.spl").read_text().strip()
    sender, receiver = tcp_sink(schema, has_delay_field=has_delay_field(vector)), tcp_source(schema)
    topic = kafka.topic()
    gateway.configure_job(sender.options(), {"out": topic.options()})
    gateway.start()
    sender.send_bytes((vector / "data.bin").read_bytes())
    sender.finish()
    assert gateway.wait() == 0
    rows = [record for record in expected_records(vector) if isinstance(record, dict)]
    assert not gateway.rejects()
    if rows:
        assert topic.wait_for_rows(len(rows)) == rows

    back = new_gateway()
    output = receiver.options(send_final_punctuation=True)
    back.configure_job(topic.options(schema=schema, stop_at_end=True), {"out": output})
    assert back.run() == 0
    assert receiver.wait_until_disconnected() == [*rows, FINAL]


def test_a_final_punctuation_with_data_behind_it_was_a_watermark(relay, gateway, tcp_sink):
    sender = tcp_sink(SCHEMA)
    receiver = relay(sender)
    sender.send([ROWS[0], FINAL])
    receiver.wait_for_rows(1)
    sender.send([ROWS[1], FINAL, ROWS[2]])
    sender.disconnect()
    gateway.wait_for_log("link break 1")
    sender.send(ROWS[3:])
    sender.finish()
    assert gateway.wait() == 0
    assert receiver.wait_until_disconnected() == ROWS


def test_without_finish_on_final_the_job_reconnects(relay, gateway, tcp_sink):
    sender = tcp_sink(SCHEMA)
    receiver = relay(sender, finish_on_final=False)
    sender.send([*ROWS[:2], FINAL])
    sender.disconnect()
    sender.send(ROWS[2:])
    assert receiver.wait_for_rows(len(ROWS)) == ROWS
    assert gateway.stop() == 0


@pytest.mark.parametrize("reset", [False, True], ids=["closed", "reset"])
def test_half_a_tuple_is_rejected_and_never_joined_to_the_next_connection(relay, gateway, tcp_sink, reset):
    sender = tcp_sink(SCHEMA)
    receiver = relay(sender, job={"mark_end_of_wave": "window_punctuations"})
    sender.send_bytes(sender.encode([ROWS[0], FINAL, ROWS[1]])[:-3])
    sender.wait_until_read()
    sender.disconnect(reset)
    sender.send(ROWS[2:])
    sender.finish()
    assert gateway.wait() == 0
    assert receiver.wait_until_disconnected() == [ROWS[0], *ROWS[2:]]
    (reject,) = gateway.rejects()
    assert "12 bytes into tuple 2" in reject["reason"]
    assert gateway.log.count("link break") == 1


@pytest.mark.parametrize(
    ("damage", "place"), [(b"\x07", "tuple 3"), (bytes(9) + b"\x80\xff\xff\xff\xff", "tuple 3, column note")]
)
def test_corruption_keeps_what_came_before_and_says_where(relay, gateway, tcp_sink, damage, place):
    sender = tcp_sink(SCHEMA)
    receiver = relay(sender)
    good = sender.encode(ROWS[:2])
    sender.send_bytes(good + damage + good)
    gateway.wait_for_log(f"link break 1 .* at byte {len(good)} of the connection, {place}")
    with contextlib.suppress(ConnectionResetError):
        assert sender.connect().recv(1) == b""
    sender.disconnect()
    sender.send(ROWS[2:])
    sender.finish()
    assert gateway.wait() == 0
    assert receiver.wait_until_disconnected() == ROWS


def test_a_stream_that_is_always_corrupt_fails_the_job_without_spinning(relay, gateway, tcp_sink):
    sender = tcp_sink(SCHEMA)
    relay(sender, reconnect_period=3, reconnect_interval="30m")
    start, connections = time.monotonic(), 0
    while gateway.is_running() and time.monotonic() < start + PATIENCE:
        if sender.try_to_connect():
            connections += 1
            sender.send_bytes(sender.encode(ROWS) + b"\x07")
            gateway.wait_for_log("link break", connections)
            sender.disconnect()
    assert gateway.wait() == 1
    assert 2 <= connections <= 1 + (time.monotonic() - start) / 2, "only one that lasted for 2 s earns a third"
    assert "within reconnect_period (3 s): corrupt data" in gateway.log


def test_a_huge_tuple_in_small_pieces_arrives_though_nothing_follows(relay, tcp_sink):
    sender = tcp_sink("tuple<list<rstring> words>")
    receiver = relay(sender)
    row = {"words": ["word"] * 100_000}
    data = sender.encode([row])
    for start in range(0, len(data), 500):
        sender.send_bytes(data[start : start + 500])
    assert receiver.wait_for_rows(1) == [row]


def test_the_application_may_come_back_with_another_schema(gateway, kafka, tcp_sink):
    sender, topic = tcp_sink(SCHEMA, confirm_wire_format=True), kafka.topic()
    gateway.configure_job(sender.options(schema=None), {"out": topic.options()})
    gateway.start()
    sender.send(ROWS)
    sender.disconnect()
    sender.schema = parse_type("tuple<boolean flag,int8 id>")
    sender.offer = handshake.document(sender.schema)
    sender.send([{"flag": True, "id": 9}])
    sender.finish()
    assert gateway.wait() == 0
    assert topic.wait_for_rows(len(ROWS) + 1) == [*ROWS, {"flag": True, "id": 9}]


def test_silence_fails_the_job(relay, gateway, tcp_sink):
    sender = tcp_sink(SCHEMA)
    relay(sender, data_receive_timeout="300ms")
    sender.connect()
    assert gateway.wait() == 1
    assert "data_receive_timeout (0.3 s)" in gateway.log


def test_silence_does_not_count_without_a_connection(relay, gateway, tcp_sink):
    relay(tcp_sink(SCHEMA, role="client"), data_receive_timeout="100ms", retry_period=1)
    assert gateway.wait() == 1
    assert "data_receive_timeout" not in gateway.log


def test_a_quiet_application_keeps_its_connection_and_loses_nothing(relay, gateway, tcp_sink):
    sender = tcp_sink(SCHEMA)
    receiver = relay(sender, "--service", data_receive_timeout="300ms")
    sender.connect()
    for count, row in enumerate(ROWS[:2], 1):
        gateway.wait_for_log("within data_receive_timeout", count)
        sender.send([row])
    assert receiver.wait_for_rows(2) == ROWS[:2]
    assert gateway.log.count(f"connected to 127.0.0.1:{sender.port}") == 1


def test_a_full_journal_pauses_reading_and_the_timeout(gateway, tcp_sink, tcp_source):
    sender, receiver = tcp_sink(SCHEMA), tcp_source(SCHEMA, listening=False)
    source = sender.options(journal_max_size="1MiB", data_receive_timeout=2)
    gateway.configure_job(source, {"out": receiver.options(retry_interval=1, retry_period="forever")})
    rows = [{"id": number, "note": "x" * 10_000} for number in range(3000)]
    data = memoryview(sender.encode([*rows, FINAL]))
    gateway.start()
    peer = sender.connect()
    peer.settimeout(3)
    with pytest.raises(TimeoutError):
        while data:
            data = data[peer.send(data) :]
    receiver.listen()
    peer.settimeout(None)
    peer.sendall(data)
    sender.close()
    assert gateway.wait() == 0
    assert receiver.wait_until_disconnected() == rows


def test_a_stop_keeps_the_tuples_that_only_the_kernel_had(gateway, tcp_sink, tcp_source):
    sender, receiver = tcp_sink(SCHEMA), tcp_source(SCHEMA, listening=False)
    output = receiver.options(retry_interval=1, retry_period="forever")
    gateway.configure_job(sender.options(journal_max_size="1MiB"), {"out": output})
    gateway.start()
    gateway.wait_for_log("source: connected")
    rows = []
    while not stays_unread(sender):
        rows.append({"id": len(rows), "note": "x" * 20_000})
        sender.send(rows[-1:])
    sender.finish()
    gateway.signal(signal.SIGTERM)
    assert gateway.wait() == 0

    receiver.listen()
    assert gateway.run() == 0
    assert receiver.wait_until_disconnected() == rows
    assert f":{sender.port}" not in gateway.log, "a journal that has its end takes in nothing new"


def stays_unread(sender):
    deadline = time.monotonic() + 1
    wait_until(lambda: sender.unread() == 0 or time.monotonic() > deadline, "the gateway to read")
    return sender.unread() > 0
