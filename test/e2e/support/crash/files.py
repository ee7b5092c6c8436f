"""Merged files that roll as outputs of the job, on this machine and in HDFS."""

import gzip
import json
import time
from pathlib import Path
from typing import Any

from support.crash.checker import Checker, Fault, Output
from support.crash.verdict import Commit
from support.places import HdfsPlace, LocalPlace, Place
from support.webhdfs_proxy import Harm, WebHdfsProxy

STAGED, RECORD = r"/files/\.wavegate-", r"/\.wavegate/"


class RolledFiles(Output):
    """Each file is three compressed parts, merged. It must be whole when it first shows."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self._files: dict[str, Commit] = {}

    def options(self) -> dict[str, Any]:
        return self.place.options("out.jsonl.gz", partitions=3, merge_type="sequential_merge", roll_interval="50ms")

    def commits(self) -> list[Commit]:
        names = sorted(self.place.names(), key=lambda name: name.rpartition("-")[2])
        for name in names:
            if name not in self._files:
                rows = map(json.loads, gzip.decompress(self.place.read(name)).splitlines())
                self._files[name] = sorted(rows, key=lambda row: row["id"])
        return [self._files[name] for name in names]


class MergedFiles(RolledFiles):
    def __init__(self, folder: Path) -> None:
        super().__init__(LocalPlace(folder))
        self.folder = folder

    def after_kill(self) -> None:
        self._files.clear()  # A power cut may have changed them.

    def faults(self) -> list[Fault]:
        return [self.kill_during_merge] * 3

    def kill_during_merge(self, checker: Checker) -> None:
        def merge_begins() -> bool:
            deadline = time.monotonic() + 0.1
            while time.monotonic() < deadline:
                if any(entry.is_dir() for entry in self.folder.glob(".*")):
                    return True
            return False

        checker.feed_until(merge_begins, "a merge")
        checker.kill()


class HdfsFiles(RolledFiles):
    def __init__(self, place: HdfsPlace, proxy: WebHdfsProxy) -> None:
        super().__init__(place)
        self.proxy = proxy

    def options(self) -> dict[str, Any]:
        return {**super().options(), "url": self.proxy.address}

    def faults(self) -> list[Fault]:
        return [
            self._fault("kill_during_upload", Harm.CUT_UPLOAD, "CREATE", STAGED),
            self._fault("kill_before_record", Harm.STALL_BEFORE, "RENAME", RECORD),
            self._fault("kill_before_rename", Harm.STALL_BEFORE, "RENAME", STAGED),
            self._fault("kill_after_rename", Harm.STALL_AFTER, "RENAME", STAGED),
            self._fault("drop_rename_reply", Harm.DROP_REPLY, "RENAME", STAGED),
            self.refuse_requests,
        ]

    def _fault(self, name: str, harm: Harm, operation: str, path: str) -> Fault:
        def strike(checker: Checker) -> None:
            fault = self.proxy.harm(harm, operation, path)
            checker.feed_until(lambda: fault.struck, f"a {operation}")
            if name.startswith("kill"):
                checker.kill()

        strike.__name__ = name
        return strike

    def refuse_requests(self, checker: Checker) -> None:
        with self.proxy.outage():
            checker.feed_for(checker.chance.uniform(0, 0.5))
