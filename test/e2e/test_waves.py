"""Where a wave ends, and that nothing of it shows before then."""

import time

import pytest

from support.feeds import NUMBERED, KafkaFeed, numbered
from support.kafka import transactions
from support.local_files import as_lines, from_file
from support.streams import FINAL, WINDOW

TEN_ROWS = [*numbered(1, 3), WINDOW, *numbered(4, 8), WINDOW, *numbered(9, 10)]
BY_WINDOW = {"mark_end_of_wave": "window_punctuations"}
BY_COUNT = {"mark_end_of_wave": "record_count", "record_count": 4}
AT_THE_END = {"mark_end_of_wave": "end_of_input"}

each_marking = pytest.mark.parametrize(
    ("marking", "ends"),
    [({"mark_end_of_wave": "no"}, []), (BY_COUNT, [4, 8, 10]), (BY_WINDOW, [3, 8, 10]), (AT_THE_END, [10])],
    ids=["no", "record_count", "window_punctuations", "end_of_input"],
)


def wave_ends(messages):
    return [message.row["id"] for message in messages if message.ends_wave]


def expect_ten_rows(topic, ends):
    messages = topic.wait_for_messages(10)
    assert [message.row for message in messages] == numbered(1, 10)
    assert wave_ends(messages) == ends
    assert not ends or {rows[-1]["id"] for rows in transactions(messages)} <= set(ends)


def expect_nothing_after(topic, count):
    """Not even in an open transaction, and for several times the default max_delay."""
    time.sleep(0.5)
    assert len(topic.messages("read_uncommitted")) == count


@each_marking
def test_waves_from_streams_end_where_they_are_marked(gateway, kafka, tcp_sink, marking, ends):
    application, topic = tcp_sink(NUMBERED), kafka.topic()
    gateway.configure_job(application.options(), {"out": topic.options()}, **marking)
    gateway.start()

    application.send(TEN_ROWS)
    application.finish()

    assert gateway.wait() == 0
    expect_ten_rows(topic, ends)


@each_marking
def test_waves_from_kafka_end_where_they_are_marked(gateway, kafka, marking, ends):
    source, topic = KafkaFeed(kafka.topic()), kafka.topic()
    source.send(TEN_ROWS)
    gateway.configure_job({**source.options(), "stop_at_end": True}, {"out": topic.options()}, **marking)

    assert gateway.run() == 0
    expect_ten_rows(topic, ends)


@pytest.mark.parametrize("marking", [BY_COUNT, BY_WINDOW], ids=["record_count", "window_punctuations"])
def test_no_output_starts_a_wave_that_is_still_open(gateway, kafka, feed, marking):
    topic = kafka.topic()
    gateway.configure_job(feed.options(), {"out": topic.options()}, **marking)
    gateway.start()

    feed.send([*numbered(1, 4), WINDOW, *numbered(5, 7)])
    topic.wait_for_messages(4)
    expect_nothing_after(topic, 4)
    feed.send([{"id": 8}, WINDOW])

    assert transactions(topic.wait_for_messages(8)) == [numbered(1, 4), numbered(5, 8)]


def test_a_run_marked_by_its_end_shows_nothing_until_then(gateway, kafka, tcp_sink):
    application, topic = tcp_sink(NUMBERED), kafka.topic()
    gateway.configure_job(application.options(), {"out": topic.options()}, **AT_THE_END)
    gateway.start()

    application.send(TEN_ROWS)
    application.wait_until_read()
    assert gateway.stop() == 0
    expect_nothing_after(topic, 0)
    application.disconnect()
    gateway.start()
    application.finish()

    assert gateway.wait() == 0
    expect_ten_rows(topic, [10])


def test_standard_input_is_one_marked_wave_whatever_the_job_says(gateway, kafka):
    topic = kafka.topic()
    gateway.configure_job(from_file("-"), {"out": topic.options()})
    assert gateway.command("run", gateway.config, stdin=as_lines(numbered(1, 3))).returncode == 0
    topic.wait_for_rows(3)
    assert [message.ends_wave for message in topic.messages()] == [False, False, True]


def test_unmarked_rows_arrive_without_any_punctuation(gateway, kafka, feed):
    topic = kafka.topic()
    gateway.configure_job(feed.options(), {"out": topic.options()})
    gateway.start()

    for number in (1, 2):
        feed.send([{"id": number}])
        assert topic.wait_for_rows(number) == numbered(1, number)


def test_max_delay_cuts_a_marked_wave_when_it_is_set(gateway, kafka, feed):
    topic = kafka.topic()
    gateway.configure_job(feed.options(), {"out": topic.options()}, **BY_WINDOW, max_delay="200ms")
    gateway.start()

    feed.send(numbered(1, 3))

    messages = topic.wait_for_messages(3)
    assert [message.row for message in messages] == numbered(1, 3)
    assert messages[-1].ends_wave


def test_windows_survive_from_streams_through_kafka_to_streams(gateway, kafka, tcp_sink, tcp_source):
    sender, topic, receiver = tcp_sink(NUMBERED), kafka.topic(), tcp_source(NUMBERED)
    back_to_streams = receiver.options(send_window_punctuations=True)
    there = {"source": sender.options(), **BY_WINDOW, "outputs": {"out": topic.options()}}
    back = {"source": topic.options(schema=NUMBERED), **BY_WINDOW, "outputs": {"out": back_to_streams}}
    gateway.configure({"jobs": {"there": there, "back": back}})
    gateway.start()

    records = [{"id": 1}, WINDOW, *numbered(2, 20_000), WINDOW, *numbered(20_001, 20_002), WINDOW]
    sender.send([*records, FINAL])

    assert receiver.wait_for_records(len(records)) == records
    assert gateway.stop() == 0


def test_tiny_windows_share_commits(gateway, kafka, tcp_sink):
    application, topic = tcp_sink(NUMBERED), kafka.topic()
    gateway.configure_job(application.options(), {"out": topic.options()}, **BY_WINDOW)
    gateway.start()

    application.send(record for last in range(2, 20_001, 2) for record in (*numbered(last - 1, last), WINDOW))
    application.finish()

    assert gateway.wait() == 0
    messages = topic.wait_for_messages(20_000)
    assert [message.row for message in messages] == numbered(1, 20_000)
    assert wave_ends(messages) == list(range(2, 20_001, 2))
    sizes = [len(rows) for rows in transactions(messages)]
    assert len(sizes) < 100
    assert all(size % 2 == 0 for size in sizes)


def test_a_window_slower_than_the_transaction_timeout_lands_whole(gateway, kafka, feed):
    topic = kafka.topic()
    output = topic.options(properties={"transaction.timeout.ms": 2000})
    gateway.configure_job(feed.options(), {"out": output}, **BY_WINDOW)
    gateway.start()

    for first in range(1, 5000, 1000):
        feed.send(numbered(first, first + 999))
        time.sleep(1)
    expect_nothing_after(topic, 0)
    feed.send([{"id": 5001}, WINDOW])

    assert transactions(topic.wait_for_messages(5001)) == [numbered(1, 5001)]
