"""Getting and keeping a connection: roles, the handshake, retries, and what `check` refuses."""

import socket
import time

import pytest

from support.sockets import receive_exactly
from support.spl import handshake
from support.streams import FINAL, WINDOW
from support.vectors import VECTORS, expected_records, needs_vectors
from support.waiting import PATIENCE, wait_until

SCHEMA = "tuple<int64 id,rstring note>"
ROWS = [{"id": number, "note": f"row {number}"} for number in range(4)]
CAPTURES = VECTORS / "handshake"
BASIC = VECTORS / "01-basic"


@pytest.mark.parametrize("confirm", [False, True], ids=["plain", "handshake"])
@pytest.mark.parametrize("role", ["server", "client"])
def test_rows_and_punctuations_pass_in_each_role(gateway, tcp_sink, tcp_source, role, confirm):
    sender, receiver = (make(SCHEMA, role=role, confirm_wire_format=confirm) for make in (tcp_sink, tcp_source))
    output = receiver.options(send_window_punctuations=True, send_final_punctuation=True)
    gateway.configure_job(sender.options(), {"out": output}, mark_end_of_wave="window_punctuations")
    gateway.start()
    records = [*ROWS[:3], WINDOW, ROWS[3], WINDOW]
    sender.send(records)
    sender.finish()
    assert gateway.wait() == 0
    assert receiver.wait_until_disconnected() == [*records, FINAL]
    assert "break" not in gateway.log


@pytest.mark.parametrize("layout", [{"punctuations": False}, {"has_delay_field": True}], ids=str)
@pytest.mark.parametrize("from_offer", [False, True], ids=["configured", "offered"])
def test_layout_is_configured_or_taken_from_the_offer(gateway, tcp_sink, tcp_source, layout, from_offer):
    sender, receiver = (make(SCHEMA, confirm_wire_format=from_offer, **layout) for make in (tcp_sink, tcp_source))
    unset = dict.fromkeys(["schema", "confirm_wire_format", *layout]) if from_offer else {}
    gateway.configure_job(sender.options(**unset), {"out": receiver.options(**unset)})
    gateway.start()
    sender.send(ROWS)
    assert receiver.wait_for_rows(len(ROWS)) == ROWS


def test_a_host_name_is_resolved(relay, tcp_sink):
    sender = tcp_sink(SCHEMA)
    receiver = relay(sender, host="localhost")
    sender.send(ROWS)
    assert receiver.wait_for_rows(len(ROWS)) == ROWS


def test_ipv6_in_both_roles(gateway, tcp_sink, closing):
    try:
        server = closing(socket.create_server(("::1", 0), family=socket.AF_INET6))
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    sender = tcp_sink(SCHEMA, role="client")
    output = {"type": "streams", "host": "::1", "port": server.getsockname()[1], "schema": SCHEMA}
    gateway.configure_job(sender.options(listen=f"[::1]:{sender.port}"), {"out": output})
    gateway.start()
    gateway.wait_for_log(r"listening on \[::1\]")
    data = sender.encode(ROWS)
    closing(socket.create_connection(("::1", sender.port))).sendall(data)
    server.settimeout(PATIENCE)
    assert receive_exactly(closing(server.accept()[0]), len(data)) == data


@needs_vectors
def test_a_captured_offer_gets_the_captured_acceptance(relay, gateway, tcp_sink):
    schema = (BASIC / "schema.spl").read_text()
    sender = tcp_sink(schema)
    receiver = relay(sender, schema=None)
    for byte in (CAPTURES / "offer-sink-basic.bin").read_bytes():
        sender.send_bytes(bytes([byte]))
    acceptance = (CAPTURES / "reply-accept.bin").read_bytes()
    assert receive_exactly(sender.connect(), len(acceptance)) == acceptance
    sender.send_bytes((BASIC / "data.bin").read_bytes())
    sender.close()
    assert gateway.wait() == 0
    assert receiver.wait_until_disconnected() == [row for row in expected_records(BASIC) if isinstance(row, dict)]


@needs_vectors
def test_our_offer_means_the_captured_one_and_data_may_follow_the_reply_at_once(relay, gateway, tcp_sink):
    schema = (BASIC / "schema.spl").read_text()
    sender = tcp_sink(schema, role="client")
    receiver = relay(sender, confirm_wire_format=True)
    captured = (CAPTURES / "offer-sink-basic.bin").read_bytes()[12:]
    assert handshake.meaning(handshake.receive_offer(sender.connect())) == handshake.meaning(captured)
    sender.send_bytes((CAPTURES / "reply-refuse-schema.bin").read_bytes())
    gateway.wait_for_log("turned a peer away")
    sender.disconnect()

    handshake.receive_offer(sender.connect())
    sender.send_bytes((CAPTURES / "reply-accept.bin").read_bytes() + (BASIC / "data.bin").read_bytes())
    sender.close()
    assert gateway.wait() == 0
    assert len(receiver.wait_until_disconnected()) == 3


@pytest.mark.parametrize(
    ("operator", "configured", "job", "complaint"),
    [
        ({}, {"schema": "tuple<int32 id>"}, {}, f"expected tuple<int32 id>, found {SCHEMA}"),
        ({}, {"punctuations": False}, {}, "punctuations: false"),
        ({"has_delay_field": True}, {"has_delay_field": False}, {}, "hasDelayField is true"),
        ({"punctuations": False}, {"punctuations": None}, {"mark_end_of_wave": "window_punctuations"}, "mark_end"),
    ],
)
def test_an_offer_that_contradicts_the_configuration_is_refused(
    relay, gateway, tcp_sink, operator, configured, job, complaint
):
    sender = tcp_sink(SCHEMA, confirm_wire_format=True, **operator)
    relay(sender, job=job, **configured)
    wait_until(lambda: sender.try_to_connect() or sender.refusals, "an answer to the offer")
    assert gateway.wait() == 1
    assert complaint in sender.refusals[0]
    assert complaint in gateway.log


def test_data_in_place_of_an_offer_names_the_option(relay, gateway, tcp_sink):
    sender = tcp_sink(SCHEMA)
    relay(sender, schema=None)
    sender.send(ROWS)
    assert gateway.wait() == 1
    assert "confirmWireFormat" in gateway.log


def test_a_silent_peer_cannot_hold_a_listener(relay, gateway, tcp_sink, closing):
    sender = tcp_sink(SCHEMA, role="client", confirm_wire_format=True)
    receiver = relay(sender)
    gateway.wait_for_log("listening on")
    closing(socket.create_connection(("127.0.0.1", sender.port)))
    sender.send(ROWS)
    assert receiver.wait_for_rows(len(ROWS)) == ROWS
    assert "no handshake within" in gateway.log


def test_a_silent_peer_gives_way_where_there_is_no_handshake(relay, gateway, tcp_sink, closing):
    sender = tcp_sink(SCHEMA, role="client")
    receiver = relay(sender, "--service", data_receive_timeout=1)
    gateway.wait_for_log("listening on")
    closing(socket.create_connection(("127.0.0.1", sender.port)))
    sender.send(ROWS)
    assert receiver.wait_for_rows(len(ROWS)) == ROWS
    assert "another peer is waiting" in gateway.log


def test_a_second_peer_waits_for_its_turn(relay, gateway, tcp_sink, closing):
    sender = tcp_sink(SCHEMA, role="client")
    receiver = relay(sender)
    sender.send(ROWS[:1])
    closing(socket.create_connection(("127.0.0.1", sender.port))).sendall(sender.encode(ROWS[2:]))
    receiver.wait_for_rows(1)
    sender.send(ROWS[1:2])
    sender.disconnect()
    assert receiver.wait_for_rows(len(ROWS)) == ROWS


def test_the_first_connection_is_retried(relay, gateway, tcp_sink):
    sender = tcp_sink(SCHEMA, listening=False)
    receiver = relay(sender, retry_interval=1, retry_period="forever")
    gateway.wait_for_log("Connection refused; will try again")
    sender.listen()
    sender.send(ROWS)
    assert receiver.wait_for_rows(len(ROWS)) == ROWS


@pytest.mark.parametrize(
    ("role", "options", "complaint"),
    [
        ("server", {"retry_connection": False}, "retry_connection is false"),
        ("server", {"retry_period": 1}, "within retry_period (1 s)"),
        ("client", {"retry_period": 1}, "no peer connected"),
    ],
)
def test_no_first_connection_fails_the_job(relay, gateway, tcp_sink, role, options, complaint):
    relay(tcp_sink(SCHEMA, role=role, listening=False), **options)
    assert gateway.wait() == 1
    was_refused_in_time = "Connection refused; will try again" in gateway.log
    assert complaint + (": Connection refused" if was_refused_in_time else "") in gateway.log


def test_a_port_in_use_fails_the_job(relay, gateway, tcp_sink):
    sender = tcp_sink(SCHEMA, role="client")
    sender.listen()
    relay(sender)
    assert gateway.wait() == 1
    assert f"cannot listen on 127.0.0.1:{sender.port}: Address already in use" in gateway.log


@pytest.mark.parametrize("role", ["server", "client"])
def test_the_first_attempt_after_each_break_is_immediate(relay, gateway, tcp_sink, role):
    sender = tcp_sink(SCHEMA, role=role)
    receiver = relay(sender, reconnect_interval="30m", reconnect_period="forever")
    for number, row in enumerate(ROWS, 1):
        sender.send([row])
        sender.disconnect()
        gateway.wait_for_log(rf"link break {number} .* journal sequence \d+")
    assert receiver.wait_for_rows(len(ROWS)) == ROWS


@pytest.mark.parametrize("role", ["server", "client"])
@pytest.mark.parametrize(
    ("options", "complaint"), [({"reconnect": False}, "reconnect is false"), ({"reconnect_period": 1}, "(1 s)")]
)
def test_a_break_that_is_not_mended_fails_the_job_after_its_rows(relay, gateway, tcp_sink, role, options, complaint):
    sender = tcp_sink(SCHEMA, role=role)
    receiver = relay(sender, **options)
    sender.send(ROWS)
    sender.close()
    assert gateway.wait() == 1
    assert complaint in gateway.log
    assert receiver.wait_until_disconnected() == ROWS


def test_a_peer_that_hangs_up_at_once_is_not_hammered(relay, gateway, tcp_sink):
    sender = tcp_sink(SCHEMA)
    relay(sender, reconnect_period=2, reconnect_interval=1)
    start, connections = time.monotonic(), 0
    while gateway.is_running() and time.monotonic() < start + PATIENCE:
        connections += bool(sender.try_to_connect())
        sender.disconnect()
    assert gateway.wait() == 1
    assert 2 <= connections <= 2 + time.monotonic() - start


@pytest.mark.parametrize("role", ["server", "client"])
def test_a_restarted_job_gets_its_late_peer(relay, gateway, tcp_sink, role):
    sender = tcp_sink(SCHEMA, role=role, listening=False)
    receiver = relay(sender, "--service", retry_period=1, retry_interval=1)
    gateway.wait_for_log("within retry_period")
    if role == "server":
        sender.listen()
    sender.send(ROWS)
    assert receiver.wait_for_rows(len(ROWS)) == ROWS


CLIENT = {"type": "streams", "host": "127.0.0.1", "port": 1, "schema": SCHEMA}
LISTENER = {"type": "streams", "listen": "127.0.0.1:1"}
WITH_MAP = "tuple<map<rstring,int32> m>"


@pytest.mark.parametrize(
    ("source", "output", "mark", "complaint"),
    [
        (CLIENT | LISTENER, CLIENT, "no", "cannot be combined with host and port"),
        ({"type": "streams", "host": "127.0.0.1"}, CLIENT, "no", "both host and port"),
        (LISTENER, CLIENT, "no", "needs a schema"),
        (CLIENT | {"schema": "tuple<date day>"}, CLIENT, "no", "nearest in SPL is tuple<rstring day>"),
        (CLIENT | {"retry_interval": 0}, CLIENT, "no", "retry_interval"),
        (CLIENT | {"punctuations": False}, CLIENT, "window_punctuations", "could never end"),
        (CLIENT | {"punctuations": False}, CLIENT, "end_of_input", "could never end"),
        (CLIENT | {"finish_on_final": False}, CLIENT, "end_of_input", "could never end"),
        (LISTENER | {"schema": WITH_MAP, "confirm_wire_format": True}, CLIENT, "no", "crash"),
        (CLIENT | {"schema": WITH_MAP}, LISTENER, "no", "crash"),
        (CLIENT, CLIENT | {"send_final_punctuation": True, "punctuations": False}, "no", "needs punctuations"),
        (CLIENT, CLIENT | {"send_window_punctuations": True}, "no", "no marked waves"),
        (CLIENT, CLIENT | {"null_values": {"integer": "none"}}, "no", "integer"),
        (CLIENT, CLIENT | {"null_values": {"binary": "0"}}, "no", "binary"),
        (CLIENT, CLIENT | {"schema": "tuple<int64 id>", "unmatched_column": "fail"}, "no", "column note"),
        (CLIENT, CLIENT | {"schema": "tuple<list<decimal(7,2)> id>"}, "no", "types that SPL lacks"),
        (CLIENT, CLIENT | {"format": "csv", "schema": "tuple<decimal64 id>"}, "no", "misreads decimals"),
        (CLIENT | {"schema": "tuple<list<decimal32> d>"}, LISTENER | {"format": "txt"}, "no", "use format bin"),
        (CLIENT, CLIENT | {"format": "csv", "send_window_punctuations": True}, "window_punctuations", "only in bin"),
        (CLIENT, CLIENT | {"format": "txt", "punctuations": True}, "no", "use format bin"),
        (CLIENT, CLIENT | {"format": "csv", "separator": "\t"}, "no", "a space or a tab"),
        (CLIENT, CLIENT | {"format": "line"}, "no", "line"),
        (CLIENT | {"format": "csv"}, CLIENT, "end_of_input", "could never end"),
        (CLIENT | {"format": "csv", "separator": "||"}, CLIENT, "no", "expected one byte"),
        (CLIENT | {"format": "csv", "encoding": "NO-SUCH"}, CLIENT, "no", "unknown encoding"),
        (CLIENT | {"encoding": "UTF-16"}, CLIENT, "no", "applies only to csv, txt"),
        (CLIENT | {"format": "block", "schema": "tuple<blob b>"}, CLIENT, "no", "needs block_size"),
        (LISTENER | {"schema": SCHEMA, "tls": True}, CLIENT, "no", "a listener needs a certificate"),
        (CLIENT | {"connection_name": "feed"}, CLIENT, "no", "cannot be combined with host"),
        ({"type": "streams", "connection_name": "feed"}, CLIENT, "no", "needs its host and port, or its command"),
        (CLIENT, CLIENT | {"schema": "tuple<list<int8> id>"}, "no", "column id"),
    ],
)
def test_check_refuses(gateway, source, output, mark, complaint):
    gateway.configure_job(source, {"out": output}, mark_end_of_wave=mark)
    result = gateway.command("check", gateway.config)
    assert result.returncode == 78
    assert complaint in result.stderr
