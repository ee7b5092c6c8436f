"""The crash checker on an unreliable disk, with silent peers and reloads. `make crash` runs every pairing."""

import pytest

from services.hdfs import Hdfs
from support.crash.checker import Checker
from support.crash.disk import Disk
from support.crash.disk_faults import DiskFaults
from support.crash.files import HdfsFiles, MergedFiles
from support.crash.kafka import KafkaOutput, KafkaSource
from support.crash.local import FileSource, LiveFileOutput
from support.crash.outages import silences_and_reloads
from support.crash.settings import ROUNDS, SEED
from support.crash.sql import SqlOutput, SqlSource
from support.crash.streams import StreamsOutput, StreamsSource
from support.crash.verdict import SCHEMA
from support.places import HdfsPlace
from support.proxy import KafkaProxy, Proxy, SqlProxy
from support.webhdfs_proxy import WebHdfsProxy


@pytest.fixture
def disk(gateway):
    return Disk(gateway)


@pytest.fixture
def survive(gateway, disk, count_fault):
    """`steps` is about how many the job takes on the disk for one commit."""

    def check(source, outputs, *more_faults, steps=25, rounds=ROUNDS):
        faults = [*DiskFaults(disk, steps).all() * 2, *more_faults]
        if not source.runs_finish:
            proxies = [getattr(end, "proxy", None) for end in (source, *outputs.values())]
            faults += [fault for proxy in proxies if isinstance(proxy, Proxy) for fault in silences_and_reloads(proxy)]
            faults.append(Checker.reload)
        print(f"seed {SEED}")
        Checker(gateway, source, outputs, SEED, count_fault, is_light=True).run(rounds, faults)

    return check


@pytest.fixture
def topic(kafka, closing):
    """A new topic, and a proxy of its own."""
    return lambda: (kafka.topic(), closing(KafkaProxy(kafka.address)))


@pytest.fixture
def table(closing):
    return lambda database: SqlOutput(database, closing(SqlProxy(database.address)))


def files_on(disk):
    return {"growing": LiveFileOutput(disk.root / "out.jsonl"), "merged": MergedFiles(disk.root / "merged")}


def test_streams_to_files_and_streams(survive, disk, tcp_sink, tcp_source):
    survive(StreamsSource(tcp_sink(SCHEMA)), {**files_on(disk), "application": StreamsOutput(tcp_source(SCHEMA))})


@pytest.mark.long
def test_streams_to_kafka_and_postgres(postgres, survive, tcp_sink, topic, table):
    survive(StreamsSource(tcp_sink(SCHEMA)), {"topic": KafkaOutput(*topic()), "table": table(postgres)}, steps=8)


@pytest.mark.long
def test_kafka_to_streams_and_mariadb(mariadb, survive, tcp_source, topic, table):
    outputs = {"application": StreamsOutput(tcp_source(SCHEMA)), "table": table(mariadb)}

    survive(KafkaSource(*topic()), outputs, steps=8)


@pytest.mark.long
def test_files_to_files_and_sqlite(sqlite, survive, gateway, disk):
    survive(FileSource(gateway.folder / "in"), {**files_on(disk), "table": SqlOutput(sqlite)})


@pytest.mark.long
def test_a_polled_table_to_files_and_kafka(postgres, survive, disk, topic):
    survive(SqlSource(postgres), {**files_on(disk), "topic": KafkaOutput(*topic())})


@pytest.fixture
def private_hdfs(tmp_path):
    server = Hdfs(tmp_path / "hdfs")
    server.home.mkdir()
    try:
        server.start()
        yield server
    finally:
        server.kill()


@pytest.mark.long
def test_streams_to_hdfs(private_hdfs, survive, tcp_sink, closing):
    def restart_hdfs(checker):
        private_hdfs.kill()
        checker.feed_for(0.5)
        private_hdfs.start()

    output = HdfsFiles(HdfsPlace(private_hdfs.address), closing(WebHdfsProxy(private_hdfs.address)))

    survive(StreamsSource(tcp_sink(SCHEMA)), {"hdfs": output}, restart_hdfs, rounds=1)
