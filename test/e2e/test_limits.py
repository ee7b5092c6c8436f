"""Past a limit of docs/limits.md the refusal is quick and clear. Below it, time and memory grow in proportion."""

import bz2
import gzip
import json
import shutil
import struct
import subprocess
import zlib
from typing import NamedTuple

import pytest

from support.gateway import SANITIZED
from support.waiting import PATIENCE

pytestmark = pytest.mark.skipif(SANITIZED, reason="the sanitizers' own time and memory would drown the figures")

MIB = 1 << 20
MEMORY_CAP, PROCESSOR_CAP = 1024 * MIB, 20


class Cost(NamedTuple):
    seconds: float
    memory: int
    status: int
    log: str


def cost_of(gateway, *arguments, memory_cap=MEMORY_CAP):
    """Runs a command under the caps. Its time is the processor's, which the machine's other work hardly changes."""
    caps = ["prlimit", f"--data={memory_cap}", f"--cpu={PROCESSOR_CAP}"]
    words = [*caps, "time", "--quiet", "--format", "%U %M", gateway.binary, *arguments]
    done = subprocess.run(words, cwd=gateway.folder, capture_output=True, timeout=4 * PATIENCE, check=False)
    *log, figures = done.stderr.decode(errors="replace").splitlines()
    seconds, kibibytes = figures.split()
    return Cost(float(seconds), int(kibibytes) * 1024, done.returncode, "\n".join(log)[-2000:])


def job(gateway, schema, data, format="json", output=None, **options):
    """Writes an input, and returns a job that copies it to the file `out`."""
    (gateway.folder / "in").write_bytes(data.encode() if isinstance(data, str) else data)
    source = {"type": "file", "path": "in", "format": format, "schema": schema, **options.pop("source", {})}
    if format == "spl_bin":
        source["punctuations"] = False
    if output and output.get("format") == "spl_bin":
        output = {"punctuations": False, **output}
    return {"source": source, "outputs": {"out": {"type": "file", "path": "out", **(output or {})}}, **options}


def run(gateway, *jobs):
    shutil.rmtree(gateway.state, ignore_errors=True)
    gateway.configure(json.dumps({"jobs": {f"job{number}": each for number, each in enumerate(jobs)}}))
    # The cap counts address space, of which the threads of each job take much and touch little.
    return cost_of(gateway, "run", gateway.config, memory_cap=MEMORY_CAP * len(jobs))


def names(count):
    return [f"c{number}" for number in range(count)]


def wide_type(count, kind="int32"):
    return f"tuple<{', '.join(f'{kind} {name}' for name in names(count))}>"


def wide_job(gateway, count, **options):
    return job(gateway, wide_type(count), json.dumps(dict.fromkeys(reversed(names(count)), 1)), **options)


def there_and_back(gateway, schema, row, format):
    there = run(gateway, job(gateway, schema, json.dumps(row), output={"format": format, "path": "middle"}))
    assert there.status == 0, there.log
    back = run(gateway, job(gateway, schema, (gateway.folder / "middle").read_bytes(), format))
    assert json.loads((gateway.folder / "out").read_bytes()) == row, back.log
    return back._replace(seconds=there.seconds + back.seconds, memory=max(there.memory, back.memory))


@pytest.fixture
def expect_proportion(new_gateway):
    """Ten times the size may cost thirty times as much, and a little more. Quadratic work costs a hundred times."""

    def expect(size, measure):
        small, large = measure(new_gateway(), size // 10), measure(new_gateway(), size)
        print(f"{small.seconds} s, {small.memory // MIB} MiB; then {large.seconds} s, {large.memory // MIB} MiB")
        assert (small.status, large.status) == (0, 0), large.log
        assert large.seconds <= 30 * small.seconds + 0.6
        assert large.memory <= 10 * small.memory

    return expect


FORMATS = ["json", "csv", "avro", "spl_bin", "spl_csv", "spl_txt", "hive_text"]


@pytest.mark.parametrize("format", FORMATS)
def test_many_columns_pass_through_each_format(expect_proportion, format):
    expect_proportion(
        20_000, lambda gateway, n: there_and_back(gateway, wide_type(n), dict.fromkeys(names(n), 1), format)
    )


@pytest.mark.parametrize("format", FORMATS)
def test_large_sets_and_maps_pass_through_each_format(expect_proportion, format):
    def measure(gateway, count):
        row = {"members": list(range(count)), "pairs": dict.fromkeys(names(count), True)}
        return there_and_back(gateway, "tuple<set<int32> members, map<rstring, boolean> pairs>", row, format)

    expect_proportion(200_000, measure)


RULES = {
    "select": lambda n: {"select": [name.upper() for name in names(n)[::-2]]},
    "columns": lambda n: {"source": {"columns": wide_type(n, "int64")}},
    "variables": lambda n: {"variables": {f"v{name}": f"{name} + 1" for name in names(n)}},
    "derive": lambda n: {"output": {"derive": {f"d{name}": f"{name} + 1" for name in names(n)}}},
    "constraint": lambda n: {"output": {"constraint": " Or ".join(f"{name} = 2" for name in names(n))}},
    "concatenation": lambda n: {"output": {"derive": {"all": " : ".join(names(n))}}},
}


@pytest.mark.parametrize("rule", RULES)
def test_a_rule_may_name_each_of_many_columns(expect_proportion, rule):
    expect_proportion(20_000, lambda gateway, n: run(gateway, wide_job(gateway, n, **RULES[rule](n))))


def test_each_field_of_a_wide_nested_tuple_may_be_selected(expect_proportion):
    def measure(gateway, count):
        row, select = json.dumps({"t": dict.fromkeys(names(count), 1)}), [f"t.{name}" for name in names(count)]
        return run(gateway, job(gateway, f"tuple<{wide_type(count)} t>", row, select=select))

    expect_proportion(20_000, measure)


def test_many_jobs_run_side_by_side(expect_proportion):
    def measure(gateway, count):
        return run(gateway, *(wide_job(gateway, 1, output={"path": f"out/{name}"}) for name in names(count)))

    expect_proportion(200, measure)


def test_many_rows_may_be_rejected(expect_proportion):
    def measure(gateway, count):
        cost = run(gateway, job(gateway, wide_type(1), "".join(f'{{"c0": "{name}"}}\n' for name in names(count))))
        assert len(gateway.rejects("job0")) == count
        return cost

    expect_proportion(50_000, measure)


def test_many_partitions_may_be_written(expect_proportion):
    def measure(gateway, count):
        rows = "".join(f'{{"c0": {number}, "c1": 1}}\n' for number in range(count))
        cost = run(gateway, job(gateway, wide_type(2), rows, output={"partition_by": ["c0"]}))
        assert len(list((gateway.folder / "out").glob("c0=*"))) == count, cost.log
        return cost

    expect_proportion(2000, measure)


def bin_size(size):
    return b"\x80" + struct.pack(">I", size)


def test_a_whole_tuple_of_tiny_members_takes_sixteen_bytes_for_each(gateway):
    count = 16 * MIB - 5
    cost = run(gateway, job(gateway, "tuple<list<int8> items>", bin_size(count) + bytes(count), "spl_bin"))
    assert (gateway.folder / "out").stat().st_size == len('{"items":[]}') + 2 * count, cost.log
    assert cost.memory < 16 * count + 160 * MIB


def endless(pack):
    """A line of 200 MiB, as members that follow each other."""
    return pack(b"x" * MIB) * 200


def avro_file_that_expands():
    def sized(data):
        number, size = len(data) << 1, b""
        while number >= 0x80:
            number, size = number >> 7, size + bytes([number & 0x7F | 0x80])
        return size + bytes([number]) + data

    packer = zlib.compressobj(1, wbits=-15)
    block = (packer.compress(bytes(MIB)) + packer.flush(zlib.Z_FULL_FLUSH)) * 2048
    metadata = b"".join(map(sized, [b"avro.schema", b'"bytes"', b"avro.codec", b"deflate"]))
    return b"Obj\1\4" + metadata + b"\0" + bytes(16) + b"\2" + sized(block) + bytes(16)


TEXT = "tuple<rstring text>"
REFUSALS = {
    "announced_size": ("spl_bin", TEXT, lambda: b"\0" + bin_size(2**31 - 1), "max_tuple_size"),
    "announced_count": ("spl_bin", "tuple<list<list<int8>> a>", lambda: b"\0" + bin_size(2**32 - 1), "max_tuple_size"),
    "bounded_type": ("spl_bin", "tuple<list<list<int8>[65536]>[65536] a>", bytes, "max_tuple_size"),
    "long_line": ("line", TEXT, lambda: b"x" * 40 * MIB, "max_tuple_size"),
    "open_quote": ("spl_csv", TEXT, lambda: b'"' + (b"x" * MIB + b"\n") * 17, "max_tuple_size"),
    "nested_json": ("json", TEXT, lambda: b'{"a":' + b"[" * MIB, "deeper than 64"),
    "absent_fields": (
        "json",
        f"tuple<list<{wide_type(1000, 'optional<int8>')}> a>",
        lambda: b'{"a":[' + b"{}," * MIB + b"{}]}",
        "more than 4000000 fields",
    ),
    "hollow_tuples": (
        "spl_bin",
        "tuple<list<" + "tuple<" * 60 + "int8" + " a>" * 60 + "> a>",
        lambda: b"\0" + bin_size(MIB) + bytes(MIB),
        "4000000 more fields",
    ),
    "nested_type": ("json", "tuple<" * 10_000, bytes, "deeper than 64"),
    "csv_header": ("csv", TEXT, lambda: b"a," * 4 * MIB + b"text\n", "columns"),
    "gzip_line": ("json", TEXT, lambda: endless(gzip.compress), "max_tuple_size"),
    "bzip2_line": ("line", TEXT, lambda: endless(bz2.compress), "max_tuple_size"),
    "avro_block": ("avro", "tuple<optional<blob> data>", avro_file_that_expands, "expands past 128MiB"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_input_past_a_limit_is_refused_by_name_in_little_memory(gateway, case):
    format, schema, data, complaint = REFUSALS[case]
    (gateway.folder / "in").write_bytes(data())
    cost = cost_of(gateway, "convert", "--schema", schema, "--from", format, "--to", "json", "in")
    assert cost.status in (1, 64)
    assert complaint in cost.log
    assert cost.memory < (300 if format == "avro" else 128) * MIB


@pytest.mark.parametrize("kind", ["file", "kafka"])
def test_short_rows_that_inflate_in_an_output_do_not_pile_up(request, gateway, kind):
    inflating = job(gateway, "tuple<rstring[500000] text>", '{"text": ""}\n' * 300, output={"format": "spl_bin"})
    if kind == "kafka":
        inflating["outputs"]["out"] = request.getfixturevalue("kafka").topic().options(format="spl_bin")
    cost = run(gateway, inflating)
    assert "300 delivered" in cost.log
    assert cost.memory < 64 * MIB
    if kind == "file":
        assert (gateway.folder / "out").stat().st_size == 300 * (500_001 + 4)
        (gateway.folder / "out").unlink()


@pytest.mark.parametrize(
    ("expression", "complaint"),
    [
        ("(" * MIB, "256"),
        ("c0" + " + 1" * 100_000, "256"),
        ("PadString('', 'x', c0 * 9223372036854775807)", "16 MiB"),
        (" + ".join(["Len(PadString('', 'x', c0 * 16000000))"] * 100), "64 MiB"),
    ],
    ids=["parentheses", "sum", "one_text", "many_texts"],
)
def test_an_expression_past_a_limit_is_refused_by_name_in_little_memory(gateway, expression, complaint):
    cost = run(gateway, wide_job(gateway, 1, output={"derive": {"result": expression}}))
    assert complaint in cost.log
    assert cost.memory < 200 * MIB
