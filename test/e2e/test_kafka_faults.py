"""Kafka through outages, lost replies, timeouts and crashes."""

import shutil
import signal
import time

import pytest

from support.feeds import NUMBERED, numbered
from support.gateway import JOB
from support.kafka_admin import IMPATIENT_GROUP, aborted_transaction, group_offset, position_topic
from support.proxy import Request
from support.waiting import wait_until

BRIEF_TRANSACTIONS = {"transaction.timeout.ms": 1000}


@pytest.fixture
def running(gateway, kafka, proxy):
    """Starts a job whose output goes through the proxy, and returns its two topics once row 0 is through."""

    def start(**output):
        source, target = kafka.topic(), kafka.topic()
        options = source.options(schema=NUMBERED, properties=IMPATIENT_GROUP)
        gateway.configure_job(options, {"out": target.options(brokers=proxy.address, **output)})
        source.produce(numbered(0, 0))
        gateway.start()
        wait_until(lambda: group_offset(source, JOB) == 1, "the first commit")
        return source, target

    return start


def assert_each_row_arrives_once(gateway, source, target, last):
    wait_until(lambda: group_offset(source, JOB) == last + 1, "the job to commit every row")
    assert gateway.stop() == 0
    assert target.wait_for_rows(last + 1) == numbered(0, last)
    assert gateway.rejects() == []


def test_rows_read_for_a_stalled_output_are_not_committed_to_the_group(gateway, proxy, running):
    source, target = running()
    stall = proxy.stall_before(Request.PRODUCE)
    source.produce(numbered(1, 100))
    stall.wait()
    gateway.wait_for_log("no broker answers")
    assert group_offset(source, JOB) == 1
    gateway.kill()
    proxy.cut()
    proxy.resume()
    gateway.start()
    assert_each_row_arrives_once(gateway, source, target, 100)


@pytest.mark.parametrize("request_kind", [Request.ADD_PARTITIONS_TO_TXN, Request.PRODUCE, Request.END_TXN])
def test_a_lost_reply_doubles_nothing(gateway, proxy, running, request_kind):
    source, target = running()
    loss = proxy.drop_reply(request_kind)
    source.produce(numbered(1, 100))
    loss.wait()
    assert_each_row_arrives_once(gateway, source, target, 100)


def test_a_commit_of_unknown_outcome_is_looked_up(gateway, proxy, running):
    source, target = running()
    stall = proxy.stall_after(Request.END_TXN)
    source.produce(numbered(1, 100))
    stall.wait()
    gateway.wait_for_log("cannot confirm the commit")
    proxy.cut()
    proxy.resume()
    assert_each_row_arrives_once(gateway, source, target, 100)


@pytest.mark.parametrize("delivery", ["exactly_once", "at_least_once"])
def test_an_outage_beyond_the_message_timeout_is_logged_and_rejects_nothing(gateway, proxy, running, delivery):
    source, target = running(delivery=delivery, properties={"message.timeout.ms": 2000})
    with proxy.outage():
        source.produce(numbered(1, 100))
        gateway.wait_for_log("not delivered: .*timed out")
        assert group_offset(source, JOB) == 1
    assert_each_row_arrives_once(gateway, source, target, 100)


def test_a_transaction_that_outlives_its_timeout_gets_a_longer_one(gateway, proxy, running):
    source, target = running(properties=BRIEF_TRANSACTIONS)
    expected = numbered(0, 0)
    for first in range(1, 500, 100):  # A broker that is slow to take the rows is an outage, which changes no timeout.
        stall = proxy.stall_before(Request.END_TXN)
        source.produce(numbered(first, first + 99))
        stall.wait()
        target.produce([{"id": "stranger"}])
        target.wait_for_messages(len(expected) + 1)  # It shows once the broker has given the transaction up.
        proxy.resume()
        expected += [{"id": "stranger"}, *numbered(first, first + 99)]
        assert target.wait_for_rows(len(expected)) == expected
        if "outlived" in gateway.log:
            break
    assert "outlived its timeout of 1000 ms, so the next asks for 4000 ms" in gateway.log


def test_a_timeout_over_the_brokers_limit_fails_the_job_by_name(gateway, kafka):
    output = kafka.topic().options(properties={"transaction.timeout.ms": 3_600_000})
    gateway.configure_job(kafka.topic().options(schema=NUMBERED), {"out": output})
    assert gateway.run() == 1
    assert "transaction.max.timeout.ms" in gateway.log


def test_a_strangers_open_transaction_does_not_hide_the_latest_position(gateway, proxy, running):
    source, target = running()
    with aborted_transaction(position_topic(target)):
        source.produce(numbered(1, 3))
        target.wait_for_messages(4)
        assert gateway.stop() == 0
        shutil.rmtree(gateway.state)
        fetches = proxy.requests[Request.FETCH]
        gateway.start()
        wait_until(lambda: proxy.requests[Request.FETCH] > fetches + 20, "the reader to wait at the early end")
    source.produce(numbered(4, 4))
    assert_each_row_arrives_once(gateway, source, target, 4)


def test_a_frozen_gateway_that_was_replaced_doubles_nothing(gateway, new_gateway, running):
    gateway.prepare_for_sigstop()
    source, target = running()
    gateway.signal(signal.SIGSTOP)
    source.produce(numbered(1, 50))
    successor = new_gateway()
    successor.configure(gateway.config.read_text())
    successor.start()
    target.wait_for_messages(51)
    assert successor.stop() == 0
    gateway.signal(signal.SIGCONT)
    source.produce(numbered(51, 100))
    assert_each_row_arrives_once(gateway, source, target, 100)


@pytest.mark.parametrize("request_kind", [Request.PRODUCE, Request.END_TXN])
def test_sigterm_ends_a_job_whose_broker_is_silent_and_loses_nothing(gateway, proxy, running, request_kind):
    source, target = running()
    stall = proxy.stall_before(request_kind)
    source.produce(numbered(1, 100))
    stall.wait()
    gateway.signal(signal.SIGTERM)
    assert gateway.wait(timeout=30) == 0
    assert "pending" in gateway.log
    proxy.cut()
    proxy.resume()
    gateway.start()
    assert_each_row_arrives_once(gateway, source, target, 100)


def test_a_sources_outage_is_logged_at_a_limited_rate_and_passes(gateway, kafka, proxy):
    source, target = kafka.topic(), kafka.topic()
    gateway.configure_job(source.options(schema=NUMBERED, brokers=proxy.address), {"out": target.options()})
    source.produce(numbered(0, 0))
    gateway.start()
    target.wait_for_messages(1)
    began = time.monotonic()
    with proxy.outage():
        source.produce(numbered(1, 100))
        gateway.wait_for_log("no broker answers")
    assert gateway.log.count("warning") <= 6 + (time.monotonic() - began) / 2
    assert_each_row_arrives_once(gateway, source, target, 100)
