"""`make loop-delay`: the event loop stays prompt while an output hangs, through reloads and a stop."""

import fcntl
import re
import select
import socket
import time

import pytest

from services.kerberos import Kdc
from services.ports import HOST
from support.databases import Session
from support.gateway import ROOT
from support.local_files import rows_in, to_file
from support.proxy import SqlProxy
from support.waiting import wait_until

pytestmark = pytest.mark.long

LIMIT = 50  # milliseconds
SCHEMA = "tuple<int64 id, rstring text>"
ROWS = [{"id": number, "text": "x" * 200} for number in range(5000)]


@pytest.fixture
def measure(gateway, tcp_sink, request):
    """measure(output, hang) lets the output take a row, if it can, calls `hang`, and goes on sending."""

    def run(output, hang=None):
        sender, neighbour = tcp_sink(SCHEMA), tcp_sink(SCHEMA)

        def configure(version):
            jobs = {
                "hung": {"source": sender.options(), "outputs": {"out": {**output, "constraint": f"id > -{version}"}}},
                "healthy": {"source": neighbour.options(), "outputs": {"out": to_file("healthy")}},
            }
            gateway.configure({"jobs": jobs})

        gateway.environment["LD_PRELOAD"] = str(ROOT / "build/loop_delay.so")
        configure(1)
        gateway.start()
        sender.send(ROWS[:1])
        if hang:
            gateway.wait_for_status(lambda job: job["outputs"][0]["delivered"])
            hang()
        data = sender.encode(ROWS)
        for version in range(2, 5):
            for _ in range(10):
                sender.send_bytes(data)
                neighbour.send(ROWS[:1])
                time.sleep(0.1)
            configure(version)
            assert gateway.reload().returncode == 0
        wait_until(lambda: len(rows_in(gateway.folder / "healthy")) == 30, "the other job's rows")
        assert gateway.status()["jobs"][0]["outputs"][0]["pending"] > 0, "the output did not hang"
        assert gateway.stop() == 0
        longest = float(re.findall(r"longest turn of the loop: (\S+) ms", gateway.log)[-1])
        print(f"{request.node.name}: {longest} ms")
        assert longest < LIMIT

    return run


@pytest.fixture
def silent_address(closing):
    """It takes connections, and never answers."""
    return f"{HOST}:{closing(socket.create_server((HOST, 0))).getsockname()[1]}"


def test_kafka(measure, kafka, proxy):
    measure(kafka.topic().options(brokers=proxy.address), proxy.stall)


def test_kafka_that_never_answers(measure, kafka, silent_address):
    measure(kafka.topic().options(brokers=silent_address))


def test_a_schema_registry(measure, kafka, silent_address):
    measure(kafka.topic().options(format="avro", schema_registry={"url": f"http://{silent_address}"}))


def test_a_database(database, measure, closing):
    database.run("CREATE TABLE landed (id bigint, text text)")
    if database.kind == "sqlite":
        measure(database.options(table="landed"), lambda: closing(Session(database)).run("BEGIN EXCLUSIVE"))
    else:
        proxy = closing(SqlProxy(database.address))
        measure(database.options(proxy.address, table="landed"), proxy.stall)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_hdfs(measure, silent_address, scheme):
    measure({"type": "hadoop", "url": f"{scheme}://{silent_address}", "user_name": "test", "path": "/files/"})


@pytest.mark.parametrize("parameters", ["", ";ssl=true", ";transportMode=http"], ids=["binary", "tls", "http"])
def test_hive(measure, hdfs, silent_address, parameters):
    measure(hdfs.options("table", hive={"url": f"jdbc:hive2://{silent_address}/default{parameters}"}))


@pytest.mark.parametrize("kind", ["hadoop", "kafka"])
def test_a_kdc(measure, gateway, kafka, closing, silent_address, tmp_path, kind):
    """The real one makes the keytab, and a silent one takes its port."""
    kdc, keytab = Kdc(tmp_path / "kdc"), gateway.folder / "etl.keytab"
    try:
        kdc.start()
        kdc.add_principal("etl", keytab)
    finally:
        kdc.kill()
    silent_kdc = closing(socket.create_server((HOST, kdc.port)))
    gateway.environment["KRB5_CONFIG"] = str(kdc.config)

    if kind == "hadoop":
        measure(
            {"type": "hadoop", "url": f"http://{silent_address}", "path": "/files/", "kerberos": {"keytab": keytab}}
        )
    else:
        measure(kafka.topic().options(sasl={"mechanism": "GSSAPI", "keytab": keytab}))

    assert select.select([silent_kdc], [], [], 0)[0], "the KDC was never asked"


def test_a_file(measure, gateway, closing):
    def lock():
        wait_until(lambda: rows_in(gateway.folder / "out"), "the file")
        fcntl.flock(closing((gateway.folder / "out").open()), fcntl.LOCK_EX)

    measure(to_file("out"), lock)


def test_streams(measure, tcp_source):
    receiver = tcp_source(SCHEMA)
    measure(receiver.options(), receiver.pause)
