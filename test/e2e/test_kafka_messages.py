"""What a message holds beside a row's JSON: other formats, keys, times, headers, and its place."""

import json
import time

import pytest

from services.ports import HOST
from services.processes import run
from support.feeds import NUMBERED, numbered
from support.kafka_admin import add_partitions, group_offset

NOTED = "tuple<int64 id, rstring note>"


def copy(gateway, source, target, schema=NUMBERED, reading=None, writing=None, **job):
    options = source.options(schema=schema, stop_at_end=True, **(reading or {}))
    gateway.configure_job(options, {"out": target.options(**(writing or {}))}, **job)
    return gateway.run()


@pytest.mark.parametrize(
    ("name", "schema", "row", "value"),
    [
        ("csv", NOTED, {"id": 7, "note": 'a,"b"\nc'}, b'7,"a,""b""\nc"'),
        ("spl_csv", NOTED, {"id": 7, "note": "a,b"}, b'7,"a,b"'),
        ("spl_txt", NOTED, {"id": 7, "note": "a"}, b'{id=7,note="a"}'),
        ("spl_bin", NOTED, {"id": 7, "note": "ab"}, b"\0\0\0\0\0\0\0\7\2ab"),
        ("hive_text", NOTED, {"id": 7, "note": "a"}, b"7\1a"),
        ("line", "tuple<rstring text>", {"text": "a, b"}, b"a, b"),
        ("block", "tuple<blob data>", {"data": "AP8K"}, b"\0\xff\n"),
    ],
)
def test_each_format_is_a_message_value_both_ways(new_gateway, kafka, name, schema, row, value):
    first, middle, last = kafka.topic(), kafka.topic(), kafka.topic()
    first.produce([row, row])
    assert copy(new_gateway(), first, middle, schema, writing={"format": name}) == 0
    assert [message.value for message in middle.wait_for_messages(2)] == [value, value]
    assert copy(new_gateway(), middle, last, schema, reading={"format": name}) == 0
    assert last.wait_for_rows(2) == [row, row]


def test_key_time_and_headers_come_from_columns(gateway, kafka):
    source, target = kafka.topic(), kafka.topic()
    schema = "tuple<int64 id, optional<timestamp> at, optional<rstring> note>"
    far = "2999-01-01T00:00:00Z"
    times = ["2024-03-01T13:05:09.123456Z", None, far, "1969-12-31T00:00:00Z", "2024-03-01T00:00:00Z"]
    source.produce([{"id": n, "at": at, "note": "é" if n else None} for n, at in enumerate(times)])
    writing = {"key": "id", "timestamp": "at", "headers": {"trace-id": "id", "note": "note"}}
    started = time.time() * 1000

    assert copy(gateway, source, target, schema, writing=writing, mark_end_of_wave="end_of_input") == 0
    first, second, last = target.wait_for_messages(3)
    assert (first.key, first.timestamp, first.headers) == (b"0", 1709298309123, {"trace-id": "0", "note": "NULL"})
    assert second.timestamp >= started - 1
    assert last.headers == {"trace-id": "4", "note": "é", "wavegate-wave": ""}
    ahead, early = gateway.rejects()
    assert (ahead["column"], early["column"]) == ("at", "at")
    assert "message.timestamp.after.max.ms" in ahead["reason"]
    assert "1970" in early["reason"]
    assert "keeps only whole milliseconds" in gateway.log


def test_metadata_becomes_columns(gateway, kafka):
    source, target = kafka.topic(2), kafka.topic()
    source.produce(numbered(1, 1), partition=1)
    source.produce(numbered(2, 2), keys=[b"k"], partition=1, headers={"trace": "t"})
    metadata = ["key", "topic", "partition", "offset", "timestamp", "header.trace"]

    assert copy(gateway, source, target, reading={"metadata": metadata}, writing={"timestamp": "timestamp"}) == 0
    copies = target.wait_for_messages(2)
    assert [message.timestamp for message in copies] == [message.timestamp for message in source.messages()]
    assert [{**message.row, "timestamp": None} for message in copies] == [
        {"id": 1, "key": None, "topic": source.name, "partition": 1, "offset": 0, "timestamp": None, "trace": None},
        {"id": 2, "key": "k", "topic": source.name, "partition": 1, "offset": 1, "timestamp": None, "trace": "t"},
    ]


def test_rejects_keep_their_metadata_through_a_replay(gateway, kafka):
    source, target = kafka.topic(), kafka.topic()
    source.produce([{"id": 1, "note": "a"}, {"id": 0, "note": "unused"}, b'{"id": 5'], keys=[b"a", b"b", b"c"])
    reading = {"metadata": {"k": "key", "at": "offset"}}
    writing = {"select": ["id", "k", "at"], "constraint": "Mod(10, id) = 0"}

    assert copy(gateway, source, target, NOTED, reading, writing) == 0
    refused, broken = gateway.rejects()
    assert refused["row"] == {"id": 0, "note": "unused", "k": "b", "at": 1}
    refused["row"]["id"], broken["text"] = 2, '{"id": 5, "note": ""}'
    (gateway.state / "main/rejects.jsonl").write_text(f"{json.dumps(refused)}\n{json.dumps(broken)}\n")
    assert gateway.command("rejects", "replay", gateway.config, "main").returncode == 0
    assert target.wait_for_rows(3) == [
        {"id": n, "k": k, "at": at} for n, k, at in [(1, "a", 0), (2, "b", 1), (5, "c", 2)]
    ]


def test_a_tombstone_passes_beside_metadata_and_headers(gateway, kafka):
    source, target = kafka.topic(), kafka.topic()
    source.produce([{"id": 1}, None], keys=[b"a", b"a"])
    reading = {"metadata": ["key"], "tombstones": "delete"}
    assert (
        copy(
            gateway,
            source,
            target,
            NUMBERED,
            reading,
            {"key": "key", "headers": ["id"]},
            mark_end_of_wave="end_of_input",
        )
        == 0
    )
    assert [(message.key, message.value, message.headers) for message in target.wait_for_messages(2)] == [
        (b"a", b'{"id":1,"key":"a"}', {"id": "1"}),
        (b"a", None, {"wavegate-wave": ""}),
    ]


def test_several_topics_feed_one_job_and_one_can_be_added(gateway, kafka):
    first, second, added, target = kafka.topic(2), kafka.topic(), kafka.topic(), kafka.topic()
    first.produce(numbered(1, 3), partition=0)
    second.produce([*numbered(4, 6), b"bad"])
    added.produce([*numbered(7, 9), b"bad"])

    assert copy(gateway, first, target, reading={"topic": [first.name, second.name]}) == 0
    second.produce(numbered(10, 10))
    assert copy(gateway, first, target, reading={"topic": [first.name, added.name, second.name]}) == 0
    assert sorted(row["id"] for row in target.wait_for_rows(10)) == list(range(1, 11))
    assert [reject["position"] for reject in gateway.rejects()] == [
        {"topic": topic.name, "partition": 0, "offset": 3} for topic in (second, added)
    ]


def test_a_topic_that_leaves_the_list_and_comes_back_goes_on_where_it_was(gateway, kafka):
    first, second, target = kafka.topic(), kafka.topic(), kafka.topic()
    for turn, topics in enumerate([[first, second], [first], [first, second]]):
        first.produce([{"id": 2 * turn + 1}])
        second.produce([{"id": 2 * turn + 2}])
        assert copy(gateway, first, target, reading={"topic": [topic.name for topic in topics]}) == 0
    assert gateway.counts()["out"].delivered == 3
    assert sorted(row["id"] for row in target.wait_for_rows(6)) == list(range(1, 7))


def test_a_list_that_would_lose_a_topics_position_is_refused_until_a_reset(gateway, kafka):
    first, second, other, target = kafka.topic(), kafka.topic(), kafka.topic(), kafka.topic()

    def read(*topics):
        return copy(gateway, first, target, reading={"topic": [topic.name for topic in topics]})

    for number, topic in enumerate([first, second, other]):
        topic.produce([{"id": number + 1}])
    assert read(first, second) == 0
    for topics in [second, first], [second], [other, second]:
        assert read(*topics) == 1
        assert f"list {first.name} first" in gateway.log
    assert read(other) == 0
    assert read(other, first) == 1
    assert read(first, second) == 0

    assert read(second, first) == 1
    assert gateway.command("reset", gateway.config, "main", "--to", "latest").returncode == 0
    first.produce([{"id": 4}])
    assert read(second, first) == 0
    assert sorted(row["id"] for row in target.wait_for_rows(4)) == [1, 2, 3, 4]


def test_a_partition_added_to_a_later_topic_is_read(gateway, kafka):
    first, second, target = kafka.topic(), kafka.topic(), kafka.topic()
    gateway.configure_job(first.options(schema=NUMBERED, topic=[first.name, second.name]), {"out": target.options()})
    gateway.start()
    second.produce(numbered(1, 1))
    target.wait_for_rows(1)
    add_partitions(second, 2)
    second.wait_for_partitions(2)
    second.produce(numbered(2, 2), partition=1)
    assert target.wait_for_rows(2) == numbered(1, 2)


@pytest.mark.parametrize("compression", ["gzip", "snappy", "lz4", "zstd"])
def test_compression_shrinks_what_is_sent(new_gateway, kafka, compression):
    source, last = kafka.topic(), kafka.topic()
    small = kafka.topic(settings={"max.message.bytes": 10_000})
    rows = [{"id": 1, "note": "a" * 100_000}]
    source.produce(rows)
    assert copy(new_gateway(), source, small, NOTED, writing={"compression": compression}) == 0
    assert small.wait_for_rows(1) == rows
    assert copy(new_gateway(), small, last, NOTED) == 0
    assert last.wait_for_rows(1) == rows


def test_a_job_takes_over_where_a_group_stands(gateway, kafka):
    source, target, group = kafka.topic(), kafka.topic(), f"old-{time.time_ns()}"
    reading = {"start": "group", "group": group}
    source.produce(numbered(1, 4))
    assert copy(gateway, source, target, reading=reading) == 1
    assert f"group {group} has no offsets in topic {source.name}" in gateway.log

    run("kcat", "-b", kafka.address, "-G", group, "-X", "auto.offset.reset=earliest", "-e", source.name)
    assert group_offset(source, group) == 4
    source.produce(numbered(5, 6))
    assert copy(gateway, source, target, reading=reading) == 0
    assert target.wait_for_rows(2) == numbered(5, 6)


@pytest.mark.parametrize(
    ("reading", "writing", "complaint"),
    [
        ({"metadata": ["keys"]}, {}, "expected key, topic, partition"),
        ({"metadata": {"id": "offset"}}, {}, "two columns are named 'id'; choose another name"),
        ({"topic": ["a", "a"]}, {}, "listed before it"),
        ({}, {"timestamp": "note"}, "expected a column of type timestamp or int64"),
        ({}, {"headers": ["absent"]}, "headers: there is no column absent"),
        ({}, {"headers": {"wavegate-wave": "id"}}, "the gateway's own"),
        ({"properties": {"fetch.max.bytes": 9000, "receive.message.max.bytes": 1000}}, {}, "contradict"),
        ({"properties": {"max.poll.interval.ms": 1000, "session.timeout.ms": 9000}}, {}, "contradict"),
        ({}, {"properties": {"message.timeout.ms": 9000, "transaction.timeout.ms": 1000}}, "contradict"),
    ],
)
def test_check_refuses_what_cannot_work(gateway, reading, writing, complaint):
    common = {"type": "kafka", "brokers": f"{HOST}:1", "topic": "trades"}
    gateway.configure_job({**common, "schema": NOTED, **reading}, {"out": {**common, **writing}})
    checked = gateway.command("check", gateway.config)
    assert checked.returncode == 78
    assert complaint in checked.stderr
