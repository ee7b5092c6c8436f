"""Every row lands once, in order and in whole windows, whatever is killed or cut. `make crash` runs this for longer."""

import random
import re
import time

import pytest

from services.processes import run
from support.crash.checker import Checker
from support.crash.files import HdfsFiles, MergedFiles
from support.crash.hive import HiveOutput
from support.crash.kafka import KafkaOutput, KafkaSource, broker_restart
from support.crash.local import FileSource, LiveFileOutput
from support.crash.settings import ROUNDS, SEED
from support.crash.sql import SqlOutput, SqlSource, database_restart
from support.crash.streams import StreamsOutput, StreamsSource
from support.crash.verdict import SCHEMA, BrokenPromise, Stretch, judge, rows_owed
from support.databases import PostgresDatabase
from support.gateway import BUILD, JOB, ROOT
from support.kafka import Kafka
from support.local_files import as_lines, from_file, rows_in, to_file
from support.proxy import KafkaProxy, SqlProxy


@pytest.fixture
def behind_proxy(closing):
    """A new topic on a broker, and a proxy of its own."""
    return lambda kafka: (kafka.topic(), closing(KafkaProxy(kafka.address)))


@pytest.fixture
def survive(count_fault):
    def check(gateway, source, outputs, *more_faults):
        print(f"seed {SEED}")
        Checker(gateway, source, outputs, SEED, count_fault).run(ROUNDS, more_faults)

    return check


def test_streams_to_two_kafka_outputs_survives(survive, gateway, private_broker, behind_proxy, tcp_sink):
    kafka = Kafka(private_broker.address)
    outputs = {name: KafkaOutput(*behind_proxy(kafka)) for name in ("first", "second")}

    survive(gateway, StreamsSource(tcp_sink(SCHEMA)), outputs, broker_restart(private_broker))


def test_kafka_to_kafka_and_streams_survives(survive, gateway, private_broker, behind_proxy, tcp_source):
    kafka = Kafka(private_broker.address)
    outputs = {"topic": KafkaOutput(*behind_proxy(kafka)), "application": StreamsOutput(tcp_source(SCHEMA))}

    survive(gateway, KafkaSource(*behind_proxy(kafka)), outputs, broker_restart(private_broker))


def test_files_to_a_file_and_kafka_survives(survive, gateway, kafka, behind_proxy):
    outputs = {"file": LiveFileOutput(gateway.folder / "out.jsonl"), "topic": KafkaOutput(*behind_proxy(kafka))}

    survive(gateway, FileSource(gateway.folder / "in"), outputs)


@pytest.mark.parametrize("wave_rows", [1, 70], ids=["unmarked", "marked"])
def test_an_abort_ends_the_same_wherever_it_is_killed(gateway, wave_rows):
    """Every tenth row is bad, and every fifth of those aborts. Each run is killed sooner than the last one took."""
    chance, aborts = random.Random(SEED), 15 * ROUNDS
    rows = [{"id": number} for number in range(1, 50 * aborts + 1)]
    for first in range(0, len(rows), 20):
        (gateway.folder / f"in-{first:06}").write_bytes(as_lines(rows[first : first + 20]))
    outputs = {
        "bad": to_file("bad", constraint="Mod(id, 10) = 0", abort_after_rows=5),
        "good": to_file("good", otherwise=True),
    }
    waves = {"mark_end_of_wave": "record_count", "record_count": wave_rows} if wave_rows > 1 else {}
    gateway.configure_job(from_file("in-*"), outputs, **waves)

    duration = 0.0
    for tripping in range(50, len(rows) + 1, 50):
        for _ in range(3):
            gateway.start()
            time.sleep(chance.uniform(0, duration))
            gateway.kill()
        started = time.monotonic()
        assert gateway.run() == 65
        duration = max(0.01, time.monotonic() - started)
        before_its_wave = rows[: (tripping - 1) // wave_rows * wave_rows]
        assert rows_in(gateway.folder / "bad") == rows[9:tripping:10]
        assert rows_in(gateway.folder / "good") == [row for row in before_its_wave if row["id"] % 10]
        assert gateway.command("resume", gateway.config, JOB).returncode == 0

    assert gateway.run() == 0
    assert rows_in(gateway.folder / "bad") == rows[9::10]
    assert rows_in(gateway.folder / "good") == [row for row in rows if row["id"] % 10]


def test_streams_to_a_growing_file_and_merged_files_survives(survive, gateway, tcp_sink, tmp_path):
    outputs = {"growing": LiveFileOutput(tmp_path / "out.jsonl"), "merged": MergedFiles(tmp_path / "merged")}

    survive(gateway, StreamsSource(tcp_sink(SCHEMA)), outputs)


def test_kafka_to_hdfs_beside_kafka_survives(survive, gateway, kafka, behind_proxy, hdfs, new_hdfs_proxy):
    outputs = {"topic": KafkaOutput(*behind_proxy(kafka)), "hdfs": HdfsFiles(hdfs, new_hdfs_proxy())}

    survive(gateway, KafkaSource(*behind_proxy(kafka)), outputs)


def test_kafka_to_hive_beside_kafka_survives(survive, gateway, kafka, behind_proxy, hive, hive_proxy):
    outputs = {"topic": KafkaOutput(*behind_proxy(kafka)), "hive": HiveOutput(hive, hive_proxy)}

    survive(gateway, KafkaSource(*behind_proxy(kafka)), outputs)


def test_streams_to_kafka_and_three_databases_survives(
    survive, private_postgres, mariadb, sqlite, gateway, kafka, behind_proxy, tcp_sink, closing
):
    postgres = PostgresDatabase(private_postgres.address)
    outputs = {
        "topic": KafkaOutput(*behind_proxy(kafka)),
        "postgres": SqlOutput(postgres, closing(SqlProxy(postgres.address))),
        "mariadb": SqlOutput(mariadb, closing(SqlProxy(mariadb.address))),
        "sqlite": SqlOutput(sqlite),
    }

    survive(gateway, StreamsSource(tcp_sink(SCHEMA)), outputs, database_restart(private_postgres))


def test_a_polled_table_to_kafka_and_a_table_survives(survive, private_postgres, sqlite, gateway, kafka, behind_proxy):
    source = SqlSource(PostgresDatabase(private_postgres.address))
    outputs = {"topic": KafkaOutput(*behind_proxy(kafka)), "sqlite": SqlOutput(sqlite)}

    survive(gateway, source, outputs, database_restart(private_postgres))


def build_without(function):
    """A gateway in which a function of the engine does nothing."""
    definition = re.compile(rf"^void {function}\([^;{{]*\{{", re.MULTILINE)
    (original,) = (file for file in (ROOT / "gateway/engine").glob("*.c") if definition.search(file.read_text()))
    folder = BUILD / "broken" / function
    folder.mkdir(parents=True, exist_ok=True)
    folder.with_suffix(".c").write_text(definition.sub(r"\g<0> return;", original.read_text()))
    run("make", (folder / "wavegate").relative_to(ROOT), cwd=ROOT)
    return folder / "wavegate"


def test_the_checker_catches_a_gateway_that_ignores_its_checkpoints(
    survive, new_gateway, kafka, behind_proxy, tcp_sink
):
    gateway = new_gateway(binary=build_without("sink_found_checkpoint"))

    with pytest.raises(BrokenPromise, match="has rows more than once"):
        survive(gateway, StreamsSource(tcp_sink(SCHEMA)), {"topic": KafkaOutput(*behind_proxy(kafka))})


def rows(*ids):
    """Each window is an even row and an odd one."""
    return [{"id": number, "last": number % 2 == 1} for number in ids]


def judge_both(first, second):
    """The link broke after row 5, when the gateway was known to have rows 0 and 1."""
    owed = rows_owed([Stretch(rows(0, 1, 2, 3, 4, 5), kept=2), Stretch(rows(6, 7), kept=2)], [first, second])
    judge("first", first, owed, complete=True)
    judge("second", second, owed, complete=True)
    return [row["id"] for row in owed]


def test_the_checker_excuses_rows_in_flight_at_a_break():
    assert judge_both([rows(0, 1), rows(2, 6, 7)], [rows(0, 1, 2, 6, 7)]) == [0, 1, 2, 6, 7]


@pytest.mark.parametrize(
    ("first", "second", "fault"),
    [
        ([rows(0, 6, 7)], [rows(0, 6, 7)], r"first lacks rows: \[1\]"),
        ([rows(0, 1, 3, 6, 7)], [rows(0, 1, 3, 6, 7)], r"first lacks rows: \[2\]"),
        ([rows(0, 1, 2, 3, 6, 7)], [rows(0, 1, 6, 7)], r"second lacks rows: \[2, 3\]"),
        ([rows(0, 1, 6, 7)], [rows(0, 1)], r"second lacks rows: \[6, 7\]"),
        ([rows(0, 1, 6, 7, 9)], [rows(0, 1, 6, 7)], r"never sent: \[9\]"),
        ([rows(6, 7), rows(0, 1)], [rows(0, 1, 6, 7)], "out of order"),
        ([rows(0, 1, 6), rows(7)], [rows(0, 1, 6, 7)], r"part of a window, up to: \[6\]"),
    ],
)
def test_the_checker_excuses_nothing_else(first, second, fault):
    with pytest.raises(BrokenPromise, match=fault):
        judge_both(first, second)
