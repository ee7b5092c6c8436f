"""Kafka JSON to each database, inserting and upserting, and each table to a file; beside inserts to PostgreSQL."""

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import replace

from bench import databases
from bench.comparisons import Contenders
from bench.endpoints import kcat_producer, new_topic
from bench.measure import Cost, measure_job
from bench.workload import Workload
from services.processes import run
from support.databases import Database, SqliteDatabase
from support.kafka import Kafka

SHAPES = [replace(databases.TRADES, rows=500_000)]


def read_back(database: Database, workload: Workload) -> Cost:
    file = workload.folder / "read.jsonl"
    source = database.options(query=f"SELECT * FROM {databases.TABLE}", schema=workload.shape.schema)
    cost = measure_job(workload.folder, source, {"type": "file", "path": file})
    workload.check_json(file)
    return cost


@contextlib.contextmanager
def contenders(workload: Workload, kafka: Kafka) -> Iterator[Contenders]:
    with databases.postgres() as postgres, databases.mariadb() as mariadb, new_topic(kafka) as topic:
        run(*kcat_producer(topic, workload))
        source = topic.options(schema=workload.shape.schema, stop_at_end=True)
        sqlite = SqliteDatabase(workload.folder / "bench.db")
        found: Contenders = {}
        for name, database in {"PostgreSQL": postgres, "SQLite": sqlite, "MariaDB through ODBC": mariadb}.items():
            load = functools.partial(databases.load, database, workload, source)
            found["wavegate" if database is postgres else f"wavegate, inserts to {name}"] = load
            found[f"wavegate, {name} to a file"] = functools.partial(read_back, database, workload)
            found[f"wavegate, upserts to {name}"] = functools.partial(load, key="id")
        yield found
