"""What the Kafka source reads, and where it stops."""

import base64
import datetime
import json

import pytest

from services.processes import run
from support.feeds import NUMBERED, numbered
from support.gateway import JOB
from support.kafka import WAVE_HEADER
from support.kafka_admin import IMPATIENT_GROUP, aborted_transaction, add_partitions, delete_records, group_offset
from support.proxy import Request
from support.streams import WINDOW
from support.waiting import PATIENCE, wait_until


@pytest.fixture
def copy(gateway, kafka):
    """Configures a job that copies a topic to its end, and returns the topic that it fills."""

    def configure(source, **options):
        target = kafka.topic()
        source_options = source.options(**{"schema": NUMBERED, "stop_at_end": True, **options})
        gateway.configure_job(source_options, {"out": target.options()})
        return target

    return configure


def commit(topic, rows, **options):
    topic.produce(rows, properties={"transactional.id": f"writer-{topic.name}"}, **options)


def recreate(topic):
    topic.delete()
    topic.wait_for_partitions(0)
    topic.create()


def test_stop_at_end_reads_every_partition_to_its_end(copy, gateway, kafka):
    source = kafka.topic(4)
    target = copy(source)
    for partition in range(3):
        source.produce(numbered(partition * 30_000 + 1, (partition + 1) * 30_000), partition=partition)
    assert gateway.run() == 0
    assert sorted(target.wait_for_rows(90_000), key=lambda row: row["id"]) == numbered(1, 90_000)
    ends = [30_000, 30_000, 30_000, 0]
    wait_until(lambda: [group_offset(source, JOB, partition) for partition in range(4)] == ends, "the group's offsets")


@pytest.mark.parametrize(("start", "first"), [("earliest", 1), ("the second", 2), ("LATEST", 3), ("the future", 3)])
def test_start_counts_only_while_nothing_is_stored(copy, gateway, kafka, start, first):
    source = kafka.topic()
    source.produce(numbered(1, 1))
    source.produce(numbered(2, 2))
    second = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC) + datetime.timedelta(
        milliseconds=source.messages()[1].timestamp
    )
    times = {"the second": second.isoformat(), "the future": "2200-01-01T00:00:00+02:00"}
    target = copy(source, start=times.get(start, start))
    assert gateway.run() == 0
    source.produce(numbered(3, 3))
    assert gateway.run() == 0
    assert target.wait_for_rows(4 - first) == numbered(first, 3)


def test_a_tombstone_is_skipped_and_other_empty_messages_are_judged_as_they_are(copy, gateway, kafka):
    source = kafka.topic()
    target = copy(source, schema="tuple<optional<int64> id>")
    source.produce([None], keys=[b"key"])
    source.produce([b"", b"null", b"{}"], keys=[b"key"] * 3)
    assert gateway.run() == 0
    assert target.wait_for_rows(1) == [{"id": None}]
    assert [reject["position"]["offset"] for reject in gateway.rejects()] == [1, 2]


def test_an_undecodable_message_is_rejected_with_its_bytes_and_place(copy, gateway, kafka):
    source = kafka.topic(2)
    target = copy(source)
    source.produce([{"id": 1}, b"\xff\x00garbage", {"id": 2}], partition=1)
    assert gateway.run() == 0
    assert target.wait_for_rows(2) == numbered(1, 2)
    [reject] = gateway.rejects()
    assert reject["position"] == {"topic": source.name, "partition": 1, "offset": 1}
    assert base64.b64encode(b"\xff\x00garbage").decode() in json.dumps(reject)


def test_a_wave_header_ends_a_window_even_on_a_message_that_is_no_row(gateway, kafka, tcp_source):
    source, application = kafka.topic(), tcp_source(NUMBERED)
    for number, last in enumerate([{"id": 0}, b"garbage", None], 1):
        source.produce([{"id": number}], headers={"other": "1"})
        source.produce([last], keys=[b"key"], headers={WAVE_HEADER: "1"})
    output = application.options(send_window_punctuations=True)
    gateway.configure_job(source.options(schema=NUMBERED), {"out": output}, mark_end_of_wave="window_punctuations")
    gateway.start()
    assert application.wait_for_records(7) == [{"id": 1}, {"id": 0}, WINDOW, {"id": 2}, WINDOW, {"id": 3}, WINDOW]


def test_markers_and_aborted_records_are_gaps_that_pass(copy, gateway, kafka):
    source = kafka.topic()
    target = copy(source)
    for number in (1, 2):
        commit(source, numbered(number, number))
        with aborted_transaction(source):
            pass
        assert gateway.run() == 0
    assert gateway.run() == 0
    assert target.wait_for_rows(2) == numbered(1, 2)


def test_waves_too_large_to_hold_are_read_again_exactly_across_gaps(gateway, kafka):
    source, target = kafka.topic(3), kafka.topic()
    rows = [{"id": number, "text": "x" * 5000} for number in range(9000)]
    for part in range(6):
        commit(source, rows[part * 1500 : (part + 1) * 1500], partition=part % 3)
        if part in (0, 3):
            with aborted_transaction(source):
                pass
    run(*source.consumer("-p", 2, "-c", 3000, "-f", ""), timeout=PATIENCE)  # Waits until the last commit shows.
    options = source.options(schema="tuple<int64 id, rstring text>", stop_at_end=True)
    job = {"select": ["id"], "mark_end_of_wave": "record_count", "record_count": 4000}
    gateway.configure_job(options, {"out": target.options()}, **job)
    assert gateway.run() == 0
    messages = target.wait_for_messages(9000)
    assert sorted(message.row["id"] for message in messages) == list(range(9000))
    assert [place for place, message in enumerate(messages, 1) if message.ends_wave] == [4000, 8000, 9000]


def test_a_message_larger_than_a_fetch_is_read_whatever_the_properties_say(gateway, kafka, tcp_source):
    schema, row = "tuple<rstring text>", {"text": "x" * 3_000_000}
    source, application = kafka.topic(1, {"max.message.bytes": 4_000_000}), tcp_source(schema)
    generous = {"message.max.bytes": 4_000_000}
    source.produce([row], properties=generous)
    gateway.configure_job(source.options(schema=schema, properties=generous), {"out": application.options()})
    gateway.start()
    assert application.wait_for_rows(1) == [row]


def test_an_idle_job_has_no_lag_though_the_last_offsets_are_markers(copy, gateway, kafka):
    source = kafka.topic()
    copy(source, stop_at_end=False, group="watched")
    gateway.start()
    commit(source, numbered(1, 3))
    wait_until(lambda: group_offset(source, "watched") == 4, "the group to pass the commit marker")
    with aborted_transaction(source):
        pass
    end = source.messages("read_uncommitted")[-1].offset + 2
    wait_until(lambda: group_offset(source, "watched") >= end, "the group to pass the aborted transaction")


def test_a_position_survives_the_expiry_of_all_that_was_read(copy, gateway, kafka):
    source = kafka.topic()
    target = copy(source)
    commit(source, numbered(1, 3))
    source.wait_for_messages(3)
    assert gateway.run() == 0
    delete_records(source, before=4)
    source.produce(numbered(4, 4))
    assert gateway.run() == 0
    assert target.wait_for_rows(4) == numbered(1, 4)


def test_expired_rows_stop_the_job_until_it_is_reset(copy, gateway, kafka):
    source = kafka.topic()
    target = copy(source)
    source.produce(numbered(0, 2))
    assert gateway.run() == 0
    source.produce(numbered(3, 9))
    delete_records(source, before=7)
    for _ in range(2):
        assert gateway.run() == 1
        assert "offsets 3 to 6" in gateway.log
        assert "wavegate reset" in gateway.log
    assert gateway.command("reset", gateway.config, JOB, "--to", "earliest").returncode == 0
    assert gateway.run() == 0
    assert target.wait_for_rows(6) == numbered(0, 2) + numbered(7, 9)


@pytest.mark.parametrize("size", [2, 5, 20], ids=["shorter", "as long", "longer"])
def test_a_recreated_topic_stops_the_job_even_if_it_has_the_same_rows(copy, gateway, kafka, size):
    source = kafka.topic()
    target = copy(source)
    source.produce(numbered(1, 5))
    assert gateway.run() == 0
    recreate(source)
    source.produce(numbered(1, size))
    assert gateway.run() == 1
    assert "recreated" in gateway.log
    assert "wavegate reset" in gateway.log
    assert target.wait_for_rows(5) == numbered(1, 5)


def test_a_topic_recreated_under_a_running_job_stops_it(copy, gateway, kafka, proxy):
    source = kafka.topic()
    target = copy(source, stop_at_end=False, brokers=proxy.address)
    source.produce(numbered(1, 5))
    gateway.start()
    target.wait_for_messages(5)
    with proxy.outage():
        recreate(source)
        source.produce(numbered(101, 120))
    assert gateway.wait() == 1
    assert "recreated" in gateway.log
    assert target.rows() == numbered(1, 5)


def test_added_partitions_are_read_from_their_beginning(copy, gateway, kafka):
    source = kafka.topic()
    target = copy(source, stop_at_end=False, start="latest")
    gateway.start()
    wait_until(lambda: group_offset(source, JOB) == 0, "the job to start")
    add_partitions(source, 2)
    source.wait_for_partitions(2)
    source.produce(numbered(1, 2), partition=1)
    target.wait_for_messages(2)
    assert gateway.stop() == 0
    add_partitions(source, 3)
    source.wait_for_partitions(3)
    source.produce(numbered(3, 4), partition=2)
    gateway.start()
    assert target.wait_for_rows(4) == numbered(1, 4)


def test_a_silent_topic_is_read_on_because_no_group_is_joined(copy, gateway, kafka, proxy):
    source = kafka.topic()
    target = copy(source, stop_at_end=False, brokers=proxy.address, properties=IMPATIENT_GROUP)
    gateway.start()
    wait_until(lambda: proxy.requests[Request.FETCH] > 8, "a few fetches that find nothing")
    source.produce(numbered(1, 1))
    assert target.wait_for_rows(1) == numbered(1, 1)
    assert proxy.requests[Request.JOIN_GROUP] == 0
