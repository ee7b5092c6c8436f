"""A job with rejects, an abort and three kinds of file output ends the same, whichever of its steps on disk is harmed.

Each harm is followed by a second one during the recovery. `make crash` tries every step, and `make test` a few.
"""

import gzip
import json
import random
import shutil

import pytest

from support.crash.disk import Disk, Harm
from support.crash.settings import IS_LONG, SEED
from support.gateway import JOB
from support.local_files import as_lines, from_file, rows_in, to_file
from support.waiting import wait_until

STRIDE = 1 if IS_LONG else 41
ABORTED = 65
ROWS = [{"id": number} for number in range(1, 31)]
FAULTS = {
    Harm.HALT_BEFORE: "kill_before_a_durable_step",
    Harm.HALT_AFTER: "kill_after_a_durable_step",
    Harm.FILL_UP: "fill_the_disk",
    Harm.FAIL_SYNC: "fail_a_sync",
}


class Trial:
    def __init__(self, gateway, chance, count_fault):
        self.gateway, self.chance, self.count_fault, self.disk = gateway, chance, count_fault, Disk(gateway)
        for first in range(0, len(ROWS), 10):
            (gateway.folder / f"in-{first:02}").write_bytes(b"bad\n" + as_lines(ROWS[first : first + 10]))
        root = self.disk.root
        outputs = {
            "growing": to_file(f"{root}/growing", constraint="id <> 15"),
            "rolled": to_file(f"{root}/rolled/out.jsonl.gz", roll_interval="1h"),
            "evidence": to_file(f"{root}/evidence", constraint="id = 15", abort_after_rows=1),
        }
        gateway.configure_job(from_file("in-*"), outputs, mark_end_of_wave="record_count", record_count=7)

    def run_with(self, harm, steps_to_spare):
        """Returns whether the job had that many steps. It may outlive the fault, or be killed soon after."""
        self.disk.arm(harm, steps_to_spare)
        while True:
            self.gateway.start()
            wait_until(lambda: self.disk.has_struck() or not self.gateway.is_running(), "a fault", longest_pause=0.01)
            if self.disk.has_struck():
                break
            if self.has_finished():
                self.disk.mend()
                return False
        self.count_fault(FAULTS[harm])
        if harm in (Harm.FILL_UP, Harm.FAIL_SYNC) and self.chance.random() < 0.7:
            self.disk.mend()
            assert self.gateway.wait() in (0, 1, ABORTED)
        self.gateway.kill()
        self.disk.mend()
        if self.chance.random() < 0.5:
            self.cut_power()
        return True

    def has_finished(self):
        """Resumes a job that has aborted."""
        status = self.gateway.wait()
        if status != ABORTED:
            assert status == 0
            return True
        assert rows_in(self.disk.root / "evidence") == [ROWS[14]]
        assert rows_in(self.disk.root / "growing") == ROWS[:12]
        with self.disk.spared():
            assert self.gateway.command("resume", self.gateway.config, JOB).returncode == 0
        return False

    def cut_power(self):
        self.count_fault("cut_the_power")
        self.disk.cut_power(self.chance)

    def finish(self):
        """What a run has finished is durable, and the next adds nothing."""
        self.run_with(Harm.NONE, 0)
        self.cut_power()
        self.expect_every_row_once()
        self.run_with(Harm.NONE, 0)
        self.expect_every_row_once()

    def expect_every_row_once(self):
        root = self.disk.root
        rolled = sorted((root / "rolled").glob("out*"), key=lambda file: file.name.rpartition("-")[2])
        assert [json.loads(line) for file in rolled for line in gzip.decompress(file.read_bytes()).splitlines()] == ROWS
        assert rows_in(root / "growing") == ROWS[:14] + ROWS[15:]
        assert rows_in(root / "evidence") == [ROWS[14]]
        assert [reject["text"].strip() for reject in self.gateway.rejects()] == ["bad"] * 3


@pytest.mark.parametrize("harm", FAULTS, ids=FAULTS.values())
def test_a_job_ends_the_same_whichever_step_is_harmed(new_gateway, count_fault, harm):
    first = random.Random(SEED + harm).randrange(STRIDE)
    for step in range(first, 10_000, STRIDE):
        chance = random.Random(f"{SEED} {harm} {step}")
        trial = Trial(new_gateway(), chance, count_fault)
        print(f"seed {SEED}, step {step}, in {trial.gateway.folder}")
        if not trial.run_with(harm, step):
            assert step > 50, "the disk has not seen the job's steps"
            return
        trial.run_with(chance.choice(list(FAULTS)), chance.randrange(25))
        trial.finish()
        shutil.rmtree(trial.disk.root)
