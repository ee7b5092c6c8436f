"""abort_after_rows and abort_after_rejects: exactly what each output holds afterwards, the hold, and resuming."""

import json
import time

import pytest

from support.feeds import NUMBERED, StreamsFeed, numbered
from support.gateway import JOB
from support.local_files import as_lines, from_file, rows_in, to_file
from support.streams import WINDOW
from support.waiting import wait_until

ABORTED = 65
HELD = "held until `wavegate resume`"


def ids(topic):
    return [row["id"] for row in topic.rows()]


def wait_for_ids(topic, expected):
    topic.wait_for_rows(len(expected))
    assert ids(topic) == list(expected)


def resume(gateway):
    assert gateway.command("resume", gateway.config, JOB).returncode == 0


def wait_until_held(gateway, feed, count=1):
    """A Streams source keeps the service up. Any other lets it exit."""
    gateway.wait_for_log(HELD, count if isinstance(feed, StreamsFeed) else 1)
    if not isinstance(feed, StreamsFeed):
        assert gateway.wait() == ABORTED


def go_on(gateway):
    resume(gateway)
    if not gateway.is_running():
        gateway.start()


@pytest.fixture
def bad(kafka):
    return kafka.topic()


@pytest.fixture
def good(kafka):
    return kafka.topic()


def every_fifth_is_bad(bad, good, limit, **more):
    return {
        "bad": bad.options(constraint="Mod(id, 5) = 0", abort_after_rows=limit, **more),
        "good": good.options(otherwise=True),
    }


def not_fifth(first, last):
    return [number for number in range(first, last + 1) if number % 5]


def test_without_marks_the_others_hold_the_rows_before_the_tripping_one(gateway, kafka, feed, bad, good):
    everything = kafka.topic()
    gateway.configure_job(feed.options(), every_fifth_is_bad(bad, good, 2) | {"all": everything.options()})
    gateway.start()
    feed.send(numbered(1, 17))
    wait_until_held(gateway, feed)
    wait_for_ids(bad, [5, 10])
    wait_for_ids(good, not_fifth(1, 9))
    wait_for_ids(everything, range(1, 10))

    go_on(gateway)
    wait_for_ids(everything, range(1, 18))
    wait_for_ids(good, not_fifth(1, 17))
    wait_for_ids(bad, [5, 10, 15])
    assert gateway.stop() == 0


def test_with_marks_the_others_get_the_tripping_wave_later_and_whole(gateway, feed, bad, good):
    gateway.configure_job(feed.options(), every_fifth_is_bad(bad, good, 2), mark_end_of_wave="window_punctuations")
    gateway.start()
    feed.send([*numbered(1, 7), WINDOW, *numbered(8, 12)])
    wait_until_held(gateway, feed)
    wait_for_ids(bad, [5, 10])
    wait_for_ids(good, not_fifth(1, 7))

    go_on(gateway)
    gateway.wait_for_log("resumed")
    assert ids(good) == not_fifth(1, 7)
    feed.send([*numbered(13, 16), WINDOW])
    wait_for_ids(good, not_fifth(1, 16))
    wait_for_ids(bad, [5, 10, 15])
    later = good.messages()[6:]
    assert [message.offset - later[0].offset for message in later] == list(range(len(later))), "one transaction"
    assert [message.row["id"] for message in good.messages() if message.ends_wave] == [7, 16]


def test_one_wave_can_trip_twice(gateway, feed, bad, good):
    gateway.configure_job(
        feed.options(), every_fifth_is_bad(bad, good, 1), mark_end_of_wave="record_count", record_count=12
    )
    gateway.start()
    feed.send(numbered(1, 14))
    wait_until_held(gateway, feed)
    wait_for_ids(bad, [5])
    go_on(gateway)
    wait_until_held(gateway, feed, 2)
    wait_for_ids(bad, [5, 10])
    assert ids(good) == []

    go_on(gateway)
    wait_for_ids(good, not_fifth(1, 12))
    assert [message.row["id"] for message in good.messages() if message.ends_wave] == [12]
    assert ids(bad) == [5, 10]


def test_a_wave_too_large_to_hold_is_checked_before_any_output_starts_it(gateway, tcp_sink, bad, good):
    application, count = tcp_sink(NUMBERED), 300_000
    outputs = {
        "bad": bad.options(constraint=f"id = {count - 5}", abort_after_rows=1),
        "good": good.options(constraint="Mod(id, 1000) = 0"),
    }
    gateway.configure_job(application.options(data_receive_timeout=0), outputs, mark_end_of_wave="window_punctuations")
    gateway.start()
    application.send([*numbered(1, count), WINDOW])
    gateway.wait_for_log(HELD)
    wait_for_ids(bad, [count - 5])
    assert good.messages(isolation="read_uncommitted") == []

    resume(gateway)
    wait_for_ids(good, range(1000, count + 1, 1000))
    assert ids(bad) == [count - 5]


def test_a_held_streams_job_goes_on_filling_its_journal(gateway, tcp_sink, bad, good):
    application = tcp_sink(NUMBERED)
    gateway.configure_job(application.options(data_receive_timeout=0), every_fifth_is_bad(bad, good, 1))
    gateway.start()
    application.send(numbered(1, 5))
    gateway.wait_for_log(HELD)
    application.send(numbered(6, 9))
    application.finish()
    assert gateway.wait() == ABORTED
    assert gateway.run() == ABORTED

    resume(gateway)
    assert gateway.run() == 0
    wait_for_ids(good, not_fifth(1, 9))
    assert ids(bad) == [5]


def test_the_tripping_row_is_finished_under_the_rules_that_tripped(gateway, kafka, bad, good):
    source = kafka.topic()
    source.produce(numbered(1, 10))
    options = source.options(schema=NUMBERED, stop_at_end=True)
    gateway.configure_job(options, every_fifth_is_bad(bad, good, 1), mark_end_of_wave="end_of_input")
    assert gateway.run() == ABORTED

    mended = {"bad": bad.options(constraint="id = 2 Or id = 7"), "good": good.options(otherwise=True)}
    gateway.configure_job(options, mended, mark_end_of_wave="end_of_input")
    resume(gateway)
    assert gateway.run() == 0
    wait_for_ids(bad, [5, 7])
    wait_for_ids(good, [1, 2, 3, 4, 6, 8, 9, 10])


def test_an_output_that_is_added_or_changed_during_the_hold_gets_the_tripping_wave_whole(gateway):
    (gateway.folder / "in.jsonl").write_bytes(as_lines(numbered(1, 8)))
    tripping = to_file("bad.jsonl", constraint="id = 5", abort_after_rows=1)
    outputs = {"bad": tripping, "good": to_file("good.jsonl", otherwise=True), "all": to_file("all.jsonl")}
    gateway.configure_job(from_file("in.jsonl"), outputs, mark_end_of_wave="end_of_input")
    assert gateway.run() == ABORTED

    outputs = {
        "bad": tripping | {"constraint": "id = 2"},
        "renamed": outputs["good"],
        "all": outputs["all"] | {"derive": {"twice": "2 * id"}},
        "even": to_file("even.jsonl", constraint="Mod(id, 2) = 0"),
    }
    gateway.configure_job(from_file("in.jsonl"), outputs, mark_end_of_wave="end_of_input")
    resume(gateway)
    assert gateway.run() == 0
    assert rows_in(gateway.folder / "bad.jsonl") == [{"id": 5}]
    assert rows_in(gateway.folder / "good.jsonl") == numbered(1, 4) + numbered(6, 8)
    assert rows_in(gateway.folder / "all.jsonl") == [{"id": number, "twice": 2 * number} for number in range(1, 9)]
    assert rows_in(gateway.folder / "even.jsonl") == numbered(1, 8)[1::2]


def test_a_schema_that_the_tripping_rules_do_not_fit_is_refused_with_the_remedy(gateway):
    (gateway.folder / "in.jsonl").write_bytes(as_lines([{"id": 1, "key": 1}]))
    for column, code in (("id", ABORTED), ("key", 1)):
        outputs = {"bad": to_file("bad", constraint=f"{column} = 1", abort_after_rows=1), "all": to_file("all")}
        gateway.configure_job(from_file("in.jsonl", f"tuple<int64 {column}>"), outputs)
        gateway.command("resume", gateway.config, JOB)
        assert gateway.run() == code
    assert "put its schema back" in gateway.log


def test_a_record_count_that_is_lowered_during_the_hold_still_ends_the_tripping_wave(gateway, feed, bad, good):
    outputs = {"bad": bad.options(constraint="id = 5", abort_after_rows=1), "good": good.options(otherwise=True)}
    gateway.configure_job(feed.options(), outputs, mark_end_of_wave="record_count", record_count=100)
    gateway.start()
    feed.send(numbered(1, 8))
    wait_until_held(gateway, feed)
    assert not gateway.is_running() or gateway.stop() == 0

    gateway.configure_job(feed.options(), outputs, mark_end_of_wave="record_count", record_count=2)
    go_on(gateway)
    wait_for_ids(good, [1, 2, 3, 4, 6, 7, 8])


def test_counts_go_on_across_restarts(gateway, kafka, bad, good):
    source = kafka.topic()
    gateway.configure_job(source.options(schema=NUMBERED, stop_at_end=True), every_fifth_is_bad(bad, good, 3))
    for first, code in [(1, 0), (6, 0), (11, ABORTED)]:
        source.produce(numbered(first, first + 4))
        assert gateway.run() == code
    wait_for_ids(bad, [5, 10, 15])


def test_abort_window_forgets_older_rows(gateway, kafka, bad, good):
    source = kafka.topic()
    outputs = every_fifth_is_bad(bad, good, 2, abort_window="1s")
    gateway.configure_job(source.options(schema=NUMBERED, stop_at_end=True), outputs)
    source.produce(numbered(1, 5))
    assert gateway.run() == 0
    time.sleep(1.1)
    source.produce(numbered(6, 20))
    assert gateway.run() == ABORTED
    wait_for_ids(bad, [5, 10, 15])


@pytest.mark.parametrize("garbage", [49, 50, 51])
def test_the_fiftieth_reject_aborts_and_the_hold_outlasts_restarts(gateway, kafka, good, garbage):
    source = kafka.topic()
    source.produce([message for row in numbered(1, garbage) for message in (row, b"garbage")] + [{"id": garbage + 1}])
    gateway.configure_job(
        source.options(schema=NUMBERED, stop_at_end=True), {"good": good.options()}, abort_after_rejects=50
    )
    if garbage >= 50:
        for _ in range(2):
            assert gateway.run() == ABORTED
            assert "abort_after_rejects: 50" in gateway.log
            wait_for_ids(good, range(1, 51))
            assert len(gateway.rejects()) == 50
        resume(gateway)
    assert gateway.run() == 0
    wait_for_ids(good, range(1, garbage + 2))
    assert [(reject["position"]["offset"], reject["text"]) for reject in gateway.rejects()] == [
        (offset, "garbage") for offset in range(1, 2 * garbage, 2)
    ]


def test_a_row_that_an_output_refuses_cuts_the_others_before_it(gateway, kafka, good):
    source, small = kafka.topic(), kafka.topic(settings={"max.message.bytes": 2000})
    rows = [{"id": number, "text": "x" * (5000 if number in (3, 6, 8) else 1)} for number in range(1, 10)]
    source.produce(rows)
    gateway.configure_job(
        source.options(schema="tuple<int64 id, rstring text>", stop_at_end=True),
        {"good": good.options(), "small": small.options()},
        abort_after_rejects=2,
    )
    assert gateway.run() == ABORTED
    wait_for_ids(good, [1, 2, 3, 4, 5])
    wait_for_ids(small, [1, 2, 4, 5])
    assert [reject["row"]["id"] for reject in gateway.rejects()] == [3, 6]

    resume(gateway)
    assert gateway.run() == 0
    wait_for_ids(good, range(1, 10))
    wait_for_ids(small, [1, 2, 4, 5, 7, 9])
    assert [reject["row"]["id"] for reject in gateway.rejects()] == [3, 6, 8]


def test_a_kill_between_the_cut_and_the_evidence_ends_the_same_way(gateway, kafka, proxy, bad, good):
    source = kafka.topic()
    outputs = every_fifth_is_bad(bad, good, 1, brokers=proxy.address)
    gateway.configure_job(source.options(schema=NUMBERED), outputs, mark_end_of_wave="record_count", record_count=3)
    gateway.start()
    source.produce(numbered(1, 3))
    wait_for_ids(good, [1, 2, 3])
    ledger = gateway.state / JOB / "job.json"
    wait_until(lambda: json.loads(ledger.read_text())["committed"]["rows"] == 3, "both outputs to commit")
    proxy.stall()
    source.produce(numbered(4, 9))
    wait_until(lambda: "hold" in json.loads(ledger.read_text()), "the cut to be recorded")
    gateway.kill()
    proxy.cut()
    proxy.resume()

    assert gateway.run() == ABORTED
    wait_for_ids(bad, [5])
    assert ids(good) == [1, 2, 3]


def test_resume_refuses_a_job_that_is_not_held(gateway, good):
    gateway.configure_job(good.options(schema=NUMBERED), {"out": good.options()})
    result = gateway.command("resume", gateway.config, JOB)
    assert (result.returncode, "not held" in result.stderr) == (1, True)
