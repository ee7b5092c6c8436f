"""What an operator or another client can do to a topic while the gateway uses it."""

import contextlib
import struct
import subprocess
from collections.abc import Iterator

from services.kafka import TIMEOUT_MS, request, string
from services.processes import run
from support.kafka import Topic
from support.waiting import PATIENCE

OFFSET_FETCH, DELETE_RECORDS, CREATE_PARTITIONS, INCREMENTAL_ALTER_CONFIGS = 9, 21, 37, 44
ONE = struct.pack(">i", 1)  # the length of an array

# Properties under which a member of a group would be thrown out after half a second.
IMPATIENT_GROUP = {"session.timeout.ms": 500, "heartbeat.interval.ms": 100, "max.poll.interval.ms": 500}


def add_partitions(topic: Topic, total: int) -> None:
    body = ONE + string(topic.name) + struct.pack(">iii?", total, -1, TIMEOUT_MS, False)
    reply = request(topic.address, CREATE_PARTITIONS, 0, body)
    assert struct.unpack_from(">h", reply, 8 + len(string(topic.name))) == (0,)


def delete_records(topic: Topic, before: int) -> None:
    """Does to partition 0 what retention would."""
    body = ONE + string(topic.name) + ONE + struct.pack(">iqi", 0, before, TIMEOUT_MS)
    assert request(topic.address, DELETE_RECORDS, 0, body).endswith(struct.pack(">qh", before, 0))


def change_setting(topic: Topic, name: str, value: object) -> None:
    body = ONE + b"\x02" + string(topic.name) + ONE + string(name) + b"\x00" + string(str(value)) + b"\x00"
    assert struct.unpack_from(">h", request(topic.address, INCREMENTAL_ALTER_CONFIGS, 0, body), 8) == (0,)


def group_offset(topic: Topic, group: str, partition: int = 0) -> int:
    """What a lag tool sees: -1 if nothing was committed."""
    body = string(group) + ONE + string(topic.name) + ONE + struct.pack(">i", partition)
    reply = request(topic.address, OFFSET_FETCH, 1, body)
    return int(struct.unpack_from(">q", reply, 12 + len(string(topic.name)))[0])


def position_topic(topic: Topic) -> Topic:
    """Where the outputs to a topic keep their positions."""
    return Topic(topic.address, f"wavegate-positions.{topic.name}")


@contextlib.contextmanager
def aborted_transaction(topic: Topic) -> Iterator[None]:
    """Another writer has a transaction open in partition 0 while the block lasts, and then aborts it."""
    before = len(topic.messages("read_uncommitted"))
    command = topic.kcat("-P", "-p", 0, "-k", "stranger", "-X", f"transactional.id=stranger-{topic.name}")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as writer:
        assert writer.stdin
        writer.stdin.write(b'{"id": -1}\n' + b" " * 8192)  # kcat waits until its buffer is full
        writer.stdin.flush()
        try:
            topic.wait_for_messages(before + 1, "read_uncommitted")
            yield
        finally:
            writer.kill()
    run(*command, input=b"", timeout=PATIENCE)  # A successor aborts what it finds open.
