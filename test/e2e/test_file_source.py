"""Files as a source: every row once, however the files grow, and a stop if what was read has changed."""

import bz2
import gzip
import os
import pty
import re
import subprocess
import zlib
from pathlib import Path

import pytest

from support.feeds import numbered
from support.gateway import JOB, SANITIZED, Counts, counts_in
from support.local_files import append, as_lines, from_file, rows_in, to_file
from support.proxy import Request
from support.waiting import wait_until

NOTES = "tuple<int64 id, rstring note>"
TWO_NOTES = [{"id": 1, "note": "é"}, {"id": 2, "note": "b"}]


class Job:
    """From the files of a path to out.jsonl."""

    def __init__(self, gateway):
        self.gateway = gateway
        self.out = gateway.folder / "out.jsonl"

    def reads(self, *source, job=None, **options):
        self.gateway.configure_job(from_file(*source, **options), {"out": to_file(self.out.name)}, **(job or {}))

    def write(self, name, data):
        file = self.gateway.folder / name
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(data)
        return file

    def run(self, status=0):
        """The rows that a run adds."""
        before = len(rows_in(self.out))
        assert self.gateway.run() == status
        return rows_in(self.out)[before:]

    def command(self, name, *flags):
        assert self.gateway.command(name, self.gateway.config, JOB, *flags).returncode == 0

    def pipe(self, data):
        return self.gateway.command("run", self.gateway.config, stdin=data)

    def start_piped(self, lines):
        """Returns the open pipe, once the gateway has taken the lines in."""
        self.gateway.start(stdin=subprocess.PIPE)
        pipe = self.gateway.process.stdin
        pipe.write(lines)
        pipe.flush()
        self.gateway.wait_for_status(lambda report: report["outputs"][0]["pending"] == lines.count(b"\n"))
        return pipe


@pytest.fixture
def job(gateway):
    return Job(gateway)


@pytest.mark.parametrize(
    ("options", "data"),
    [
        ({}, as_lines(TWO_NOTES)),
        ({"format": "csv"}, "\ufeffA title\r\n\r\nNote;ID\r\né;1\r\n;\r\nb;2\r\n".encode()),
        ({"format": "csv", "header_options": "none", "separator": "|"}, "1|é\n2|b\n".encode()),
        ({"format": "csv", "encoding": "windows-1252"}, "id,note\n1,é\n2,b\n".encode("cp1252")),
        ({"format": "csv"}, "id\tnote\r\n1\té\r\n2\tb\r\n".encode("utf-16")),
        ({"format": "spl_csv"}, '1,"é"\n2,"b"\n'.encode()),
        ({"format": "spl_txt"}, '{id=1,note="é"}\n{id=2,note="b"}\n'.encode()),
        ({"format": "hive_text"}, "1\x01é\n2\x01b\n".encode()),
        ({"format": "spl_bin"}, b"\0\0\0\0\0\0\0\0\1\2\xc3\xa9\1\2" + b"\0\0\0\0\0\0\0\0\2\1b"),
        ({}, gzip.compress(as_lines(TWO_NOTES))),
        ({}, bz2.compress(as_lines(TWO_NOTES))),
        ({"compression": "zlib"}, zlib.compress(as_lines(TWO_NOTES))),
    ],
    ids=lambda value: "-".join(value.values()) if isinstance(value, dict) else "",
)
def test_each_format_is_read_from_a_file_and_from_standard_input(job, options, data):
    job.write("in", data)
    job.reads("in", NOTES, **options)
    assert job.run() == TWO_NOTES
    assert job.run() == []

    job.out.unlink()
    job.reads("-", NOTES, **options)
    assert job.pipe(data).returncode == 0
    assert rows_in(job.out) == TWO_NOTES


def test_lines_and_blocks_are_rows(job):
    job.write("in", b"ab\ncd\ne")
    job.reads("in", "tuple<rstring line>", format="line")
    assert job.run() == [{"line": "ab"}, {"line": "cd"}, {"line": "e"}]

    job.out.unlink()
    job.write("blocks", b"abcabcab")
    job.reads("blocks", "tuple<blob data>", format="block", block_size=3)
    assert job.run() == [{"data": "YWJj"}, {"data": "YWJj"}, {"data": "YWI="}]


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_the_next_run_reads_what_has_grown_and_what_is_new(job, pack):
    job.reads("in [1]/*.csv", format="csv")
    b, d = (job.write(f"in [1]/{name}.csv", pack(b"ID\n%d\n" % number)) for name, number in [("b", 1), ("d", 2)])
    job.write("in [1]/empty.csv", b"")
    assert job.run() == numbered(1, 2)

    job.write("in [1]/a.csv", pack(b"id\n3\n"))
    append(b, pack(b"4\nx\n"))
    job.write("in [1]/c.csv", pack(b"id\n5\n"))
    append(d, pack(b"6\n"))
    assert job.run() == numbered(3, 6)
    assert job.gateway.counts() == {"out": Counts(delivered=4, rejected=1)}
    assert [reject["position"] for reject in job.gateway.rejects()] == [{"file": str(b), "line": 4, "offset": 7}]

    b.unlink()
    d.touch()
    assert job.run() == []


def test_a_position_stays_small_however_many_files_there_are(job):
    for number in range(1, 501):
        job.write(f"in/{number:03}", as_lines(numbered(number, number)))
    job.reads("in/*")

    assert job.run() == numbered(1, 500)
    assert (job.gateway.state / JOB / "job.json").stat().st_size < 3000

    (job.gateway.state / JOB / "files.v1").unlink()
    assert job.run(status=1) == []
    assert "no longer says which files were read" in job.gateway.log


@pytest.mark.parametrize("changed", ["a", "b"])
@pytest.mark.parametrize(
    "edit", [lambda data: data.replace(b"500", b"501"), lambda data: data[:-20]], ids=["edit", "cut"]
)
def test_a_file_whose_read_part_has_changed_stops_the_job_until_a_reset(job, changed, edit):
    files = {name: job.write(f"in/{name}", as_lines(numbered(1, 999))) for name in "ab"}
    job.reads("in/*")
    job.run()
    files[changed].write_bytes(edit(files[changed].read_bytes()))
    job.write("in/0", as_lines(numbered(0, 0)))

    for _ in range(2):
        assert job.run(status=1) == []
        assert re.search(f"in/{changed}: the part that was already read.* has changed.*wavegate reset", job.gateway.log)
    job.command("reset", "--to", "latest")
    assert job.run() == []
    append(files["b" if changed == "a" else "a"], as_lines(numbered(7, 7)))
    assert job.run() == numbered(7, 7)
    job.command("reset", "--to", "earliest")
    assert job.run()[:3] == numbered(0, 2)


def test_the_part_after_an_abort_may_be_mended(job):
    file = job.write("in", b'{"id":1}\nbad\nworse\n')
    job.reads("in", job={"abort_after_rejects": 1})
    assert job.run(status=65) == numbered(1, 1)

    file.write_bytes(b'{"id":1}\nbad\n{"id":2}\n')
    job.command("resume")

    assert job.run() == numbered(2, 2)


@pytest.mark.parametrize(
    ("format", "start", "rest", "first", "then", "rejected"),
    [
        ("json", b'{"id":1}', b'\n{"id":2}\n', [1], [2], []),
        ("csv", b"id\r\n1\r", b"\n2\r\n", [1], [2], []),
        ("json", b'{"id":1', b'2}\n{"id":3}\n', [], [12, 3], ['{"id":1']),
        ("csv", b"id\n1", b"2\n3\n", [1], [3], ["12\n"]),
    ],
)
def test_a_last_line_that_is_completed_later_is_never_doubled_or_split(job, format, start, rest, first, then, rejected):
    file = job.write("in", start)
    job.reads("in", format=format)
    assert [row["id"] for row in job.run()] == first
    append(file, rest)

    assert [row["id"] for row in job.run()] == then
    assert [reject["text"] for reject in job.gateway.rejects()] == rejected


def test_a_run_never_resumes_inside_a_line_that_is_too_long(job):
    job.write("in", b"before\n" + b"x" * 2_000_000 + b"\nafter\n")
    job.reads("in", "tuple<rstring line>", format="line", max_tuple_size=100, job={"abort_after_rejects": 1})
    assert job.run(status=65) == [{"line": "before"}]
    job.command("resume")

    assert job.run() == [{"line": "after"}]
    assert [reject["inexact"] for reject in job.gateway.rejects()] == [True]


@pytest.mark.parametrize("format", ["json", "csv"])
def test_a_line_with_no_end_does_not_fill_memory(job, format):
    os.truncate(job.write("in", b'id\n"' if format == "csv" else b""), 300 * 2**20)
    job.reads("in", format=format, max_tuple_size="4MiB")

    assert job.run() == []
    assert job.gateway.counts() == {"out": Counts(rejected=1)}
    assert SANITIZED or job.gateway.peak_memory() < 64 * 2**20


def test_bytes_that_are_no_character_reject_their_row(job):
    job.write("in", b"id,note\n1,\x81\n2,b\n")
    job.reads("in", NOTES, format="csv", encoding="windows-1252")

    assert job.run() == TWO_NOTES[1:]
    (reject,) = job.gateway.rejects()
    assert (reject["position"]["line"], reject["inexact"]) == (2, True)


def test_a_compressed_file_that_is_cut_short_fails_until_it_is_whole(job):
    packed = gzip.compress(as_lines(numbered(1, 5000)))
    file = job.write("in.gz", packed[:5000])
    job.reads("in.gz")
    job.run(status=1)
    assert re.search(r"in\.gz: .*cut short", job.gateway.log)

    append(file, packed[5000:])
    job.run()
    assert rows_in(job.out) == numbered(1, 5000)


def test_large_waves_over_compressed_files_unpack_each_byte_once(job, tcp_sink):
    """The job reads each of these waves twice. A second job keeps the process there to be asked what it has read."""
    size, count = 100_000, 1000
    lines = [b"%06d" % number + os.urandom(500).hex().encode().ljust(size - 7) + b"\n" for number in range(count)]
    for name, part in [("a", lines[:900]), ("b", lines[900:])]:
        job.write(f"in/{name}.gz", gzip.compress(b"".join(part), 1))
    ids = to_file("out.jsonl", derive={"id": "Left(line, 6)"}, select=["id"])
    large = {"source": from_file("in/*", "tuple<rstring line>", format="line"), "outputs": {"out": ids}}
    idle = {"source": tcp_sink(NOTES).options(data_receive_timeout=0), "outputs": {"idle": to_file("idle")}}
    job.gateway.configure(
        {"jobs": {JOB: {**large, "mark_end_of_wave": "record_count", "record_count": 140}, "b": idle}}
    )
    job.gateway.start()
    job.gateway.wait_for_log("output out: 1000 read")

    assert [int(row["id"]) for row in rows_in(job.out)] == list(range(count))
    written = re.search(r"wchar: (\d+)", Path(f"/proc/{job.gateway.process.pid}/io").read_text())
    assert int(written[1]) < 1.1 * size * count


def test_an_output_that_is_behind_gets_the_files_in_the_order_that_the_other_did(job, kafka, proxy):
    topic = kafka.topic()
    outputs = {"out": to_file(job.out.name), "behind": topic.options(brokers=proxy.address)}
    job.gateway.configure_job(from_file("in/*"), outputs, mark_end_of_wave="end_of_input")
    c = job.write("in/c", as_lines(numbered(1, 1)))
    job.run()
    for number, name in enumerate("cbd", 2):
        append(c.with_name(name), as_lines(numbered(number, number)))
    commit = proxy.stall_before(Request.END_TXN)
    job.gateway.start()
    commit.wait()
    wait_until(lambda: len(rows_in(job.out)) == 4, "the file's commit")
    job.gateway.kill()
    proxy.cut()
    proxy.resume()
    for number, name in enumerate("dab", 5):
        append(c.with_name(name), as_lines(numbered(number, number)))

    assert job.run() == numbered(5, 7)
    assert topic.wait_for_rows(7) == numbered(1, 7)
    assert job.gateway.counts() == {"out": Counts(delivered=3), "behind": Counts(delivered=6)}


def test_a_pattern_leaves_out_what_the_job_writes(job):
    job.write("in.jsonl", as_lines(numbered(1, 2)) + b"bad\n")
    job.write("out-of-stock.jsonl", as_lines(numbered(3, 3)))
    outputs = {"out": to_file("./out.jsonl"), "parts": to_file("parts.jsonl", partitions=2, roll_size=1)}
    job.gateway.configure_job(from_file("*.jsonl"), outputs, reject_file_path="rejects.jsonl")

    assert job.run() == numbered(1, 3)
    assert job.run() == []
    assert job.gateway.counts() == {"out": Counts(), "parts": Counts()}


@pytest.mark.parametrize(
    ("path", "message"),
    [("*.csv", "no file matches"), ("in.csv", "No such file"), (".", "is a folder"), ("out.*", "that this job writes")],
)
def test_a_path_with_nothing_to_read_says_why(job, path, message):
    job.write("out.jsonl", b"")
    job.reads(path)

    assert job.run(status=1) == []
    assert message in job.gateway.log


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_standard_input_that_never_ended_is_discarded(job, end):
    job.reads("-")
    assert job.pipe(as_lines(numbered(1, 2))).returncode == 0
    with job.start_piped(as_lines(numbered(100, 199)) + b"bad\n"):
        getattr(job.gateway, end)()

    done = job.pipe(as_lines(numbered(3, 4)))

    assert (done.returncode, counts_in(done.stderr)) == (0, {"out": Counts(delivered=2)})
    assert (rows_in(job.out), job.gateway.rejects()) == (numbered(1, 4), [])


@pytest.mark.parametrize(("again", "status"), [(b"", 0), (b'{"id":9}\n', 1)])
def test_a_start_finishes_the_standard_input_that_was_spooled_whole(job, again, status):
    job.reads("-", job={"abort_after_rejects": 1})
    assert job.pipe(b'{"id":1}\nbad\n{"id":2}\n').returncode == 65
    assert rows_in(job.out) == []
    job.command("resume")

    done = job.pipe(again)

    assert (done.returncode, "standard input unread" in done.stderr) == (status, bool(again))
    assert job.pipe(b'{"id":3}\n').returncode == 0
    assert rows_in(job.out) == numbered(1, 3)


def test_a_reload_never_takes_the_rest_of_standard_input_for_all_of_it(job):
    job.reads("-")
    with job.start_piped(as_lines(numbered(1, 2))):
        job.reads("-", "tuple<int32 id>")
        job.gateway.reload()
        assert job.gateway.wait() == 1

    assert rows_in(job.out) == []
    assert "read before the reload" in job.gateway.log


def test_only_one_job_may_read_standard_input(gateway):
    gateway.configure({"jobs": {name: {"source": from_file("-"), "outputs": {"o": to_file(name)}} for name in "ab"}})

    done = gateway.command("check", gateway.config)

    assert (done.returncode, "job a reads standard input too" in done.stderr) == (78, True)


def screen_after(printed):
    """The lines that a terminal shows, given the only cursor movement that the gateway uses."""
    lines = []
    for part in re.findall(r"\r\x1b\[A\x1b\[J|[^\r\n]*\r\n", re.sub(r"\x1b\[\?7[lh]", "", printed)):
        lines = lines[:-1] if part.endswith("[J") else [*lines, part.strip()]
    return lines


def test_a_terminal_shows_progress_below_the_log(job):
    job.reads("-")
    terminal, device = pty.openpty()
    printed = bytearray()

    def shows(text):
        printed.extend(os.read(terminal, 65536))
        return any(text in line for line in screen_after(printed.decode())[-1:])

    words, environment = [job.gateway.binary, "run", job.gateway.config], {**job.gateway.environment, "TERM": "xterm"}
    with subprocess.Popen(words, stdin=subprocess.PIPE, stderr=device, env=environment) as process:
        process.stdin.write(as_lines(numbered(1, 1234)) + b"bad\n")
        process.stdin.flush()
        wait_until(lambda: shows("main: 1,235 rows, "), "the progress line")
        process.stdin.close()
        wait_until(lambda: shows("1235 read = 1234 delivered"), "the summary")
    os.close(terminal)
    os.close(device)

    assert [line.split()[1] for line in screen_after(printed.decode())] == ["info:", "warning:", "info:"]
