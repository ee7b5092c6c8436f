"""Rows of every type, each value as wavegate's JSON has it and as fastavro has it."""

from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

NANOS = 1_709_298_309_123_456_789
ID = "123e4567-e89b-12d3-a456-426614174000"

# A tuple's attribute, and its value twice. fastavro knows no logical type for nanoseconds.
OURS: list[tuple[str, Any, Any]] = [
    ("boolean flag", True, True),
    ("int8 i8", -128, -128),
    ("int16 i16", 32767, 32767),
    ("int32 i32", -(2**31), -(2**31)),
    ("int64 i64", -(2**63), -(2**63)),
    ("uint8 u8", 255, 255),
    ("uint16 u16", 65535, 65535),
    ("uint32 u32", 2**32 - 1, 2**32 - 1),
    ("uint64 u64", 2**64 - 1, Decimal(2**64 - 1)),
    ("float32 f32", 1.5, 1.5),
    ("float64 f64", -0.1, -0.1),
    ("decimal32 d32", "1.50", "1.50"),
    ("decimal64 d64", "-Infinity", "-Infinity"),
    ("decimal128 d128", "1.2E+6000", "1.2E+6000"),
    ("decimal bare", "0.000", "0.000"),
    ("decimal(38,2) wide", "-" + "9" * 36 + ".99", Decimal("-" + "9" * 36 + ".99")),
    ("decimal(5,2) price", "1.28", Decimal("1.28")),
    ("complex32 c32", [1.0, -2.0], {"re": 1.0, "im": -2.0}),
    ("complex64 c64", [0.1, 0.2], {"re": 0.1, "im": 0.2}),
    ("timestamp ts", "2024-03-01T13:05:09.123456789Z", NANOS),
    ("datetime local", "1969-12-31T23:59:59.999999999", -1),
    ("date day", "0001-01-01", date(1, 1, 1)),
    ("time clock", "23:59:59.999999", time(23, 59, 59, 999999)),
    ("rstring text", "Zürich\0", "Zürich\0"),
    ("rstring[4] code", "abcd", "abcd"),
    ("ustring unicode", "東京😀", "東京😀"),
    ("xml document", "<a/>", "<a/>"),
    ("blob bytes", "AP8=", b"\0\xff"),
    ('enum{buy,"short sell"} side', "short sell", "short_sell"),
    ("list<optional<int32>>[3] numbers", [1, None], [1, None]),
    ("set<rstring> tags", ["a", "b"], ["a", "b"]),
    ("map<ustring,list<boolean>> named", {"k": []}, {"k": []}),
    ("map<int32,rstring> numbered", [[7, "x"]], [{"key": 7, "value": "x"}]),
    ('tuple<int32 "a b",int32 a_b,int32 "1"> inner', {"a b": 1, "a_b": 2, "1": 3}, {"a_b_1": 1, "a_b": 2, "_1": 3}),
    ("optional<tuple<date day>> absent", None, None),
]
OUR_SCHEMA = f"tuple<{','.join(attribute for attribute, _, _ in OURS)}>"
OUR_JSON = {attribute.split()[-1]: value for attribute, value, _ in OURS}
OUR_AVRO = {attribute.split()[-1]: value for attribute, _, value in OURS}


def record(name: str = "Row", /, **fields: Any) -> dict[str, Any]:
    return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in fields.items()]}


def logical(kind: str, meaning: str, **more: Any) -> dict[str, Any]:
    return {"type": kind, "logicalType": meaning, **more}


MOMENT = datetime(1969, 7, 20, 20, 17, 40, 123000)
IN_UTC = MOMENT.replace(tzinfo=UTC)
BIG = logical("bytes", "decimal", precision=77, scale=38)

# A field of a schema that wavegate would not write: its type, and its value twice.
THEIRS: dict[str, tuple[Any, Any, Any]] = {
    "nothing": ("null", None, None),
    "null_last": (["string", "null"], "x", "x"),
    "null_first": (["null", "long"], None, None),
    "alone": (["int"], 4, 4),
    "choice": (["int", "null", "string"], {"int": None, "string": "s"}, "s"),
    "hash": ({"type": "fixed", "name": "Hash", "namespace": "other", "size": 2}, "AQI=", b"\1\2"),
    "hash_again": ("other.Hash", "AwQ=", b"\3\4"),
    "point": (record("Point", x="double"), {"x": 1.0}, {"x": 1.0}),
    "points": ({"type": "map", "values": "Point"}, {"p": {"x": 2.0}}, {"p": {"x": 2.0}}),
    "marker": (record("Marker"), True, {}),
    "suit": ({"type": "enum", "name": "Suit", "symbols": ["A", "B"]}, "B", "B"),
    "money": (logical("fixed", "decimal", name="Money", size=20, precision=9, scale=3), "-1.250", Decimal("-1.250")),
    "big": (BIG, "0." + "5".ljust(38, "0"), Decimal("0.5")),
    "id": (logical("string", "uuid"), ID, UUID(ID)),
    "millis": (logical("long", "timestamp-millis"), "1969-07-20T20:17:40.123000000Z", IN_UTC),
    "micros": (logical("long", "timestamp-micros"), "1969-07-20T20:17:40.123000000Z", IN_UTC),
    "local_millis": (logical("long", "local-timestamp-millis"), "1969-07-20T20:17:40.123", MOMENT),
    "local_micros": (logical("long", "local-timestamp-micros"), "1969-07-20T20:17:40.123", MOMENT),
    "clock": (logical("int", "time-millis"), "20:17:40.123", MOMENT.time()),
    "unknown": (logical("int", "colour"), 5, 5),
}
THEIR_SCHEMA = {**record(**{name: kind for name, (kind, _, _) in THEIRS.items()}), "namespace": "com.example"}
THEIR_JSON = {name: value for name, (_, value, _) in THEIRS.items()}
THEIR_AVRO = {name: value for name, (_, _, value) in THEIRS.items()}
