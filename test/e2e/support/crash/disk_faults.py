"""The harm that the checker does through an unreliable disk. Any fault may be followed by a power cut."""

from support.crash.checker import Checker, Fault
from support.crash.disk import Disk, Harm


class DiskFaults:
    def __init__(self, disk: Disk, steps_of_a_commit: int) -> None:
        self.disk = disk
        self._steps = steps_of_a_commit

    def all(self) -> list[Fault]:
        return [
            self.kill_before_a_durable_step,
            self.kill_after_a_durable_step,
            self.kill_during_recovery,
            self.fill_the_disk,
            self.fail_a_sync,
            self.cut_the_power,
        ]

    def kill_before_a_durable_step(self, checker: Checker) -> None:
        self._strike(checker, Harm.HALT_BEFORE, self._steps)
        self._kill(checker)

    def kill_after_a_durable_step(self, checker: Checker) -> None:
        self._strike(checker, Harm.HALT_AFTER, self._steps)
        self._kill(checker)

    def kill_during_recovery(self, checker: Checker) -> None:
        harm = checker.chance.choice([Harm.HALT_BEFORE, Harm.HALT_AFTER])
        steps = checker.chance.randrange(self._steps)
        checker.kill(lambda: self.disk.arm(harm, steps))
        checker.feed_until(self.disk.has_struck, "a step of the recovery")
        self._kill(checker)

    def fill_the_disk(self, checker: Checker) -> None:
        with checker.disk_trouble():
            self._strike(checker, Harm.FILL_UP, self._steps // 3)
            checker.feed_for(checker.chance.uniform(0, 0.3))
            if checker.chance.random() < 0.3:
                self.cut_the_power(checker)
            self.disk.mend()
            checker.catch_up()

    def fail_a_sync(self, checker: Checker) -> None:
        """Only a power cut shows whether the gateway has trusted the next sync."""
        with checker.disk_trouble():
            self._strike(checker, Harm.FAIL_SYNC, self._steps // 3)
            if checker.chance.random() < 0.3:
                checker.kill()
            checker.catch_up()
            self.cut_the_power(checker)

    def cut_the_power(self, checker: Checker) -> None:
        def while_dead() -> None:
            checker.excuse_unsynced_rows()
            self.disk.mend()
            self.disk.cut_power(checker.chance)

        checker.kill(while_dead)

    def _strike(self, checker: Checker, harm: Harm, within: int) -> None:
        self.disk.arm(harm, checker.chance.randrange(within))
        checker.feed_until(self.disk.has_struck, "a step on the disk")

    def _kill(self, checker: Checker) -> None:
        if checker.chance.random() < 0.4:
            self.cut_the_power(checker)
        else:
            checker.kill(self.disk.mend)
