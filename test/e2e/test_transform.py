"""Select, constraints, variables and derivations, through the real binary."""

import operator
import random
import re
from decimal import Decimal
from fractions import Fraction

import pytest

from support.gateway import SANITIZED
from support.streams import WINDOW

TRADE = "tuple<int64 id, rstring symbol, float64 price, int32 qty>"
TRADES = [
    {"id": 1, "symbol": "IBM", "price": 10.5, "qty": 2},
    {"id": 2, "symbol": "ibm", "price": 0.0, "qty": 900},
    {"id": 3, "symbol": "SAP", "price": 7.0, "qty": 0},
    {"id": 4, "symbol": "SAP", "price": 2.25, "qty": 4},
]


def run_to_end(gateway, application, rows):
    gateway.start()
    application.send(rows)
    application.finish()
    assert gateway.wait() == 0


def ids(rows):
    return [row["id"] for row in rows]


def test_rows_go_to_every_output_that_takes_them(gateway, kafka, tcp_sink):
    application, free, ibm, rest = tcp_sink(TRADE), kafka.topic(), kafka.topic(), kafka.topic()
    gateway.configure_job(
        application.options(),
        {
            "free": free.options(constraint="trades.price <= 0", select=["id"]),
            "ibm": ibm.options(constraint="name = 'IBM'", derive={"symbol": "name", "row": "@INROWNUM"}),
            "rest": rest.options(otherwise=True, derive={"total": "total"}, select=["total", "id"]),
        },
        variables={"name": "UpCase(symbol)", "total": "price * qty"},
    )
    run_to_end(gateway, application, TRADES)
    assert free.wait_for_rows(1) == [{"id": 2}]
    assert ibm.wait_for_rows(2) == [{**TRADES[0], "row": 1}, {**TRADES[1], "symbol": "IBM", "row": 2}]
    assert [message.value for message in rest.wait_for_messages(2)] == [
        b'{"total":0.0,"id":3}',
        b'{"total":9.0,"id":4}',
    ]
    assert "output free: 4 read = 1 delivered + 3 filtered + 0 rejected + 0 pending" in gateway.log


def test_a_failed_constraint_rejects_the_row_and_a_failed_derivation_only_its_output(gateway, kafka, tcp_sink):
    application, plain, derived = tcp_sink(TRADE), kafka.topic(), kafka.topic()
    outputs = {
        "plain": plain.options(constraint="100 / qty > 0", select=["id"]),
        "derived": derived.options(derive={"inverse": "1 / price"}, select=["id", "inverse"]),
    }
    gateway.configure_job(application.options(), outputs)
    run_to_end(gateway, application, TRADES)
    assert ids(plain.wait_for_rows(3)) == [1, 2, 4]
    assert ids(derived.wait_for_rows(2)) == [1, 4]
    derivation, constraint = gateway.rejects()
    assert (derivation["output"], derivation["column"]) == ("derived", "inverse")
    assert constraint.get("output") is None
    assert constraint["reason"] == "constraint of output plain: division by zero, at character 5 of: 100 / qty > 0"


def test_a_fully_filtered_wave_advances_the_position(gateway, kafka):
    source, output = kafka.topic(), kafka.topic()
    source.produce([{"id": 1}, {"id": 2}])
    options = source.options(schema="tuple<int64 id>", stop_at_end=True)
    gateway.configure_job(options, {"out": output.options(constraint="id > 100")})
    assert gateway.run() == 0

    source.produce([{"id": 3}])
    gateway.configure_job(options, {"out": output.options(derive={"row": "@INROWNUM"})})
    assert gateway.run() == 0
    assert output.wait_for_rows(1) == [{"id": 3, "row": 3}]


def test_a_new_attribute_stays_out_and_a_lost_column_is_dropped(gateway, kafka, tcp_sink):
    application, topic = tcp_sink("tuple<int64 id, rstring note>", confirm_wire_format=True), kafka.topic()
    gateway.configure_job(application.options(schema=None), {"out": topic.options()}, select=["note", "id"])
    gateway.start()
    application.send([{"id": 1, "note": "a"}, WINDOW])
    for number, schema in enumerate(["tuple<int64 id, int32 fresh>", "tuple<int32 fresh, int64 id>"], start=2):
        topic.wait_for_rows(number - 1)
        upgraded = tcp_sink(schema, confirm_wire_format=True, listening=False)
        application.schema, application.offer = upgraded.schema, upgraded.offer
        application.disconnect()
        application.send([{"id": number, "fresh": 7}, WINDOW])
    application.finish()
    assert gateway.wait() == 0
    assert topic.wait_for_rows(3) == [{"note": "a", "id": 1}, {"id": 2}, {"id": 3}]
    assert gateway.log.count("column fresh is available") == 1
    assert gateway.log.count("column note is in the select of the job but does not arrive") == 1


@pytest.mark.parametrize(("action", "warnings"), [("ignore", 0), ("warning", 1)])
def test_columns_are_matched_by_name_and_converted_exactly(gateway, kafka, tcp_sink, action, warnings):
    application, topic = tcp_sink(TRADE), kafka.topic()
    source = application.options(
        columns="tuple<int8 QTY, decimal(5,2) price, rstring venue>",
        unmatched_attribute=action,
        unmatched_column=action,
    )
    gateway.configure_job(source, {"out": topic.options()})
    run_to_end(gateway, application, TRADES[:2])
    assert topic.wait_for_rows(1) == [{"QTY": 2, "price": "10.50"}]
    assert [(reject["column"], reject["row"]) for reject in gateway.rejects()] == [("QTY", TRADES[1])]
    assert gateway.log.count("attribute symbol is not among") == warnings
    assert gateway.log.count("column venue does not arrive") == warnings


@pytest.mark.parametrize(
    ("source", "output", "message"),
    [
        ({"columns": "tuple<int64 id>", "unmatched_attribute": "fail"}, {}, "unmatched_attribute is fail"),
        ({"unmatched_column": "fail"}, {"select": ["id", "venue"]}, "unmatched_column is fail"),
        ({}, {"constraint": "symbol > 5"}, "output out: constraint: rstring and int64 do not go together"),
    ],
)
def test_a_schema_that_the_rules_do_not_fit_fails_the_job(gateway, kafka, tcp_sink, source, output, message):
    application, topic = tcp_sink(TRADE, confirm_wire_format=True), kafka.topic()
    gateway.configure_job(application.options(schema=None, **source), {"out": topic.options(**output)})
    gateway.start()
    application.send(TRADES)
    assert gateway.wait() == 1
    assert message in gateway.log
    assert topic.rows() == []


CONFIG = """\
jobs:
  trades:
    source: {{type: streams, host: 127.0.0.1, port: 7001, {schema}}}
    select: {select}
    variables:
      half: price / 2
      total: {variable}
    outputs:
      first: {{type: kafka, brokers: "127.0.0.1:9092", topic: first}}
      second.copy:
        type: kafka
        brokers: 127.0.0.1:9092
        topic: second
        key: {key}
        constraint: {constraint}
        derive:
          label: {derivation}
"""


def check(gateway, **changes):
    settings = {
        "schema": f'schema: "{TRADE}"',
        "select": "[id, price, qty]",
        "variable": "price * qty",
        "key": "label",
        "constraint": "total > 1",
        "derivation": "Left(id, 2)",
    }
    gateway.configure(CONFIG.format(**settings | changes))
    return gateway.command("check", gateway.config)


@pytest.mark.parametrize(
    ("changes", "line", "message"),
    [
        ({"select": "[]"}, 4, "select: the list is empty"),
        ({"select": "[id, id]"}, 4, "select: id is listed twice"),
        ({"variable": "prise * qty"}, 7, "variables.total: .* prise .did you mean price"),
        ({"constraint": "symbol = 'IBM'"}, 15, "constraint: symbol is left out by the job's select"),
        ({"schema": "", "constraint": "id > > 1"}, 15, "constraint: expected a value, found >, at character 6"),
        ({"schema": "", "derivation": "Left(id)"}, 17, "derive.label: Left takes 2 arguments"),
        ({"schema": f'columns: "{TRADE}"', "derivation": "DateToString(id)"}, 17, "derive.label: .* needs a date"),
        ({"key": "symbol"}, 10, "output second.copy: .*symbol"),
    ],
)
def test_check_points_at_a_bad_rule(gateway, changes, line, message):
    result = check(gateway, **changes)
    assert result.returncode == 78
    assert re.search(rf"wavegate\.yaml:{line}: {message}", result.stderr)


def test_check_reviews_an_output_against_its_derived_columns(gateway):
    result = check(gateway)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_repeated_or_missing_local_hour_passes_unchanged(gateway, kafka):
    source, output = kafka.topic(), kafka.topic()
    times = ["2023-11-05T01:30:00", "2023-11-05T12:00:00", "2023-03-12T02:30:00", "2023-03-12T12:00:00"]
    source.produce({"local": time} for time in times)
    derive = {"text": "TimestampToString(local)", "instant": "StringToTimestamp(text)"}
    gateway.configure_job(
        source.options(schema="tuple<datetime local>", stop_at_end=True), {"out": output.options(derive=derive)}
    )
    gateway.environment["TZ"] = "CST6CDT,M3.2.0,M11.1.0"
    assert gateway.run() == 0
    assert output.wait_for_rows(4) == [
        {"local": time, "text": time.replace("T", " "), "instant": f"{time}.000000000Z"} for time in times
    ]


def random_decimal(generator):
    coefficient = generator.randrange(10 ** generator.randint(1, 38))
    return Decimal(f"{generator.choice('+-')}{coefficient}e{generator.randint(-12, 3)}")


def numbers_close_together(generator):
    """One number in four types, each as near to it as that type allows, or a step away."""
    whole = generator.getrandbits(generator.choice([3, 24, 53, 54, 63, 64]))
    signed = min(max(generator.choice([1, 1, -1]) * whole + generator.randint(-1, 1), -(2**63)), 2**63 - 1)
    fraction = generator.choice(["", ".0", ".1", ".5", ".000000000000000001"])
    return {"i": signed, "u": whole, "f": float(f"{whole}{fraction}"), "d": f"{whole}{fraction}"}


def run_over_kafka(gateway, kafka, schema, rows, outputs):
    source, topics = kafka.topic(), {name: kafka.topic() for name in outputs}
    source.produce(rows)
    gateway.configure_job(
        source.options(schema=schema, stop_at_end=True),
        {name: topics[name].options(derive=derive) for name, derive in outputs.items()},
    )
    assert gateway.run() == 0
    return topics


def test_comparisons_between_number_types_agree_with_fractions(gateway, kafka):
    generator = random.Random(1)
    rows = [numbers_close_together(generator) for _ in range(1000)]
    operators = {"<": operator.lt, "=": operator.eq, ">=": operator.ge}
    derive = {f"{a} {symbol} {b}": f"{a} {symbol} {b}" for a in "iufd" for b in "iufd" for symbol in operators}
    topics = run_over_kafka(gateway, kafka, "tuple<int64 i, uint64 u, float64 f, decimal d>", rows, {"out": derive})
    for row, result in zip(rows, topics["out"].wait_for_rows(len(rows)), strict=True):
        for expression in derive:
            a, symbol, b = expression.split()
            assert result[expression] == operators[symbol](Fraction(row[a]), Fraction(row[b])), (expression, row)


def fits_a_decimal(number):
    """Whether a fraction has at most 38 significant digits."""
    scaled = abs(number) * 10**200
    return scaled.denominator == 1 and len(str(scaled.numerator).rstrip("0")) <= 38


def test_decimal_arithmetic_agrees_with_fractions_or_rejects(gateway, kafka):
    generator = random.Random(2)
    pairs = [(random_decimal(generator), random_decimal(generator)) for _ in range(1000)]
    rows = [{"id": index, "a": str(a), "b": str(b)} for index, (a, b) in enumerate(pairs)]
    operations = {"add": ("+", operator.add), "subtract": ("-", operator.sub), "multiply": ("*", operator.mul)}
    outputs = {name: {"c": f"a {symbol} b"} for name, (symbol, _) in operations.items()} | {"divide": {"c": "a / b"}}
    topics = run_over_kafka(gateway, kafka, "tuple<int32 id, decimal a, decimal b>", rows, outputs)

    for name, (_, operation) in operations.items():
        exact = {index: operation(Fraction(a), Fraction(b)) for index, (a, b) in enumerate(pairs)}
        expected = {index: number for index, number in exact.items() if fits_a_decimal(number)}
        assert 0 < len(expected) < len(rows)
        assert {row["id"]: Fraction(row["c"]) for row in topics[name].wait_for_rows(len(expected))} == expected
        assert sum(reject["output"] == name for reject in gateway.rejects()) == len(rows) - len(expected)

    for row in topics["divide"].wait_for_rows(sum(b != 0 for _, b in pairs)):
        exact, (_, digits, exponent) = Fraction(row["a"]) / Fraction(row["b"]), Decimal(row["c"]).as_tuple()
        if fits_a_decimal(exact):
            assert Fraction(row["c"]) == exact
        else:
            assert abs(Fraction(row["c"]) - exact) <= Fraction(10) ** exponent / 2
            assert len(digits) == 38 or (len(digits) >= 18 and exponent <= -18)


def test_a_derivation_that_inflates_each_row_does_not_inflate_the_process(gateway, kafka, tcp_sink):
    application, topic = tcp_sink("tuple<int64 id>"), kafka.topic()
    derive = {"size": "Len(PadString('', 'x', 200000 + id))", "row": "@INROWNUM"}
    gateway.configure_job(
        application.options(), {"out": topic.options(derive=derive)}, mark_end_of_wave="window_punctuations"
    )
    gateway.start()
    application.send([*({"id": number} for number in range(1, 2001)), WINDOW])
    messages = topic.wait_for_messages(2000)
    assert [message.row for message in messages] == [{"id": n, "size": 200000 + n, "row": n} for n in range(1, 2001)]
    assert [message.row["id"] for message in messages if message.ends_wave] == [2000]
    assert SANITIZED or gateway.peak_memory() < 64 * 2**20
