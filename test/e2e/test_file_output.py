"""Files on this machine, and all that the writer does whatever the file system."""

import json

from support.feeds import NUMBERED, numbered
from support.waiting import wait_until


def json_rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []


def test_each_commit_shows_at_once(gateway, feed):
    file = gateway.folder / "out.jsonl"
    gateway.configure_job(feed.options(), {"out": {"type": "file", "path": file.name}})
    gateway.start()

    for last in (3, 6):
        feed.send(numbered(last - 2, last))
        wait_until(lambda last=last: json_rows(file) == numbered(1, last), "the rows")
    gateway.kill()
    feed.note_restart()
    gateway.start()
    feed.send(numbered(7, 9))

    wait_until(lambda: json_rows(file) == numbered(1, 9), "the rows")
    assert gateway.stop() == 0
