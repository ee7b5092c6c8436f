"""The run itself, and what it asks of each end of the job."""

import contextlib
import functools
import random
import signal
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from support.crash.verdict import BrokenPromise, Commit, Row, Stretch, judge, rows_owed
from support.gateway import Counts, Gateway
from support.waiting import wait_until

Fault = Callable[["Checker"], None]


class End(ABC):
    """A source or an output, as seen from outside the gateway."""

    @abstractmethod
    def options(self) -> dict[str, Any]:
        """Its part of the configuration."""

    def faults(self) -> list[Fault]:
        """The harm that can be done at this end. Each leaves it working again."""
        return []

    def before_kill(self, gateway: Gateway) -> None:
        """The last chance to see how far the gateway has got."""

    def after_kill(self) -> None:
        """The gateway is dead, and about to start again."""


class Source(End):
    rejects_allowed = 0
    runs_finish = False  # at the end of the input so far; the checker then starts the next

    def __init__(self) -> None:
        self.stretches = [Stretch()]

    @abstractmethod
    def marking(self) -> dict[str, Any]:
        """The job's options that end a wave at each row marked `last`."""

    @abstractmethod
    def ends_window(self, row_id: int, chance: random.Random) -> bool: ...

    @abstractmethod
    def send(self, rows: list[Row], gateway: Gateway) -> None:
        """Sends rows and adds them to `stretches`."""

    def excuse_unsynced_rows(self, newest_delivered: int) -> None:
        """The power is cut. No output has a row after this one."""

    def is_ready(self) -> bool:
        """Whether `send` would get anywhere now."""
        return True


class Output(End):
    @abstractmethod
    def commits(self) -> list[Commit]:
        """The rows that a reader sees now, in order, split wherever the target shows that a commit ended.

        If the target marks the ends of waves, `last` says what it shows.
        """

    def note_settled(self, row_id: int) -> None:
        """The gateway has committed this row everywhere and gone on to a later commit."""


class Checker:
    """The seed decides the rows, the faults and the pauses between them; the machine decides the rest."""

    def __init__(
        self,
        gateway: Gateway,
        source: Source,
        outputs: Mapping[str, Output],
        seed: int,
        count_fault: Callable[[str], object],
        is_light: bool = False,
    ) -> None:
        """A light run sends few rows, which leaves the processor to the faults."""
        self.gateway = gateway
        self.source = source
        self.outputs = outputs
        self.chance = random.Random(seed)
        self._row_chance = random.Random(seed)
        self._count_fault = count_fault
        self._burst_rows, self._trickle_rows = (300, 16) if is_light else (3000, 80)
        self._sent = self._reloads = 0
        self._exit_codes = {0}  # of a run that finishes
        self._summaries: list[dict[str, Counts]] = []
        self._ends: list[End] = [source, *outputs.values()]

    def run(self, rounds: int, more_faults: Sequence[Fault] = ()) -> None:
        """Each round has every fault once, and more kills, in random order."""
        self._configure()
        self.gateway.start()
        faults = [*self._own_faults(), *more_faults, *(fault for end in self._ends for fault in end.faults())]
        for _ in range(rounds):
            for fault in self.chance.sample(faults, len(faults)):
                if self.chance.random() < 0.5:
                    self._settle()
                self.feed_for(self.chance.uniform(0, 0.4))
                print(f"{fault.__name__} after {self._sent} rows")
                fault(self)
                self._count_fault(fault.__name__)
                self._judge(complete=False)
        self._check_counts()
        excused = self._sent - self._judge(complete=True)
        print(f"{self._sent} rows sent, {excused} excused as in flight")
        assert len(self.gateway.rejects()) <= self.source.rejects_allowed, self.gateway.rejects()

    def _own_faults(self) -> list[Fault]:
        kills: list[Fault] = [Checker.kill, Checker.kill_in_a_burst]
        return kills * 3

    def _configure(self) -> None:
        """After a reload every output has a new constraint, which passes all rows."""
        rules = {"constraint": f"id > {-self._reloads}"} if self._reloads else {}
        outputs = {name: {**output.options(), **rules} for name, output in self.outputs.items()}
        self.gateway.configure_job(self.source.options(), outputs, **self.source.marking())

    def reload(self) -> None:
        """Does not wait for the reload to end."""
        self.gateway.wait_for_log(" runs ")
        self._reloads += 1
        self._configure()
        self.gateway.signal(signal.SIGHUP)

    @contextlib.contextmanager
    def disk_trouble(self) -> Iterator[None]:
        """A run that would finish may fail instead."""
        self._exit_codes = {0, 1}
        yield
        self._exit_codes = {0}

    def excuse_unsynced_rows(self) -> None:
        found = (row["id"] for output in self.outputs.values() for commit in output.commits() for row in commit)
        self.source.excuse_unsynced_rows(max(found, default=-1))

    def kill(self, while_dead: Callable[[], None] = lambda: None) -> None:
        """Kills the gateway with SIGKILL, and starts it again."""
        self._expect_running()
        for end in self._ends:
            end.before_kill(self.gateway)
        self.gateway.kill()
        while_dead()
        for end in self._ends:
            end.after_kill()
        self.gateway.start()

    def kill_in_a_burst(self) -> None:
        """Under a steady trickle the gateway is mostly asleep. This finds it reading, journalling or writing."""
        self.catch_up()
        self._send(self._burst_rows)
        time.sleep(self.chance.choice([0, 0.002, 0.03]) * self.chance.random())
        self.kill()

    def feed_for(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        self.feed_until(lambda: time.monotonic() >= deadline, "time to pass")

    def feed_until(self, condition: Callable[[], object], what: str) -> None:
        def feed_and_look() -> object:
            self._expect_running()
            if self.source.is_ready():
                self._send(self._row_chance.randint(1, self._trickle_rows))
            return condition()

        wait_until(feed_and_look, what, longest_pause=0.02)

    def _send(self, count: int, whole_windows: bool = False) -> None:
        rows: list[Row] = []
        while len(rows) < count or (whole_windows and not rows[-1]["last"]):
            last = self.source.ends_window(self._sent, self._row_chance)
            rows.append({"id": self._sent, "last": last, "text": "é" * self._row_chance.randrange(100)})
            self._sent += 1
        self.source.send(rows, self.gateway)

    def catch_up(self) -> None:
        """Ends the open window, and waits until every output has it."""

        def has_all(output: Output) -> bool:
            self._expect_running()
            return any(row["id"] == self._sent - 1 for commit in output.commits() for row in commit)

        wait_until(self.source.is_ready, "the gateway to reach its source")
        self._send(1, whole_windows=True)
        for name, output in self.outputs.items():
            wait_until(functools.partial(has_all, output), f"row {self._sent - 1} in {name}")

    def _finish(self) -> None:
        """Ends the gateway cleanly, when every output has every row."""
        self.catch_up()
        assert (self.gateway.wait() if self.source.runs_finish else self.gateway.stop()) == 0
        self._summaries.append(self.gateway.counts())

    def _check_counts(self) -> None:
        """A process that is killed sums nothing up, so a last stretch with no harm is held against what was sent."""
        self._finish()
        for end in self._ends:
            end.after_kill()
        self._summaries, before = [], self._sent
        self.gateway.start()
        self.feed_until(lambda: self._sent > before + 200, "more rows")
        self._finish()
        for name in self.outputs:
            total = Counts(*map(sum, zip(*(summary[name] for summary in self._summaries), strict=True)))
            if total != Counts(delivered=self._sent - before):
                raise BrokenPromise(f"{name} sums up {self._sent - before} rows as {total}")

    def _settle(self) -> None:
        self.catch_up()
        settled = self._sent - 1
        self.catch_up()
        for output in self.outputs.values():
            output.note_settled(settled)

    def _judge(self, complete: bool) -> int:
        """Returns how many rows are owed."""
        found = {name: output.commits() for name, output in self.outputs.items()}
        owed = rows_owed(self.source.stretches, list(found.values()))
        for name, commits in found.items():
            judge(name, commits, owed, complete)
        return len(owed)

    def _expect_running(self) -> None:
        if self.gateway.is_running():
            return
        assert self.source.runs_finish and self.gateway.wait() in self._exit_codes, "the gateway gave up"
        self._summaries.append(self.gateway.counts())
        self.gateway.start()
