"""Streams `bin` to Kafka JSON with a select and three constraints, beside the same job without them.

The rules keep every column and every row, so both jobs write the same and the difference is what the rules cost.
"""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from bench import shapes
from bench.comparisons import Contenders
from bench.endpoints import check_topic, feed, new_topic, streams_operator
from bench.measure import Cost, measure_outputs
from bench.workload import Workload
from support.kafka import Kafka
from support.local_files import to_file

SHAPES = [replace(shapes.TRADES, rows=1_000_000)]

SELECT = ["id", "symbol", "venue", "account", "ts", "price", "qty", "buy", "score", "note"]
CONSTRAINTS = [
    "price <= 0 Or qty <= 0",
    "Len(symbol) > 8 Or venue = 'TEST'",
    "StartsWith(account, 'ACCT-') And score >= 0",
]


@contextlib.contextmanager
def contenders(workload: Workload, kafka: Kafka) -> Iterator[Contenders]:
    def run(constraints: list[str], job: Mapping[str, Any]) -> Cost:
        with new_topic(kafka) as topic, streams_operator(feed, workload.bin_file) as link:
            *unmet, met = [{"constraint": constraint} for constraint in constraints] or [{}]
            aside = {f"aside{index}": {**to_file(f"aside{index}"), **rule} for index, rule in enumerate(unmet)}
            source = {**link, "schema": workload.shape.schema}
            cost = measure_outputs(workload.folder, source, {**aside, "topic": topic.options(**met)}, **job)
            check_topic(topic, workload)
        return cost

    yield {"wavegate": partial(run, CONSTRAINTS, {"select": SELECT}), "without rules": partial(run, [], {})}
