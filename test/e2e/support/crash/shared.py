"""The crash checker for a shared job: several instances, each with a state folder of its own, that come and go."""

import random
import signal
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

from support.crash.checker import Checker, Fault, Output, Source
from support.crash.kafka import KafkaOutput
from support.crash.verdict import SCHEMA, Commit, Row, judge
from support.gateway import Gateway
from support.kafka import Topic
from support.proxy import Request
from support.waiting import wait_until

KEYS = 16

# The shortest session that a broker allows by default.
QUICK_GROUP = {"session.timeout.ms": 6000, "heartbeat.interval.ms": 200}


def shares_of(instance: Gateway) -> set[str]:
    """What it last logged as its own."""
    lines = instance.log.split("this instance's shares: ")[1:]
    return set(lines[-1].splitlines()[0].split(", ")) - {"none"} if lines else set()


def wait_until_divided(instances: Sequence[Gateway], count: int) -> None:
    def is_divided() -> bool:
        assert all(instance.is_running() for instance in instances), "an instance gave up"
        owned = [shares_of(instance) for instance in instances]
        return all(owned) and sum(map(len, owned)) == len(set().union(*owned)) == count

    wait_until(is_divided, f"{len(instances)} instances to divide {count} partitions")


class Fleet:
    """Stands where the checker expects one gateway. A kill hits one instance, chosen by chance."""

    def __init__(self, instances: Sequence[Gateway], seed: int) -> None:
        self.instances = instances
        self.absent: Gateway | None = None
        self._chance = random.Random(seed)
        for instance in instances:
            instance.prepare_for_sigstop()

    def configure_job(self, source: Mapping[str, Any], outputs: Mapping[str, Any]) -> None:
        for instance in self.instances:
            instance.configure_job(source, outputs)

    def choose(self) -> Gateway:
        self.absent = self._chance.choice(self.instances)
        return self.absent

    def start(self) -> None:
        for instance in [self.absent] if self.absent else self.instances:
            instance.start()
        self.absent = None

    def kill(self) -> None:
        self.choose().kill()

    def stop(self) -> int:
        for instance in self.instances:
            instance.wait_for_log(" runs ")  # One that has just started does not handle signals yet.
        return max((instance.stop() for instance in self.instances), key=abs)

    def is_running(self) -> bool:
        return all(instance.is_running() for instance in self.instances if instance is not self.absent)

    def rejects(self) -> list[dict[str, Any]]:
        return [reject for instance in self.instances for reject in instance.rejects()]


class SharedSource(Source):
    """Rows keep their order within a key. Waves are not marked, so each row counts as one."""

    def __init__(self, topic: Topic, partitions: int) -> None:
        super().__init__()
        self.topic = topic
        self.partitions = partitions

    def options(self) -> dict[str, Any]:
        return self.topic.options(schema=SCHEMA, shared=True, group=self.topic.name, properties=QUICK_GROUP)

    def marking(self) -> dict[str, Any]:
        return {}

    def ends_window(self, row_id: int, chance: random.Random) -> bool:
        return True

    def send(self, rows: list[Row], gateway: Gateway) -> None:
        self.topic.produce(rows, keys=[b"%d" % (row["id"] % KEYS) for row in rows])
        self.stretches[0].rows += rows


class SharedKafkaOutput(KafkaOutput):
    def commits(self) -> list[Commit]:
        return [self.topic.rows()]


class SharedChecker(Checker):
    def __init__(
        self,
        instances: Sequence[Gateway],
        source: SharedSource,
        outputs: Mapping[str, Output],
        seed: int,
        count_fault: Callable[[str], object],
    ) -> None:
        self.fleet = Fleet(instances, seed)
        self.partitions = source.partitions
        super().__init__(cast(Gateway, self.fleet), source, outputs, seed, count_fault)

    def _own_faults(self) -> list[Fault]:
        def leave() -> None:
            self._wait_until_divided(self.fleet.instances)
            assert self.fleet.choose().stop() == 0
            self._feed_until_others_have_all()

        def leave_and_join(_: Checker) -> None:
            leave()
            self.fleet.start()

        def freeze_and_wake(_: Checker) -> None:
            self._wait_until_divided(self.fleet.instances)
            self.feed_for(0.3)
            frozen = self.fleet.choose()
            frozen.signal(signal.SIGSTOP)
            self._feed_until_others_have_all()
            frozen.signal(signal.SIGCONT)
            self.fleet.absent = None

        def rebalance_during_a_commit(_: Checker) -> None:
            proxy = next(output.proxy for output in self.outputs.values() if isinstance(output, KafkaOutput))
            leave()
            stall = self.chance.choice([proxy.stall_before, proxy.stall_after])(Request.END_TXN)
            self.feed_until(lambda: stall.struck, "a commit")
            self.fleet.start()
            self.feed_for(self.chance.uniform(1, 3))
            proxy.resume()

        return [Checker.kill_in_a_burst, leave_and_join, rebalance_during_a_commit, freeze_and_wake]

    def _wait_until_divided(self, instances: Sequence[Gateway]) -> None:
        wait_until_divided(instances, self.partitions)

    def _feed_until_others_have_all(self) -> None:
        self._wait_until_divided([instance for instance in self.fleet.instances if instance is not self.fleet.absent])
        self.feed_for(0.5)

    def catch_up(self) -> None:
        def is_complete() -> bool:
            self._expect_running()
            found = ({row["id"] for commit in output.commits() for row in commit} for output in self.outputs.values())
            return all(len(ids) >= self._sent for ids in found)

        self._send(KEYS)
        wait_until(is_complete, f"{self._sent} rows in every output", longest_pause=1)

    def _check_counts(self) -> None:
        """Each instance counts only its own rows, and one that is killed sums nothing up."""
        self.catch_up()
        assert self.fleet.stop() == 0

    def _settle(self) -> None:
        """No output of a shared job needs it."""

    def _judge(self, complete: bool) -> int:
        sent = self.source.stretches[0].rows
        for name, output in self.outputs.items():
            found = [row for commit in output.commits() for row in commit]
            for key in range(KEYS):
                judge(name, [[row] for row in found if row["id"] % KEYS == key], sent[key::KEYS], complete)
        return len(sent)
