"""Streams as an end of the job. Its link has no acknowledgements, so here alone something is excused."""

import random
import re
import socket
from pathlib import Path
from typing import Any

from support.crash.checker import Checker, Fault, Output, Source
from support.crash.verdict import BrokenPromise, Commit, Row, Stretch, forbid
from support.gateway import Gateway
from support.streams import WINDOW, Connection, Record, TcpSink, TcpSource

COUNTED_BREAK = r"link break \d+"


class StreamsSource(Source):
    """Each connection is a stretch. Its rows count as kept as soon as the gateway is seen to have taken them in."""

    def __init__(self, application: TcpSink) -> None:
        super().__init__()
        self.application = application
        self._sends: list[tuple[int, int]] = []  # the connection's bytes and rows after each

    def options(self) -> dict[str, Any]:
        """A small journal has small files, which come and go during a run."""
        return self.application.options(reconnect_interval=1, data_receive_timeout=0, journal_max_size="8MiB")

    def marking(self) -> dict[str, Any]:
        return {"mark_end_of_wave": "window_punctuations"}

    def ends_window(self, row_id: int, chance: random.Random) -> bool:
        return chance.random() < 0.02

    def is_ready(self) -> bool:
        return bool(self.application.peer or self.application.try_to_connect())

    def send(self, rows: list[Row], gateway: Gateway) -> None:
        records: list[Record] = []
        for row in rows:
            records += [row, WINDOW] if row["last"] else [row]
        data, stretch = self.application.encode(records), self.stretches[-1]
        self.application.send_bytes(data)
        stretch.rows += rows
        self._sends.append((self._bytes_sent() + len(data), len(stretch.rows)))
        self._note_what_is_read(gateway)

    def faults(self) -> list[Fault]:
        return [self.close_link_in_mid_tuple, self.reset_link]

    def close_link_in_mid_tuple(self, checker: Checker) -> None:
        """All that was sent before an orderly close reaches the gateway."""
        checker.feed_until(lambda: self._sends, "a connection")
        self.application.send_bytes(self.application.encode([self.stretches[-1].rows[-1]])[:5])
        self.rejects_allowed += 1
        self._keep(self._bytes_sent())
        self._break_link(checker.gateway, reset=False)

    def reset_link(self, checker: Checker) -> None:
        """The gateway lives on, so it keeps whatever it has read."""
        checker.feed_until(lambda: self._sends, "a connection")
        self._keep(self._bytes_sent() - self.application.unread())
        self._break_link(checker.gateway, reset=True)

    def before_kill(self, gateway: Gateway) -> None:
        if self._sends:
            self._note_what_is_read(gateway)

    def excuse_unsynced_rows(self, newest_delivered: int) -> None:
        for stretch in self.stretches:
            if stretch.rows and stretch.rows[-1]["id"] >= newest_delivered:
                stretch.kept = min(stretch.kept, max(0, newest_delivered + 1 - stretch.rows[0]["id"]))
        self.rejects_allowed += 1  # A file that has lost its end is named, if a newer one is left.

    def after_kill(self) -> None:
        self.application.close()  # and with it any connection of the dead gateway's that was never accepted
        self.application.listen()
        self._begin_stretch()

    def _note_what_is_read(self, gateway: Gateway) -> None:
        """A kill can fall between a read and its write to the journal, but not once the loop has gone to sleep."""
        read = self._bytes_sent() - self.application.unread()
        if "poll" in Path(f"/proc/{gateway.process.pid}/wchan").read_text():
            self._keep(read)

    def _keep(self, size: int) -> None:
        stretch = self.stretches[-1]
        stretch.kept = max([stretch.kept, *(rows for sent, rows in self._sends if sent <= size)])

    def _break_link(self, gateway: Gateway, reset: bool) -> None:
        counted = len(re.findall(COUNTED_BREAK, gateway.log))
        self.application.disconnect(reset)
        gateway.wait_for_log(COUNTED_BREAK, counted + 1)
        self._begin_stretch()

    def _begin_stretch(self) -> None:
        self.stretches.append(Stretch())
        self._sends = []

    def _bytes_sent(self) -> int:
        return self._sends[-1][0] if self._sends else 0


class StreamsOutput(Output):
    """The stand-in reads all that its kernel acknowledged, so no loss is excused. After a break, whole windows may
    come again, but none that is settled."""

    def __init__(self, application: TcpSource) -> None:
        self.application = application
        self._breaks = 0
        self._settled: dict[int, int] = {}  # by the first connection that must not repeat the row

    def options(self) -> dict[str, Any]:
        return self.application.options(send_window_punctuations=True, reconnect_interval=1)

    def commits(self) -> list[Commit]:
        connections = list(self.application.connections)
        if len(connections) > self._breaks + 1:
            raise BrokenPromise(f"the gateway made {len(connections)} connections over {self._breaks} breaks")
        kept: list[Commit] = []
        settled = -1
        for number, connection in enumerate(connections):
            settled = self._settled.get(number, settled)
            if windows := _whole_windows(connection):
                first = windows[0][0]["id"]
                forbid("Streams", "was sent settled rows again, from", [first] if first <= settled else [])
                kept = [window for window in kept if window[-1]["id"] < first] + windows
        return kept

    def faults(self) -> list[Fault]:
        return [self.close_link]

    def close_link(self, checker: Checker) -> None:
        checker.catch_up()
        checker.feed_for(checker.chance.uniform(0, 0.2))
        counted = len(re.findall(COUNTED_BREAK, checker.gateway.log))
        assert self.application.peer
        self.application.peer.shutdown(socket.SHUT_WR)
        self._breaks += 1
        checker.feed_until(lambda: len(re.findall(COUNTED_BREAK, checker.gateway.log)) > counted, "a counted break")

    def after_kill(self) -> None:
        self._breaks += 1

    def note_settled(self, row_id: int) -> None:
        self._settled[len(self.application.connections)] = row_id


def _whole_windows(connection: Connection) -> list[Commit]:
    windows: list[Commit] = [[]]
    for record in list(connection.records):
        if isinstance(record, dict):
            windows[-1].append({**record, "last": False})
        elif windows[-1]:
            windows[-1][-1]["last"] = True
            windows.append([])
        else:
            raise BrokenPromise("Streams was sent an empty window")
    return windows[:-1]
