"""What the file writer does whatever the file system, and what is special to files on this machine."""

import bz2
import csv
import gzip
import io
import json
import re
import resource
import shutil
import time
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

import pytest

from support.feeds import NUMBERED, KafkaFeed, numbered
from support.gateway import JOB, SANITIZED
from support.kafka_admin import delete_records
from support.loads import NAMED, csv_of, named
from support.spl import handshake
from support.spl.types import parse_type
from support.streams import WINDOW
from support.waiting import wait_until

BY_WINDOW = {"mark_end_of_wave": "window_punctuations"}
SERIAL = r"-\d{8}T\d{6}Z-"
MERGED = {"partitions": 3, "merge_type": "sequential_merge"}


def ids(data):
    return [json.loads(line)["id"] for line in data.splitlines()]


def reset_to_earliest(gateway):
    done = gateway.command("reset", gateway.config, JOB, "--to", "earliest")
    assert done.returncode == 0
    return done.stdout


def test_each_commit_shows_at_once_and_none_is_repeated_after_a_kill(gateway, feed, local):
    gateway.configure_job(feed.options(), {"out": local.options("out.jsonl")})
    gateway.start()
    for last in (3, 6):
        feed.send(numbered(last - 2, last))
        assert local.wait_for_rows(last) == numbered(1, last)

    gateway.kill()
    feed.note_restart()
    gateway.start()
    feed.send(numbered(7, 9))

    assert local.wait_for_rows(9) == numbered(1, 9)
    assert gateway.stop() == 0
    assert (local.names(), local.staged()) == (["out.jsonl"], [])


def test_a_second_run_continues_the_file_under_its_one_header(load, place):
    output = place.options("out.csv", format="csv")

    assert load.run(named(1, 3), output) == 0
    assert load.run([], output) == 0
    assert load.run(named(4, 5), output) == 0

    assert place.files() == {"out.csv": csv_of(named(1, 5))}
    assert place.staged() == []


@pytest.mark.parametrize(("suffix", "expand"), [(".gz", gzip.decompress), (".bz2", bz2.decompress)])
def test_a_compressed_file_grows_by_whole_members(load, local, suffix, expand):
    output = local.options(f"out.csv{suffix}", format="csv", separator=";")

    assert load.run([], output) == 0
    assert load.run(named(1, 3), output) == 0
    assert load.run(named(4, 5), output) == 0

    assert expand(local.read(f"out.csv{suffix}")) == csv_of(named(1, 5)).replace(b",", b";")


@pytest.mark.parametrize(
    ("name", "options", "files"),
    [
        ("out.jsonl", {}, {"out.jsonl": b""}),
        ("out.csv", {"format": "csv"}, {"out.csv": csv_of([])}),
        ("out.csv", {"format": "csv", **MERGED}, {"out.csv": csv_of([])}),
        ("out.txt", {"partitions": 2}, {"out-part001.txt": b"", "out-part002.txt": b""}),
        ("out.jsonl", {"roll_size": "1MiB"}, {}),
    ],
)
def test_an_empty_run_leaves_empty_files_but_rolls_none(load, local, name, options, files):
    assert load.run([], local.options(name, **options)) == 0

    assert local.files() == files


def test_a_file_whose_rows_are_all_filtered_out_has_its_header(gateway, tcp_sink, local):
    application = tcp_sink(NAMED, confirm_wire_format=True)
    output = local.options("out.csv", format="csv", constraint="id < 0")
    gateway.configure_job(application.options(schema=None), {"out": output})
    gateway.start()

    application.send(named(1, 2))
    application.finish()

    assert gateway.wait() == 0
    assert local.files() == {"out.csv": csv_of([])}


@pytest.mark.parametrize(
    ("name", "options", "foreign"),
    [
        ("out.jsonl", {}, "out.jsonl"),
        ("out.jsonl", {"partitions": 2}, "out-part002.jsonl"),
        ("table", {"auto_generate_partition_file_names": True}, "table/theirs.txt"),
        ("table", {"partition_by": "name"}, "table/name=x/theirs.txt"),
    ],
)
def test_data_that_the_job_did_not_write_is_refused_before_anything_is_written(load, place, name, options, foreign):
    place.write(foreign, b"precious\n")

    assert load.run(named(1, 3), place.options(name, **options)) == 1

    assert "did not write; move it away, or set append_if_exists or overwrite" in load.gateway.log
    assert (place.all_names(), place.read(foreign)) == ([foreign], b"precious\n")


def test_a_file_that_was_swapped_for_another_is_not_appended_to(load, local):
    assert load.run(named(1, 3), local.options("out.jsonl")) == 0
    local.write("out.jsonl", b"precious\n")

    assert load.run(named(4, 5), local.options("out.jsonl")) == 1

    assert local.files() == {"out.jsonl": b"precious\n"}


def test_append_keeps_the_header_that_is_there_and_ends_its_last_line(load, place):
    theirs = b"\xef\xbb\xbfid,name\r\n0,theirs"
    place.write("out.csv", theirs)

    assert load.run(named(1, 2), place.options("out.csv", format="csv", append_if_exists=True)) == 0

    assert place.files() == {"out.csv": theirs + b"\n" + csv_of(named(1, 2), header=False)}


@pytest.mark.parametrize(
    ("name", "theirs", "message"),
    [
        ("out.csv", b"name,id\nx,0\n", 'expected the header "id,name", found "name,id"'),
        ("out.csv.gz", gzip.compress(b"name,id\nx,0\n", mtime=0), 'expected the header "id,name", found "name,id"'),
        ("out.csv.gz", b"id,name\n0,x\n", "expected the compression gzip, found none"),
    ],
    ids=["plain", "gzip", "not compressed"],
)
def test_append_refuses_a_file_that_would_be_misread(load, local, name, theirs, message):
    local.write(name, theirs)

    assert load.run(named(1, 2), local.options(name, format="csv", append_if_exists=True)) == 1

    assert message in load.gateway.log
    assert (local.all_names(), local.read(name)) == ([name], theirs)


def test_append_adds_files_to_a_folder(load, place):
    place.write("table/theirs.jsonl", b'{"id":0}\n')
    output = place.options("table", auto_generate_partition_file_names=True, partitions=2, append_if_exists=True)

    assert load.run(named(1, 4), output) == 0

    assert [ids(data) for data in place.files().values()] == [[1, 3], [2, 4], [0]]
    assert re.fullmatch(rf"table/{JOB}-out({SERIAL}000001)?-part001.jsonl", place.names()[0])


def test_overwrite_acts_at_the_beginning_and_after_a_reset_but_not_on_a_restart(load, place):
    place.write("out.jsonl", b"old\n")
    place.write("out-2024.jsonl", b"unrelated\n")
    output = place.options("out.jsonl", overwrite=True)

    assert load.run(named(1, 2), output) == 0
    assert load.run(named(3, 4), output) == 0
    assert ids(place.read("out.jsonl")) == [1, 2, 3, 4]
    assert "Output out will replace all its data" in reset_to_earliest(load.gateway)
    assert load.run(named(5, 5), output) == 0

    assert ids(place.read("out.jsonl")) == [1, 2, 3, 4, 5]
    assert place.read("out-2024.jsonl") == b"unrelated\n"


def test_a_reset_overwrites_nothing_once_the_journal_is_trimmed(gateway, tcp_sink, local):
    application = tcp_sink(NAMED)
    source = application.options(data_receive_timeout=0, journal_max_size="1MiB")
    gateway.configure_job(source, {"out": local.options("out.jsonl", overwrite=True)})
    gateway.start()
    application.send({"id": number, "name": "x" * 1000} for number in range(3000))  # More than the journal holds.
    gateway.wait_for_status(lambda job: job["outputs"][0]["delivered"] == 3000)
    assert gateway.stop() == 0
    application.disconnect()

    for _ in range(2):
        assert "Output out will not overwrite" in reset_to_earliest(gateway)
    gateway.start()
    application.send(named(3000, 3000))
    application.finish()

    assert gateway.wait() == 0
    found = ids(local.read("out.jsonl"))
    assert (found[:3000], found[-1]) == (list(range(3000)), 3000)


def test_a_reset_past_expired_messages_overwrites_nothing(load, local):
    output = local.options("out.jsonl", overwrite=True)
    assert load.run(named(1, 2), output) == 0
    load.topic.produce(named(3, 4))
    delete_records(load.topic, before=3)

    assert "Output out will not overwrite" in reset_to_earliest(load.gateway)

    assert load.run([], output) == 0
    assert ids(local.read("out.jsonl")) == [1, 2, 4]


def test_overwrite_empties_a_folder_of_data_files_and_partitions_only(load, place):
    for name in ("old.txt", "name=row 1/old.txt", "name=gone/old.txt", "notes/kept.txt", "_kept"):
        place.write(f"table/{name}", b"old\n")

    assert load.run(named(1, 1), place.options("table", partition_by="name", overwrite=True)) == 0

    assert [str(Path(name).parent) for name in place.names()] == ["table", "table/name=row 1", "table/notes"]
    assert place.read(place.names()[1]) == b'{"id":1}\n'


def test_overwrite_keeps_the_old_data_until_the_first_wave_is_whole(gateway, tcp_sink, local):
    local.write("out.jsonl", b"old\n")
    (local.folder / "out.jsonl").chmod(0o640)
    application = tcp_sink(NUMBERED)
    gateway.configure_job(application.options(), {"out": local.options("out.jsonl", overwrite=True)}, **BY_WINDOW)
    gateway.start()
    application.send(numbered(1, 2))
    application.wait_until_read()
    assert gateway.stop() == 0
    assert local.files() == {"out.jsonl": b"old\n"}

    application.disconnect()
    gateway.start()
    application.send([*numbered(3, 3), WINDOW])
    application.finish()

    assert gateway.wait() == 0
    assert local.rows() == numbered(1, 3)
    assert (local.folder / "out.jsonl").stat().st_mode & 0o777 == 0o640


def test_overwrite_with_no_rows_leaves_an_empty_file(load, place):
    place.write("out.jsonl", b"old\n")

    assert load.run([], place.options("out.jsonl", overwrite=True)) == 0

    assert place.files() == {"out.jsonl": b""}


def test_a_key_keeps_its_rows_in_one_part(load, local):
    rows = [{"id": number, "name": f"key {number % 20}"} for number in range(200)]

    assert load.run(rows, local.options("out.jsonl", partitions=3, partition_key="name")) == 0

    keys = [{json.loads(line)["name"] for line in data.splitlines()} for data in local.files().values()]
    assert all(keys) and sum(map(len, keys)) == 20
    assert sorted(row["id"] for row in local.rows()) == list(range(200))


def test_a_merge_joins_the_parts_in_order_under_one_header(load, place):
    output = place.options("parts/out.csv", format="csv", merge_file_path=place.path("all.csv"), **MERGED)

    assert load.run(named(1, 7), output) == 0

    assert place.files() == {"all.csv": csv_of(named(1, 7)[index] for index in (0, 3, 6, 1, 4, 2, 5))}
    assert place.staged() == []


def test_a_merge_into_a_folder_appends_to_its_file_there(load, place):
    place.write(f"merged/{JOB}-out.csv", csv_of(named(0, 0)))
    place.write("merged/other.csv", b"unrelated\n")
    output = place.options("parts", format="csv", merge_file_path=place.path("merged"), append_if_exists=True, **MERGED)

    assert load.run(named(1, 3), output) == 0

    assert place.files() == {f"merged/{JOB}-out.csv": csv_of(named(0, 3)), "merged/other.csv": b"unrelated\n"}


def test_files_roll_by_size_at_the_end_of_a_wave(load, local):
    rows = named(1000, 1099)
    row_size = len(csv_of(rows[:1], header=False))
    output = local.options("out.csv", format="csv", roll_size=25 * row_size)

    assert load.run(rows, output, mark_end_of_wave="record_count", record_count=10) == 0

    assert list(local.files().values()) == [csv_of(rows[start : start + 30]) for start in range(0, 100, 30)]
    assert all(re.fullmatch(rf"out{SERIAL}{n:06}.csv", name) for n, name in enumerate(local.names(), 1))


def test_small_waves_share_a_file_and_a_quiet_job_publishes_on_time(gateway, tcp_sink, place):
    application = tcp_sink(NUMBERED)
    gateway.configure_job(application.options(), {"out": place.options("out.jsonl", roll_interval=1)}, **BY_WINDOW)
    gateway.start()
    application.connect()
    began = time.monotonic()

    for row in numbered(1, 20):
        application.send([row, WINDOW])
        time.sleep(0.025)

    assert place.wait_for_rows(20) == numbered(1, 20)
    seconds = time.monotonic() - began
    assert len(place.names()) <= 1 + seconds


def test_rows_wait_through_a_kill_and_are_published_at_a_stop(gateway, kafka, place):
    feed, witness = KafkaFeed(kafka.topic()), kafka.topic()
    gateway.configure_job(feed.options(), {"out": place.options("t/", roll_interval="1h"), "seen": witness.options()})
    feed.send(numbered(1, 3))
    gateway.start()
    witness.wait_for_rows(3)
    gateway.kill()
    gateway.start()
    for last in (4, 5):
        feed.send(numbered(last, last))
        witness.wait_for_rows(last)
    assert place.names() == []

    assert gateway.stop() == 0

    assert [ids(data) for data in place.files().values()] == [[1, 2, 3, 4, 5]]


def test_the_evidence_of_an_abort_is_published(load, place):
    output = place.options("bad.jsonl", constraint="id > 2", abort_after_rows=2, roll_interval="1h")

    assert load.run(named(1, 9), output) == 65

    assert place.rows() == named(3, 4)


@pytest.mark.parametrize(("name", "options"), [("t/out.csv", {}), ("t/", {"roll_interval": "1h"})])
def test_files_that_were_moved_away_are_not_written_again(load, place, name, options):
    output = place.options(name, format="csv", **options)
    assert load.run(named(1, 3), output) == 0
    place.remove("t")

    assert load.run(named(4, 5), output) == 0

    assert list(place.files().values()) == [csv_of(named(4, 5))]


def test_a_file_that_is_moved_away_during_the_run_starts_again_with_a_header(gateway, tcp_sink, local):
    application = tcp_sink(NAMED)
    gateway.configure_job(application.options(), {"out": local.options("out.csv", format="csv")})
    gateway.start()
    application.send(named(1, 2))
    wait_until(lambda: local.files() == {"out.csv": csv_of(named(1, 2))}, "the first rows")

    (local.folder / "out.csv").rename(local.folder / "rotated.csv")
    application.send(named(3, 4))
    application.finish()

    assert gateway.wait() == 0
    assert local.files() == {"out.csv": csv_of(named(3, 4)), "rotated.csv": csv_of(named(1, 2))}


def test_rotation_under_load_loses_nothing_and_gives_each_file_one_header(gateway, tcp_sink, local):
    application, count = tcp_sink(NAMED), 300
    gateway.configure_job(application.options(), {"out": local.options("out.csv", format="csv")})
    gateway.start()

    for row in named(1, count):
        application.send([row])
        time.sleep(0.002)
        if row["id"] % 13 == 0 and (local.folder / "out.csv").exists():
            (local.folder / "out.csv").rename(local.folder / f"old-{row['id']:03}.csv")
    application.finish()

    assert gateway.wait() == 0
    assert all(data.startswith(csv_of([])) for data in local.files().values())
    assert b"".join(data.removeprefix(csv_of([])) for data in local.files().values()) == csv_of(named(1, count), False)


def test_file_numbers_go_on_past_a_new_digit_in_any_locale(load, local):
    load.gateway.environment["LC_ALL"] = "de_DE.UTF-8"
    output = local.options("out.jsonl", roll_size=1)

    for first, last in ((1, 9), (10, 10), (11, 999), (1000, 1001)):
        assert load.run(named(first, last), output) == 0

    assert local.rows() == named(1, 1001)
    assert local.names()[-1].endswith("-001001.jsonl")


def test_partition_values_stay_inside_the_folder(load, place):
    folders = {"a/b": "a%2Fb", "12:30": "12%3A30", "x=y": "x%3Dy", "50%": "50%25", "a b+c;é": "a b+c;é", "..": ".."}
    folders |= {"?#\n": "%3F%23%0A", None: "__HIVE_DEFAULT_PARTITION__"}
    refused = ["", "__HIVE_DEFAULT_PARTITION__", "x" * 300]
    rows = [{"id": number, "name": name} for number, name in enumerate([*folders, *refused])]
    load.schema = "tuple<int64 id, optional<rstring> name>"

    assert load.run(rows, place.options("table", partition_by="name")) == 0

    found = {str(Path(name).parent): json.loads(data) for name, data in place.files().items()}
    assert found == {f"table/name={folder}": {"id": number} for number, folder in enumerate(folders.values())}
    assert all(unquote(folder) == value for value, folder in folders.items() if value)
    assert [(reject["column"], reject["row"]["name"]) for reject in load.gateway.rejects()] == [
        ("name", value) for value in refused
    ]


def test_any_number_of_partitions_fits_in_few_descriptors_and_little_memory(gateway, tcp_sink, local):
    application, count = tcp_sink(NAMED), 9000
    output = local.options("table", partition_by="id")
    gateway.configure_job(application.options(), {"out": output}, mark_end_of_wave="end_of_input")
    gateway.start()
    application.connect()
    resource.prlimit(gateway.process.pid, resource.RLIMIT_NOFILE, (48, 48))

    application.send(named(1, count) * 2)
    application.finish()

    assert gateway.wait(timeout=300) == 0
    assert "trying again" not in gateway.log
    assert len(local.names()) == count
    assert Counter(row["name"] for row in local.rows()) == {row["name"]: 2 for row in named(1, count)}
    assert SANITIZED or gateway.peak_memory() < 64 << 20


def test_reordered_columns_are_refused_where_only_their_order_names_them(load, place):
    load.schema = "tuple<int64 a, rstring day, int64 b, int64 c>"
    row = {"a": 1, "day": "mon", "b": 2, "c": 3}
    output = place.options("table", format="hive_text", partition_by="day", roll_interval="1h")
    assert load.run([row], output, select=["a", "day", "b"]) == 0

    assert load.run([row], output, select=["b", "day", "a"]) == 1
    assert "holds hive_text of a, b, and the new rows are hive_text of b, a" in load.gateway.log
    assert load.run([], output, select=["day", "a", "b", "c"]) == 0

    assert list(place.files().values()) == [b"1\x012\n", b"1\x012\x013\n"]


def send_two_schemas(gateway, application, output):
    gateway.configure_job(application.options(schema=None), {"out": output})
    gateway.start()
    application.send(named(1, 1))
    application.wait_until_read()
    application.schema = parse_type("tuple<rstring name, int64 id>")
    application.offer = handshake.document(application.schema, True, False)
    application.disconnect()
    application.send(named(2, 2))
    application.finish()
    return gateway.wait()


def test_a_new_schema_starts_a_new_file_where_files_roll(gateway, tcp_sink, local):
    application = tcp_sink(NAMED, confirm_wire_format=True)

    assert send_two_schemas(gateway, application, local.options("out.csv", format="csv", roll_interval="1h")) == 0

    tables = [list(csv.reader(io.StringIO(data.decode()))) for data in local.files().values()]
    assert tables == [[["id", "name"], ["1", "row 1"]], [["name", "id"], ["row 2", "2"]]]


def test_a_new_schema_waits_until_the_one_file_is_moved_away(gateway, tcp_sink, local):
    application = tcp_sink(NAMED, confirm_wire_format=True)

    assert send_two_schemas(gateway, application, local.options("out.csv", format="csv")) == 1
    assert "move the old data away" in gateway.log
    assert local.files() == {"out.csv": csv_of(named(1, 1))}
    local.remove("out.csv")
    gateway.start()

    wait_until(lambda: local.files().get("out.csv", b"").split() == [b"name,id", b"row", b"2,2"], "the second file")


def test_a_header_can_head_hive_text_once(load, local):
    output = local.options("out.txt", format="hive_text", header_options="field_names")

    assert load.run([{"id": 1, "name": "a\nb"}], output) == 0
    assert load.run([{"id": 2, "name": "\\N"}], output) == 0

    assert local.read("out.txt") == b"id\x01name\n1\x01a\\nb\n2\x01\\\\N\n"


@pytest.mark.parametrize("options", [{}, {"append_if_exists": True}])
def test_a_lost_state_folder_is_refused_rather_than_doubling_rows(load, local, options):
    output = local.options("out.jsonl", **options)
    assert load.run(named(1, 3), output) == 0
    shutil.rmtree(load.gateway.state)

    assert load.run(named(4, 5), output) == 1

    assert re.search("did not write|the state folder no longer says how far", load.gateway.log)
    assert local.rows() == named(1, 3)


def test_a_lost_state_folder_is_noticed_although_the_files_are_gone(gateway, kafka, local):
    feed = KafkaFeed(kafka.topic())
    feed.send(numbered(1, 3))
    gateway.configure_job(feed.options(), {"out": local.options("out.jsonl")})
    gateway.start()
    local.wait_for_rows(3)
    assert gateway.stop() == 0
    local.remove("out.jsonl")
    shutil.rmtree(gateway.state)

    assert gateway.run() == 1

    Path(re.search(r"or remove (\S+) to go on", gateway.log)[1]).unlink()
    gateway.start()
    assert local.wait_for_rows(3) == numbered(1, 3)


def test_a_full_disk_pauses_the_job_and_leaves_no_half_wave(gateway, kafka, local):
    limit, theirs = 1 << 20, b'{"id":0}\n' * 116_500
    local.write("out.jsonl", theirs)
    feed = KafkaFeed(kafka.topic())
    output = local.options("out.jsonl", append_if_exists=True)
    gateway.configure_job(feed.options(), {"out": output}, mark_end_of_wave="record_count", record_count=100)
    gateway.start()
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))

    feed.send(numbered(1, 100))
    gateway.wait_for_log("File too large; trying again")
    wait_until(lambda: local.read("out.jsonl") == theirs, "the file to be as it was")
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)

    assert local.wait_for_rows(116_600)[116_500:] == numbered(1, 100)
    assert gateway.rejects() == []


@pytest.mark.parametrize("kept", [0, 5, None], ids=["nothing", "half a row", "all"])
def test_an_append_that_a_power_cut_interrupted_is_finished(gateway, kafka, local, kept):
    feed = KafkaFeed(kafka.topic())
    gateway.configure_job(feed.options(), {"out": local.options("out.jsonl.gz")})
    gateway.start()
    sizes = []
    for last in (1, 2):
        feed.send(numbered(last, last))
        wait_until(lambda last=last: settled_records(gateway) == last + 1, "the publication")
        sizes.append(len(local.read("out.jsonl.gz")))
    gateway.kill()
    for slot in gateway.state.glob("*/files-*/publication.?"):
        slot.write_bytes(b"-" + slot.read_bytes()[1:])
    local.write("out.jsonl.gz", local.read("out.jsonl.gz")[: None if kept is None else sizes[0] + kept])

    feed.send(numbered(3, 3))
    gateway.start()
    wait_until(lambda: settled_records(gateway) == 4, "the next publication")

    assert ids(gzip.decompress(local.read("out.jsonl.gz"))) == [1, 2, 3]


def settled_records(gateway):
    lines = [slot.read_text().partition("\n")[0] for slot in gateway.state.glob("*/files-*/publication.?")]
    return max((json.loads(line[18:])["sequence"] for line in lines if line.startswith("+")), default=0)


def test_damage_to_rows_that_wait_is_reported_and_not_published(gateway, kafka, local):
    feed, witness = KafkaFeed(kafka.topic()), kafka.topic()
    gateway.configure_job(feed.options(), {"out": local.options("t/", roll_interval="1h"), "seen": witness.options()})
    gateway.start()
    for last in (1, 2):
        feed.send(numbered(last, last))
        witness.wait_for_rows(last)
    gateway.kill()
    (spool,) = gateway.state.glob("*/files-*/*.spool")
    spool.write_bytes(spool.read_bytes().replace(b'{"id":1}', b'{"id":7}'))
    gateway.configure_job(feed.options(), {"out": local.options("t/", roll_interval="1ms")})

    assert gateway.run() == 1

    assert "are damaged or missing" in gateway.log
    assert local.names() == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"overwrite": True, "append_if_exists": True}, "cannot be set together"),
        ({"merge_file_path": "all"}, "needs merge_type: sequential_merge"),
        ({"header_options": "field_names"}, "the format json has no header"),
        ({"format": "csv", "separator": "||"}, "expected one ASCII character"),
        ({"compression": "zlib"}, "use gzip"),
        ({"partition_key": "nme"}, "partition_key: there is no column nme"),
        ({"partition_by": ["id", "name"]}, "no column is left"),
        ({"path": "-"}, "standard output cannot commit"),
        ({"path": "./", "overwrite": True}, "holds the state folder"),
    ],
)
def test_options_that_cannot_work_are_refused(gateway, options, message):
    source = {"type": "kafka", "brokers": "127.0.0.1:1", "topic": "t", "schema": NAMED}
    gateway.configure_job(source, {"out": {"type": "file", "path": "out", **options}})

    done = gateway.command("check", gateway.config)

    assert done.returncode == 78
    assert message in done.stderr


@pytest.mark.parametrize(
    "kind", [{"type": "file"}, {"type": "hadoop", "url": "http://127.0.0.1:1"}], ids=["local", "hdfs"]
)
@pytest.mark.parametrize(
    ("path", "collides"),
    [("out", True), ("out/", True), ("out/bad.jsonl", True), ("out/bad/", False), ("outer/", False)],
)
def test_an_output_may_not_overwrite_the_files_of_another(gateway, kind, path, collides):
    source = {"type": "kafka", "brokers": "127.0.0.1:1", "topic": "t", "schema": NAMED}
    outputs = [("good", kind | {"path": "out/", "overwrite": True}), ("bad", kind | {"path": path})]

    for ordered in (outputs, outputs[::-1]):
        gateway.configure_job(source, dict(ordered))
        done = gateway.command("check", gateway.config)

        assert done.returncode == (78 if collides else 0)
        assert ("would remove the other's files" in done.stderr) == collides


@pytest.mark.parametrize(
    "options",
    [{"format": name} for name in ("json", "csv", "avro", "spl_bin", "spl_csv", "spl_txt", "hive_text")]
    + [{"format": "spl_bin", "punctuations": False}],
    ids=str,
)
def test_a_file_source_with_the_same_options_reads_back_what_was_written(new_gateway, tmp_path, options):
    first, middle, last = (tmp_path / name for name in ("first", "middle", "last"))
    first.write_text("".join(json.dumps(row) + "\n" for row in numbered(1, 300)))
    for source, output in [
        ({"path": first}, {"path": middle, **options}),
        ({"path": middle, **options}, {"path": last}),
    ]:
        gateway = new_gateway()
        gateway.configure_job({"type": "file", "schema": NUMBERED, **source}, {"out": {"type": "file", **output}})
        assert gateway.run() == 0
    assert ids(last.read_text()) == list(range(1, 301))
