"""Rows that are committed and wait to be published: none is lost in silence, and they do not pile up."""

import itertools
import json
import re
import resource
import shutil
import time
from pathlib import Path

import pytest

from support.feeds import NUMBERED, KafkaFeed, numbered
from support.gateway import JOB
from support.loads import named
from support.waiting import wait_until
from support.webhdfs_proxy import Harm

SLOW = {"roll_interval": "1h"}


def to_the_end(feed):
    return feed.options() | {"stop_at_end": True}


def deliver(gateway, feed, rows, total):
    feed.send(rows)
    gateway.wait_for_status(lambda job: job["outputs"][0]["delivered"] == total)


@pytest.fixture
def crashed(gateway, kafka):
    """crashed(output) leaves rows 1 to 3 committed and not published, and returns the feed."""

    def crash(output):
        feed = KafkaFeed(kafka.topic())
        gateway.configure_job(feed.options(), {"out": output})
        gateway.start()
        deliver(gateway, feed, numbered(1, 3), 3)
        gateway.kill()
        return feed

    return crash


@pytest.mark.parametrize(("name", "path"), [("out", "new/"), ("renamed", "old/")], ids=["path", "name"])
def test_a_job_does_not_leave_the_rows_of_an_earlier_output_behind(gateway, crashed, place, name, path):
    old, new = place.options("old/", **SLOW), place.options(path, append_if_exists=True, **SLOW)
    feed = crashed(old)
    gateway.configure_job(to_the_end(feed), {name: new})

    assert gateway.run() == 1
    assert f"committed rows for {place.path('old/')} wait in {gateway.state}" in gateway.log

    gateway.configure_job(to_the_end(feed), {"out": old})
    assert gateway.run() == 0
    feed.send(numbered(4, 5))
    gateway.configure_job(to_the_end(feed), {name: new})
    assert gateway.run() == 0
    assert sorted(row["id"] for row in place.rows()) == [1, 2, 3, 4, 5]


def test_the_rows_of_a_removed_output_can_be_given_up(gateway, kafka, crashed, local):
    feed = crashed(local.options("old/", **SLOW))
    gateway.configure_job(to_the_end(feed), {"topic": kafka.topic().options()})
    assert gateway.run() == 1

    shutil.rmtree(re.search(r"wait in (\S+),", gateway.log)[1])

    assert gateway.run() == 0


def test_the_rows_of_a_removed_job_are_reported(gateway, kafka, crashed, local):
    crashed(local.options("old/", **SLOW))
    source = kafka.topic().options(schema=NUMBERED, stop_at_end=True)
    gateway.configure({"jobs": {"other": {"source": source, "outputs": {"out": local.options("other")}}}})

    assert gateway.run() == 0

    assert f"job {JOB}: committed rows for {local.path('old/')} wait in" in gateway.log


def test_a_reload_publishes_the_rows_of_the_old_path_and_leaves_an_unchanged_output_open(gateway, feed, place):
    gateway.configure_job(feed.options(), {"out": place.options("a/", **SLOW)})
    gateway.start()
    deliver(gateway, feed, numbered(1, 2), 2)
    steps = [("a/", {}, {"select": ["id"]}), ("a/", {"roll_size": "1GiB"}, {}), ("b/", {}, {})]

    for last, (path, options, job) in enumerate(steps, 3):
        gateway.configure_job(feed.options(), {"out": place.options(path, **SLOW, **options)}, **job)
        assert gateway.reload().returncode == 0
        deliver(gateway, feed, numbered(last, last), last)

    assert gateway.stop() == 0
    files = [(name[0], [json.loads(line)["id"] for line in data.splitlines()]) for name, data in place.files().items()]
    assert files == [("a", [1, 2, 3]), ("a", [4]), ("b", [5])]


@pytest.mark.parametrize("stalls", [False, True], ids=["down", "silent"])
def test_a_reload_goes_on_without_a_cluster_that_is_gone(gateway, kafka, hdfs, new_hdfs_proxy, stalls):
    proxy, feed, topic = new_hdfs_proxy(), KafkaFeed(kafka.topic()), kafka.topic()
    both = {"out": hdfs.options("t/", url=proxy.address, **SLOW), "topic": topic.options()}
    gateway.configure_job(feed.options(), both)
    gateway.start()
    deliver(gateway, feed, numbered(1, 3), 3)
    proxy.is_down = not stalls
    stall = proxy.harm(Harm.STALL_BEFORE, "CREATE") if stalls else None

    gateway.configure_job(feed.options(), {"topic": topic.options()})
    assert gateway.reload().returncode == 0
    feed.send(numbered(4, 4))

    assert topic.wait_for_rows(4) == numbered(1, 4)
    wait_until(lambda: not stalls or stall.struck, "the stall")
    assert gateway.stop() == 0
    assert f"committed rows for {hdfs.path('t/')} wait in" in gateway.log
    assert gateway.run() == 1
    proxy.is_down = False
    gateway.configure_job(to_the_end(feed), both)
    assert gateway.run() == 0
    assert hdfs.rows() == numbered(1, 4)


def test_a_quiet_job_waits_for_a_silent_cluster(gateway, tcp_sink, hdfs, new_hdfs_proxy):
    proxy, application = new_hdfs_proxy(), tcp_sink(NUMBERED)
    output = hdfs.options("t/", url=proxy.address, roll_interval="30ms")
    gateway.configure_job(application.options(data_receive_timeout=0), {"out": output})
    stall = proxy.harm(Harm.STALL_BEFORE, "CREATE", "/files/")
    gateway.start()
    application.send(numbered(1, 1))
    wait_until(lambda: stall.struck, "the stall")

    numbers = itertools.count(2)

    def is_held_back():
        application.send([{"id": next(numbers)}])
        report = gateway.status()["jobs"][0]["outputs"][0]
        return report["pending"] > 0 and report.get("busy_seconds", 0) >= 1

    wait_until(
        is_held_back, "a commit that waits for the cluster", timeout=15
    )  # The stalled request is given up later.


def test_rows_that_were_staged_in_a_folder_that_is_removed_are_staged_again(gateway, tcp_sink, place):
    application = tcp_sink("tuple<rstring line>")
    lines = ["a" * 9_000_000, "b" * 9_000_000]
    gateway.configure_job(
        application.options(data_receive_timeout=0), {"out": place.options("t/", format="line", **SLOW)}
    )
    gateway.start()
    application.send({"line": line} for line in lines)
    wait_until(lambda: [len(place.read(name)) for name in place.staged()] == [18_000_002], "the rows to be staged")
    time.sleep(0.5)  # The gateway checks the length too.

    place.remove("t")
    application.finish()

    assert gateway.wait() == 0
    assert [data.decode().splitlines() == lines for data in place.files().values()] == [True]


def test_a_staged_file_that_is_removed_during_an_outage_is_made_again(gateway, kafka, local):
    theirs, limit = b'{"id":0}\n' * 116_500, 1 << 20
    local.write("t/out-part001.jsonl", theirs)
    feed = KafkaFeed(kafka.topic())
    output = local.options("t/out.jsonl", partitions=2, append_if_exists=True)
    gateway.configure_job(feed.options(), {"out": output}, mark_end_of_wave="record_count", record_count=100)
    gateway.start()
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    feed.send(numbered(1, 100))
    gateway.wait_for_log("File too large; trying again")

    local.remove(str(Path(local.staged()[0]).parent))
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)

    assert sorted(row["id"] for row in local.wait_for_rows(116_600)[116_500:]) == list(range(1, 101))


@pytest.mark.parametrize("placed", [0, 1])
def test_files_that_go_with_their_folder_before_they_are_placed_are_made_again(load, hdfs, new_hdfs_proxy, placed):
    proxy, moved = new_hdfs_proxy(), []
    assert load.run([], hdfs.options("t/", url=proxy.address, partitions=3)) == 0

    def take_the_folder():
        moved.extend(hdfs.rows())
        hdfs.remove("t")

    fault = proxy.after("RENAME", "/files/.*-0$" if placed else r"/\.wavegate/", take_the_folder)

    assert load.run(named(1, 6), hdfs.options("t/", url=proxy.address, partitions=3)) == 0

    assert fault.struck
    assert len(moved) == 2 * placed
    assert sorted(row["id"] for row in moved + hdfs.rows()) == [1, 2, 3, 4, 5, 6]
    assert hdfs.staged() == []


def test_a_large_upload_goes_on_after_a_kill_without_a_failure(gateway, kafka, hdfs):
    topic, rows = kafka.topic(), [{"line": f"{number:02}" * 250_000} for number in range(80)]
    source, outputs = topic.options(schema="tuple<rstring line>"), {"out": hdfs.options("t/", **SLOW)}
    gateway.configure_job(source, outputs)
    gateway.start()
    deliver(gateway, KafkaFeed(topic), rows[:40], 40)
    gateway.kill()
    topic.produce(rows[40:])
    gateway.configure_job(source | {"stop_at_end": True}, outputs)

    assert gateway.run() == 0

    assert "trying again" not in gateway.log
    assert hdfs.rows() == rows


@pytest.mark.parametrize(
    ("source", "output", "warns"), [({}, {}, True), ({"stop_at_end": True}, {}, False), ({}, SLOW, False)]
)
def test_a_merge_that_may_never_come_is_warned_of(gateway, local, source, output, warns):
    topic = {"type": "kafka", "brokers": "127.0.0.1:1", "topic": "t", "schema": NUMBERED, **source}
    gateway.configure_job(topic, {"out": local.options("out.jsonl", merge_type="sequential_merge", **output)})

    done = gateway.command("check", gateway.config)

    assert done.returncode == 0
    assert ("all rows wait in the state folder" in done.stderr) == warns
