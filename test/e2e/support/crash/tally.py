"""Counts the faults that a run of the tests has injected, across its workers."""

from collections import Counter
from typing import Any

PROPERTY = "fault"


def print_faults(reporter: Any) -> None:
    """Only those of tests that passed count."""
    reports = reporter.stats.get("passed", [])
    counts = Counter(kind for report in reports for name, kind in report.user_properties if name == PROPERTY)
    if counts:
        reporter.section(f"{counts.total()} faults with no row lost, doubled or changed")
        for kind, count in counts.most_common():
            reporter.line(f"{count:6} {kind.replace('_', ' ')}")
