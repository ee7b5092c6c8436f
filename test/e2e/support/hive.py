"""A Hive table as its users see it, through PyHive, and a proxy that harms the statements that load it."""

import getpass
import json
import re
import socket
import uuid
from typing import Any

from pyhive import hive

from services.hive import PASSWORD
from services.ports import HOST
from support.places import HdfsPlace
from support.proxy import Awaited, Proxy, Request, closing_both
from support.waiting import wait_until

URL_PARAMETERS = {
    "nosasl": ";auth=noSasl",
    "plain": "",
    "tls": ";ssl=true;sslTrustStore={certificate}",
    "http": ";transportMode=http;httpPath=cliservice",
    "https": ";transportMode=http;ssl=true;sslTrustStore={certificate}",
}


class HiveTable:
    """A name that no table has yet, and an empty folder in HDFS for its output."""

    def __init__(self, address: str, place: HdfsPlace) -> None:
        self.server = json.loads(address)
        self.place = place
        self.warehouse = HdfsPlace(place.address)
        self.warehouse.user = getpass.getuser()
        self.name = f"table_{uuid.uuid4().hex[:12]}"
        self.folder = place.path("table")
        self._connection = hive.connect(HOST, self.server["ports"]["nosasl"], auth="NOSASL")

    def close(self) -> None:
        self._connection.close()

    def address(self, transport: str = "plain") -> str:
        return f"{HOST}:{self.server['ports'][transport]}"

    def url(self, transport: str = "plain", address: str | None = None) -> str:
        parameters = URL_PARAMETERS[transport].format(certificate=self.server["certificate"])
        return f"jdbc:hive2://{address or self.address(transport)}/default{parameters}"

    def options(self, output: dict[str, Any] | None = None, **more: Any) -> dict[str, Any]:
        """For a hadoop output with the options in `output`, and `more` in its hive group."""
        group = {"url": self.url(), "password": PASSWORD, "table_name": self.name, **more}
        return self.place.options("table", **(output or {}), hive=group)

    def query(self, statement: str) -> list[tuple[Any, ...]]:
        """THE_TABLE stands for the table's name."""
        with self._connection.cursor() as cursor:
            cursor.execute(statement.replace("THE_TABLE", self.name))
            return list(cursor.fetchall())

    def rows(self, columns: str = "*", **decoding: Any) -> list[Any]:
        """In the order of their ids. The server turns each into JSON, as PyHive cannot take nested values apart."""
        as_json = f"to_json(struct({columns}), map('ignoreNullFields', 'false'))"
        found = self.query(f"SELECT {as_json} FROM THE_TABLE")
        return sorted((json.loads(text, **decoding) for (text,) in found), key=lambda row: row["id"])

    def exists(self) -> bool:
        return bool(self.query("SHOW TABLES LIKE 'THE_TABLE'"))

    def wait_for_rows(self, count: int) -> list[Any]:
        def enough() -> list[Any] | None:
            return rows if len(rows := self.rows()) >= count else None

        wait_until(self.exists, "the table", longest_pause=1)
        return wait_until(enough, f"{count} rows in the table", longest_pause=1)

    def partitions(self) -> list[str]:
        return sorted(name for (name,) in self.query("SHOW PARTITIONS THE_TABLE"))


class HiveProxy(Proxy):
    """For the transport "nosasl". The only request that it knows is a LOAD DATA or ALTER TABLE, as Request.END_TXN.

    A statement runs on after its reply. So that reply is what `drop_reply` drops, and `stall_after` waits for the end.
    """

    CHANGE = re.compile(rb"LOAD DATA|ALTER TABLE")
    sessions = cancellations = 0

    def _forward_requests(self, client: socket.socket, broker: socket.socket, awaited: Awaited) -> None:
        fault = None
        with closing_both(client, broker):
            while data := client.recv(1 << 16):
                self.sessions += (b"OpenSession" in data) - (b"CloseSession" in data)
                self.cancellations += b"CancelOperation" in data
                if self.CHANGE.search(data):
                    fault = self._count(Request.END_TXN)
                    awaited[b""] = (Request.END_TXN, fault)
                is_due = fault and (fault.kind == "stall_before" or b"CloseOperation" in data)
                if fault and is_due and not fault.struck:
                    self.stall()
                    fault.struck = True
                self._flowing.wait()
                broker.sendall(data)
