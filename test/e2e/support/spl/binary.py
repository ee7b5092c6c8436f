"""Format `bin`. Values are what json.loads makes of the gateway's JSON, so rows from both sides compare directly.

For what JSON cannot say, an rstring may be given as bytes, a ustring may hold lone surrogates, and a timestamp may be
(seconds, nanoseconds, machine id).
"""

import base64
import contextlib
import math
import struct
from collections.abc import Iterable
from datetime import datetime, timedelta
from enum import Enum
from typing import Any

from support.spl.decimals import LAYOUTS, decode_decimal, encode_decimal
from support.spl.types import Type


class Punctuation(Enum):
    WINDOW = 1
    FINAL = 2


WINDOW, FINAL = Punctuation.WINDOW, Punctuation.FINAL
Record = dict[str, Any] | Punctuation

INTEGERS = {
    f"{prefix}int{bits}": struct.Struct(">" + (code.upper() if prefix else code))
    for bits, code in ((8, "b"), (16, "h"), (32, "i"), (64, "q"))
    for prefix in ("", "u")
}
FLOATS = {"float32": struct.Struct(">f"), "float64": struct.Struct(">d")}
COMPLEX_PARTS = {"complex32": Type("float32"), "complex64": Type("float64")}
TIMESTAMP = struct.Struct(">qIi")
EPOCH = datetime(1970, 1, 1)


def encode_records(schema: Type, records: Iterable[Record], punctuations: bool = True, delay: bool = False) -> bytes:
    before = bytes(8 if delay else 0)
    parts = []
    for record in records:
        if not isinstance(record, Punctuation):
            parts.append(before + (b"\0" if punctuations else b"") + encode(schema, record))
        elif punctuations:
            parts.append(before + bytes([record.value]))
    return b"".join(parts)


def decode_records(
    schema: Type, data: bytes, punctuations: bool = True, delay: bool = False
) -> tuple[list[Record], bytes]:
    """The whole records at the start of `data`, and the bytes of a last one that is cut short."""
    reader, records = _Reader(data), list[Record]()
    while True:
        start = reader.at
        try:
            reader.take(8 if delay else 0)
            tag = reader.number(1) if punctuations else 0
            records.append(Punctuation(tag) if tag else _decode(schema, reader))
        except EOFError:
            return records, data[start:]


def encode(type_: Type, value: Any) -> bytes:
    match type_.kind:
        case kind if kind in INTEGERS:
            return INTEGERS[kind].pack(value)
        case "tuple":
            return b"".join(
                [encode(member, value[name]) for member, name in zip(type_.members, type_.names, strict=True)]
            )
        case "rstring":
            data = value if isinstance(value, bytes) else value.encode(errors="surrogateescape")
            return _encode_count(type_, len(data)) + (data.ljust(type_.bound + 1, b"\0") if type_.bound else data)
        case kind if kind in FLOATS:
            return FLOATS[kind].pack(float(value))
        case kind if kind in COMPLEX_PARTS:
            return b"".join(encode(COMPLEX_PARTS[kind], part) for part in value)
        case kind if kind in LAYOUTS:
            return encode_decimal(LAYOUTS[kind], value)
        case "boolean":
            return bytes([value])
        case "timestamp":
            return TIMESTAMP.pack(*(_parse_time(value) if isinstance(value, str) else value))
        case "enum":
            return type_.names.index(value).to_bytes(4)
        case "ustring":
            units = value.encode("utf-16-be", "surrogatepass")
            return _encode_count(type_, len(units) // 2) + bytes(units)
        case "blob":
            blob = base64.b64decode(value)
            return len(blob).to_bytes(8) + blob
        case "xml":
            return b"\1" + encode(Type("rstring"), value)
        case "optional":
            return b"\0" if value is None else b"\1" + encode(type_.members[0], value)
        case "list" | "set":
            return _encode_slots(type_, [(member,) for member in value])
        case "map":
            return _encode_slots(type_, list(value.items() if isinstance(value, dict) else value))
    raise ValueError(f"{type_} is not an SPL type")


def _encode_slots(collection: Type, slots: list[Any]) -> bytes:
    unused = collection.bound - len(slots) if collection.bound else 0
    data = _encode_count(collection, len(slots))
    data += b"".join(
        encode(type_, part) for slot in slots for type_, part in zip(collection.members, slot, strict=True)
    )
    if unused:
        data += b"".join(encode(type_, _default(type_)) for type_ in collection.members) * unused
    return data + (b"\1" * len(slots) + bytes(unused) if _has_flags(collection) else b"")


def _encode_count(type_: Type, count: int) -> bytes:
    if type_.bound:
        assert count <= type_.bound, f"{type_} cannot hold {count}"
        return count.to_bytes(_count_width(type_.bound))
    return bytes([count]) if count < 128 else b"\x80" + count.to_bytes(4)


def _default(type_: Type) -> Any:
    """What Streams leaves in an unused slot."""
    if type_.kind == "tuple":
        return {name: _default(member) for member, name in zip(type_.members, type_.names, strict=True)}
    if type_.kind == "enum":
        return type_.names[0]
    if type_.kind in ("rstring", "ustring", "xml", "blob", "list", "set", "map"):
        return ""
    return {"optional": None, "timestamp": (0, 0, 0), "complex32": (0, 0), "complex64": (0, 0)}.get(type_.kind, 0)


class _Reader:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.at = 0

    def take(self, size: int) -> bytes:
        self.at += size
        if self.at > len(self.data):
            raise EOFError
        return self.data[self.at - size : self.at]

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size))

    def count(self, type_: Type) -> int:
        if type_.bound:
            return self.number(_count_width(type_.bound))
        return first if (first := self.number(1)) < 128 else self.number(4)


def _decode(type_: Type, reader: _Reader) -> Any:
    match type_.kind:
        case kind if kind in INTEGERS:
            return INTEGERS[kind].unpack(reader.take(INTEGERS[kind].size))[0]
        case "tuple":
            return {name: _decode(member, reader) for member, name in zip(type_.members, type_.names, strict=True)}
        case "rstring":
            size = reader.count(type_)
            return reader.take(type_.bound + 1 if type_.bound else size)[:size].decode(errors="surrogateescape")
        case kind if kind in FLOATS:
            return _shortest_float(FLOATS[kind], reader.take(FLOATS[kind].size))
        case kind if kind in COMPLEX_PARTS:
            return [_decode(COMPLEX_PARTS[kind], reader) for _ in range(2)]
        case kind if kind in LAYOUTS:
            return decode_decimal(LAYOUTS[kind], reader.take(LAYOUTS[kind].size))
        case "boolean":
            return reader.number(1) != 0
        case "timestamp":
            return _format_time(*TIMESTAMP.unpack(reader.take(TIMESTAMP.size)))
        case "enum":
            position = reader.number(4)
            return type_.names[position] if position < len(type_.names) else position
        case "ustring":
            return reader.take(2 * reader.count(type_)).decode("utf-16-be", "surrogatepass")
        case "blob":
            return base64.b64encode(reader.take(reader.number(8))).decode()
        case "xml":
            reader.take(1)
            return _decode(Type("rstring"), reader)
        case "optional":
            return _decode(type_.members[0], reader) if reader.number(1) else None
        case "list" | "set":
            return [member for (member,) in _decode_slots(type_, reader)]
        case "map":
            pairs = _decode_slots(type_, reader)
            return dict(pairs) if type_.members[0].kind in ("rstring", "ustring") else pairs
    raise ValueError(f"{type_} is not an SPL type")


def _decode_slots(collection: Type, reader: _Reader) -> list[Any]:
    count = reader.count(collection)
    slots = [[_decode(type_, reader) for type_ in collection.members] for _ in range(collection.bound or count)]
    if _has_flags(collection):
        slots = [slot for slot, used in zip(slots, reader.take(len(slots)), strict=True) if used]
        assert len(slots) == count, f"a {collection} of {count} has {len(slots)} slots in use"
    return slots[:count]


def _has_flags(collection: Type) -> bool:
    return collection.bound is not None and collection.kind != "list"


def _count_width(bound: int) -> int:
    return 1 if bound <= 0xFF else 2 if bound <= 0xFFFF else 4


def _shortest_float(layout: struct.Struct, data: bytes) -> float | str:
    value: float = layout.unpack(data)[0]
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if layout.size == 4:
        for digits in range(9):
            with contextlib.suppress(OverflowError):
                if layout.pack(shorter := float(f"{value:.{digits}e}")) == data:
                    return shorter
    return value


def _parse_time(text: str) -> tuple[int, int, int]:
    whole, _, fraction = text.removesuffix("Z").partition(".")
    return (datetime.fromisoformat(whole) - EPOCH) // timedelta(seconds=1), int(fraction.ljust(9, "0")), 0


def _format_time(seconds: int, nanoseconds: int, machine: int) -> str | tuple[int, int, int]:
    try:
        return f"{(EPOCH + timedelta(seconds=seconds)).isoformat()}.{nanoseconds:09}Z"
    except OverflowError:
        return seconds, nanoseconds, machine
