"""Avro container files in `convert` and at both ends of a job, checked with fastavro."""

import gzip
import io
import json
from datetime import UTC, datetime

import fastavro
import pytest

from support import avro
from support.feeds import NUMBERED, numbered
from support.local_files import append, as_lines, from_file, rows_in, to_file

CODECS = {"none": "null", "deflate": "deflate", "snappy": "snappy", "zstandard": "zstandard", "bzip2": "bzip2"}
IDS = avro.record(id="long")


def container(schema, rows, **options):
    file = io.BytesIO()
    fastavro.writer(file, schema, rows, **options)
    return file.getvalue()


def read(data):
    return list(fastavro.reader(io.BytesIO(data)))


def to_avro(gateway, schema, rows, *flags, status=0):
    done = gateway.command(
        "convert", "--schema", schema, "--from", "json", "--to", "avro", *flags, stdin=as_lines(rows)
    )
    assert done.returncode == status, done.stderr
    return done.stdout.encode(errors="surrogateescape"), done.stderr


def to_json(gateway, data, *flags, status=0):
    done = gateway.command("convert", "--from", "avro", "--to", "json", *flags, stdin=data)
    assert done.returncode == status, done.stderr
    return [json.loads(line) for line in done.stdout.split("\n")[:-1]], done.stderr


def avro_source(path, **options):
    return {"type": "file", "path": path, "format": "avro", **options}


@pytest.mark.parametrize("codec", CODECS)
def test_fastavro_reads_every_type_in_blocks_of_useful_size(gateway, codec):
    data, _ = to_avro(gateway, avro.OUR_SCHEMA, [avro.OUR_JSON] * 1000, "--avro-codec", codec)
    blocks = fastavro.block_reader(io.BytesIO(data))
    assert blocks.codec == CODECS[codec]
    assert 2 <= len(list(blocks)) <= 4
    assert read(data) == [avro.OUR_AVRO] * 1000
    assert to_json(gateway, data)[0] == [avro.OUR_JSON] * 1000


@pytest.mark.parametrize("codec", CODECS.values())
def test_a_file_from_fastavro_needs_no_schema(gateway, codec):
    data = container(avro.THEIR_SCHEMA, [avro.THEIR_AVRO] * 300, codec=codec, sync_interval=2000)
    assert to_json(gateway, data)[0] == [avro.THEIR_JSON] * 300
    assert to_json(gateway, gzip.compress(data))[0] == [avro.THEIR_JSON] * 300


def test_a_given_schema_chooses_and_converts_the_fields(gateway):
    data = container(avro.record(a="long", b="string"), [{"a": 1, "b": "x"}, {"a": 300, "b": "y"}])
    rows, log = to_json(gateway, data, "--schema", "tuple<optional<date> c, int8 A>", status=1)
    assert rows == [{"c": None, "A": 1}]
    assert "300" in log
    assert "has c, which is not optional" in to_json(gateway, data, "--schema", "tuple<date c>", status=1)[1]


def test_a_coarser_time_unit_is_known_to_fastavro_and_reaches_further(gateway):
    rows = [{"ts": "9999-12-31T23:59:59.123456789Z"}]
    data, log = to_avro(gateway, "tuple<timestamp ts>", rows, status=1)
    assert read(data) == []
    assert "set avro_time_unit to micros" in log
    data, _ = to_avro(gateway, "tuple<timestamp ts>", rows, "--avro-time-unit", "micros")
    assert read(data) == [{"ts": datetime(9999, 12, 31, 23, 59, 59, 123456, UTC)}]


def test_a_damaged_file_gives_the_whole_blocks_before_the_fault(gateway):
    data = container(IDS, numbered(1, 50), sync_interval=20)
    rows, log = to_json(gateway, data[:-20], status=1)
    assert rows == numbered(1, 40)
    assert "the file ends too soon" in log
    assert "expected an Avro container file" in to_json(gateway, b'{"id": 1}\n', status=1)[1]
    assert 'found "xz"' in to_json(gateway, container(IDS, [], codec="xz"), status=1)[1]


def test_a_source_goes_on_where_it_stood_as_blocks_and_files_are_added(gateway):
    file, out = gateway.folder / "a.avro", gateway.folder / "out"
    file.write_bytes(container(IDS, numbered(1, 30_000), codec="deflate"))
    gateway.configure_job(avro_source("*.avro"), {"out": to_file("out")}, select=["id"])
    assert gateway.run() == 0
    with file.open("a+b") as opened:
        fastavro.writer(opened, None, numbered(30_001, 30_005))
    wider = avro.record(note="string", id="long")
    (gateway.folder / "b.avro").write_bytes(container(wider, [{"note": "x", "id": 30_006}]))
    assert gateway.run() == 0
    assert gateway.run() == 0
    assert rows_in(out) == numbered(1, 30_006)


def test_a_source_passes_files_without_rows_and_stops_at_one_that_is_not_avro(gateway):
    for name, data in {"a": b"", "b": container(IDS, []), "c": container(IDS, numbered(1, 2)), "d": b"{}"}.items():
        (gateway.folder / f"{name}.in").write_bytes(data)
    gateway.configure_job(avro_source("*.in"), {"out": to_file("out", format="avro")})
    assert gateway.run() == 1
    assert "d.in: expected an Avro container file" in gateway.log
    assert read((gateway.folder / "out").read_bytes()) == numbered(1, 2)


def test_a_source_resumes_inside_a_block(gateway):
    (gateway.folder / "in").write_bytes(container(IDS, numbered(1, 100), codec="snappy"))
    waves = {"mark_end_of_wave": "record_count", "record_count": 10}
    outputs = {"stop": to_file("stop", constraint="id = 55", abort_after_rows=1), "out": to_file("out", otherwise=True)}
    gateway.configure_job(avro_source("in"), outputs, **waves)
    assert gateway.run() == 65
    assert rows_in(gateway.folder / "out") == numbered(1, 50)
    outputs["stop"] = to_file("stop", constraint="id = 55")
    gateway.configure_job(avro_source("in"), outputs, **waves)
    assert gateway.command("resume", gateway.config, "main").returncode == 0
    assert gateway.run() == 0
    assert rows_in(gateway.folder / "out") == numbered(1, 54) + numbered(56, 100)


def test_a_rejected_row_is_replayed_under_a_mended_schema(gateway):
    (gateway.folder / "in").write_bytes(container(IDS, [{"id": 1}, {"id": 300}]))
    gateway.configure_job(avro_source("in", schema="tuple<int8 id>"), {"out": to_file("out")})
    assert gateway.run() == 0
    assert [reject["column"] for reject in gateway.rejects()] == ["id"]
    gateway.configure_job(avro_source("in", schema=NUMBERED), {"out": to_file("out")})
    assert gateway.command("rejects", "replay", gateway.config, "main").returncode == 0
    assert rows_in(gateway.folder / "out") == [{"id": 1}, {"id": 300}]


def test_standard_input_is_read_under_a_schema(gateway):
    gateway.configure_job(avro_source("-", schema=NUMBERED), {"out": to_file("out")})
    assert gateway.command("run", gateway.config, stdin=container(IDS, numbered(1, 3))).returncode == 0
    assert rows_in(gateway.folder / "out") == numbered(1, 3)


@pytest.mark.parametrize(
    ("options", "file_count"),
    [
        ({}, 1),
        ({"partitions": 3, "avro_codec": "zstandard"}, 3),
        ({"partitions": 3, "merge_type": "sequential_merge", "append_if_exists": True, "avro_codec": "deflate"}, 1),
        ({"roll_size": 1}, 4),
    ],
)
def test_an_output_leaves_valid_files_after_two_runs(gateway, place, options, file_count):
    output = place.options("rows.avro", format="avro", **options)
    gateway.configure_job(from_file("in"), {"out": output}, mark_end_of_wave="record_count", record_count=50)
    for first in (1, 101):
        append(gateway.folder / "in", as_lines(numbered(first, first + 99)))
        assert gateway.run() == 0
    files = place.files().values()
    assert len(files) == file_count
    assert sorted((row for file in files for row in read(file)), key=lambda row: row["id"]) == numbered(1, 200)


@pytest.mark.parametrize("change", [{"avro_codec": "snappy"}, {"avro_time_unit": "millis"}])
def test_an_output_does_not_add_other_blocks_to_its_own_file(gateway, change):
    for options, status in [({}, 0), (change, 1)]:
        append(gateway.folder / "in", as_lines([{"at": "1970-01-01T00:00:01Z"}]))
        gateway.configure_job(from_file("in", "tuple<timestamp at>"), {"out": to_file("out", format="avro", **options)})
        assert gateway.run() == status
    assert read((gateway.folder / "out").read_bytes()) == [{"at": 10**9}]


def test_an_output_does_not_append_to_a_file_with_another_header(gateway):
    theirs = container(IDS, numbered(1, 2))
    (gateway.folder / "out.avro").write_bytes(theirs)
    (gateway.folder / "in").write_bytes(as_lines(numbered(3, 4)))
    gateway.configure_job(from_file("in"), {"out": to_file("out.avro", format="avro", append_if_exists=True)})
    assert gateway.run() == 1
    assert "starts with another header" in gateway.log
    assert (gateway.folder / "out.avro").read_bytes() == theirs


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"format": "avro", "compression": "gzip"}, "use avro_codec"),
        ({"format": "avro", "header_options": "none"}, "cannot do without its header"),
        ({"avro_codec": "snappy"}, "applies only to avro"),
    ],
)
def test_options_that_would_spoil_a_file_are_refused(gateway, options, complaint):
    gateway.configure_job(from_file("in"), {"out": to_file("out", **options)})
    assert complaint in gateway.command("check", gateway.config).stderr
