"""The journal through damage: what can be read arrives, and what cannot is named."""

import re

import pytest

from support.feeds import NUMBERED, numbered
from support.gateway import JOB
from support.waiting import wait_until

FRAME = re.compile(b"WGJ1\x02")


class Backlog:
    """A stopped job whose journal holds groups of rows, a frame each, that its output has yet to get."""

    def __init__(self, gateway, application, topic, **options):
        self.gateway, self.application, self.topic = gateway, application, topic
        source = application.options(data_receive_timeout=0, **options)
        gateway.configure_job(source, {"out": topic.options()}, mark_end_of_wave="end_of_input")

    def fill(self, groups, size):
        self.gateway.start()
        for group in range(groups):
            self.application.send(numbered(group * size + 1, (group + 1) * size))
            self.application.wait_until_read()
        assert self.gateway.stop() == 0
        self.application.disconnect()

    def files(self):
        return sorted((self.gateway.state / JOB / "journal").glob("*.v1"))

    def finish(self):
        """Adds row 0, runs the job to its end, and returns the ids that arrive before that one."""
        self.gateway.start()
        self.application.send([{"id": 0}])
        self.application.finish()
        assert self.gateway.wait() == 0
        *ids, last = [row["id"] for row in wait_until(self.topic.rows, "the wave")]
        assert last == 0
        return ids


@pytest.fixture
def backlog(gateway, kafka, tcp_sink):
    return lambda **options: Backlog(gateway, tcp_sink(NUMBERED), kafka.topic(), **options)


@pytest.mark.parametrize("missing", [1, 90, 137])
def test_a_torn_tail_is_trimmed(gateway, backlog, missing):
    job = backlog()
    job.fill(groups=3, size=10)
    (file,) = job.files()
    file.write_bytes(file.read_bytes()[:-missing])

    assert job.finish() == list(range(1, 21))
    assert "unfinished write" in gateway.log
    assert gateway.rejects() == []


@pytest.mark.parametrize("offset", [0, 9, 17, 60])
def test_a_damaged_frame_is_named_and_kept_and_the_rest_arrives(gateway, backlog, offset):
    job = backlog()
    job.fill(groups=3, size=10)
    (file,) = job.files()
    data = bytearray(file.read_bytes())
    data[[match.start() for match in FRAME.finditer(data)][1] + offset] ^= 0x10
    file.write_bytes(data)

    assert job.finish() == [*range(1, 11), *range(21, 31)]
    (reject,) = gateway.rejects()
    assert "records 10 to 19 cannot be read" in reject["reason"]
    assert file.with_name(f"{file.name}.damaged").read_bytes().startswith(data)


def test_a_missing_file_is_named_and_the_rest_arrives(gateway, backlog):
    job = backlog(journal_max_size="1MiB")
    job.fill(groups=40, size=1000)
    _, second, third, *_ = job.files()
    start, end = (int(file.stem.split("-")[1]) for file in (second, third))
    second.unlink()

    assert job.finish() == [*range(1, start + 1), *range(end + 1, 40_001)]
    (reject,) = gateway.rejects()
    assert f"records {start} to {end - 1} cannot be read" in reject["reason"]


def test_delivered_rows_leave_the_journal(gateway, backlog):
    job = backlog(journal_max_size="1MiB")
    job.fill(groups=40, size=1000)
    assert len(job.files()) > 3
    assert job.finish() == list(range(1, 40_001))
    assert len(job.files()) == 1
