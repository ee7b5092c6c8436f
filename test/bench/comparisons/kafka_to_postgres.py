r"""Kafka JSON to a PostgreSQL table, beside kcat writing the messages to a file and psql's \copy of a binary file."""

import contextlib
from collections.abc import Iterator

from bench import databases
from bench.comparisons import Contenders
from bench.comparisons.kafka_to_streams import kcat
from bench.endpoints import kcat_producer, new_topic
from bench.measure import Cost
from bench.workload import Workload
from services.processes import run
from support.kafka import Kafka

SHAPES = [databases.TRADES]


@contextlib.contextmanager
def contenders(workload: Workload, kafka: Kafka) -> Iterator[Contenders]:
    file = workload.folder / "rows.copy"

    def psql() -> Cost:
        if not file.exists():
            databases.psql_copy(database, workload, f"{databases.TABLE} TO '{file}'")
        database.run(f"TRUNCATE {databases.TABLE}")
        cost = databases.psql_copy(database, workload, f"{databases.TABLE} FROM '{file}'")
        databases.check_table(database, workload, workload.count)
        return cost

    with databases.postgres() as database, new_topic(kafka) as topic:
        run(*kcat_producer(topic, workload))
        source = topic.options(schema=workload.shape.schema, stop_at_end=True)
        yield {
            "wavegate": lambda: databases.load(database, workload, source),
            r"psql \copy": psql,
            "kcat -C": lambda: kcat(workload, topic),
        }
