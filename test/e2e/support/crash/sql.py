"""A table as an end of the job. A server is reached through a proxy of its own."""

import random
from typing import Any

from services.databases import MariaDb, Postgres
from support.crash.checker import Checker, Fault, Output, Source
from support.crash.kafka import WINDOW_ROWS, kill_at
from support.crash.verdict import SCHEMA, Commit, Row
from support.databases import Database
from support.gateway import Gateway
from support.proxy import Request, SqlProxy


def database_restart(server: Postgres | MariaDb) -> Fault:
    def restart_database(checker: Checker) -> None:
        server.kill()
        if checker.chance.random() < 0.5:
            checker.kill()
        server.start()

    return restart_database


class SqlSource(Source):
    def __init__(self, database: Database) -> None:
        super().__init__()
        self.database = database
        database.run("CREATE TABLE sent (id bigint PRIMARY KEY, last boolean, text text)")

    def options(self) -> dict[str, Any]:
        return self.database.options(query="SELECT * FROM sent", id_field="id", poll_interval="20ms", schema=SCHEMA)

    def marking(self) -> dict[str, Any]:
        return {"mark_end_of_wave": "record_count", "record_count": WINDOW_ROWS}

    def ends_window(self, row_id: int, chance: random.Random) -> bool:
        return (row_id + 1) % WINDOW_ROWS == 0

    def send(self, rows: list[Row], gateway: Gateway) -> None:
        values = ",".join(f"({row['id']}, {row['last']}, '{row['text']}')" for row in rows)
        self.database.run(f"INSERT INTO sent VALUES {values}")
        self.stretches[0].rows += rows
        self.stretches[0].kept += len(rows)


class SqlOutput(Output):
    """The table has no key, so a row that came twice is there twice. `arrival` keeps their order."""

    def __init__(self, database: Database, proxy: SqlProxy | None = None) -> None:
        self.database = database
        self.proxy = proxy
        counter = "integer PRIMARY KEY" if database.kind == "sqlite" else "serial"
        database.run(f"CREATE TABLE landed (arrival {counter}, id bigint, last boolean, text text)")

    def options(self) -> dict[str, Any]:
        through = self.proxy.address if self.proxy else None
        return self.database.options(through, table="landed", unmatched_attribute="ignore")

    def commits(self) -> list[Commit]:
        found = self.database.run("SELECT id, last, text FROM landed ORDER BY arrival")
        rows = [{"id": int(number), "last": last in "t1", "text": text} for number, last, text in found]
        return [rows] if rows else []

    def faults(self) -> list[Fault]:
        return [self.cut_database, self.lose_sql_commit, self.lose_sql_commit_reply] if self.proxy else []

    def cut_database(self, checker: Checker) -> None:
        assert self.proxy
        with self.proxy.outage():
            checker.feed_for(checker.chance.uniform(0, 0.3))

    def lose_sql_commit(self, checker: Checker) -> None:
        assert self.proxy
        checker.catch_up()
        kill_at(self.proxy, self.proxy.stall_before(Request.END_TXN), checker)

    def lose_sql_commit_reply(self, checker: Checker) -> None:
        assert self.proxy
        checker.catch_up()
        drop = self.proxy.drop_reply(Request.END_TXN)
        checker.feed_until(lambda: drop.struck, "a commit")
