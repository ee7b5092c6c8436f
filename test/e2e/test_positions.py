"""Where a job goes on after a stop, a crash, a reset or a change."""

import shutil
import signal

import pytest

from services.processes import run
from support.feeds import NUMBERED, numbered
from support.gateway import JOB, Counts
from support.kafka import Kafka, transactions
from support.local_files import append, as_lines, from_file, rows_in, to_file
from support.proxy import Request
from support.streams import WINDOW
from support.waiting import wait_until


def copy_topic(gateway, source, outputs):
    """Runs a job from Kafka to the topic's present end."""
    outputs = {name: topic.options() for name, topic in outputs.items()}
    gateway.configure_job(source.options(schema=NUMBERED, stop_at_end=True), outputs)
    assert gateway.run() == 0


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_an_open_wave_continues_after_a_restart(gateway, kafka, feed, ending):
    topic = kafka.topic()
    gateway.configure_job(feed.options(), {"out": topic.options()}, mark_end_of_wave="window_punctuations")
    gateway.start()
    feed.send([*numbered(1, 2), WINDOW, *numbered(3, 5)])
    topic.wait_for_rows(2)

    getattr(gateway, ending)()
    feed.note_restart()
    gateway.start()
    feed.send([{"id": 6}, WINDOW])

    assert transactions(topic.wait_for_messages(6)) == [numbered(1, 2), numbered(3, 6)]


def test_sigterm_commits_the_complete_waves_and_keeps_the_open_one(gateway, kafka, proxy, tcp_sink):
    application, topic = tcp_sink(NUMBERED), kafka.topic()
    outputs = {"out": topic.options(brokers=proxy.address)}
    gateway.configure_job(application.options(), outputs, mark_end_of_wave="window_punctuations")
    gateway.start()
    application.send([{"id": 1}, WINDOW])
    topic.wait_for_rows(1)

    uncommitted = proxy.stall_before(Request.PRODUCE)
    application.send([*numbered(2, 1000), WINDOW, *numbered(1001, 1003)])
    uncommitted.wait()
    gateway.signal(signal.SIGTERM)
    gateway.wait_for_log("stopping on SIGTERM")
    proxy.resume()
    assert gateway.wait() == 0

    assert topic.wait_for_rows(1000) == numbered(1, 1000)
    assert "3 pending" in gateway.log
    assert "error" not in gateway.log


def test_a_finished_job_continues_from_its_position(gateway, kafka):
    source, topic = kafka.topic(partitions=3), kafka.topic()
    for partition in range(3):
        source.produce(numbered(partition * 10 + 1, partition * 10 + 10), partition=partition)
        copy_topic(gateway, source, {"out": topic})
    copy_topic(gateway, source, {"out": topic})

    assert topic.wait_for_rows(30) == numbered(1, 30)


def test_outputs_that_a_crash_left_apart_each_get_every_row_once(gateway, kafka, proxy, feed):
    """The wave is cut differently the second time, so only positions can tell what each output has."""
    ahead, behind = kafka.topic(), kafka.topic()
    outputs = {"ahead": ahead.options(), "behind": behind.options(brokers=proxy.address)}
    gateway.configure_job(feed.options(), outputs, mark_end_of_wave="record_count", record_count=80)
    commit = proxy.stall_before(Request.END_TXN)
    gateway.start()
    feed.send(numbered(1, 100))
    commit.wait()
    assert (ahead.wait_for_rows(80), behind.rows()) == (numbered(1, 80), [])

    gateway.kill()
    proxy.cut()
    proxy.resume()
    gateway.configure_job(feed.options(), outputs)
    gateway.start()

    assert ahead.wait_for_rows(100) == behind.wait_for_rows(100) == numbered(1, 100)


def test_a_position_does_not_pass_a_pending_row_for_a_later_filtered_one(gateway, kafka, proxy):
    source, topic = kafka.topic(), kafka.topic()
    output = topic.options(brokers=proxy.address, constraint="id <> 3")
    gateway.configure_job(source.options(schema=NUMBERED), {"out": output})
    gateway.start()
    source.produce([{"id": 1}])
    topic.wait_for_rows(1)

    pending = proxy.stall_before(Request.PRODUCE)
    source.produce(numbered(2, 3))
    pending.wait()
    gateway.kill()
    proxy.cut()
    proxy.resume()
    gateway.start()
    source.produce([{"id": 4}])

    assert topic.wait_for_rows(3) == [{"id": 1}, {"id": 2}, {"id": 4}]


def test_a_wave_that_is_filtered_out_whole_still_moves_the_position(gateway, kafka):
    source, topic = kafka.topic(), kafka.topic()
    source.produce(numbered(1, 2))
    gateway.configure_job(
        source.options(schema=NUMBERED, stop_at_end=True), {"out": topic.options(constraint="id > 2")}
    )
    assert gateway.run() == 0

    shutil.rmtree(gateway.state)  # so that only the output knows the position
    source.produce([{"id": 3}])
    copy_topic(gateway, source, {"out": topic})

    assert topic.wait_for_rows(1) == [{"id": 3}]


def test_a_new_output_starts_where_the_job_stands(gateway, kafka, feed):
    old, new = kafka.topic(), kafka.topic()
    gateway.configure_job(feed.options(), {"old": old.options()})
    gateway.start()
    feed.send(numbered(1, 3))
    old.wait_for_rows(3)
    assert gateway.stop() == 0
    feed.note_restart()

    gateway.configure_job(feed.options(), {"new": new.options(), "old": old.options()})
    gateway.start()
    feed.send(numbered(4, 5))

    assert old.wait_for_rows(5) == numbered(1, 5)
    assert new.wait_for_rows(2) == numbered(4, 5)


def test_an_output_that_comes_back_gets_the_rows_that_it_missed(gateway):
    stays, leaves = {"stays": to_file("stays.jsonl")}, {"leaves": to_file("leaves.jsonl", constraint="id <> 4")}
    for first, outputs in ((1, stays | leaves), (3, stays), (5, stays | leaves)):
        append(gateway.folder / "in.jsonl", as_lines(numbered(first, first + 1)) + b"garbage\n")
        gateway.configure_job(from_file("in.jsonl"), outputs)
        assert gateway.run() == 0
    assert len(gateway.rejects()) == 3
    assert rows_in(gateway.folder / "stays.jsonl") == numbered(1, 6)
    assert rows_in(gateway.folder / "leaves.jsonl") == numbered(1, 3) + numbered(5, 6)


def leave_an_output_behind(gateway, tcp_sink):
    """The output `lines` cannot take two columns, which shows only when the handshake brings the schema."""
    application = tcp_sink("tuple<int64 id, rstring note>", confirm_wire_format=True)
    outputs = {"all": to_file("all.jsonl"), "lines": to_file("lines.txt", format="line", constraint="id > 1")}
    source = application.options(schema=None)
    gateway.configure_job(source, outputs, mark_end_of_wave="window_punctuations")
    gateway.start()
    application.send([{"id": number, "note": f"note {number}"} for number in (1, 2, 3)])
    application.finish()
    assert gateway.wait() == 1
    assert len(rows_in(gateway.folder / "all.jsonl")) == 3
    return source, outputs


def test_a_mended_select_applies_to_the_rows_that_another_output_has_already(gateway, tcp_sink):
    source, outputs = leave_an_output_behind(gateway, tcp_sink)
    outputs["lines"] |= {"select": ["note"], "constraint": "id > 2"}
    gateway.configure_job(source, outputs)
    assert gateway.run() == 0
    assert (gateway.folder / "lines.txt").read_text() == "note 2\nnote 3\n"
    assert len(rows_in(gateway.folder / "all.jsonl")) == 3


def test_new_rules_reject_a_row_only_for_the_outputs_that_lack_it(gateway, tcp_sink):
    source, outputs = leave_an_output_behind(gateway, tcp_sink)
    outputs["lines"] |= {"select": ["note"]}
    outputs["all"] |= {"derive": {"share": "6 / (id - 3)"}}
    gateway.configure_job(source, outputs, variables={"risky": "6 / (id - 2)"})
    assert gateway.run() == 0
    assert (gateway.folder / "lines.txt").read_text() == "note 3\n"
    assert [(reject["output"], reject["row"]["id"]) for reject in gateway.rejects()] == [("lines", 2)]

    gateway.configure_job(source, outputs)
    assert gateway.command("rejects", "replay", gateway.config, JOB).returncode == 0
    assert (gateway.folder / "lines.txt").read_text() == "note 3\nnote 2\n"
    assert len(rows_in(gateway.folder / "all.jsonl")) == 3


def test_a_stop_does_not_resend_to_streams_what_another_output_has_yet_to_commit(gateway, kafka, proxy, tcp_source):
    source, topic, application = kafka.topic(), kafka.topic(), tcp_source(NUMBERED)
    source.produce(numbered(1, 3))
    outputs = {"streams": application.options(), "topic": topic.options(brokers=proxy.address)}
    gateway.configure_job(source.options(schema=NUMBERED), outputs)
    fault = proxy.stall_before(Request.END_TXN)
    gateway.start()
    fault.wait()
    assert gateway.stop() == 0
    proxy.cut()
    proxy.resume()

    source.produce(numbered(4, 4))
    gateway.configure_job(source.options(schema=NUMBERED, stop_at_end=True), outputs)
    assert gateway.run() == 0
    assert topic.wait_for_rows(4) == numbered(1, 4)
    wait_until(lambda: {"id": 4} in application.rows, "the last row")
    assert application.rows == numbered(1, 4)


def test_a_reject_does_not_withhold_another_row_that_takes_its_place_in_a_file(gateway, kafka, proxy):
    file, topic = gateway.folder / "in.jsonl", kafka.topic()
    file.write_bytes(b'garbage\n{"id": 2}\nrubbish\n')
    gateway.configure_job(
        from_file("in.jsonl"), {"out": topic.options(brokers=proxy.address)}, mark_end_of_wave="end_of_input"
    )
    fault = proxy.stall_before(Request.END_TXN)
    gateway.start()
    fault.wait()
    gateway.kill()
    proxy.cut()
    proxy.resume()
    assert len(gateway.rejects()) == 2

    file.write_bytes(b'{"id":1}\n{"id":2}\nrubbish\n')
    assert gateway.run() == 0
    assert gateway.counts()["out"] == Counts(delivered=2, rejected=1)
    assert topic.wait_for_rows(2) == numbered(1, 2)
    assert [reject["text"].strip() for reject in gateway.rejects()] == ["garbage", "rubbish"]


def test_a_new_state_folder_neither_skips_nor_repeats_rows(gateway, kafka, feed):
    topic = kafka.topic()
    gateway.configure_job(feed.options(), {"out": topic.options()})
    for first, last in ((1, 5), (6, 8)):
        gateway.start()
        feed.send(numbered(first, last))
        assert topic.wait_for_rows(last) == numbered(1, last)
        assert gateway.stop() == 0
        feed.note_restart()
        shutil.rmtree(gateway.state)


def test_reset_to_earliest_repeats_rows_and_says_so(gateway, kafka):
    source, first, second = kafka.topic(), kafka.topic(), kafka.topic()
    source.produce(numbered(1, 7))
    copy_topic(gateway, source, {"first": first, "second": second})

    reset = gateway.command("reset", gateway.config, JOB, "--to", "earliest")
    assert reset.returncode == 0
    assert reset.stdout.splitlines()[1:] == [
        f"  from topic {source.name} at offset 7",
        f"  to   topic {source.name} at offset 0",
        "Up to 7 rows will be repeated.",
    ]
    assert gateway.run() == 0

    assert first.wait_for_rows(14) == second.wait_for_rows(14) == numbered(1, 7) * 2


def test_reset_to_latest_skips_what_waits_in_the_journal_and_says_so(gateway, kafka, tcp_sink):
    application, topic = tcp_sink(NUMBERED), kafka.topic()
    gateway.configure_job(application.options(), {"out": topic.options()}, mark_end_of_wave="window_punctuations")
    gateway.start()
    application.send([{"id": 1}, WINDOW, *numbered(2, 6)])
    topic.wait_for_rows(1)
    assert gateway.stop() == 0
    application.disconnect()

    reset = gateway.command("reset", gateway.config, JOB, "--to", "latest")
    assert reset.returncode == 0
    assert "5 rows will be skipped" in reset.stdout
    gateway.start()
    application.send([{"id": 7}, WINDOW])

    assert topic.wait_for_rows(2) == [{"id": 1}, {"id": 7}]


def test_reset_is_refused_while_the_job_runs(gateway, kafka):
    source, topic = kafka.topic(), kafka.topic()
    source.produce([{"id": 1}])
    gateway.configure_job(source.options(schema=NUMBERED), {"out": topic.options()})
    gateway.start()
    topic.wait_for_rows(1)

    reset = gateway.command("reset", gateway.config, JOB, "--to", "earliest")
    source.produce([{"id": 2}])

    assert reset.returncode == 1
    assert str(gateway.state) in reset.stderr
    assert topic.wait_for_rows(2) == numbered(1, 2)


def test_restarts_as_counters_grow_a_digit_in_a_locale_with_a_decimal_comma(gateway, kafka, tcp_sink, tmp_path):
    run("localedef", "--inputfile", "de_DE", "--charmap", "UTF-8", tmp_path / "de_DE.UTF-8")
    gateway.environment |= {"LOCPATH": str(tmp_path), "LC_ALL": "de_DE.UTF-8"}
    assert run("locale", "decimal_point", env=gateway.environment) == b",\n"
    application, topic = tcp_sink("tuple<int64 id, float64 price>"), kafka.topic()
    gateway.configure_job(
        application.options(), {"out": topic.options()}, mark_end_of_wave="record_count", record_count=1
    )

    for first, last in ((1, 9), (10, 10), (11, 999), (1000, 1000), (1001, 1001)):
        gateway.start()
        application.send({"id": number, "price": 1.5} for number in range(first, last + 1))
        values = [message.value for message in topic.wait_for_messages(last)]
        assert values == [b'{"id":%d,"price":1.5}' % number for number in range(1, last + 1)]
        gateway.kill()
        application.disconnect()


def test_restarts_as_offsets_outgrow_32_bits(gateway, private_broker):
    kafka = Kafka(private_broker.address)
    source, topic = kafka.topic(), kafka.topic()
    private_broker.kill()
    for file in (private_broker.home / "data" / f"{source.name}-0").glob("0*"):
        file.rename(file.with_stem(f"{2**32 - 2:020}"))  # A segment is named after its first offset.
    private_broker.start()

    for number in range(1, 5):
        source.produce([{"id": number}])
        copy_topic(gateway, source, {"out": topic})

    assert source.messages()[-1].offset == 2**32 + 1
    assert topic.wait_for_rows(4) == numbered(1, 4)
