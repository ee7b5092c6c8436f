"""The kinds of row that are timed. Each starts with `int64 id`, by which a check finds what a row should be."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random
from typing import Any

Row = dict[str, Any]

WORDS = ["limit", "market", "filled", "iceberg", "auction", "block", "crossed", "late", "printed", "hedge"]
SYMBOLS = [first + second + "X" for first in "ABCDEFGHIJ" for second in "KLMNOPQRST"]
WIDE_TYPES = ["int32", "float64", "rstring", "int64", "boolean"]


@dataclass(frozen=True)
class Shape:
    name: str
    columns: str  # after the id
    make_row: Callable[[int, Random], Row]
    rows: int
    distinct_rows: int = 50_000  # repeated as often as need be, since Python is slow to make them
    window: int = 10_000
    marked: bool = False  # each window is a wave
    key: str | None = None
    beside: "Shape | None" = None  # what wavegate is also timed on, taking turns
    steady: bool = False  # its figures hardly vary, so it is run only once
    on_request: bool = False  # run only if its own name is given

    @property
    def schema(self) -> str:
        return f"tuple<int64 id, {self.columns}>"


def trade(number: int, random: Random) -> Row:
    return {
        "ts": (1_700_000_000 + number // 1000, random.randrange(10**9), 0),
        "symbol": random.choice(SYMBOLS),
        "price": random.randrange(100, 100_000) / 100,
        "qty": random.randrange(1, 5000),
        "buy": random.random() < 0.5,
        "venue": random.choice(["XNYS", "XNAS", "XLON", "BATS"]),
        "account": f"ACCT-{random.randrange(10**8):08}",
        "score": random.random(),
        "note": " ".join(random.choices(WORDS, k=random.randrange(5))),
    }


def wide_row(number: int, random: Random) -> Row:
    def values() -> list[Any]:
        return [random.getrandbits(20), random.random(), random.choice(WORDS), random.getrandbits(50), number % 2 == 0]

    row = [value for _ in range(40) for value in values()]
    return {f"column{index}": row[index] for index in range(199)}


def order(number: int, random: Random) -> Row:
    def amount() -> str:
        return f"{random.randrange(10**6)}.{random.randrange(100):02}"

    return {
        "total": amount(),
        "lines": [{"item": random.choice(SYMBOLS), "price": amount()} for _ in range(random.randrange(1, 6))],
        "tags": {word: random.randrange(1000) for word in random.sample(WORDS, 3)},
        "path": [[random.random(), random.random()] for _ in range(2)],
        "coupon": random.choice([None, "SPRING"]),
    }


def document(number: int, random: Random) -> Row:
    text = " ".join(random.choices([*WORDS, '"quoted"', "back\\slash", "line\nend", "Zürich", "東京"], k=16_000))
    return {"body": text.encode()[:65536].decode(errors="ignore")}


TRADES = Shape(
    "trades",
    "timestamp ts, rstring symbol, float64 price, int32 qty, boolean buy, "
    "rstring venue, rstring account, float64 score, rstring note",
    trade,
    rows=2_000_000,
)
WIDE_COLUMNS = ", ".join(f"{WIDE_TYPES[index % len(WIDE_TYPES)]} column{index}" for index in range(199))
ORDER_COLUMNS = (
    "decimal128 total, list<tuple<rstring item, decimal64 price>> lines, map<rstring, int32> tags, "
    "list<list<float64>> path, optional<rstring> coupon"
)

USUAL_WINDOWS = replace(TRADES, name="windows-of-10000", rows=1_000_000, marked=True)

# Trades again, for what only a comparison's own module can set up.
DISTANT = replace(TRADES, name="distant-broker")
BENTHOS = replace(TRADES, name="benthos", rows=1_000_000, on_request=True)

SHAPES = [
    TRADES,
    replace(TRADES, name="keyed", rows=1_000_000, key="symbol", beside=TRADES),
    Shape("200-columns", WIDE_COLUMNS, wide_row, rows=100_000, distinct_rows=2000),
    Shape("nested", ORDER_COLUMNS, order, rows=1_000_000, distinct_rows=10_000),
    Shape("64KiB-strings", "rstring body", document, rows=5000, distinct_rows=50),
    *(replace(USUAL_WINDOWS, name=f"windows-of-{size}", window=size, beside=USUAL_WINDOWS) for size in (1, 100, 10**6)),
    replace(TRADES, name="10-rows", rows=10),
    DISTANT,
    BENTHOS,
]
