"""Fixtures for tests that drive the real binary. A whole test:

    def test_rows_reach_kafka(gateway, kafka, tcp_sink):
        application, topic = tcp_sink("tuple<int64 id>"), kafka.topic()
        gateway.configure_job(application.options(), {"out": topic.options()})
        gateway.start()
        application.send([{"id": 1}, WINDOW])
        application.finish()
        assert gateway.wait() == 0
        assert topic.wait_for_rows(1) == [{"id": 1}]

Run some with `make e2e TESTS=test/e2e/test_waves.py`, or `scripts/python -m pytest -k NAME`.
"""

import contextlib
import itertools
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from services import processes
from services.databases import MariaDb, Postgres
from services.hdfs import Hdfs
from services.hive import Hive
from services.kafka import Broker
from support.certificates import Certificates
from support.crash import tally
from support.databases import MariaDbDatabase, PostgresDatabase, SqliteDatabase
from support.feeds import NUMBERED, KafkaFeed, StreamsFeed
from support.gateway import Gateway
from support.hive import HiveProxy, HiveTable
from support.kafka import Kafka
from support.kafka_security import SecureBroker, SecureKafka
from support.loads import Load
from support.places import HdfsPlace, LocalPlace
from support.proxy import KafkaProxy
from support.streams import TcpSink, TcpSource
from support.webhdfs_proxy import WebHdfsProxy

SERVERS = "WAVEGATE_TEST_SERVERS"


def pytest_configure(config):
    """The first process owns the folder of the servers that all workers share, and ends them."""
    if hasattr(config, "workerinput"):
        return
    folder = os.environ[SERVERS] = tempfile.mkdtemp(prefix="wavegate-servers-")
    Path(folder).chmod(0o711)  # PostgreSQL runs as a user of its own.

    def end_servers():
        for home in Path(folder).iterdir():
            processes.kill(home)
        shutil.rmtree(folder)

    config.add_cleanup(end_servers)


def pytest_terminal_summary(terminalreporter):
    tally.print_faults(terminalreporter)


@pytest.fixture
def count_fault(record_property):
    """count_fault(kind) adds one to the tally that ends the run."""
    return lambda kind: record_property(tally.PROPERTY, kind)


def shared_server(name, kind):
    """The address in WAVEGATE_TEST_<NAME>, or else of a `kind(home)` that the first worker to ask starts."""
    if address := os.environ.get(f"WAVEGATE_TEST_{name.upper()}"):
        return address
    home = Path(os.environ[SERVERS]) / name
    with processes.locked(home):
        if not (home / "address").exists():
            server = kind(home)
            server.start()
            (home / "address").write_text(server.address)
    return (home / "address").read_text()


@pytest.fixture
def certificates():
    return Certificates(Path(os.environ[SERVERS]) / "certificates")


@pytest.fixture
def closing(tmp_path):
    """closing(thing) returns the thing, and closes it after the test, before `tmp_path` is removed."""
    with contextlib.ExitStack() as stack:
        yield lambda thing: stack.enter_context(contextlib.closing(thing))


@pytest.fixture
def new_gateway(tmp_path, closing):
    """Makes a Gateway with a folder of its own. A crash or a sanitizer's report fails the test."""
    numbers = itertools.count(1)
    return lambda **options: closing(Gateway(tmp_path / f"gateway-{next(numbers)}", **options))


@pytest.fixture
def gateway(new_gateway):
    return new_gateway()


@pytest.fixture
def tcp_sink(closing):
    """Makes a stand-in that sends to the gateway: tcp_sink(schema, role="client", confirm_wire_format=True)."""
    return lambda schema, **parameters: closing(TcpSink(schema, **parameters))


@pytest.fixture
def tcp_source(closing):
    """Makes a stand-in that receives from the gateway, with the same parameters."""
    return lambda schema, **parameters: closing(TcpSource(schema, **parameters))


@pytest.fixture
def relay(gateway, tcp_source):
    """relay(sender, *flags, **source_options) starts a job from a tcp_sink to a new tcp_source, and returns that."""

    def start(sender, *flags, job=None, **source_options):
        receiver = tcp_source(str(sender.schema))
        gateway.configure_job(sender.options(**source_options), {"out": receiver.options()}, **(job or {}))
        gateway.start(*flags)
        return receiver

    return start


@pytest.fixture
def deliver(gateway, tcp_sink):
    """deliver(schema, records, output, **job_options) starts a job to `output`, whose whole input is `records`."""

    def start(schema, records, output, **job):
        sender = tcp_sink(schema)
        gateway.configure_job(sender.options(), {"out": output}, **job)
        gateway.start()
        sender.send(records)
        sender.finish()

    return start


@pytest.fixture
def kafka():
    """The broker that all tests share. To reuse a running one, set WAVEGATE_TEST_KAFKA=host:port."""
    cluster = Kafka(shared_server("kafka", Broker))
    yield cluster
    for topic in cluster.topics:
        with contextlib.suppress(RuntimeError):  # The test may have deleted it.
            topic.delete()


@pytest.fixture
def secure_kafka(certificates):
    """Another broker that all tests share, with a listener for each way of logging in."""
    address = shared_server("secure-kafka", lambda home: SecureBroker(home, certificates))
    return SecureKafka(address, Path(os.environ[SERVERS]) / "secure-kafka")


@pytest.fixture(params=["streams", "kafka"])
def feed(request, kafka, tcp_sink):
    """Runs the test once for each kind of source, which it feeds with rows of `numbered`."""
    return StreamsFeed(tcp_sink(NUMBERED)) if request.param == "streams" else KafkaFeed(kafka.topic())


@pytest.fixture
def new_proxy(kafka, closing):
    """Makes a KafkaProxy to the shared broker: topic.options(brokers=proxy.address)."""
    return lambda: closing(KafkaProxy(kafka.address))


@pytest.fixture
def proxy(new_proxy):
    return new_proxy()


@pytest.fixture
def private_broker(tmp_path):
    """A Broker that the test may kill and start again; Kafka(private_broker.address) makes topics on it.

    Each start costs ten seconds of processor time, so prefer `proxy`.
    """
    broker = Broker(tmp_path / "broker")
    try:
        broker.start()
        yield broker
    finally:
        broker.kill()


@pytest.fixture
def load(gateway, kafka):
    """load.run(rows, output) runs a job that has an end, from a topic of `named` rows."""
    return Load(gateway, kafka.topic())


@pytest.fixture
def local(tmp_path):
    """An empty folder on this machine, for a file output."""
    return LocalPlace(tmp_path / "files")


@pytest.fixture
def hdfs():
    """An empty folder in the HDFS that all tests share. To reuse a running one, set WAVEGATE_TEST_HDFS=URL."""
    return HdfsPlace(shared_server("hdfs", Hdfs))


@pytest.fixture(params=["local", "hdfs"])
def place(request):
    """Runs the test once for each file system."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def postgres():
    """A new database on the PostgreSQL that all tests share. Ask for it before `gateway`, which then ends first."""
    with contextlib.closing(PostgresDatabase(shared_server("postgres", Postgres))) as new:
        yield new


@pytest.fixture
def mariadb():
    with contextlib.closing(MariaDbDatabase(shared_server("mariadb", MariaDb))) as new:
        yield new


@pytest.fixture
def sqlite(tmp_path):
    with contextlib.closing(SqliteDatabase(tmp_path / "test.db")) as new:
        yield new


@pytest.fixture(params=["postgres", "sqlite", "mariadb"])
def database(request):
    """Runs the test once for each driver."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def private_postgres():
    """A server that the test may kill and start again."""
    home = Path(tempfile.mkdtemp(dir=os.environ[SERVERS]))
    server = Postgres(home)
    try:
        server.start()
        yield server
    finally:
        server.kill()


@pytest.fixture
def new_hdfs_proxy(hdfs, closing):
    """Makes a WebHdfsProxy to the shared HDFS: hdfs.options(path, url=proxy.address)."""
    return lambda: closing(WebHdfsProxy(hdfs.address))


@pytest.fixture
def hive(hdfs, closing):
    """A table to be, on the server that all tests share. WAVEGATE_TEST_HIVE may be the `address` of a running one."""
    return closing(HiveTable(shared_server("hive", lambda home: Hive(home, hdfs.address)), hdfs))


@pytest.fixture
def hive_proxy(hive, closing):
    """hive.options(url=hive.url("nosasl", hive_proxy.address))"""
    return closing(HiveProxy(hive.address("nosasl")))
