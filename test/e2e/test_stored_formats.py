"""Every release must open what the earlier ones stored. test/stored/ has a sample for each version of the formats.

A release that changes a format raises VERSION. The first test then writes its sample, which is committed as it is.
"""

import json
import shutil

import pytest

from support.feeds import NUMBERED, numbered
from support.gateway import ROOT
from support.kafka import Topic
from support.local_files import append, as_lines, from_file, rows_in, to_file
from support.streams import WINDOW
from support.waiting import wait_until

VERSION = 1
SAMPLES = ROOT / "test/stored"
HERE = "/proc/self/cwd"  # Positions belong to absolute paths, and this one is the same wherever the sample is put.
ABORTED = 65


class Installation:
    """Between them, the three jobs store every format."""

    def __init__(self, gateway, kafka, sender, sqlite, name):
        self.gateway, self.sender, self.sqlite = gateway, sender, sqlite
        self.topic = Topic(kafka.address, f"stored-{name}")
        self.positions = Topic(kafka.address, f"wavegate-positions.{self.topic.name}")
        kafka.topics += [self.topic, self.positions]
        self.topic.create()
        self.positions.create(settings={"cleanup.policy": "compact"})
        sqlite.path = gateway.folder / "test.db"

    def configure(self, name):
        database = {"type": "sql", "url": f"sqlite:{HERE}/test.db"}
        jobs = {
            "stream": {
                "source": self.sender.options(),
                "mark_end_of_wave": "window_punctuations",
                "outputs": {
                    "topic": self.topic.options(),
                    "table": {**database, "table": "landed"},
                    "rolled": to_file(f"{HERE}/rolled/", roll_interval="1000h"),
                },
            },
            "files": {
                "source": from_file(f"{HERE}/in-*"),
                "outputs": {
                    "good": to_file(f"{HERE}/good", constraint="id <> 3"),
                    "bad": to_file(f"{HERE}/bad", otherwise=True, abort_after_rows=1),
                },
            },
            "query": {
                "source": {**database, "query": "SELECT id FROM landed", "id_field": "id"},
                "outputs": {"copy": to_file(f"{HERE}/copy")},
            },
        }
        self.gateway.configure({"state_dir": f"{HERE}/wavegate-state", "jobs": {name: jobs[name]}})

    def run(self, job):
        self.configure(job)
        return self.gateway.run()

    def command(self, *words, job):
        self.configure(job)
        done = self.gateway.command(*words, self.gateway.config, job)
        assert done.returncode == 0, done.stderr

    def ids(self, name):
        return [row["id"] for row in rows_in(self.gateway.folder / name)]

    def stream_until_killed(self):
        """The ledger is left behind the outputs, rows wait in the spool, and the journal has an open wave."""
        self.sqlite.run("CREATE TABLE landed (id bigint)")
        self.configure("stream")
        self.gateway.start()
        self.gateway.wait_for_status(lambda job: job["state"] == "running")
        ledger = self.gateway.state / "stream/job.json"
        first_ledger = ledger.read_bytes()
        self.sender.send([*numbered(1, 2), WINDOW, {"id": 3}])
        self.sender.send_bytes(b"\0\1")
        self.sender.disconnect()
        self.gateway.wait_for_log("link break")
        wait_until(lambda: json.loads(ledger.read_text()).get("released"), "the commit")
        self.gateway.kill()
        ledger.write_bytes(first_ledger)

    def read_files_until_resumed(self):
        (self.gateway.folder / "in-1").write_bytes(b'{"id":1}\n{"id":"0"}\n')
        (self.gateway.folder / "in-2").write_bytes(as_lines(numbered(2, 4)))
        assert self.run("files") == ABORTED
        self.command("resume", job="files")
        rejects = self.gateway.state / "files/rejects.jsonl"
        rejects.write_text(rejects.read_text().replace(r"\"0\"", "0"))
        self.command("rejects", "replay", job="files")

    def save(self, sample):
        left_out = shutil.ignore_patterns("*.log", "*.yaml", "*.reserve", "test.db*", ".lock", ".*sock*", ".control*")
        shutil.copytree(self.gateway.folder, sample, ignore=left_out)
        (sample / "database.sql").write_text("".join(f"{line[0]}\n" for line in self.sqlite.run(".dump")))
        position = self.positions.wait_for_messages(1)[-1]
        (sample / "kafka-position").write_bytes(position.key + b"\n" + position.value)

    def restore(self, sample):
        shutil.copytree(sample, self.gateway.folder, dirs_exist_ok=True)
        self.sqlite.run((sample / "database.sql").read_text())
        key, value = (sample / "kafka-position").read_bytes().split(b"\n")
        self.positions.produce([value], keys=[key])


@pytest.fixture
def install(gateway, kafka, tcp_sink, sqlite):
    return lambda name: Installation(gateway, kafka, tcp_sink(NUMBERED), sqlite, name)


def test_this_version_has_a_sample(request):
    sample = SAMPLES / f"v{VERSION}"
    if not sample.exists():
        installation = request.getfixturevalue("install")(sample.name)
        installation.stream_until_killed()
        installation.read_files_until_resumed()
        assert installation.run("query") == 0
        installation.save(sample)
        pytest.fail(f"it had none: commit {sample}")


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("v*")), ids=lambda sample: sample.name)
def test_jobs_go_on_exactly_where_a_sample_stands(gateway, install, sample):
    installation = install(sample.name)
    installation.restore(sample)

    installation.configure("stream")
    gateway.start()
    installation.sender.send([{"id": 4}])
    installation.sender.finish()
    assert gateway.wait() == 0
    assert installation.topic.wait_for_rows(2) == numbered(3, 4)
    assert installation.sqlite.numbers("SELECT id FROM landed") == [1, 2, 3, 4]
    assert [row for file in sorted(gateway.folder.glob("rolled/[!.]*")) for row in rows_in(file)] == numbered(1, 4)
    assert [reject["bytes"] for reject in gateway.rejects("stream")] == ["AAE="]

    append(gateway.folder / "in-1", as_lines([{"id": 5}]))
    assert installation.run("files") == 0
    installation.command("rejects", "replay", job="files")
    assert (installation.ids("good"), installation.ids("bad")) == ([1, 2, 0, 4, 5], [3])

    assert installation.run("query") == 0
    assert installation.ids("copy") == [1, 2, 3, 4]
