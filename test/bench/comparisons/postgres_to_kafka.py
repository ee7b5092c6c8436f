r"""A PostgreSQL table to Kafka JSON in the order of its key, beside psql's \copy of the table to a binary file."""

import contextlib
from collections.abc import Iterator

from bench import databases
from bench.comparisons import Contenders
from bench.endpoints import check_topic, new_topic
from bench.measure import Cost, measure_job
from bench.workload import Workload, WrongOutput
from support.kafka import Kafka

SHAPES = [databases.TRADES]


@contextlib.contextmanager
def contenders(workload: Workload, kafka: Kafka) -> Iterator[Contenders]:
    schema, file = workload.shape.schema, workload.folder / "rows.copy"

    def wavegate() -> Cost:
        source = database.options(query=f"SELECT * FROM {databases.TABLE}", id_field="place", schema=schema)
        with new_topic(kafka) as topic:
            cost = measure_job(workload.folder, source, topic.options())
            check_topic(topic, workload)
        return cost

    def psql() -> Cost:
        cost = databases.psql_copy(database, workload, f"{databases.TABLE} TO '{file}'")
        if file.stat().st_size < 100 * workload.count:
            raise WrongOutput("psql wrote too little")
        file.unlink()
        return cost

    with databases.postgres() as database:
        databases.load(database, workload, {"type": "file", "path": workload.json_file, "schema": schema})
        database.run(f"ALTER TABLE {databases.TABLE} ADD place bigserial PRIMARY KEY; VACUUM ANALYZE")
        yield {"wavegate": wavegate, r"psql \copy": psql}
