"""What a Streams output sends: reconciled tuples, stand-ins for nulls, and waves again after a break."""

import pytest

from support.spl import handshake
from support.spl.types import parse_type
from support.streams import FINAL, WINDOW
from support.waiting import wait_until

SCHEMA = "tuple<int64 id,rstring note>"
ROWS = [{"id": number, "note": f"row {number}"} for number in range(4)]
LARGE_WAVE = [{"id": number, "note": "x" * 10_007} for number in range(2000)]


def stall_in_mid_wave(deliver, receiver, **options):
    """Sends a wave too large for the buffers between the two, to a receiver that is not reading."""
    receiver.pause()
    output = receiver.options(send_window_punctuations=True, **options)
    deliver(SCHEMA, [*LARGE_WAVE, WINDOW], output, mark_end_of_wave="window_punctuations")
    wait_until(receiver.has_unread, "the wave to begin")


@pytest.mark.parametrize("role", ["server", "client"])
def test_a_wave_cut_short_is_resent_whole(gateway, deliver, tcp_source, role):
    receiver = tcp_source(SCHEMA, role=role)
    stall_in_mid_wave(deliver, receiver)
    receiver.disconnect()
    gateway.wait_for_log(r"link break 1 .* [1-9]\d* rows will be resent and are possibly duplicated")
    receiver.resume()
    assert gateway.wait() == 0
    wait_until(lambda: len(receiver.connections) == 2, "the second connection")
    assert receiver.wait_until_disconnected() == [*LARGE_WAVE, WINDOW]


def test_a_wave_that_only_our_kernel_has_is_not_committed(gateway, deliver, tcp_source):
    receiver = tcp_source(SCHEMA)
    receiver.pause()
    wave = LARGE_WAVE[:40]  # more than the peer's buffer holds, and less than the two kernels do together
    deliver(SCHEMA, wave, receiver.options(), mark_end_of_wave="end_of_input")
    wait_until(receiver.has_unread, "the wave to begin")
    with pytest.raises(AssertionError, match="gave up"):
        gateway.wait(timeout=1)
    receiver.disconnect()
    receiver.resume()
    assert gateway.wait() == 0
    assert receiver.wait_for_rows(len(wave)) == wave


def test_a_peer_that_stays_away_fails_the_job_and_loses_nothing(gateway, deliver, tcp_source):
    receiver = tcp_source(SCHEMA)
    stall_in_mid_wave(deliver, receiver, reconnect_period=1)
    receiver.stop_listening()
    receiver.disconnect()
    assert gateway.wait() == 1
    assert "within reconnect_period" in gateway.log

    receiver.listen()
    receiver.resume()
    assert gateway.run() == 0
    assert receiver.wait_for_rows(len(LARGE_WAVE)) == LARGE_WAVE


def test_a_stop_ends_between_tuples_though_the_peer_has_stalled(gateway, deliver, tcp_source):
    receiver = tcp_source(SCHEMA)
    stall_in_mid_wave(deliver, receiver)
    assert gateway.stop() == 0
    receiver.resume()
    records = receiver.wait_until_disconnected()
    assert 0 < len(records) < len(LARGE_WAVE)
    assert records == LARGE_WAVE[: len(records)]
    assert receiver.connections[0].partial == b""


def test_a_close_between_waves_is_noticed_at_once_and_doubles_nothing(relay, gateway, tcp_sink):
    sender = tcp_sink(SCHEMA)
    receiver = relay(sender, job={"mark_end_of_wave": "record_count", "record_count": 2})
    sender.send(ROWS[:2])
    receiver.wait_for_rows(2)
    receiver.disconnect()
    gateway.wait_for_log("link break 1")
    sender.send(ROWS[2:])
    sender.finish()
    assert gateway.wait() == 0
    assert receiver.wait_for_rows(len(ROWS)) == ROWS


@pytest.mark.parametrize(("role", "confirm"), [("client", True), ("client", False), ("server", False)])
def test_without_a_schema_tuples_take_that_of_the_rows(gateway, deliver, tcp_source, role, confirm):
    receiver = tcp_source(SCHEMA, role=role, confirm_wire_format=confirm)
    deliver(SCHEMA, ROWS, receiver.options(schema=None, confirm_wire_format=confirm, send_final_punctuation=True))
    assert gateway.wait() == 0
    assert receiver.wait_until_disconnected() == [*ROWS, FINAL]


def test_types_that_spl_lacks_are_offered_as_the_nearest_exact_ones(gateway, kafka, tcp_source):
    row = {"day": "2024-03-01", "at": "13:05:09.25", "local": "2024-03-01T13:05:09", "small": "1.50", "large": ["2.5"]}
    columns = "tuple<date day,time at,optional<datetime> local,decimal(7,2) small,list<decimal(17,1)> large>"
    attributes = "tuple<rstring day,rstring at,optional<rstring> local,decimal32 small,list<decimal128> large>"
    topic, receiver = kafka.topic(), tcp_source(attributes, role="client", confirm_wire_format=True)
    topic.produce([row])
    gateway.configure_job(topic.options(schema=columns, stop_at_end=True), {"out": receiver.options(schema=None)})
    assert gateway.run() == 0
    assert receiver.wait_until_disconnected() == [row]


def test_columns_are_matched_by_name_and_a_value_that_does_not_fit_is_rejected(gateway, deliver, tcp_source):
    receiver = tcp_source("tuple<optional<int32> spare,int8 id,int32 extra>")
    deliver(SCHEMA, [ROWS[1], {"id": 300, "note": ""}, ROWS[2]], receiver.options())
    assert gateway.wait() == 0
    assert receiver.wait_until_disconnected() == [{"spare": None, "id": number, "extra": 0} for number in (1, 2)]
    assert [(reject["output"], reject["column"]) for reject in gateway.rejects()] == [("out", "id")]
    assert gateway.log.count("column note matches no attribute") == 1
    assert gateway.log.count("attribute extra of the Streams tuple matches no column") == 1


@pytest.mark.parametrize("option", ["unmatched_attribute", "unmatched_column"])
@pytest.mark.parametrize(("action", "exit_code"), [("ignore", 0), ("warning", 0), ("fail", 1)])
def test_unmatched_names_in_an_offer(gateway, deliver, tcp_source, option, action, exit_code):
    receiver = tcp_source("tuple<int64 id,int32 extra>", confirm_wire_format=True)
    deliver(SCHEMA, ROWS, receiver.options(schema=None, **{option: action}))
    assert gateway.wait() == exit_code
    assert (
        "it counts as null" if option == "unmatched_attribute" else "it is not sent"
    ) in gateway.log or action != "warning"
    assert (f"{option} is fail" in gateway.log) == (action == "fail")
    assert len(receiver.wait_until_disconnected()) == (0 if action == "fail" else len(ROWS))


def test_each_connection_and_each_change_of_rows_is_reconciled_anew(gateway, tcp_sink, tcp_source):
    sender, receiver = (make(SCHEMA, confirm_wire_format=True) for make in (tcp_sink, tcp_source))
    gateway.configure_job(sender.options(schema=None), {"out": receiver.options(schema=None)})
    gateway.start()
    sender.send(ROWS[:1])
    receiver.wait_for_rows(1)
    for operator, schema, row in [
        (receiver, "tuple<rstring note,int16 id>", ROWS[1]),
        (sender, "tuple<rstring note,int8 id>", ROWS[2]),
    ]:
        operator.schema = parse_type(schema)
        operator.offer = handshake.document(operator.schema)
        breaks = gateway.log.count("link break")
        operator.disconnect()
        gateway.wait_for_log("link break", breaks + 1)
        sender.send([row])
        receiver.wait_for_rows(row["id"] + 1)
    assert receiver.rows == ROWS[:3]


# Attribute type: its default stand-in, and the one that CHOSEN gives it. Blobs are in base64.
STAND_INS = {
    "int16": (0, -1),
    "float64": (0.0, 2.5),
    "decimal64": ("0.0", "2.50"),
    "rstring": ("", "n/a"),
    "ustring": ("", "n/a"),
    "blob": ("AA==", "yv4="),
    "timestamp": ("1970-01-01T00:00:00.000000000Z", "1970-01-02T00:00:00.000000000Z"),
    "xml": ("", "<none/>"),
    "boolean": (False, True),
    "list<int8>": ([], []),
    "enum{a,b}": ("a", "a"),
    "tuple<int8 n,optional<int8> o>": ({"n": 0, "o": None}, {"n": -1, "o": None}),
    "complex64": ([0.0, 0.0], [2.5, 0.0]),
}
CHOSEN = {
    "integer": -1,
    "decimal": "2.50",
    "string": "n/a",
    "binary": "cafe",
    "timestamp": 86400,
    "xml": "<none/>",
    "boolean": True,
}


@pytest.mark.parametrize("chosen", [False, True], ids=["defaults", "chosen"])
def test_stand_ins_for_nulls_are_sent_counted_and_logged_once(gateway, deliver, tcp_source, chosen):
    types = {f"a{number}": type_ for number, type_ in enumerate(STAND_INS)}
    columns = ",".join(f"optional<{type_}> {name}" for name, type_ in types.items())
    receiver = tcp_source(f"tuple<{','.join(f'{type_} {name}' for name, type_ in types.items())}>")
    deliver(f"tuple<{columns}>", [dict.fromkeys(types)] * 3, receiver.options(null_values=CHOSEN if chosen else None))
    assert gateway.wait() == 0
    assert receiver.wait_until_disconnected() == [{name: STAND_INS[type_][chosen] for name, type_ in types.items()}] * 3
    assert gateway.log.count("gets a stand-in") == len(types)
    assert f"sent {3 * len(types)} stand-ins" in gateway.log


@pytest.mark.parametrize("null_values", ["reject", {"integer": -1}], ids=["reject", "unfit"])
def test_a_null_without_a_stand_in_is_a_reject(gateway, deliver, tcp_source, null_values):
    receiver = tcp_source("tuple<uint8 a,optional<uint8> b>")
    rows = [{"a": None, "b": 1}, {"a": 2, "b": None}]
    deliver("tuple<optional<uint8> a,optional<uint8> b>", rows, receiver.options(null_values=null_values))
    assert gateway.wait() == 0
    assert receiver.wait_until_disconnected() == rows[1:]
    assert [reject["column"] for reject in gateway.rejects()] == ["a"]
