"""IEEE 754 decimals in the densely packed encoding, as little-endian bytes."""

from decimal import Decimal
from typing import NamedTuple


class Layout(NamedTuple):
    size: int
    exponent_bits: int  # those below the combination field
    declets: int
    bias: int


LAYOUTS = {
    "decimal32": Layout(4, 6, 2, 101),
    "decimal64": Layout(8, 8, 5, 398),
    "decimal128": Layout(16, 12, 11, 6176),
}
INFINITY, NAN = 0b11110, 0b11111


def _declet_value(declet: int) -> int:
    p, q, r, s, t, u, v, w, x, y = list(f"{declet:010b}")
    if v == "0":
        digits = (p + q + r, s + t + u, w + x + y)
    elif w + x != "11":
        digits = {
            "00": (p + q + r, s + t + u, "100" + y),
            "01": (p + q + r, "100" + u, s + t + y),
            "10": ("100" + r, s + t + u, p + q + y),
        }[w + x]
    else:
        digits = {
            "00": ("100" + r, "100" + u, p + q + y),
            "01": ("100" + r, p + q + u, "100" + y),
            "10": (p + q + r, "100" + u, "100" + y),
            "11": ("100" + r, "100" + u, "100" + y),
        }[s + t]
    return int("".join(str(int(digit, 2)) for digit in digits))


VALUE_OF_DECLET = [_declet_value(declet) for declet in range(1024)]
DECLET_OF_VALUE = [VALUE_OF_DECLET.index(value) for value in range(1000)]


def decode_decimal(layout: Layout, data: bytes) -> str:
    bits = int.from_bytes(data, "little")
    tail = sum(VALUE_OF_DECLET[bits >> 10 * place & 1023] * 1000**place for place in range(layout.declets))
    head, low_exponent = divmod(bits >> 10 * layout.declets, 1 << layout.exponent_bits)
    sign, combination = "-" * (head >> 5), head & 31
    if combination == INFINITY:
        return f"{sign}Infinity"
    if combination == NAN:
        return f"{sign}{'s' * (low_exponent >> layout.exponent_bits - 1)}NaN{tail or ''}"
    if combination >> 3 == 3:
        high_exponent, first_digit = combination >> 1 & 3, 8 + (combination & 1)
    else:
        high_exponent, first_digit = divmod(combination, 8)
    exponent = (high_exponent << layout.exponent_bits | low_exponent) - layout.bias
    return str(Decimal(f"{sign}{first_digit * 1000**layout.declets + tail}E{exponent}"))


def encode_decimal(layout: Layout, text: str) -> bytes:
    sign, digits, exponent = Decimal(text).as_tuple()
    first_digit, tail = divmod(int("0" + "".join(map(str, digits))), 1000**layout.declets)
    if isinstance(exponent, int):
        high_exponent, low_exponent = divmod(exponent + layout.bias, 1 << layout.exponent_bits)
        assert first_digit <= 9 and 0 <= high_exponent <= 2, f"{text} does not fit"
        small = first_digit < 8
        combination = high_exponent << 3 | first_digit if small else 0b11000 | high_exponent << 1 | first_digit & 1
    else:
        combination = INFINITY if exponent == "F" else NAN
        low_exponent = (exponent == "N") << layout.exponent_bits - 1
    head = (sign << 5 | combination) << layout.exponent_bits | low_exponent
    declets = sum(DECLET_OF_VALUE[tail // 1000**place % 1000] << 10 * place for place in range(layout.declets))
    return int.to_bytes(head << 10 * layout.declets | declets, layout.size, "little")
