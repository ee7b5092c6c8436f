"""Every format on a Streams link, in and out. What the gateway read is checked as `bin`, by the stand-in's decoder."""

import base64
import bz2
import gzip
import json
import re
import sys
import zlib
from decimal import Decimal

import pytest

from support.spl import handshake
from support.spl.binary import decode_records, encode_records
from support.spl.types import parse_type
from support.streams import FINAL, WINDOW
from support.vectors import VECTORS, expected_records, has_delay_field, needs_vectors
from support.waiting import wait_until

SCHEMA = "tuple<int64 id,rstring note>"
LINE, BLOCK = "tuple<rstring text>", "tuple<blob bytes>"
ROWS = [{"id": -1, "note": 'café "a",\\'}, {"id": 2, "note": ""}]
CSV = '-1,"café \\"a\\",\\\\"\n2,""\n'
TXT = '{id=-1,note="café \\"a\\",\\\\"}\n{id=2,note=""}\n'
JSON = "".join(json.dumps(row, ensure_ascii=False, separators=(",", ":")) + "\n" for row in ROWS)
PACKERS = {"gzip": gzip, "zlib": zlib, "bzip2": bz2}

# Options, schema, rows, and their bytes on the link.
LAYOUTS = {
    "csv": ({"format": "csv"}, SCHEMA, ROWS, CSV.encode()),
    "txt": ({"format": "txt"}, SCHEMA, ROWS, TXT.encode()),
    "json": ({"format": "json"}, SCHEMA, ROWS, JSON.encode()),
    "latin1": ({"format": "txt", "encoding": "ISO-8859-1"}, SCHEMA, ROWS, TXT.encode("latin1")),
    "utf16": ({"format": "csv", "encoding": "UTF-16"}, SCHEMA, ROWS, CSV.encode("utf-16")),
    "delay": ({"format": "csv", "has_delay_field": True, "separator": ";"}, SCHEMA, ROWS[1:], b'0,2;""\n'),
    "unquoted": ({"format": "csv", "quote_strings": False}, SCHEMA, [{"id": 1, "note": "a b"}], b"1,a b\n"),
    "line": ({"format": "line", "eol_marker": "\r\n"}, LINE, [{"text": "a\nb"}, {"text": ""}], b"a\nb\r\n\r\n"),
    "block": ({"format": "block", "block_size": 3}, BLOCK, [{"bytes": "YWJj"}, {"bytes": "ZA=="}], b"abcd"),
    "gzip": ({"format": "csv", "compression": "gzip"}, SCHEMA, ROWS, CSV.encode()),
    "zlib": ({"format": "txt", "compression": "zlib", "encoding": "UTF-16BE"}, SCHEMA, ROWS, TXT.encode("utf-16-be")),
    "bzip2": ({"format": "json", "compression": "bzip2"}, SCHEMA, ROWS, JSON.encode()),
}


@pytest.fixture
def read_all(gateway, tcp_sink, tcp_source):
    """Gives each (schema, options, bytes) a job of its own in one run. Returns the records that each delivered."""

    def run(*cases):
        jobs, ends = {}, []
        for number, (schema, options, data) in enumerate(cases):
            sender, receiver = tcp_sink(schema), tcp_source(schema)
            is_marked = bool(options.get("punctuations"))
            jobs[f"job{number}"] = {
                "source": sender.options(finish_on_close=True, **options),
                "mark_end_of_wave": "window_punctuations" if is_marked else "no",
                "outputs": {"out": receiver.options(send_window_punctuations=is_marked, send_final_punctuation=True)},
            }
            ends.append((sender, receiver, data))
        gateway.configure({"jobs": jobs})
        gateway.start()
        for sender, _, data in ends:
            sender.send_bytes(data)
            sender.close()
        assert gateway.wait() == 0
        return [receiver.wait_until_disconnected()[:-1] for _, receiver, _ in ends]

    return run


def rows_of(records):
    return [record for record in records if isinstance(record, dict)]


def packed(options, data):
    return PACKERS[options["compression"]].compress(data) if "compression" in options else data


def test_each_layout_is_read(read_all):
    found = read_all(*[(schema, options, packed(options, data)) for options, schema, _, data in LAYOUTS.values()])
    assert dict(zip(LAYOUTS, found, strict=True)) == {name: layout[2] for name, layout in LAYOUTS.items()}


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_is_written(gateway, deliver, tcp_source, name):
    options, schema, rows, expected = LAYOUTS[name]
    receiver = tcp_source(schema, decodes=False)
    deliver(schema, rows, receiver.options(**options))
    assert gateway.wait() == 0
    data = receiver.wait_for_data()
    assert (PACKERS[options["compression"]].decompress(data) if "compression" in options else data) == expected


@pytest.mark.parametrize("role", ["server", "client"])
def test_the_handshake_carries_format_compression_and_encoding(gateway, tcp_sink, tcp_source, role):
    settings = {"compression": "gzip", "encoding": "ISO-8859-1"}
    sender = tcp_sink(SCHEMA, role=role, confirm_wire_format=True)
    receiver = tcp_source(SCHEMA, role=role, confirm_wire_format=True, decodes=False)
    sender.offer = handshake.document(sender.schema, False, format="streams_csv", **settings)
    receiver.offer = handshake.document(sender.schema, False, format="streams_txt", **settings)
    source, output = ({"schema": None} if role == "server" else {"format": name, **settings} for name in ("csv", "txt"))
    gateway.configure_job(sender.options(finish_on_close=True, **source), {"out": receiver.options(**output)})
    gateway.start()
    sender.send_bytes(gzip.compress(CSV.encode("latin1")))
    sender.close()
    assert gateway.wait() == 0
    assert gzip.decompress(receiver.wait_for_data()) == TXT.encode("latin1")


@pytest.mark.parametrize("role", ["server", "client"])
def test_json_shakes_hands_as_line(relay, tcp_sink, role):
    sender = tcp_sink(SCHEMA, role=role, confirm_wire_format=True)
    sender.offer = handshake.document(parse_type("tuple<rstring jsonString>"), False, format="streams_line")
    receiver = relay(sender, format="json")
    sender.send_bytes(JSON.encode())
    assert receiver.wait_for_rows(2) == ROWS


@pytest.mark.parametrize(
    ("schema", "settings", "options", "complaint"),
    [
        ("tuple<decimal64 id>", {"format": "streams_csv"}, {}, "misreads decimals"),
        (SCHEMA, {"format": "streams_txt"}, {"send_final_punctuation": True}, "use format bin"),
        (SCHEMA, {"compression": "gzip"}, {"compression": "none"}, "operator has compression: gzip"),
        (SCHEMA, {"format": "streams_csv", "encoding": "NO-SUCH"}, {}, "unknown encoding"),
        ("tuple<int64 id,rstring day>", {}, {}, "SPL"),
    ],
)
def test_an_offer_that_would_go_wrong_is_refused(gateway, tcp_sink, tcp_source, schema, settings, options, complaint):
    sender, receiver = tcp_sink(SCHEMA), tcp_source(schema, confirm_wire_format=True)
    offer = handshake.document(receiver.schema, False, **settings)
    receiver.offer = offer.replace(b'name="day" type="rstring"', b'name="day" type="date"')
    gateway.configure_job(sender.options(), {"out": receiver.options(schema=None, **options)})
    assert gateway.run() == 1
    assert complaint in gateway.log
    assert wait_until(lambda: receiver.refusals, "the refusal")


def test_a_bad_line_is_one_reject_that_can_be_mended_and_replayed(relay, gateway, tcp_sink):
    sender = tcp_sink(SCHEMA)
    receiver = relay(sender, format="csv", separator="|", punctuations=True)
    sender.send_bytes(b'1|"a"\ntwo|"b"\n3|"c"\nPunctuation received: FinalMarker\n')
    sender.close()
    assert gateway.wait() == 0
    assert [row["id"] for row in receiver.wait_until_disconnected()] == [1, 3]
    [reject] = gateway.rejects()
    assert (reject["text"], reject["format"], reject["column"]) == ('two|"b"\n', "spl_csv", "id")
    assert reject["reason"].startswith("line 2")

    (gateway.state / "main/rejects.jsonl").write_text(json.dumps(reject | {"text": '2|"b"\n'}) + "\n")
    assert gateway.command("rejects", "replay", gateway.config, "main").returncode == 0
    assert receiver.wait_for_rows(3)[2] == {"id": 2, "note": "b"}


@pytest.mark.parametrize(
    ("options", "schema", "whole", "half"),
    [
        ({"format": "csv"}, "tuple<int32 n>", b"123\n", b"12"),
        ({"format": "csv", "compression": "gzip"}, "tuple<int32 n>", b"123\n", b"12"),
        ({"format": "txt"}, "tuple<int32 n>", b"{n=123}\n", b"{n=12"),
        ({"format": "json"}, "tuple<int32 n>", b'{"n":123}\n', b'{"n":12'),
        ({"format": "line"}, LINE, b"123\n", b"12"),
    ],
    ids=["csv", "gzip", "txt", "json", "line"],
)
def test_a_cut_record_never_passes_for_a_shorter_one(relay, gateway, tcp_sink, options, schema, whole, half):
    sender = tcp_sink(schema)
    receiver = relay(sender, finish_on_close=True, **options)
    compressor = zlib.compressobj(wbits=31)
    cut = compressor.compress(whole + half) + compressor.flush(zlib.Z_SYNC_FLUSH)
    sender.send_bytes(cut if "compression" in options else whole + half)
    sender.disconnect()
    gateway.wait_for_log("link break 1")
    sender.send_bytes(packed(options, whole))
    sender.close()
    assert gateway.wait() == 0
    assert [str(*row.values()) for row in receiver.wait_until_disconnected()] == ["123", "123"]
    assert [(reject["text"], reject["inexact"]) for reject in gateway.rejects()] == [(half.decode(), True)]


def test_without_finish_on_close_the_end_of_text_is_a_break(relay, gateway, tcp_sink):
    sender = tcp_sink(SCHEMA)
    receiver = relay(sender, format="csv", reconnect=False)
    sender.send_bytes(CSV.encode())
    sender.close()
    assert gateway.wait() == 1
    assert receiver.wait_until_disconnected() == ROWS


def test_compressed_rows_flow_both_ways_while_the_connections_stay_open(gateway, tcp_sink, tcp_source):
    sender, receiver = tcp_sink(SCHEMA), tcp_source(SCHEMA, decodes=False)
    gateway.configure_job(sender.options(compression="zlib"), {"out": receiver.options(compression="zlib")})
    gateway.start()
    compressor, plain = zlib.compressobj(), sender.encode(ROWS)
    sender.send_bytes(compressor.compress(plain) + compressor.flush(zlib.Z_SYNC_FLUSH))
    wait_until(lambda: receiver.connections, "a connection")
    wait_until(lambda: zlib.decompressobj().decompress(bytes(receiver.connections[0].data)) == plain, "the rows")


@pytest.mark.parametrize("options", [{"format": "bin"}, {"format": "csv"}], ids=["bin", "csv"])
def test_data_that_expands_greatly_waits_for_room_in_the_journal(gateway, tcp_sink, tcp_source, options):
    row, count = {"id": 1, "note": "x" * 100_000}, 150
    sender, receiver = tcp_sink(SCHEMA), tcp_source("tuple<int64 id>", listening=False)
    record = sender.encode([row]) if options["format"] == "bin" else f'1,"{row["note"]}"\n'.encode()
    source = sender.options(compression="bzip2", journal_max_size="1MiB", finish_on_close=True, **options)
    gateway.configure_job(source, {"out": receiver.options(retry_interval=1)})
    gateway.start()
    sender.send_bytes(bz2.compress(record) * count)
    sender.close()

    def journal_size():
        return sum(file.stat().st_size for file in gateway.state.glob("*/journal/*.v1"))

    wait_until(lambda: journal_size() > 1 << 20, "the journal to fill")
    gateway.wait_for_log("will try again")
    assert journal_size() < 3 << 20
    receiver.listen()
    assert gateway.wait() == 0
    assert len(receiver.wait_until_disconnected()) == count


@pytest.mark.parametrize(("name", "data"), [("csv", '1,"%s"\n'), ("txt", '{id=1,note="%s"}\n')])
def test_a_huge_line_in_pieces_arrives_though_nothing_follows(relay, tcp_sink, name, data):
    sender, note = tcp_sink(SCHEMA), "x" * 300_000
    receiver = relay(sender, format=name)
    line = (data % note).encode()
    for piece in (line[:-10], line[-10:]):
        sender.send_bytes(piece)
        sender.wait_until_read()
    assert receiver.wait_for_rows(1) == [{"id": 1, "note": note}]


@pytest.mark.parametrize("name", ["csv", "line", "json"])
def test_a_line_over_the_limit_is_one_reject(relay, gateway, tcp_sink, name):
    sender = tcp_sink(LINE)
    receiver = relay(sender, format=name, max_tuple_size="64KiB", finish_on_close=True)
    lines = ["a", "x" * 1_000_000, "b"]
    sender.send_bytes("".join(json.dumps({"text": t}) + "\n" if name == "json" else f"{t}\n" for t in lines).encode())
    sender.close()
    wait_until(lambda: not gateway.is_running() or "link break" in gateway.log, "the end")
    assert "link break" not in gateway.log
    assert receiver.wait_until_disconnected() == [{"text": "a"}, {"text": "b"}]
    assert len(gateway.rejects()) == 1


def test_data_that_is_not_compressed_as_configured_says_so(relay, gateway, tcp_sink):
    sender = tcp_sink(SCHEMA)
    relay(sender, compression="gzip", reconnect=False)
    sender.send(ROWS)
    assert gateway.wait() == 1
    assert "its compression is not gzip" in gateway.log


def test_a_character_that_the_encoding_lacks_is_a_reject(gateway, deliver, tcp_source):
    receiver = tcp_source(SCHEMA, decodes=False)
    deliver(SCHEMA, [{"id": 0, "note": "€"}, *ROWS], receiver.options(format="csv", encoding="ISO-8859-1"))
    assert gateway.wait() == 0
    assert receiver.wait_for_data() == CSV.encode("latin1")
    assert ["U+20AC" in reject["reason"] for reject in gateway.rejects()] == [True]


def numbers_printed_in(vector, schema):
    """Python's reading of a capture of floats, complex numbers or decimals, in the stand-in's forms."""
    rows = []
    for line in (vector / "data.csv").read_text().splitlines():
        row = {}
        for name, text in zip(schema.names, re.findall(r"\(.*?\)|[^,]+", line), strict=True):
            row[name] = str(Decimal(text)) if "decimal" in str(schema) else json_numbers(text)
        rows.append(row)
    return decode_records(schema, encode_records(schema, rows))[0]


def json_numbers(text):
    text = text.replace("1.79769313486232e+308", repr(sys.float_info.max))  # Streams rounds it up, out of range.
    return [float(part) for part in text[1:-1].split(",")] if text.startswith("(") else float(text)


def records_printed_in(vector):
    """In six captures, Streams itself rounded or cut a value when it printed it."""
    records = expected_records(vector)
    if vector.name[:2] in ("03", "04", "05", "06"):
        return numbers_printed_in(vector, parse_type((vector / "schema.spl").read_text().strip()))
    if vector.name == "15-optional":
        rows_of(records)[2]["f"] = 1234.57
    if vector.name == "16-bounded-string":
        rows_of(records)[3]["narrow"] = "a"
    return records


@needs_vectors
@pytest.mark.parametrize("pattern", ["data.csv", "data.txt", "data.marks.*", "data.c-locale.csv", "data.nomarks.bin"])
def test_captured_data(gateway, read_all, pattern):
    files = sorted(VECTORS.glob(f"[0-9]*/{pattern}"))
    has_marks = ".marks." in pattern

    def case(file):
        options = {
            "format": file.suffix[1:],
            "punctuations": has_marks,
            "has_delay_field": has_delay_field(file.parent),
        }
        return (file.parent / "schema.spl").read_text().strip(), options, file.read_bytes()

    assert files
    for number, (file, found) in enumerate(zip(files, read_all(*map(case, files)), strict=True)):
        expected = (expected_records if file.suffix == ".bin" else records_printed_in)(file.parent)
        assert gateway.rejects(f"job{number}") == [], file
        assert repr(rows_of(found)) == repr(rows_of(expected)), file  # repr tells -0.0 from 0.0
        if has_marks:
            assert wave_sizes(found) == wave_sizes(expected), file


def wave_sizes(records):
    marks = "".join("|" if record in (WINDOW, FINAL) else "." for record in records)
    return [len(wave) for wave in marks.split("|") if wave]


@needs_vectors
def test_captured_options(read_all):
    basic = (VECTORS / "01-basic/schema.spl").read_text().strip()
    rows = rows_of(expected_records(VECTORS / "01-basic"))
    cafe = [dict(zip(rows[0], ["café", 100, 142.5, True], strict=True))]
    cases = {
        "basic.bin.gz": (basic, {"compression": "gzip"}, rows),
        "basic.bin.zlib": (basic, {"compression": "zlib"}, rows),
        "basic.bin.bz2": (basic, {"compression": "bzip2"}, rows),
        "latin1.csv": (basic, {"format": "csv", "encoding": "ISO-8859-1"}, cafe),
        "utf16.csv": (basic, {"format": "csv", "encoding": "UTF-16"}, cafe),
        "delay-semicolon.csv": (basic, {"format": "csv", "has_delay_field": True, "separator": ";"}, rows[:1]),
        "line-crlf.dat": (LINE, {"format": "line", "eol_marker": "\r\n"}, [{"text": t} for t in ('a "b"', "", "x\ny")]),
        "block.dat": (BLOCK, {"format": "block", "block_size": 5}, [{"bytes": base64.b64encode(b"abcde").decode()}]),
    }
    found = read_all(*[(*case[:2], (VECTORS / "options" / name).read_bytes()) for name, case in cases.items()])
    assert found == [case[2] for case in cases.values()]


@needs_vectors
def test_a_captured_separator_inside_an_unquoted_string_is_a_reject(gateway, read_all):
    schema = "tuple<rstring r,ustring u,rstring[8] b,list<rstring> l,optional<rstring> o>"
    data = (VECTORS / "options/unquoted-pipe.csv").read_bytes()
    assert read_all((schema, {"format": "csv", "separator": "|", "quote_strings": False}, data)) == [[]]
    assert [reject["text"] for reject in gateway.rejects("job0")] == [data.decode()]


@needs_vectors
def test_captured_values_with_no_json_form_pass_unchanged(gateway, tcp_sink, tcp_source):
    schema, data = "tuple<rstring r,ustring u,timestamp t>", (VECTORS / "options/no-json-form.bin").read_bytes()
    sender, receiver = tcp_sink(schema), tcp_source(schema, decodes=False)
    gateway.configure_job(sender.options(), {"out": receiver.options(send_final_punctuation=True)})
    gateway.start()
    sender.send_bytes(data)
    sender.close()
    assert gateway.wait() == 0
    assert receiver.wait_for_data() == data


@needs_vectors
def test_the_captured_csv_offer_supplies_every_option(relay, gateway, tcp_sink):
    sender = tcp_sink((VECTORS / "01-basic/schema.spl").read_text().strip(), confirm_wire_format=True)
    sender.offer = (VECTORS / "handshake/offer-sink-csv-options.bin").read_bytes()[12:]
    receiver = relay(sender, schema=None)
    sender.send_bytes(gzip.compress(b"0.5," + (VECTORS / "options/latin1.csv").read_bytes()))
    assert list(receiver.wait_for_rows(1)[0].values()) == ["café", 100, 142.5, True]


@needs_vectors
@pytest.mark.parametrize("name", ["reply-refuse-schema.bin", "reply-refuse-format.bin"])
def test_a_captured_refusal_is_logged(relay, gateway, tcp_sink, name):
    sender, refusal = tcp_sink(SCHEMA, role="client"), (VECTORS / "handshake" / name).read_bytes()
    relay(sender, confirm_wire_format=True)
    handshake.receive_offer(sender.connect())
    sender.send_bytes(refusal)
    gateway.wait_for_log("the peer refused the handshake")
    assert refusal[13:40].decode() in gateway.log
