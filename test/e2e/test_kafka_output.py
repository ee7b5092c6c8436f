"""What the Kafka output writes, and what it refuses."""

import itertools
import random
import string

import pytest

from support.feeds import NUMBERED, numbered
from support.kafka import Topic
from support.kafka_admin import add_partitions, change_setting, position_topic
from support.streams import WINDOW

TEXTS = "tuple<int64 id, rstring text>"


def java_partition(key, partitions):
    """Kafka's default partitioner: MurmurHash2 with its own seed."""
    multiplier, mask = 0x5BD1E995, 0xFFFFFFFF
    whole = len(key) - len(key) % 4
    state = 0x9747B28C ^ len(key)
    for start in range(0, whole, 4):
        word = int.from_bytes(key[start : start + 4], "little") * multiplier & mask
        state = (state * multiplier ^ (word ^ word >> 24) * multiplier) & mask
    if key[whole:]:
        state = (state ^ int.from_bytes(key[whole:], "little")) * multiplier & mask
    state = (state ^ state >> 13) * multiplier & mask
    return ((state ^ state >> 15) & 0x7FFFFFFF) % partitions


def noise(size, seed=0):
    return "".join(random.Random(seed).choices(string.ascii_letters, k=size))


@pytest.fixture
def deliver(gateway, tcp_sink):
    """Runs a job from Streams to one output until the records are through."""

    def run(schema, records, output, **job):
        application = tcp_sink(schema)
        gateway.configure_job(application.options(), {"out": output}, **job)
        gateway.start()
        application.send(records)
        application.finish()
        assert gateway.wait() == 0

    return run


@pytest.mark.parametrize("key", ["id", "text"])
def test_keys_are_text_and_partitioned_as_java_does(deliver, kafka, key):
    topic = kafka.topic(7)
    rows = [{"id": number - 50, "text": noise(number % 23, number) + "é" * (number % 3)} for number in range(500)]
    deliver(TEXTS, rows, topic.options(key=key))
    messages = topic.wait_for_messages(len(rows))
    expected = sorted(rows, key=lambda row: java_partition(str(row[key]).encode(), 7))
    assert [message.row for message in messages] == expected
    assert [message.key for message in messages] == [str(row[key]).encode() for row in expected]
    assert all(message.partition == java_partition(message.key, 7) for message in messages)


def test_a_null_is_no_key_and_a_compacted_topic_refuses_it(deliver, gateway, kafka):
    plain, compacted = kafka.topic(), kafka.topic(1, {"cleanup.policy": "compact"})
    schema, rows = "tuple<optional<rstring> name>", [{"name": "a"}, {"name": None}, {"name": ""}]
    deliver(schema, rows, plain.options(key="name"))
    assert [message.key for message in plain.wait_for_messages(3)] == [b"a", None, b""]
    deliver(schema, rows, compacted.options(key="name"))
    assert [message.key for message in compacted.wait_for_messages(2)] == [b"a", b""]
    assert [reject["column"] for reject in gateway.rejects()] == ["name"]


def test_rows_without_a_key_spread_over_the_partitions_in_runs(deliver, kafka):
    topic = kafka.topic(4)
    deliver(NUMBERED, numbered(1, 20_000), topic.options())
    messages = sorted(topic.wait_for_messages(20_000), key=lambda message: message.row["id"])
    assert [message.row for message in messages] == numbered(1, 20_000)
    runs = [partition for partition, _ in itertools.groupby(message.partition for message in messages)]
    assert set(runs) == {0, 1, 2, 3}
    assert len(runs) < 200
    assert not any(message.ends_wave or message.key for message in messages)


def test_a_commit_uses_four_of_many_partitions_and_the_next_goes_on(gateway, tcp_sink, kafka):
    sender, topic, size = tcp_sink(NUMBERED), kafka.topic(12), 8000
    gateway.configure_job(sender.options(), {"out": topic.options()}, mark_end_of_wave="window_punctuations")
    gateway.start()
    used = []
    for last in (size, 2 * size, 3 * size):
        sender.send([*numbered(last - size + 1, last), WINDOW])
        used.append({message.partition for message in topic.wait_for_messages(last) if message.row["id"] > last - size})
    assert [len(partitions) for partitions in used] == [4, 4, 4]
    assert set().union(*used) == set(range(12))


@pytest.mark.parametrize("key", [{}, {"key": "id"}], ids=["unkeyed", "keyed"])
def test_the_last_record_of_a_wave_in_each_partition_has_the_header(deliver, kafka, key):
    topic = kafka.topic(3)
    waves = [wave for wave, size in enumerate([1, 1, 0, 5, 30_000, 2, 100]) for _ in range(size)]
    records = []
    for wave in range(7):
        records += [{"id": number, "wave": wave} for number, own in enumerate(waves) if own == wave] + [WINDOW]
    deliver("tuple<int64 id, int32 wave>", records, topic.options(**key), mark_end_of_wave="window_punctuations")
    messages = topic.wait_for_messages(len(waves))
    assert sorted(message.row["id"] for message in messages) == list(range(len(waves)))
    for _, part in itertools.groupby(messages, lambda message: (message.partition, message.row["wave"])):
        marks = [message.ends_wave for message in part]
        assert marks == [False] * (len(marks) - 1) + [True]


def test_a_row_with_no_json_form_is_rejected_and_its_header_moves_up(deliver, gateway, kafka):
    topic = kafka.topic()
    records = [{"id": 1, "text": "fine"}, {"id": 2, "text": b"\xff"}, WINDOW]
    deliver(TEXTS, records, topic.options(), mark_end_of_wave="window_punctuations")
    assert [(message.row["id"], message.ends_wave) for message in topic.wait_for_messages(1)] == [(1, True)]
    assert [reject["column"] for reject in gateway.rejects()] == ["text"]


@pytest.mark.parametrize("delivery", ["exactly_once", "at_least_once"])
def test_exactly_the_rows_over_the_topics_limit_are_rejected(deliver, gateway, kafka, delivery):
    topic, probe = (kafka.topic(1, {"max.message.bytes": 2000}) for _ in range(2))
    rows = [{"id": size, "text": noise(size)} for size in range(1900, 1916)] + [{"id": 1, "text": ""}] * 500
    deliver(TEXTS, rows, topic.options(delivery=delivery))
    rejected = len(gateway.rejects())
    assert 0 < rejected < 16
    assert all("max.message.bytes" in reject["reason"] for reject in gateway.rejects())
    messages = topic.wait_for_messages(len(rows) - rejected)
    assert [message.row for message in messages] == rows[: 16 - rejected] + rows[16:]
    largest = messages[15 - rejected].value
    probe.produce([largest])
    with pytest.raises(RuntimeError):
        probe.produce([largest + b" "])


def test_a_row_over_the_librarys_default_limit_arrives_if_the_topic_takes_it(deliver, kafka):
    topic, rows = kafka.topic(1, {"max.message.bytes": 4_000_000}), [{"id": 1, "text": noise(3_000_000)}]
    deliver(TEXTS, rows, topic.options())
    assert topic.wait_for_rows(1) == rows


def test_with_compression_the_broker_decides_what_is_too_large(deliver, gateway, kafka):
    topic = kafka.topic(1, {"max.message.bytes": 5000})
    good = [{"id": 1, "text": "a"}, {"id": 2, "text": "a" * 50_000}, {"id": 3, "text": "b"}]
    last = {"id": 4, "text": noise(50_000)}
    output = topic.options(properties={"compression.type": "gzip"})
    deliver(TEXTS, [*good, last, WINDOW], output, mark_end_of_wave="window_punctuations")
    messages = topic.wait_for_messages(3)
    assert [(message.row, message.ends_wave) for message in messages] == [(row, row is good[-1]) for row in good]
    assert [reject["row"] for reject in gateway.rejects()] == [last]


def test_a_batch_refused_under_a_lowered_limit_costs_no_good_row(gateway, kafka, tcp_sink):
    application, topic = tcp_sink(TEXTS), kafka.topic()
    rows = [{"id": number, "text": noise(9000 if number == 70 else 100)} for number in range(200)]
    gateway.configure_job(application.options(data_receive_timeout=0), {"out": topic.options()})
    gateway.start()
    application.send(rows[:1])
    topic.wait_for_messages(1)
    change_setting(topic, "max.message.bytes", 2000)
    kafka.topic()  # The broker applies changes in order, so by now it has applied that one.
    application.send(rows[1:])
    application.finish()
    assert gateway.wait() == 0
    assert topic.wait_for_rows(199) == rows[:70] + rows[71:]
    assert [reject["row"] for reject in gateway.rejects()] == [rows[70]]


def test_added_partitions_are_used(gateway, kafka, tcp_sink):
    application, topic = tcp_sink(NUMBERED), kafka.topic()
    gateway.configure_job(application.options(data_receive_timeout=0), {"out": topic.options(key="id")})
    gateway.start()
    application.send(numbered(0, 0))
    topic.wait_for_messages(1)
    add_partitions(topic, 3)
    gateway.wait_for_log("now has 3 partitions")
    application.send(numbered(1, 50))
    later = [message for message in topic.wait_for_messages(51) if message.row["id"]]
    assert [message.partition for message in later] == [java_partition(message.key, 3) for message in later]


def test_at_least_once_uses_no_transaction_and_still_resumes(gateway, kafka):
    source, topic = kafka.topic(), kafka.topic()
    gateway.configure_job(
        source.options(schema=NUMBERED, stop_at_end=True), {"out": topic.options(delivery="at_least_once")}
    )
    for first in (1, 4):
        source.produce(numbered(first, first + 2))
        assert gateway.run() == 0
    assert [(message.offset + 1) for message in topic.messages()] == [row["id"] for row in topic.rows()]
    assert topic.rows() == numbered(1, 6)


@pytest.mark.parametrize("fault", ["missing", "compacted", "expiring positions"])
def test_a_topic_that_cannot_work_fails_the_job_with_the_remedy(gateway, kafka, fault):
    source, topic = kafka.topic(), kafka.topic(1, {"cleanup.policy": "compact"} if fault == "compacted" else {})
    if fault == "missing":
        topic = Topic(kafka.address, f"{topic.name}-missing")
    if fault == "expiring positions":
        position_topic(topic).create()
    gateway.configure_job(source.options(schema=NUMBERED), {"out": topic.options()})
    assert gateway.run() == 1
    remedy = {"missing": "create it", "compacted": "set the option key", "expiring positions": "cleanup.policy"}
    assert remedy[fault] in gateway.log
