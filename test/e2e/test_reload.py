"""A reload changes what was changed, at a wave's end, and nothing else."""

import itertools
import json
import os
import re
import signal
import threading
import time
from pathlib import Path

import pytest

from services.ports import HOST, free_port
from support.databases import SqliteDatabase
from support.feeds import NUMBERED, numbered
from support.gateway import JOB, SANITIZED
from support.streams import WINDOW
from support.waiting import wait_until

WIDE = "tuple<int64 id, rstring note>"
WINDOWS = {"mark_end_of_wave": "window_punctuations"}


def wide(first, last):
    return [{"id": number, "note": "n"} for number in range(first, last + 1)]


def reloaded(gateway):
    """Reloads, and returns what became of each job."""
    done = gateway.reload()
    assert done.returncode == 0, done.stderr
    return dict(re.findall(r"job (\S+): (\w+)", done.stdout))


def test_new_rules_start_at_a_waves_end_on_the_same_connection(gateway, kafka, tcp_sink):
    sender, topic = tcp_sink(WIDE), kafka.topic()
    gateway.configure_job(sender.options(), {"out": topic.options()}, **WINDOWS)
    gateway.start()
    sender.send([*wide(1, 2), WINDOW, *wide(3, 3)])
    topic.wait_for_rows(2)

    gateway.configure_job(sender.options(), {"out": topic.options(constraint="id <> 4")}, select=["id"], **WINDOWS)
    assert reloaded(gateway) == {JOB: "changed"}
    sender.send([*wide(4, 5), WINDOW])

    assert topic.wait_for_rows(4) == [*wide(1, 2), {"id": 3}, {"id": 5}]
    job = gateway.wait_for_status(lambda job: job["outputs"][0]["delivered"] == 4)
    assert (job["source"]["details"]["connections"], job["source"]["details"]["breaks"]) == (1, 0)


def test_jobs_and_outputs_come_and_go_while_the_others_keep_their_connections(gateway, tcp_sink, tcp_source):
    senders = {name: tcp_sink(NUMBERED) for name in ("same", "grows", "goes", "comes")}
    receivers = {name: tcp_source(NUMBERED) for name in (*senders, "extra")}

    def job(name, *more):
        return {"source": senders[name].options(), "outputs": {out: receivers[out].options() for out in (name, *more)}}

    def send(names, number):
        for name in names:
            senders[name].send([{"id": number}])
            wait_until(lambda name=name: {"id": number} in receivers[name].rows, "the row")

    gateway.configure({"jobs": {"same": job("same"), "grows": job("grows"), "goes": job("goes")}})
    gateway.start()
    send(["same", "grows", "goes"], 1)

    gateway.configure({"jobs": {"same": job("same"), "grows": job("grows", "extra"), "comes": job("comes")}})
    assert reloaded(gateway) == {"same": "unchanged", "grows": "changed", "comes": "added", "goes": "removed"}
    send(["same", "grows", "comes"], 2)
    assert receivers["extra"].wait_for_rows(1) == [{"id": 2}]
    assert receivers["goes"].wait_until_disconnected() == [{"id": 1}]

    gateway.configure({"jobs": {"same": job("same"), "grows": job("grows")}})
    reloaded(gateway)
    send(["same", "grows"], 3)
    assert receivers["extra"].wait_until_disconnected() == [{"id": 2}]
    for name in ("same", "grows"):
        assert [connection.records for connection in receivers[name].connections] == [numbered(1, 3)]


def test_a_changed_source_goes_on_with_its_journal(gateway, tcp_sink, tcp_source):
    first, second, receiver = tcp_sink(NUMBERED), tcp_sink(NUMBERED), tcp_source(NUMBERED)
    gateway.configure_job(first.options(), {"out": receiver.options()}, **WINDOWS)
    gateway.start()
    first.send([{"id": 1}, WINDOW, {"id": 2}])
    receiver.wait_for_rows(1)

    gateway.configure_job(second.options(), {"out": receiver.options()}, **WINDOWS)
    reloaded(gateway)
    second.send([{"id": 3}, WINDOW])
    assert receiver.wait_for_rows(3) == numbered(1, 3)


def test_a_kafka_source_goes_on_from_its_position(gateway, kafka, tcp_source):
    topic, receiver = kafka.topic(), tcp_source(NUMBERED)
    gateway.configure_job(topic.options(schema=NUMBERED), {"out": receiver.options()})
    gateway.start()
    topic.produce(numbered(1, 2))
    receiver.wait_for_rows(2)

    gateway.configure_job(topic.options(schema=NUMBERED), {"out": receiver.options(constraint="id > 3")})
    reloaded(gateway)
    topic.produce(numbered(3, 4))
    assert receiver.wait_for_rows(3) == [{"id": 1}, {"id": 2}, {"id": 4}]
    assert len(receiver.connections) == 1


def test_a_sources_timers_change_on_the_open_connection(gateway, tcp_sink, tcp_source):
    sender, receiver = tcp_sink(NUMBERED), tcp_source(NUMBERED)
    gateway.configure_job(sender.options(), {"out": receiver.options()})
    gateway.start("--service")
    sender.connect()
    gateway.wait_for_log("source: connected")

    source = sender.options(data_receive_timeout="50ms", journal_max_size="2MiB", reconnect_period="forever")
    gateway.configure_job(source, {"out": receiver.options()}, restart_after="1h")
    reloaded(gateway)
    job = gateway.wait_for_status(lambda job: job["state"] == "restarting")
    assert "data_receive_timeout (0.05 s)" in job["problem"]
    assert job["source"]["details"]["journal"]["max_bytes"] == 2 << 20

    gateway.configure_job(sender.options(), {"out": receiver.options()})
    reloaded(gateway)
    sender.send([{"id": 1}])
    assert receiver.wait_for_rows(1) == [{"id": 1}]
    assert gateway.status()["jobs"][0]["source"]["details"]["connections"] == 1


def test_a_failed_job_starts_again_though_nothing_has_changed(gateway, tcp_sink, tcp_source):
    sender, receiver = tcp_sink(NUMBERED, listening=False), tcp_source(NUMBERED)
    gateway.configure_job(sender.options(retry_connection=False), {"out": receiver.options()}, restart_after="1h")
    gateway.start("--service")
    gateway.wait_for_log("starting again in")
    sender.listen()
    assert reloaded(gateway) == {JOB: "restarted"}
    sender.send([{"id": 1}])
    assert receiver.wait_for_rows(1) == [{"id": 1}]


def test_a_reload_mends_a_dead_output_without_waiting_for_it(gateway, kafka, proxy, tcp_sink, tcp_source):
    sender, topic, receiver = tcp_sink(NUMBERED), kafka.topic(), tcp_source(NUMBERED)
    gateway.configure_job(sender.options(), {"dead": topic.options(brokers=proxy.address), "live": receiver.options()})
    gateway.start()
    sender.send([{"id": 1}])
    gateway.wait_for_status(lambda job: job["waves"]["commits"])
    proxy.stall()
    sender.send([{"id": 2}])
    receiver.wait_for_rows(2)

    outputs = {"dead": topic.options(), "live": receiver.options()}
    gateway.configure_job(sender.options(), outputs)
    started = time.monotonic()
    reloaded(gateway)
    assert time.monotonic() - started < 20  # The transaction's own timeout is a minute.
    sender.send([{"id": 3}])
    assert topic.wait_for_rows(3) == receiver.wait_for_rows(3) == numbered(1, 3)
    assert len(receiver.connections) == 1


def test_a_job_whose_broker_is_silent_can_be_removed_and_loses_nothing(gateway, kafka, proxy, tcp_sink, tcp_source):
    sender, topic, other = tcp_sink(NUMBERED), kafka.topic(), tcp_sink(NUMBERED)
    stays = {"stays": {"source": other.options(), "outputs": {"out": tcp_source(NUMBERED).options()}}}

    def with_job(**options):
        return {"jobs": {JOB: {"source": sender.options(), "outputs": {"out": topic.options(**options)}}, **stays}}

    gateway.configure(with_job(brokers=proxy.address))
    gateway.start()
    sender.send([{"id": 1}])
    gateway.wait_for_status(lambda job: job["waves"]["commits"])
    proxy.stall()
    sender.send([{"id": 2}])
    sender.wait_until_read()

    gateway.configure({"jobs": stays})
    assert reloaded(gateway)[JOB] == "removed"
    assert "1 pending" in gateway.log
    gateway.configure(with_job())
    reloaded(gateway)
    assert topic.wait_for_rows(2) == numbered(1, 2)


def test_a_rotated_secret_or_certificate_is_a_change(gateway, tcp_sink):
    secret, certificate = gateway.folder / "secret", gateway.folder / "ca.pem"
    properties = {"client.id": "${file:secret}", "client.rack": str(certificate)}
    output = {"type": "kafka", "brokers": f"{HOST}:{free_port()}", "topic": "t", "properties": properties}
    secret.write_text("one")
    certificate.write_text("one")
    gateway.configure_job(tcp_sink(NUMBERED).options(), {"out": output})
    gateway.start()
    gateway.status()
    for file in (secret, certificate):
        assert reloaded(gateway) == {JOB: "unchanged"}
        file.write_text("two")
        assert reloaded(gateway) == {JOB: "changed"}


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"log_levle": "info"}, "did you mean log_level"),
        ({"state_dir": "elsewhere"}, "it takes a restart to change"),
        ({"admin_listen": "{taken}"}, "Address already in use"),
    ],
)
def test_a_wrong_configuration_changes_nothing(gateway, tcp_sink, tcp_source, change, complaint):
    sender, receiver = tcp_sink(NUMBERED), tcp_source(NUMBERED)
    gateway.configure_job(sender.options(), {"out": receiver.options()})
    gateway.start()
    sender.connect()

    jobs = {JOB: {"source": sender.options(), "outputs": {"out": receiver.options(constraint="id > 1")}}}
    change = {key: value.format(taken=f"{HOST}:{sender.port}") for key, value in change.items()}
    gateway.configure({**change, "jobs": jobs})
    done = gateway.command("reload", gateway.state)
    assert done.returncode == 78
    assert complaint in done.stderr
    assert complaint in gateway.command("status", gateway.state).stdout
    sender.send([{"id": 1}])
    assert receiver.wait_for_rows(1) == [{"id": 1}]


def test_a_file_that_never_answers_does_not_stall_the_jobs(gateway, tcp_sink, tcp_source):
    sender, receiver = tcp_sink(NUMBERED), tcp_source(NUMBERED)
    gateway.configure_job(sender.options(), {"out": receiver.options()})
    gateway.start()
    sender.connect()
    os.mkfifo(gateway.folder / "slow")
    gateway.configure_job(sender.options(), {"out": receiver.options(constraint="${file:slow}")})
    gateway.signal(signal.SIGHUP)
    gateway.wait_for_log("reloading")

    sender.send([{"id": 1}])
    assert receiver.wait_for_rows(1) == [{"id": 1}]
    (gateway.folder / "slow").write_text("id > 2")
    gateway.wait_for_log("reloaded")


def test_abort_counts_survive_a_reload(gateway, tcp_sink, tcp_source):
    sender, receiver = tcp_sink(NUMBERED), tcp_source(NUMBERED)
    outputs = {"out": receiver.options(abort_after_rows=3)}
    gateway.configure_job(sender.options(), outputs)
    gateway.start()
    sender.send(numbered(1, 2))
    receiver.wait_for_rows(2)
    gateway.configure_job(sender.options(), outputs, max_delay="50ms")
    reloaded(gateway)
    sender.send(numbered(3, 4))
    gateway.wait_for_log("aborted")

    gateway.configure_job(sender.options(), outputs, max_delay="60ms")
    reloaded(gateway)
    assert "abort_after_rows: 3" in gateway.wait_for_status(lambda job: job["state"] == "held")["problem"]
    assert receiver.wait_for_rows(3) == numbered(1, 3)


def footprint(process):
    """The descriptors, and the bytes of heap and stacks."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return len(os.listdir(f"/proc/{process.pid}/fd")), int(re.search(r"RssAnon:\s*(\d+)", status)[1]) * 1024


def test_two_hundred_reloads_under_load_mix_no_wave_and_leak_nothing(gateway, kafka, tcp_sink, tcp_source):
    tagged, wave_size = "tuple<int64 id, rstring tag>", 20
    sender, receiver, topic = tcp_sink(NUMBERED), tcp_source(tagged), kafka.topic()

    def write_config(tag):
        derive = {"tag": f"'{tag}'" if tag != "broken" else "no_such_column"}
        outputs = {"topic": topic.options(derive=derive), "link": receiver.options(derive=derive)}
        job = {"source": sender.options(), "outputs": outputs, **WINDOWS}
        (gateway.folder / "next").write_text(json.dumps({"jobs": {JOB: job}}))
        (gateway.folder / "next").replace(gateway.config)

    def reload(count):
        for tag in itertools.islice(itertools.cycle(["b", "broken", "a"]), count):
            write_config(tag)
            done = len(re.findall("reloaded|reload refused", gateway.log))
            gateway.signal(signal.SIGHUP)
            gateway.wait_for_log("reloaded|reload refused", done + 1)
            if done % 20 == 0:  # The others fall while the job is still opening its outputs.
                receiver.wait_for_rows(len(receiver.rows) + 1)

    def send_waves():
        nonlocal sent
        while not enough.wait(0.02):
            sender.send([*numbered(sent + 1, sent + wave_size), WINDOW])
            sent += wave_size

    sent, enough = 0, threading.Event()
    write_config("a")
    gateway.start()
    sender.connect()
    load = threading.Thread(target=send_waves)
    load.start()
    try:
        reload(50)
        gateway.wait_for_status(lambda job: job["state"] == "running")  # so that both outputs are counted
        descriptors, memory = footprint(gateway.process)
        reload(150)
    finally:
        enough.set()
        load.join()
    rows = receiver.wait_for_rows(sent)
    topic.wait_for_messages(sent)  # A stop does not wait for an output that has yet to catch up.
    wait_until(lambda: footprint(gateway.process)[0] <= descriptors + 10, "the descriptors to be closed")
    wait_until(lambda: SANITIZED or footprint(gateway.process)[1] < memory + (8 << 20), "the memory to be freed")

    write_config("a")
    gateway.signal(signal.SIGHUP)
    assert gateway.stop() == 0
    assert topic.rows() == rows
    assert [row["id"] for row in rows] == list(range(1, sent + 1))
    waves = [{row["tag"] for row in rows[first : first + wave_size]} for first in range(0, sent, wave_size)]
    assert {len(tags) for tags in waves} == {1}
    assert set.union(*waves) == {"a", "b"}
    assert len(receiver.connections) == 1


def test_a_file_output_goes_on_where_it_was_and_a_finished_job_stays_finished(gateway, tcp_sink):
    sender, copy, once = tcp_sink(NUMBERED), gateway.folder / "copy.jsonl", gateway.folder / "once.jsonl"
    (gateway.folder / "in.jsonl").write_text('{"id":7}\n')
    source = {"type": "file", "path": "in.jsonl", "schema": NUMBERED}
    finishes = {"source": source, "outputs": {"out": {"type": "file", "path": once}}}

    def configure(**rules):
        job = {"source": sender.options(), "outputs": {"out": {"type": "file", "path": copy, **rules}}}
        gateway.configure({"jobs": {JOB: job, "finishes": finishes}})

    configure()
    gateway.start()
    sender.send(numbered(1, 2))
    gateway.wait_for_status(lambda job: job["outputs"][0]["delivered"] == 2)
    wait_until(lambda: gateway.status()["jobs"][1]["state"] == "finished", "the other job to finish")

    configure(constraint="id > 3")
    assert reloaded(gateway) == {JOB: "changed", "finishes": "unchanged"}
    sender.send(numbered(3, 4))
    sender.finish()
    assert gateway.wait() == 0
    assert (copy.read_text(), once.read_text()) == ('{"id":1}\n{"id":2}\n{"id":4}\n', '{"id":7}\n')


def test_a_renamed_job_takes_over_the_port(gateway, tcp_sink, tcp_source):
    sender, receiver = tcp_sink(NUMBERED, role="client"), tcp_source(NUMBERED)
    job = {"source": sender.options(), "outputs": {"out": receiver.options()}}
    gateway.configure({"jobs": {"old": job}})
    gateway.start()
    gateway.wait_for_log("listening on")
    gateway.configure({"jobs": {"new": job}})
    assert reloaded(gateway) == {"old": "removed", "new": "added"}
    gateway.wait_for_log("job new, source: listening on")
    assert "error" not in gateway.log


def test_a_streams_output_that_is_slow_in_mid_wave_gets_no_row_twice(gateway, tcp_sink, tcp_source):
    schema = "tuple<int64 id, rstring text>"
    sender, receiver = tcp_sink(schema), tcp_source(schema)
    rows = [{"id": number, "text": "x" * 100_000} for number in range(200)]
    gateway.configure_job(sender.options(), {"out": receiver.options()}, **WINDOWS)
    gateway.start()
    receiver.pause()
    sender.send([*rows, WINDOW])
    wait_until(receiver.has_unread, "the wave to be under way")

    gateway.configure_job(sender.options(), {"out": receiver.options(constraint="id <> 100")}, **WINDOWS)
    gateway.signal(signal.SIGHUP)
    gateway.wait_for_log("is changed")
    receiver.resume()
    gateway.wait_for_log("reloaded")
    sender.send([rows[100], rows[0], WINDOW])
    assert receiver.wait_for_rows(201) == [*rows, rows[0]]
    assert len(receiver.connections) == 1


def test_a_polling_query_and_a_table_go_on_from_their_positions(gateway):
    source, target = SqliteDatabase(gateway.folder / "from.db"), SqliteDatabase(gateway.folder / "to.db")
    source.run("CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1), (2);")
    target.run("CREATE TABLE t (id INTEGER);")
    query = source.options(query="SELECT id FROM t", id_field="id", poll_interval="20ms")
    gateway.configure_job(query, {"out": target.options(table="t")})
    gateway.start()
    target.wait_for_count("t", 2)

    gateway.configure_job(query, {"out": target.options(table="t", constraint="id > 3")})
    assert reloaded(gateway) == {JOB: "changed"}
    source.run("INSERT INTO t VALUES (3), (4);")
    target.wait_for_count("t", 3)
    assert target.numbers("SELECT id FROM t ORDER BY id") == [1, 2, 4]
