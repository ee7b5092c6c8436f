"""The tools that judge the gateway are themselves held to IBM's bytes and to a real broker."""

import json
import subprocess

import pytest

from services.ports import free_port
from support.gateway import Gateway
from support.kafka import Topic
from support.proxy import Request
from support.spl import handshake
from support.spl.binary import decode_records, encode_records
from support.spl.types import parse_type
from support.streams import FINAL, WINDOW
from support.vectors import VECTORS, each_vector, expected_records, has_delay_field, needs_vectors

# JSON drops the signs of NaNs, machine ids, slot positions, the contents of unused slots, and delays.
NOT_REBUILT_FROM_JSON = ("03", "06", "07", "18", "19", "20", "24", "25")


def schema_of(vector):
    return parse_type((vector / "schema.spl").read_text())


def exact(records):
    """Tells -0.0 from 0.0, 1 from 1.0, and one order of keys from another."""
    return json.dumps(records, default=str)


@needs_vectors
@each_vector
def test_the_stand_in_reads_and_writes_what_streams_does(vector):
    schema, delay, expected = schema_of(vector), has_delay_field(vector), expected_records(vector)
    captured, written = (vector / "data.bin").read_bytes(), encode_records(schema, expected, delay=delay)

    for data in (captured, written):
        records, rest = decode_records(schema, data, delay=delay)
        assert (exact(records), rest) == (exact(expected), b"")
    assert len(written) == len(captured)
    assert written == captured or vector.name.startswith(NOT_REBUILT_FROM_JSON)


@needs_vectors
@pytest.mark.parametrize(("capture", "case"), [("sink-basic", "01-basic"), ("sink-all-types", "25-all-types")])
def test_the_stand_in_offers_what_streams_does(capture, case):
    captured = (VECTORS / f"handshake/offer-{capture}.bin").read_bytes()
    schema = schema_of(VECTORS / case)

    assert handshake.offer(captured[12:]) == captured
    assert handshake.meaning(handshake.document(schema)) == handshake.meaning(captured[12:])
    assert handshake.meaning(handshake.document(schema, punctuations=False)) != handshake.meaning(captured[12:])
    assert handshake.reply() == (VECTORS / "handshake/reply-accept.bin").read_bytes()


@pytest.mark.parametrize(("sink_role", "source_role"), [("server", "client"), ("client", "server")])
def test_the_stand_ins_talk_to_each_other(tcp_sink, tcp_source, sink_role, source_role):
    sink = tcp_sink("tuple<int8 n>", role=sink_role, confirm_wire_format=True, listening=False)
    source = tcp_source("tuple<int8 n>", role=source_role, confirm_wire_format=True, listening=False)
    sink.port = source.port = free_port()
    (sink if sink_role == "server" else source).listen()

    source.pause()
    sink.send([{"n": 1}, WINDOW])
    assert sink.unread() >= 3
    source.resume()
    sink.wait_until_read()
    sink.finish()

    assert source.wait_until_disconnected() == [{"n": 1}, WINDOW, FINAL]


def test_messages_come_back_as_they_were_produced(kafka):
    topic = kafka.topic(partitions=2)
    topic.produce([{"n": 1}, b"\0\n\xff", None], keys=[b"a", b"", b"c"], partition=1, headers={"x": "1,2", "y": ""})
    topic.produce([b""], keys=[b"d"], partition=0)

    assert [(m.partition, m.offset, m.key, m.value, m.headers) for m in topic.wait_for_messages(4)] == [
        (0, 0, b"d", b"", {}),
        (1, 0, b"a", b'{"n": 1}', {"x": "1,2", "y": ""}),
        (1, 1, None, b"\0\n\xff", {"x": "1,2", "y": ""}),
        (1, 2, b"c", None, {"x": "1,2", "y": ""}),
    ]


def test_the_proxy_holds_a_commit_back_and_drops_its_reply(kafka, proxy):
    topic = kafka.topic()
    held, dropped = proxy.stall_before(Request.END_TXN), proxy.drop_reply(Request.END_TXN, skip=1)
    command = Topic(proxy.address, topic.name).kcat("-P", "-E", "-X", f"transactional.id={topic.name}")

    with subprocess.Popen(command, stdin=subprocess.PIPE) as producer:
        producer.stdin.write(b"1\n")
        producer.stdin.close()
        held.wait()
        assert (len(topic.messages("read_uncommitted")), topic.rows()) == (1, [])
        proxy.cut()
        proxy.resume()
        dropped.wait()

    assert topic.wait_for_rows(1) == [1]
    assert proxy.requests[Request.END_TXN] >= 3


@pytest.mark.parametrize(
    ("misdeed", "verdict"),
    [
        ("echo '==7==ERROR: LeakSanitizer: detected memory leaks' >&2", "a sanitizer reported"),
        ("echo 'a.c:1:2: runtime error: signed integer overflow' >&2", "a sanitizer reported"),
        ("kill -PIPE $$", "crashed"),
    ],
)
def test_a_crash_or_a_sanitizer_report_fails_a_test_that_did_not_look(tmp_path, misdeed, verdict):
    binary = tmp_path / "faulty"
    binary.write_text(f"#!/bin/sh\n{misdeed}\n")
    binary.chmod(0o700)
    gateway = Gateway(tmp_path, binary)
    gateway.run()

    with pytest.raises(AssertionError, match=verdict):
        gateway.close()
