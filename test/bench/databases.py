"""The databases that the comparisons use, with their durability on, and the table that they fill."""

import contextlib
import itertools
import json
import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

from bench import shapes
from bench.measure import Cost, measure, measure_job
from bench.workload import SAMPLE_SIZE, Workload, WrongOutput
from services.databases import MariaDb, Postgres
from support.databases import Database, MariaDbDatabase, PostgresDatabase

TABLE = "trades"


def trade_in_microseconds(number: int, random: Random) -> shapes.Row:
    """So that it comes back from a table as it was."""
    row = shapes.trade(number, random)
    seconds, nanos, machine = row["ts"]
    return {**row, "ts": (seconds, nanos - nanos % 1000, machine)}


TRADES = replace(shapes.TRADES, make_row=trade_in_microseconds)


@contextlib.contextmanager
def running(name: str, server: Callable[[Path], Postgres | MariaDb]) -> Iterator[str]:
    if address := os.environ.get(f"WAVEGATE_TEST_{name}"):
        yield address
        return
    with tempfile.TemporaryDirectory(prefix="wavegate-database-") as home:
        started = server(Path(home))
        try:
            started.start()
            yield started.address
        finally:
            started.kill()


@contextlib.contextmanager
def postgres() -> Iterator[Database]:
    with (
        running("POSTGRES", lambda home: Postgres(home, durable=True)) as address,
        contextlib.closing(PostgresDatabase(address)) as database,
    ):
        yield database


@contextlib.contextmanager
def mariadb() -> Iterator[Database]:
    with running("MARIADB", MariaDb) as address, contextlib.closing(MariaDbDatabase(address)) as database:
        yield database


def check_table(database: Database, workload: Workload, count: int) -> None:
    """Checks the number of rows, and some values of a sample, with the database's own client."""
    with workload.json_file.open() as lines:
        sample = [json.loads(line) for line in itertools.islice(lines, SAMPLE_SIZE)]
    expected = [[str(row[name]) for name in ("id", "symbol", "qty", "note")] for row in sample]
    query = f"SELECT DISTINCT id, symbol, qty, note FROM {TABLE} WHERE id < {len(sample)} ORDER BY id"
    if database.numbers(f"SELECT count(*) FROM {TABLE}") != [count] or database.run(query) != expected:
        raise WrongOutput(f"the table in {database.kind} does not hold the {count} rows")


def load(database: Database, workload: Workload, source: dict[str, Any], **options: Any) -> Cost:
    """Times wavegate filling the table anew."""
    database.run(f"DROP TABLE IF EXISTS {TABLE}; DROP TABLE IF EXISTS wavegate_positions")
    cost = measure_job(workload.folder, source, database.options(table=TABLE, auto_create=True, **options))
    check_table(database, workload, min(workload.count, workload.shape.distinct_rows) if options else workload.count)
    return cost


def psql_copy(database: Database, workload: Workload, command: str) -> Cost:
    return measure([*database.client(), "-c", rf"\copy {command} (FORMAT binary)"], workload.folder)
