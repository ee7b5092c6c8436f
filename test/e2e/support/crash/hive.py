"""A Hive table as an output of the job."""

from collections import defaultdict
from typing import Any

from support import proxy as proxies
from support.crash.checker import Checker, Fault, Output
from support.crash.verdict import Commit
from support.hive import HiveProxy, HiveTable
from support.proxy import Request


class HiveOutput(Output):
    """The gateway generates the table. Each file in it is a commit."""

    def __init__(self, table: HiveTable, proxy: HiveProxy) -> None:
        self.table = table
        self.proxy = proxy
        self._commits: list[Commit] = []
        self._names: list[str] = []

    def options(self) -> dict[str, Any]:
        return self.table.options({"roll_interval": "200ms"}, url=self.table.url("nosasl", self.proxy.address))

    def commits(self) -> list[Commit]:
        """A query is costly, so there is one only when the table's files have changed."""
        names = self.table.place.names_in(f"/warehouse/{self.table.name}/")
        if names != self._names:
            files: dict[str, Commit] = defaultdict(list)
            for file, number, last, text in self.table.query("SELECT input_file_name(), * FROM THE_TABLE"):
                files[file].append({"id": number, "last": last, "text": text})
            self._names, self._commits = names, sorted(files.values(), key=lambda commit: commit[0]["id"])
        return self._commits

    def faults(self) -> list[Fault]:
        return [self.kill_before_load, self.kill_during_load, self.kill_after_load, self.drop_load_reply]

    def kill_before_load(self, checker: Checker) -> None:
        self._kill_at(self.proxy.stall_before(Request.END_TXN), checker)

    def kill_during_load(self, checker: Checker) -> None:
        self._kill_at(self.proxy.drop_reply(Request.END_TXN), checker)

    def kill_after_load(self, checker: Checker) -> None:
        self._kill_at(self.proxy.stall_after(Request.END_TXN), checker)

    def drop_load_reply(self, checker: Checker) -> None:
        drop = self.proxy.drop_reply(Request.END_TXN)
        checker.feed_until(lambda: drop.struck, "a load")

    def _kill_at(self, fault: proxies.Fault, checker: Checker) -> None:
        checker.feed_until(lambda: fault.struck, "a load")
        checker.kill()
        self.proxy.cut()
        self.proxy.resume()
