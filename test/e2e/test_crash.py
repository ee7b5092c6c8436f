"""Every row lands once, in order and in whole windows, whatever is killed or cut. `make crash` runs this for longer."""

import os
import re

import pytest

from services.processes import run
from support.crash.checker import Checker
from support.crash.kafka import KafkaOutput, KafkaSource, broker_restart
from support.crash.streams import StreamsOutput, StreamsSource
from support.crash.verdict import SCHEMA, BrokenPromise, Stretch, judge, rows_owed
from support.gateway import BUILD, ROOT
from support.kafka import Kafka
from support.proxy import KafkaProxy

ROUNDS = int(os.environ.get("CRASH_ROUNDS", "1"))
SEED = int(os.environ.get("CRASH_SEED", "1"))


@pytest.fixture
def behind_proxy(closing):
    """A new topic on a broker, and a proxy of its own."""
    return lambda kafka: (kafka.topic(), closing(KafkaProxy(kafka.address)))


@pytest.fixture
def survive(capsys):
    def check(gateway, source, outputs, *more_faults):
        summary = Checker(gateway, source, outputs, SEED).run(ROUNDS, more_faults)
        with capsys.disabled():
            print(f"\nseed {SEED}: {summary}")

    return check


def test_streams_to_two_kafka_outputs_survives(survive, gateway, private_broker, behind_proxy, tcp_sink):
    kafka = Kafka(private_broker.address)
    outputs = {name: KafkaOutput(*behind_proxy(kafka)) for name in ("first", "second")}

    survive(gateway, StreamsSource(tcp_sink(SCHEMA)), outputs, broker_restart(private_broker))


def test_kafka_to_kafka_and_streams_survives(survive, gateway, private_broker, behind_proxy, tcp_source):
    kafka = Kafka(private_broker.address)
    outputs = {"topic": KafkaOutput(*behind_proxy(kafka)), "application": StreamsOutput(tcp_source(SCHEMA))}

    survive(gateway, KafkaSource(*behind_proxy(kafka)), outputs, broker_restart(private_broker))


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
