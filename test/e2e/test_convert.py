"""`wavegate convert`, checked with Python's own csv, json, gzip, zlib and bz2."""

import bz2
import csv
import gzip
import io
import json
import subprocess
import zlib
from random import Random

import pytest

from support.gateway import BUILD, SANITIZER_REPORT

PAIR = "tuple<int32 id, rstring name>"
COMMAND = [BUILD / "wavegate", "convert"]
PACKERS = {"gzip": gzip, "zlib": zlib, "bzip2": bz2}


def convert(source, target, data, *flags, schema=PAIR, status=0):
    words = [*COMMAND, "--from", source, "--to", target, *flags, *(["--schema", schema] if schema else [])]
    result = subprocess.run(words, input=data, capture_output=True, timeout=60, check=False)
    assert not SANITIZER_REPORT.search(result.stderr.decode())
    assert result.returncode == status, result.stderr
    return result


def rows_of(result):
    return [json.loads(line) for line in result.stdout.split(b"\n")[:-1]]


def awkward_rows(count):
    random, letters = Random(1), 'ab ,;|\t"\r\n\\é東\ufeff#'
    return [{"id": n, "name": "".join(random.choices(letters, k=random.randrange(40)))} for n in range(count)]


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_csv_from_python_is_read(separator, quoting):
    rows, text = awkward_rows(5000), io.StringIO(newline="")
    writer = csv.DictWriter(text, ["name", "id"], delimiter=separator, quoting=quoting)
    writer.writeheader()
    writer.writerows(rows)
    assert rows_of(convert("csv", "json", text.getvalue().encode())) == rows
    as_text = [{**row, "id": str(row["id"])} for row in rows]
    assert rows_of(convert("csv", "json", text.getvalue().encode(), schema=None)) == as_text


def test_python_reads_our_csv():
    rows = awkward_rows(5000)
    text = convert("json", "csv", json_lines(rows), "--to-separator", "\\t").stdout.decode()
    found = csv.DictReader(io.StringIO(text, newline=""), delimiter="\t", strict=True)
    assert [{**row, "id": int(row["id"])} for row in found] == rows


@pytest.mark.parametrize("name", ["spl_bin", "spl_csv", "spl_txt", "hive_text"])
def test_rows_survive_each_format(name):
    rows = awkward_rows(5000)
    assert rows_of(convert(name, "json", convert("json", name, json_lines(rows)).stdout)) == rows


@pytest.mark.parametrize("name", PACKERS)
def test_compression_and_encoding_agree_with_python(name):
    text = "".join(f"line {number} é\n" for number in range(50_000))
    flags = [f"--{side}-{flag}" for side in ("from", "to") for flag in (f"compression={name}", "encoding=UTF-16")]
    result = convert("line", "line", PACKERS[name].compress(text.encode("utf-16")), *flags, schema=None)
    assert PACKERS[name].decompress(result.stdout).decode("utf-16") == text


def test_a_compressed_file_is_recognised_and_its_title_skipped(tmp_path):
    (tmp_path / "rows").write_bytes(gzip.compress(b"Sales, March\n\nid;name\n1;a\n2;b\n"))
    result = convert("csv", "json", b"", tmp_path / "rows", schema=None)
    assert rows_of(result) == [{"id": "1", "name": "a"}, {"id": "2", "name": "b"}]


def test_bad_rows_are_named_and_the_rest_converted():
    result = convert("csv", "json", b"id,name\nx,a\n2,\xff\n3,c\n", status=1)
    assert rows_of(result) == [{"id": 3, "name": "c"}]
    first, second, summary = result.stderr.decode().splitlines()
    assert "line 2" in first and "column id" in first
    assert "line 3" in second and "column name" in second
    assert "2 of 3 rows" in summary


def test_a_json_array_comes_with_advice():
    assert b"one object on one line" in convert("json", "csv", b'[{"id": 1, "name": "a"}]', status=1).stderr


def test_punctuations_are_carried_or_dropped():
    marked = convert("spl_csv", "spl_bin", b'1,"a"\nPunctuation received: WindowMarker\n').stdout
    assert marked == b"\0\0\0\0\1\1a\1"
    assert convert("spl_bin", "spl_txt", marked).stdout == b'{id=1,name="a"}\n'
    assert convert("spl_bin", "spl_txt", marked, "--punctuations").stdout.endswith(b"WindowMarker\n")
    assert b"byte 6" in convert("spl_bin", "json", b"\0\0\0\1\1a\0", "--no-punctuations", status=1).stderr


@pytest.mark.parametrize(
    ("source", "flags", "schema", "message"),
    [
        ("json", [], None, "--schema is needed"),
        ("xls", [], PAIR, "expected json, csv"),
        ("line", [], PAIR, "one string column"),
        ("csv", ["--from-separator", "ab"], PAIR, "expected one byte"),
        ("csv", ["--to-encoding", "elvish"], PAIR, "unknown encoding"),
    ],
)
def test_mistakes_in_the_command_are_explained(source, flags, schema, message):
    assert message in convert(source, "json", b"", *flags, schema=schema, status=64).stderr.decode()


def test_a_full_disk_is_reported():
    with open("/dev/full", "wb") as full:
        words = [*COMMAND, "--from=line", "--to=json"]
        result = subprocess.run(words, input=b"a\n", stdout=full, stderr=subprocess.PIPE, timeout=60, check=False)
    assert result.returncode == 1
    assert b"No space left" in result.stderr


def test_rows_flow_through_a_pipe_until_its_reader_leaves():
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "--from=line", "--to=json"], bufsize=0, **pipes) as process:
        process.stdin.write(b"a\n")
        assert process.stdout.readline() == b'{"line":"a"}\n'
        process.stdout.close()
        process.stdin.write(b"b\n")
        assert process.wait(60) == 1
        assert process.stderr.read() == b""


def test_a_decimal_mark_means_the_same_to_convert_and_to_a_job(gateway, tmp_path):
    text, schema, rows = b"a;b\n1,234;1.234\n", "tuple<float64 a, float64 b>", [{"a": 1.234, "b": 1234}]
    assert rows_of(convert("csv", "json", text, "--decimal-mark", ",", schema=schema)) == rows
    given, written = tmp_path / "given.csv", tmp_path / "written.jsonl"
    given.write_bytes(text)
    source = {"type": "file", "path": str(given), "format": "csv", "schema": schema, "decimal_mark": ","}
    gateway.configure_job(source, {"out": {"type": "file", "path": str(written)}})
    assert gateway.run() == 0
    assert [json.loads(written.read_text())] == rows
