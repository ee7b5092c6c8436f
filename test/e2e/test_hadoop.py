"""What is special to HDFS: paths, lost replies, leases, failover and security. test_file_output.py has the rest."""

import gzip
import json
import re
import shutil
import time

import pytest

from services.hdfs import SecureHdfs
from services.kerberos import REALM, Kdc
from support.feeds import NUMBERED, KafkaFeed, numbered
from support.gateway import JOB
from support.loads import NAMED, csv_of, named
from support.waiting import wait_until
from support.webhdfs_proxy import TOKEN, Harm

DATA, RECORD = r"/files/", r"/\.wavegate/"


def test_a_relative_path_starts_at_the_home_and_the_record_lies_outside_the_data(load, hdfs):
    assert load.run(named(1, 2), hdfs.options("", path="files/a b+c;=%41/out.csv.gz", format="csv")) == 0

    assert hdfs.all_names() == ["a b+c;=%41/out.csv.gz"]
    assert gzip.decompress(hdfs.read("a b+c;=%41/out.csv.gz")) == csv_of(named(1, 2))
    (record,) = json.loads(hdfs.curl("GET", f"{hdfs.home}/.wavegate", "LISTSTATUS"))["FileStatuses"]["FileStatus"]
    assert (record["owner"], record["type"]) == (hdfs.user, "FILE")


def test_commits_cost_no_requests_and_an_endless_source_rolls_by_default(gateway, kafka, hdfs, new_hdfs_proxy):
    proxy, feed, witness = new_hdfs_proxy(), KafkaFeed(kafka.topic()), kafka.topic()
    gateway.configure_job(
        feed.options(), {"out": hdfs.options("out.jsonl", url=proxy.address), "seen": witness.options()}
    )
    gateway.start()
    requests = []
    for last in range(1, 6):
        feed.send(numbered(last, last))
        witness.wait_for_rows(last)
        requests.append(len(proxy.operations))

    assert len(set(requests[1:])) == 1
    assert gateway.stop() == 0
    (name,) = hdfs.names()
    assert re.fullmatch(r"out-\w+-000001.jsonl", name)
    assert hdfs.rows() == numbered(1, 5)


@pytest.mark.parametrize(
    ("parts", "harm", "operation"),
    [(1, Harm.SHORTEN_UPLOAD, "CREATE"), (1, Harm.CUT_UPLOAD, "APPEND"), (2, Harm.SHORTEN_UPLOAD, "APPEND")],
    ids=lambda value: getattr(value, "name", value),
)
def test_large_files_are_uploaded_while_they_grow_and_appear_whole(
    gateway, tcp_sink, hdfs, new_hdfs_proxy, parts, harm, operation
):
    proxy, application = new_hdfs_proxy(), tcp_sink("tuple<rstring line>")
    fault = proxy.harm(harm, operation, DATA)
    lines = [f"{number:02}" * 250_000 for number in range(56)]
    output = hdfs.options("out.txt", url=proxy.address, format="line", partitions=parts, roll_interval="never")
    gateway.configure_job(application.options(data_receive_timeout=0), {"out": output})
    gateway.start()

    application.send({"line": line} for line in lines[:50])
    wait_until(hdfs.staged, "the upload to begin")
    assert hdfs.names() == []
    application.send({"line": line} for line in lines[50:])
    application.finish()

    assert gateway.wait() == 0
    assert fault.struck
    assert [data.decode().splitlines() for data in hdfs.files().values()] == [lines[n::parts] for n in range(parts)]


@pytest.mark.parametrize(
    ("harm", "operation", "path"),
    [
        (Harm.CUT_UPLOAD, "CREATE", DATA),
        (Harm.CUT_UPLOAD, "CREATE", RECORD),
        (Harm.SHORTEN_UPLOAD, "CREATE", RECORD),
        (Harm.SHORTEN_UPLOAD, "CREATE", DATA),
        (Harm.DROP_REPLY, "CREATE", DATA),
        (Harm.DROP_REPLY, "RENAME", DATA),
        (Harm.DROP_REPLY, "RENAME", RECORD),
        (Harm.SAY_FALSE, "RENAME", DATA),
        (Harm.DROP_REPLY, "CONCAT", DATA),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_each_row_lands_once_whatever_becomes_of_a_request(load, hdfs, new_hdfs_proxy, harm, operation, path):
    proxy = new_hdfs_proxy()
    output = hdfs.options("out.csv", url=proxy.address, format="csv")
    if operation == "CONCAT":
        assert load.run([], output) == 0
    fault = proxy.harm(harm, operation, path)

    assert load.run(named(1, 50), output) == 0

    assert fault.struck
    assert (hdfs.files(), hdfs.staged()) == ({"out.csv": csv_of(named(1, 50))}, [])
    assert load.gateway.rejects() == []


@pytest.mark.parametrize(
    ("harm", "logged"), [(Harm.QUOTE_REQUEST, "IOException: Failed to serve"), (Harm.DROP_REPLY, "a DataNode")]
)
def test_a_delegation_token_stays_out_of_the_log(load, hdfs, new_hdfs_proxy, harm, logged):
    proxy = new_hdfs_proxy()
    proxy.harm(harm, "CREATE", DATA)

    assert load.run(named(1, 1), hdfs.options("out.jsonl", url=proxy.address)) == 0

    assert logged in load.gateway.log
    assert TOKEN not in load.gateway.log


def test_a_record_that_is_slow_to_close_holds_nothing_up(load, hdfs, new_hdfs_proxy):
    proxy = new_hdfs_proxy()
    fault = proxy.harm(Harm.STALL_AFTER, "CREATE", RECORD)

    assert load.run(named(1, 2), hdfs.options("out.csv", url=proxy.address, format="csv")) == 0

    wait_until(lambda: fault.struck, "HDFS to close the record")
    assert "trying again" not in load.gateway.log
    assert hdfs.files() == {"out.csv": csv_of(named(1, 2))}


def test_overwrite_removes_nothing_before_the_new_files_are_staged(load, hdfs, new_hdfs_proxy):
    proxy = new_hdfs_proxy()
    hdfs.write("table/name=row 1/old.txt", b"old\n")
    output = hdfs.options("table", url=proxy.address, partition_by="name", overwrite=True)
    for harm, operation, staged in ((Harm.STALL_AFTER, "CREATE", "-1$"), (Harm.STALL_AFTER, "RENAME", "-0$")):
        stall = proxy.harm(harm, operation, DATA + ".*" + staged)
        load.start(named(1, 2) if operation == "CREATE" else [], output)
        wait_until(lambda stall=stall: stall.struck, "the stall")
        assert (b"old\n" in hdfs.files().values()) == (operation == "CREATE")
        load.gateway.kill()

    assert load.run([], output) == 0

    assert (hdfs.rows(), hdfs.staged()) == (numbered(1, 2), [])


def test_the_active_name_node_is_followed_there_and_back(gateway, tcp_sink, hdfs, new_hdfs_proxy):
    nodes, application = [new_hdfs_proxy(), new_hdfs_proxy()], tcp_sink(NUMBERED)
    output = hdfs.options("t/", url=[node.address for node in nodes], roll_interval="1ms")
    gateway.configure_job(application.options(data_receive_timeout=0), {"out": output})
    nodes[0].is_standby = True
    gateway.start()

    for number, active in enumerate((1, 0, 1), 1):
        nodes[active].is_standby, nodes[1 - active].is_standby = False, True
        application.send(numbered(number, number))
        assert hdfs.wait_for_rows(number) == numbered(1, number)
    nodes[1].is_down = True
    application.send(numbered(4, 4))
    gateway.wait_for_log("StandbyException.*trying again")
    nodes[0].is_standby = False

    assert hdfs.wait_for_rows(4) == numbered(1, 4)
    assert gateway.rejects() == []


def test_a_lost_state_folder_costs_no_row_and_repeats_none(gateway, kafka, hdfs, new_hdfs_proxy):
    proxy, feed, witness = new_hdfs_proxy(), KafkaFeed(kafka.topic()), kafka.topic()
    output = hdfs.options("t/", url=proxy.address, partitions=2, roll_interval="1h")
    gateway.configure_job(feed.options(), {"out": output, "seen": witness.options()})

    def run_to(last):
        gateway.start()
        for number in (last - 1, last):
            feed.send(numbered(number, number))
            witness.wait_for_rows(number)

    def lose_state():
        gateway.kill()
        shutil.rmtree(gateway.state)

    run_to(2)
    lose_state()
    run_to(4)
    between_renames = proxy.harm(Harm.STALL_AFTER, "RENAME", DATA)
    gateway.process.terminate()
    wait_until(lambda: between_renames.struck, "the first rename")
    lose_state()
    assert len(hdfs.names()) == 1
    run_to(6)

    assert gateway.stop() == 0
    assert sorted(row["id"] for row in hdfs.rows()) == [1, 2, 3, 4, 5, 6]


def test_a_second_instance_fences_the_first(new_gateway, kafka, hdfs):
    feed, instances = KafkaFeed(kafka.topic()), [new_gateway(), new_gateway()]
    feed.send(numbered(1, 3))
    for instance in instances:
        witness = kafka.topic()
        instance.configure_job(
            feed.options(), {"out": hdfs.options("t/", roll_interval="1h"), "seen": witness.options()}
        )
        instance.start()
        wait_until(lambda instance=instance: list(instance.state.glob("*/files-*/*.spool")), "rows in the spool")
        witness.wait_for_rows(3)

    assert [instance.stop() for instance in instances] == [0, 0]

    assert "another wavegate has taken this output over" in instances[0].log
    assert hdfs.rows() == numbered(1, 3)


def test_a_new_authority_is_trusted_without_a_restart(gateway, tcp_sink, hdfs, new_hdfs_proxy, certificates):
    proxy, application, trusted = new_hdfs_proxy(), tcp_sink(NUMBERED), gateway.folder / "trusted.pem"
    proxy.tls = certificates.server_context("server")
    shutil.copy(certificates.authority(), trusted)
    output = hdfs.options("t/", url=proxy.address, tls={"ca_file": trusted}, roll_interval="1ms")
    gateway.configure_job(application.options(data_receive_timeout=0), {"out": output})
    gateway.start()
    application.send(numbered(1, 1))
    hdfs.wait_for_rows(1)
    wait_until(lambda: proxy.operations[-1][0] == "DELETE", "the publication's last request")

    shutil.copy(certificates.authority("other-authority"), trusted)
    proxy.tls = certificates.server_context("stranger")
    application.send(numbered(2, 2))

    assert hdfs.wait_for_rows(2) == numbered(1, 2)
    assert gateway.stop() == 0


def test_a_folder_that_the_user_may_not_write_to_fails_the_job(load, hdfs):
    output = hdfs.options("", path="/forbidden/out.jsonl", commit_record_path="/forbidden/records")

    assert load.run(named(1, 1), output) == 1

    assert f"AccessControlException: Permission denied: user={hdfs.user}" in load.gateway.log


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"url": "hdfs://namenode:8020"}, "expected a NameNode's web address"),
        ({"path": "hdfs://namenode/data"}, "expected a path in HDFS"),
        ({"path": "../data"}, "expected a path in HDFS"),
        ({"tls": True}, "is not an https address"),
        ({"kerberos": {"principal": "etl"}}, "needs a keytab"),
        ({"kerberos": {"keytab": "absent.keytab"}}, "absent.keytab: No such file"),
    ],
)
def test_options_that_cannot_work_are_refused(gateway, options, message):
    source = {"type": "kafka", "brokers": "127.0.0.1:1", "topic": "t", "schema": NAMED}
    gateway.configure_job(source, {"out": {"type": "hadoop", "url": "http://127.0.0.1:1", "path": "out", **options}})

    done = gateway.command("check", gateway.config)

    assert done.returncode == 78
    assert message in done.stderr


@pytest.fixture
def secure_hdfs(tmp_path):
    kdc = Kdc(tmp_path / "kdc")
    cluster = SecureHdfs(tmp_path / "hdfs", kdc)
    try:
        kdc.start()
        cluster.start()
        yield cluster
    finally:
        cluster.kill()
        kdc.kill()


def test_kerberos_and_https_outlast_tickets_keys_and_an_outage_of_the_kdc(gateway, kafka, secure_hdfs):
    """One story, since a secure cluster is slow to start."""
    kdc, keytab, trusted = secure_hdfs.kdc, gateway.folder / "etl.keytab", gateway.folder / "trusted.pem"
    kdc.add_principal("etl", keytab, ticket_seconds=4)
    shutil.copy(secure_hdfs.certificate, trusted)
    gateway.environment["KRB5_CONFIG"] = str(kdc.config)
    feed, sent = KafkaFeed(kafka.topic()), []
    output = {"type": "hadoop", "url": secure_hdfs.address, "path": "t/", "roll_interval": "1ms"}

    def configure(**security):
        job = {"source": feed.options(), "outputs": {"out": output | security}}
        gateway.configure({"log_level": "debug", "jobs": {JOB: job}})

    def listing():
        return json.loads(secure_hdfs.request("GET", "/user/etl/t", "op=LISTSTATUS"))["FileStatuses"]["FileStatus"]

    def send():
        sent.append({"id": len(sent)})
        feed.send(sent[-1:])

    def published():
        try:
            return [entry for entry in listing() if entry["type"] == "FILE"][len(sent) - 1 :]
        except RuntimeError:
            return None

    configure()
    assert gateway.run() == 1
    assert "add its authority to tls.ca_file" in gateway.log
    configure(tls={"ca_file": trusted})
    assert gateway.run() == 1
    assert "asks for authentication; set kerberos.keytab" in gateway.log

    configure(tls={"ca_file": trusted}, kerberos={"keytab": keytab, "principal": f"etl@{REALM}"})
    assert "/user/etl/t/ does not exist yet" in gateway.command("check", gateway.config, "--connect").stdout
    gateway.start()
    send()
    wait_until(published, "the first file")
    logins = kdc.logins("etl")
    kdc.change_key("etl", keytab)
    kdc.kill()
    time.sleep(6)  # Kerberos counts whole seconds, so a ticket of four can last five.
    send()
    gateway.wait_for_log("Kerberos.*trying again")
    kdc.start()
    wait_until(published, "a file with the new key")

    assert kdc.logins("etl") > logins
    assert gateway.stop() == 0
    files = [secure_hdfs.request("GET", f"/user/etl/t/{entry['pathSuffix']}", "op=OPEN") for entry in listing()]
    assert [json.loads(data) for data in files] == sent
    assert {entry["owner"] for entry in listing()} == {"etl"}
    assert gateway.rejects() == []
    assert not re.search("delegation|Negotiate", gateway.log)
