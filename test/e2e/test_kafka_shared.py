"""Several instances of one job divide a topic's partitions, and every row still lands once."""

import re
import signal
import time

import pytest

from services.ports import HOST
from support.crash.settings import ROUNDS, SEED
from support.crash.shared import (
    QUICK_GROUP,
    SharedChecker,
    SharedKafkaOutput,
    SharedSource,
    shares_of,
    wait_until_divided,
)
from support.crash.sql import SqlOutput
from support.feeds import NUMBERED, numbered
from support.kafka_admin import add_partitions, group_offset
from support.proxy import KafkaProxy, Request, SqlProxy
from support.waiting import wait_until


def shared(topic, /, **more):
    return topic.options(**{"schema": NUMBERED, "shared": True, "group": topic.name, "properties": QUICK_GROUP, **more})


def ids(topic, count):
    return sorted(row["id"] for row in topic.wait_for_rows(count))


def spread(topic, first, last, partitions=2):
    for partition in range(partitions):
        topic.produce(numbered(first, last)[partition::partitions], partition=partition)


def test_three_instances_survive_rebalances(postgres, new_gateway, kafka, new_proxy, count_fault):
    outputs = {"topic": SharedKafkaOutput(kafka.topic(), new_proxy()), "table": SqlOutput(postgres)}
    checker = SharedChecker(
        [new_gateway() for _ in range(3)], SharedSource(kafka.topic(4), 4), outputs, SEED, count_fault
    )
    checker.run(ROUNDS)


def test_instances_divide_the_partitions_and_each_reports_its_own(new_gateway, kafka):
    source, added, target = kafka.topic(2), kafka.topic(1), kafka.topic()
    instances = [new_gateway(), new_gateway()]
    for instance in instances:
        instance.configure_job(shared(source, topic=[source.name, added.name]), {"out": target.options()})
        instance.start()
    wait_until_divided(instances, 3)
    add_partitions(added, 2)
    wait_until_divided(instances, 4)
    spread(source, 1, 10)
    spread(added, 11, 20)
    assert ids(target, 20) == list(range(1, 21))
    wait_until(lambda: [group_offset(added, source.name, number) for number in (0, 1)] == [5, 5], "the group's offsets")

    def wait_for_report(instance):
        """The member that is last to learn of the new partition starts one more rebalance."""
        instance.wait_for_status(lambda job: job["outputs"][0]["delivered"] == 10)
        instance.wait_for_status(lambda job: {share["name"] for share in job["shares"]} == shares_of(instance) != set())
        caught_up = re.compile(r"share test-\w+-\d: running; lag 0")
        wait_until(lambda: caught_up.search(instance.command("status", instance.config).stdout), "a share with no lag")

    for instance in instances:
        wait_for_report(instance)
    for instance in instances:
        assert instance.stop() == 0
        assert "output out: 10 read = 10 delivered + 0 filtered + 0 rejected + 0 pending" in instance.log


@pytest.fixture(params=["kafka", "postgres"])
def fenced(request, postgres, kafka, tmp_path, closing):
    """A proxy to an output, the output's options without and with it, and a function that reads its ids in order."""
    if request.param == "kafka":
        topic = kafka.topic()
        proxy = closing(KafkaProxy(kafka.address))
        return proxy, topic.options(), topic.options(brokers=proxy.address), lambda: [row["id"] for row in topic.rows()]
    postgres.run("CREATE TABLE landed (arrival serial, id bigint)")
    proxy = closing(SqlProxy(postgres.address))
    direct, proxied = (postgres.options(via, table="landed") for via in (None, proxy.address))
    return proxy, direct, proxied, lambda: postgres.numbers("SELECT id FROM landed ORDER BY arrival")


def test_a_frozen_owner_that_wakes_cannot_commit(fenced, new_gateway, kafka):
    proxy, direct, proxied, landed = fenced
    source, frozen, successor = kafka.topic(), new_gateway(), new_gateway()
    frozen.configure_job(shared(source), {"out": proxied})
    successor.configure_job(shared(source), {"out": direct})
    frozen.prepare_for_sigstop()
    frozen.start()
    source.produce(numbered(1, 10))
    wait_until(lambda: len(landed()) >= 10, "the first rows")
    commit = proxy.stall_before(Request.END_TXN)
    source.produce(numbered(11, 20))
    commit.wait()
    frozen.signal(signal.SIGSTOP)

    successor.start()
    source.produce(numbered(21, 30))
    wait_until(lambda: group_offset(source, source.name) == 30, "the successor's commit")
    proxy.resume()
    frozen.signal(signal.SIGCONT)
    frozen.wait_for_log("this instance's shares: none")

    source.produce(numbered(31, 40))
    wait_until(lambda: group_offset(source, source.name) != 30, "the group's offset to move")
    assert group_offset(source, source.name) > 30
    wait_until(lambda: len(landed()) >= 40, "the last rows")
    assert (frozen.stop(), successor.stop()) == (0, 0)
    assert landed() == list(range(1, 41))


def test_owners_that_disagree_double_no_row(new_gateway, kafka):
    """In different groups, each instance is sure that the partition is its own, and they fence each other."""
    source, first, second = kafka.topic(), kafka.topic(), kafka.topic()
    instances = [new_gateway(), new_gateway()]
    for number, instance in enumerate(instances):
        outputs = {"first": first.options(), "second": second.options()}
        instance.configure_job(shared(source, group=f"{source.name}-{number}"), outputs)
        instance.start()
    sent = 0
    while not all("trying again" in instance.log for instance in instances) or sent < 500:
        source.produce(numbered(sent + 1, sent + 10))
        sent += 10
        assert sent < 50_000, "they never got in each other's way"
        time.sleep(0.03)
    assert instances[0].stop() == 0
    source.produce(numbered(sent + 1, sent + 1))
    assert first.wait_for_rows(sent + 1) == second.wait_for_rows(sent + 1) == numbered(1, sent + 1)


def test_the_further_position_counts_and_not_the_later_commit(postgres, gateway, kafka):
    """Two owners that each held one output leave this: the second output is behind, but was committed last."""
    source = kafka.topic()
    postgres.run("CREATE TABLE first (id bigint); CREATE TABLE second (id bigint)")
    gateway.configure_job(shared(source), {name: postgres.options(table=name) for name in ("first", "second")})

    def deliver(first, last):
        source.produce(numbered(first, last))
        gateway.start()
        wait_until(
            lambda: all(last in postgres.numbers(f"SELECT id FROM {name}") for name in ("first", "second")), "rows"
        )
        assert gateway.stop() == 0

    deliver(1, 10)
    postgres.run("CREATE TABLE kept AS SELECT * FROM wavegate_positions WHERE position_key LIKE 'main.second.%'")
    deliver(11, 20)
    postgres.run(f"""
        DELETE FROM second WHERE id > 10;
        UPDATE wavegate_positions p
        SET checkpoint_json = jsonb_set(kept.checkpoint_json::jsonb, '{{order}}', '{time.time_ns() // 1000}')
        FROM kept WHERE p.position_key = kept.position_key AND kept.checkpoint_json LIKE '%"rows":10%'""")
    deliver(21, 30)
    for name in ("first", "second"):
        assert postgres.numbers(f"SELECT id FROM {name} ORDER BY id") == list(range(1, 31))


def test_shares_write_to_one_new_table_side_by_side(database, gateway, kafka):
    source = kafka.topic(4)
    spread(source, 1, 4000, partitions=4)
    gateway.configure_job(shared(source), {"out": database.options(table="landed", auto_create=True)})
    gateway.start()
    gateway.wait_for_status(lambda job: job["outputs"][0]["delivered"] == 4000)
    assert database.numbers("SELECT id FROM landed ORDER BY id") == list(range(1, 4001))
    assert gateway.stop() == 0


def test_neither_idling_nor_back_pressure_causes_a_rebalance(gateway, kafka, new_proxy):
    source, target, to_group, to_target = kafka.topic(), kafka.topic(), new_proxy(), new_proxy()
    impatient = {**QUICK_GROUP, "max.poll.interval.ms": 6000}
    options = shared(source, brokers=to_group.address, properties=impatient)
    gateway.configure_job(options, {"out": target.options(brokers=to_target.address)})
    gateway.start()
    source.produce(numbered(1, 1))
    target.wait_for_rows(1)
    joins = to_group.requests[Request.JOIN_GROUP]

    time.sleep(13)
    stall = to_target.stall_before(Request.PRODUCE)
    source.produce(numbered(2, 30_000))
    stall.wait()
    time.sleep(13)
    to_target.resume()

    assert target.wait_for_rows(30_000) == numbered(1, 30_000)
    assert to_group.requests[Request.JOIN_GROUP] == joins > 0


def test_a_job_becomes_shared_where_it_stands_and_goes_back_only_by_a_reset(new_gateway, kafka):
    source, target = kafka.topic(2), kafka.topic()
    alone, joined = new_gateway(), new_gateway()
    alone.configure_job(shared(source, shared=False, stop_at_end=True), {"out": target.options()})
    joined.configure_job(shared(source), {"out": target.options()})
    spread(source, 1, 10)
    assert alone.run() == 0

    spread(source, 11, 20)
    joined.start()
    assert ids(target, 20) == list(range(1, 21))
    assert joined.stop() == 0

    assert alone.run() == 1
    assert "has run with shared: true" in alone.log
    assert alone.command("reset", alone.config, "main", "--to", "latest").returncode == 0
    spread(source, 21, 30)
    assert alone.run() == 0
    assert ids(target, 30) == list(range(1, 31))


def test_a_reset_moves_every_share(gateway, kafka):
    source, target = kafka.topic(2), kafka.topic()
    gateway.configure_job(shared(source), {"out": target.options()})
    spread(source, 1, 10)
    gateway.start()
    target.wait_for_rows(10)
    assert gateway.stop() == 0
    assert gateway.command("reset", gateway.config, "main", "--to", "earliest").returncode == 0
    gateway.start()
    assert ids(target, 20) == sorted([*range(1, 11)] * 2)


def test_reloads_change_a_shared_job_and_double_no_row(new_gateway, kafka):
    source, added, first, second = kafka.topic(2), kafka.topic(), kafka.topic(), kafka.topic()
    instances = [new_gateway(), new_gateway()]
    for instance in instances:
        instance.configure_job(shared(source), {"first": first.options()})
        instance.start()
    wait_until_divided(instances, 2)
    spread(source, 1, 10)
    first.wait_for_rows(10)

    outputs = {"first": first.options(), "second": second.options()}
    for instance in instances:
        instance.configure_job(shared(source), outputs)
        assert "changed" in instance.reload().stdout
    spread(source, 11, 20)
    added.produce(numbered(21, 30))
    for number, instance in enumerate(instances):
        instance.configure_job(shared(source, topic=[source.name, added.name]), outputs)
        spread(source, 31 + 10 * number, 40 + 10 * number)
        assert "changed" in instance.reload().stdout
    wait_until_divided(instances, 3)

    instances[0].configure_job(shared(source, topic=added.name), outputs)
    refusal = instances[0].reload()
    assert refusal.returncode == 78
    assert f"list {source.name} first" in refusal.stderr
    spread(source, 51, 60)
    assert ids(first, 60) == list(range(1, 61))
    assert ids(second, 50) == list(range(11, 61))
    assert [instance.stop() for instance in instances] == [0, 0]


def test_rejects_are_not_replayed_since_another_instance_may_have_them_too(gateway, kafka):
    source, target = kafka.topic(), kafka.topic()
    source.produce([{"id": 1}, {"id": 300}, {"id": 2}])
    gateway.configure_job(shared(source, schema="tuple<int8 id>"), {"out": target.options()})
    gateway.start()
    target.wait_for_rows(2)
    assert gateway.stop() == 0

    for is_shared in True, False:
        gateway.configure_job(shared(source, shared=is_shared), {"out": target.options()})
        replay = gateway.command("rejects", "replay", gateway.config, "main")
        assert replay.returncode == 1
        assert "another instance may have the same rejects" in replay.stderr
    assert target.rows() == numbered(1, 2)


KAFKA = {"type": "kafka", "brokers": f"{HOST}:1", "topic": "trades"}


@pytest.mark.parametrize(
    ("source", "output", "job", "reason"),
    [
        ({}, {"type": "file", "path": "out.jsonl"}, {}, "output out cannot be fenced"),
        ({}, {"type": "streams", "listen": f"{HOST}:1"}, {}, "output out cannot be fenced"),
        ({}, {**KAFKA, "delivery": "at_least_once"}, {}, "output out cannot be fenced"),
        ({}, KAFKA, {"mark_end_of_wave": "record_count", "record_count": 5}, "cannot mark waves"),
        ({}, KAFKA, {"abort_after_rejects": 5}, "cannot abort exactly"),
        ({}, {**KAFKA, "abort_after_rows": 5}, {}, "cannot abort exactly"),
        ({"stop_at_end": True}, KAFKA, {}, "no end in common"),
        ({"properties": {"partition.assignment.strategy": "cooperative-sticky"}}, KAFKA, {}, "cannot be set"),
    ],
)
def test_a_job_that_could_not_be_exact_refuses_to_share(gateway, source, output, job, reason):
    gateway.configure_job({**KAFKA, "schema": NUMBERED, "shared": True, **source}, {"out": output}, **job)
    checked = gateway.command("check", gateway.config)
    assert checked.returncode == 78
    assert reason in checked.stderr
