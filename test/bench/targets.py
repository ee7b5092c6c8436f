"""The speed that wavegate holds itself to, and the table that says whether a run met it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bench.results import Results, markdown_table

Programs = Mapping[str, Any]  # one comparison's measurements
Figure = Callable[[Programs], float]


@dataclass(frozen=True)
class Target:
    path: str
    measure: str
    comparisons: Sequence[str]  # the worst of them counts
    figure: Figure
    at_least: float | None = None
    at_most: float | None = None
    unit: str = "×"

    def cells(self, results: Results) -> list[str]:
        goal = f"≥ {self.at_least:g}{self.unit}" if self.at_least else f"≤ {self.at_most:g}{self.unit}"
        if not all(name in results for name in self.comparisons):
            return [self.path, self.measure, goal, "not run", ""]
        figures = [self.figure(results[name].programs) for name in self.comparisons]
        worst = min(figures) if self.at_least else max(figures)
        met = (self.at_least or worst) <= worst <= (self.at_most or worst)
        return [self.path, self.measure, goal, f"{worst:.3g}{self.unit}", "yes" if met else "**no**"]


def rows_per_cpu_second(*peers: str) -> Figure:
    return lambda found: min(found[peer].cpu_seconds for peer in peers) / found["wavegate"].cpu_seconds


def cpu(peer: str) -> Figure:
    return lambda found: found["wavegate"].cpu_seconds / found[peer].cpu_seconds


def rate(*peers: str) -> Figure:
    return lambda found: min(found[peer].seconds for peer in peers) / found["wavegate"].seconds


def rate_of_slower(*peers: str) -> Figure:
    return lambda found: max(rate(peer)(found) for peer in peers)


def slowest_conversion(found: Programs) -> float:
    slowest = max(cost.cpu_seconds for name, cost in found.items() if name != "jansson")
    return float(found["jansson"].cpu_seconds / slowest)


def added_p99(found: Programs) -> float:
    return float(found["wavegate"].p99_ms - found["bare transaction"].p99_ms)


def highest(field: str, *names: str) -> Figure:
    return lambda found: max(getattr(found[name], field) for name in names or found)


TO_KAFKA, TO_STREAMS = ["streams-to-kafka/trades"], ["kafka-to-streams/trades"]
TO_POSTGRES, FROM_POSTGRES = ["kafka-to-postgres/trades"], ["postgres-to-kafka/trades"]
SMALL_WINDOWS = ["streams-to-kafka/windows-of-100", "kafka-to-streams/windows-of-100"]
CONNECT, COPY, LOCAL_FILE = "Kafka Connect", r"psql \copy", "wavegate to a local file"

# fmt: off
TARGETS = [
    Target("Streams → Kafka", "rows per CPU second ÷ rsyslog's or Kafka Connect's, the faster", TO_KAFKA,
           rows_per_cpu_second("rsyslog", CONNECT), at_least=5),
    Target("", "rate ÷ the faster one's", TO_KAFKA, rate("rsyslog", CONNECT), at_least=3),
    Target("", "CPU ÷ `kcat -P`'s", TO_KAFKA, cpu("kcat -P"), at_most=1),
    Target("Kafka → Streams", "rows per CPU second ÷ Kafka Connect's", TO_STREAMS,
           rows_per_cpu_second(CONNECT), at_least=5),
    Target("", "rate ÷ Kafka Connect's", TO_STREAMS, rate(CONNECT), at_least=3),
    Target("", "CPU ÷ `kcat -C`'s", TO_STREAMS, cpu("kcat -C"), at_most=1),
    Target("Kafka → PostgreSQL", "CPU ÷ `kcat -C`'s", TO_POSTGRES, cpu("kcat -C"), at_most=1),
    Target("", f"rate ÷ `{COPY}`'s", TO_POSTGRES, rate(COPY), at_least=0.7),
    Target("PostgreSQL → Kafka", f"rate ÷ `{COPY}`'s", FROM_POSTGRES, rate(COPY), at_least=0.7),
    Target("Streams → HDFS", "rate ÷ curl's or a local file's, the slower, for 2 GB", ["streams-to-hdfs/2GB"],
           rate_of_slower("curl", LOCAL_FILE), at_least=0.7),
    Target("", "the same for 400 MB", ["streams-to-hdfs/trades"],
           rate_of_slower("curl", LOCAL_FILE), at_least=0.7),
    Target("`convert`, slowest pair", "rows per CPU second ÷ jansson's", ["convert/trades"],
           slowest_conversion, at_least=8),
    Target("A select and three constraints", "CPU ÷ the same job's without", ["with-rules/trades"],
           cpu("without rules"), at_most=1.15),
    Target("Keyed output", "CPU ÷ the same job's without", ["streams-to-kafka/keyed"],
           cpu("wavegate, trades"), at_most=1.2),
    Target("Windows of 100 rows", "rate ÷ that of windows of 10,000", SMALL_WINDOWS,
           rate("wavegate, windows-of-10000"), at_least=0.5),
    Target("A window's end → visible", "p99 − a bare transaction's", ["latency/light-load"],
           added_p99, at_most=10, unit=" ms"),
    Target("One job's memory", "peak, at full speed", TO_KAFKA + TO_STREAMS + TO_POSTGRES + FROM_POSTGRES,
           highest("peak_mib", "wavegate"), at_most=64, unit=" MiB"),
    Target("", "peak, stalled", ["memory/stalled"], highest("peak_mib"), at_most=64, unit=" MiB"),
    Target("", "idle", ["memory/idle"], highest("resident_mib"), at_most=16, unit=" MiB"),
    Target("", "idle after a burst", ["memory/idle-after-a-burst"], highest("resident_mib"), at_most=16, unit=" MiB"),
]
# fmt: on

NEEDED = {name for target in TARGETS for name in target.comparisons}


def targets_table(results: Results) -> str:
    rows = (target.cells(results) for target in TARGETS)
    return markdown_table(["Path", "Measure", "Target", "Measured", "Met"], "llrrl", rows)
