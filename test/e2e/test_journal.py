"""The journal through damage: what can be read arrives, and what cannot is named. test_journal.c tries every byte."""

import json
import random
import re
import shutil

import pytest

from support.crash.disk import Disk, Harm
from support.feeds import NUMBERED, numbered
from support.gateway import JOB, Counts
from support.local_files import append, rows_in, to_file
from support.streams import WINDOW
from support.waiting import wait_until

RECORDS, LAYOUT = re.compile(b"WGJ1\x02"), re.compile(b"WGJ1\x01")
HEADER_SIZE, ROW_SIZE = 48, 9


class Backlog:
    """A stopped job whose journal holds groups of rows, a frame each, that its output has yet to get."""

    def __init__(self, gateway, application, groups, size, **options):
        self.gateway, self.application = gateway, application
        self.folder = gateway.state / JOB / "journal"
        source = application.options(data_receive_timeout=0, **options)
        gateway.configure_job(source, {"out": to_file("out")}, mark_end_of_wave="end_of_input")
        gateway.start()
        for group in range(groups):
            application.send(numbered(group * size + 1, (group + 1) * size))
            application.wait_until_read()
        wait_until((gateway.state / JOB / "job.json").exists, "the output's first position")
        assert gateway.stop() == 0
        application.disconnect()

    def files(self):
        return sorted(self.folder.glob("*.v1"))

    def flip(self, frames, index, offset):
        (file,) = self.files()
        data = bytearray(file.read_bytes())
        data[[match.start() for match in frames.finditer(data)][index] + offset] ^= 0x10
        file.write_bytes(data)
        return file

    def finish(self):
        """Adds row 0, runs the job to its end, and returns the ids that arrive before that one."""
        self.gateway.start()
        self.application.send([{"id": 0}])
        self.application.finish()
        assert self.gateway.wait() == 0
        assert self.gateway.counts()["out"].pending == 0
        *ids, last = self.ids()
        assert last == 0
        return ids

    def ids(self):
        return [row["id"] for row in rows_in(self.gateway.folder / "out")]

    def command(self, action):
        done = self.gateway.command("journal", action, self.gateway.config, JOB)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def salvaged(self):
        return [json.loads(line) for line in self.command("salvage").splitlines()]


@pytest.fixture
def backlog(gateway, tcp_sink):
    return lambda groups=3, size=10, **options: Backlog(gateway, tcp_sink(NUMBERED), groups, size, **options)


def test_a_torn_tail_is_trimmed(gateway, backlog):
    job = backlog()
    (file,) = job.files()
    append(file, file.read_bytes()[-HEADER_SIZE - 10 * ROW_SIZE : -1])

    assert job.finish() == list(range(1, 31))
    assert "unfinished write" in gateway.log
    assert gateway.rejects() == []


@pytest.mark.parametrize("frame", [1, 2], ids=["middle", "last"])
@pytest.mark.parametrize("offset", [0, 9])
def test_a_damaged_frame_is_named_and_kept_and_the_rest_arrives(gateway, backlog, frame, offset):
    job = backlog()
    file = job.flip(RECORDS, frame, offset)
    data, lost = file.read_bytes(), range(10 * frame + 1, 10 * frame + 11)

    assert job.finish() == [number for number in range(1, 31) if number not in lost]
    (reject,) = gateway.rejects()
    assert f"records {lost[0] - 1} to {lost[-1] - 1} cannot be read" in reject["reason"]
    assert file.with_name(f"{file.name}.damaged").read_bytes().startswith(data)
    assert [line["row"]["id"] for line in job.salvaged()] == list(lost)


@pytest.mark.parametrize("gone", [slice(1), slice(1, 2), slice(-1, None), slice(None)], ids=str)
def test_missing_files_are_named_and_the_rest_arrives(gateway, backlog, gone):
    job = backlog(groups=30, size=1000, journal_max_size="1MiB")
    starts = [int(file.stem.split("-")[1]) for file in job.files()]
    start, end = starts[gone][0], [*starts[1:], 30_000][gone][-1]
    for file in job.files()[gone]:
        file.unlink()

    assert job.finish() == [*range(1, start + 1), *range(end + 1, 30_001)]
    (reject,) = gateway.rejects()
    assert f"records {start} to {end - 1} cannot be read; they are missing" in reject["reason"]


def test_delivered_rows_leave_the_journal(backlog):
    job = backlog(groups=40, size=1000, journal_max_size="1MiB")
    assert len(job.files()) > 3
    assert job.finish() == list(range(1, 40_001))
    assert len(job.files()) == 1


def test_inspect_lists_records_schemas_and_damage(backlog):
    job = backlog()
    assert "No record is lost" in job.command("inspect")
    file = job.flip(RECORDS, 1, 60)

    assert job.command("inspect").splitlines()[1:] == [
        f"{file.name}: {file.stat().st_size} bytes",
        f"  schema {NUMBERED}",
        "  records 0 to 9: 10 rows",
        f"  138 bytes at {file.stat().st_size - 2 * 138}: damaged or unfinished",
        "  records 10 to 19: lost",
        "  records 20 to 29: 10 rows",
        "The records before 30 were synced.",
        "10 records are lost. `wavegate journal salvage` prints what is left of them.",
    ]


def test_salvage_goes_on_after_a_record_that_makes_no_sense(backlog):
    job = backlog()
    job.flip(RECORDS, 1, HEADER_SIZE + 3 * ROW_SIZE)

    salvaged = job.salvaged()
    assert [line["row"]["id"] for line in salvaged] == [11, 12, 13, *range(15, 21)]
    assert all("may be wrong" in line["reason"] for line in salvaged)


def test_rows_that_have_lost_their_layout_are_salvaged_and_replayed(gateway, backlog):
    job = backlog()
    for copy in (-1, -2):
        job.flip(LAYOUT, copy, 60)
    assert "records 20 to 29: their schema is lost" in job.command("inspect")
    assert job.finish() == []
    assert all("its checksum holds" in line["reason"] for line in job.salvaged())

    (gateway.state / JOB / "rejects.jsonl").write_text(job.command("salvage"))
    assert gateway.command("rejects", "replay", gateway.config, JOB).returncode == 0
    assert job.ids() == [0, *range(1, 31)]


@pytest.mark.parametrize(("old", "new"), [('"sequence":0', '"sequence":8'), ("}", "")])
def test_a_damaged_ledger_stops_the_job_by_name(gateway, backlog, old, new):
    backlog()
    ledger = gateway.state / JOB / "job.json"
    ledger.write_text(ledger.read_text().replace(old, new, 1))

    assert gateway.run() == 1
    assert f"{ledger} is damaged" in gateway.log


@pytest.fixture
def disk(gateway):
    return Disk(gateway)


@pytest.fixture
def link(gateway, disk, tcp_sink, tcp_source):
    """A running job between two stand-ins, which has done all that it has to do on the disk."""
    sender, receiver = tcp_sink(NUMBERED), tcp_source(NUMBERED)
    source, outputs = sender.options(data_receive_timeout=0), {"out": receiver.options()}
    gateway.configure_job(source, outputs, mark_end_of_wave="window_punctuations")
    gateway.start()
    sender.send([{"id": 1}, WINDOW])
    ledger = gateway.state / JOB / "job.json"
    wait_until(lambda: ledger.exists() and json.loads(ledger.read_text()).get("released"), "the first commit")
    wait_until(lambda: disk.has_synced_name(ledger), "the commit's last sync")
    gateway.wait_for_status(lambda job: job["outputs"][0]["delivered"] == 1)
    return sender, receiver


def test_a_full_disk_pauses_reading_and_loses_nothing(gateway, disk, link):
    sender, receiver = link
    disk.arm(Harm.FILL_UP)
    sender.send([*numbered(2, 5), WINDOW])
    gateway.wait_for_log("cannot write the journal .*No space left")
    sender.send([*numbered(6, 9), WINDOW])
    gateway.wait_for_status(lambda job: "reading is paused" in job.get("problem", ""))
    assert sender.unread() > 0

    disk.mend()
    sender.finish()
    assert gateway.wait() == 0
    assert receiver.wait_for_rows(9) == numbered(1, 9)
    assert gateway.counts() == {"out": Counts(delivered=9)}


def test_a_journal_that_has_filled_the_disk_during_an_outage_empties_itself(gateway, disk, tcp_sink, tcp_source):
    sender, receiver = tcp_sink(NUMBERED), tcp_source(NUMBERED, listening=False)
    gateway.configure_job(sender.options(data_receive_timeout=0), {"out": receiver.options(reconnect_interval=1)})
    gateway.start()
    sender.send(numbered(1, 5))
    sender.wait_until_read()
    gateway.status()
    disk.arm(Harm.FILL_UP)
    sender.send(numbered(6, 9))
    gateway.wait_for_log("cannot write the journal")

    receiver.listen()
    assert receiver.wait_for_rows(9) == numbered(1, 9)


def test_rows_whose_sync_failed_are_written_again_and_outlast_a_power_cut(gateway, disk, link):
    sender, receiver = link
    disk.arm(Harm.FAIL_SYNC)
    sender.send([{"id": 2}])
    gateway.wait_for_log("cannot sync the journal")
    gateway.wait_for_log("the journal can be synced again")
    gateway.kill()
    sender.disconnect()
    disk.cut_power(random.Random(0))

    gateway.start()
    sender.finish()
    assert gateway.wait() == 0
    assert receiver.wait_for_rows(2) == numbered(1, 2)
    assert gateway.rejects() == []


def test_streams_gets_no_row_that_a_power_cut_could_take_from_other_outputs(gateway, disk, link):
    sender, receiver = link
    disk.arm(Harm.FAIL_SYNC)
    sender.send([{"id": 2}, WINDOW])
    receiver.wait_for_rows(2)

    assert "cannot sync the journal" in gateway.log
    assert "the journal can be synced again" in gateway.log


def test_a_reject_that_outlasts_its_row_withholds_no_other(gateway, tcp_sink):
    """Rejects and the journal are synced side by side, so a power cut can leave the one without the other."""
    sender = tcp_sink(NUMBERED)
    source = sender.options(data_receive_timeout=0)
    gateway.configure_job(source, {"out": to_file("out")})
    gateway.start()
    sender.send([{"id": 1}])
    wait_until(lambda: rows_in(gateway.folder / "out"), "the first row")
    assert gateway.stop() == 0
    sender.disconnect()
    earlier = shutil.copytree(gateway.state, gateway.folder / "earlier")

    gateway.start()
    sender.send_bytes(b"\0\1")
    sender.disconnect()
    wait_until(gateway.rejects, "the reject")
    assert gateway.stop() == 0
    (gateway.state / JOB / "rejects.jsonl").rename(earlier / JOB / "rejects.jsonl")
    shutil.rmtree(gateway.state)
    earlier.rename(gateway.state)
    sender.close()
    sender.listen()

    gateway.start()
    sender.send([{"id": 2}])
    sender.finish()
    assert gateway.wait() == 0
    assert rows_in(gateway.folder / "out") == numbered(1, 2)


def test_a_journal_that_is_removed_as_a_whole_is_not_replaced_in_silence(gateway, backlog):
    job = backlog()
    job.finish()
    shutil.rmtree(job.folder)

    gateway.start()
    gateway.wait_for_log(r"the source was journal \w+ and is now journal")
