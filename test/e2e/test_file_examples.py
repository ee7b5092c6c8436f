"""The examples in conf/ that read files, and what their summaries say."""

import csv
import shutil

import pytest

from support.gateway import ROOT, Counts
from support.local_files import rows_in


@pytest.fixture
def example(gateway):
    shutil.copytree(ROOT / "conf/samples", gateway.folder / "samples")
    return lambda name: gateway.configure((ROOT / "conf" / name).read_text())


def test_the_first_empty_period_stops_the_job_until_it_is_resumed(gateway, example):
    example("stop-at-empty-period.yaml")
    tripping = {"id": 3, "customer": "Café Zürich", "from_date": "2024-03-01", "to_date": "2024-03-01"}

    assert gateway.run() == 65
    assert [row["id"] for row in rows_in(gateway.folder / "out/contracts.jsonl")] == [1, 2]
    assert gateway.counts() == {"empty_periods": Counts(1, filtered=2), "contracts": Counts(2, pending=1)}
    assert gateway.run() == 65
    assert gateway.command("resume", gateway.config, "contracts").returncode == 0

    assert gateway.run() == 0
    assert gateway.counts() == {"empty_periods": Counts(filtered=2), "contracts": Counts(2, filtered=1)}
    assert [row["id"] for row in rows_in(gateway.folder / "out/contracts.jsonl")] == [1, 2, 4, 5]
    assert rows_in(gateway.folder / "out/empty-periods.jsonl") == [tripping]


def test_the_51st_bad_row_stops_the_job(gateway, example):
    def ids_in(name):
        return [int(row["id"]) for row in csv.DictReader((gateway.folder / "out" / name).read_text().splitlines())]

    example("stop-after-bad-rows.yaml")

    assert gateway.run() == 65
    assert (ids_in("bad-readings.csv"), ids_in("readings.csv")) == (list(range(2, 103, 2)), list(range(1, 102, 2)))
    assert gateway.counts() == {"bad": Counts(51, filtered=51), "good": Counts(51, filtered=50, pending=1)}
