"""A Streams source whose tuples are not the job's `columns`, and may change at any connection."""

import pytest

from support.spl import handshake
from support.spl.types import parse_type

COLUMNS = "tuple<int32 id,float64 price>"


def come_back(sender, schema):
    sender.disconnect()
    sender.schema = parse_type(schema)
    sender.offer = handshake.document(sender.schema)


def test_rows_of_three_schemas_wait_in_the_journal_through_a_restart(gateway, tcp_sink, tcp_source):
    sender = tcp_sink("tuple<int8 id,float32 price>", confirm_wire_format=True)
    receiver = tcp_source(COLUMNS, listening=False)
    gateway.configure_job(sender.options(schema=None, columns=COLUMNS), {"out": receiver.options()})
    gateway.start()
    sender.send([{"id": -128, "price": 0.1}])
    come_back(sender, "tuple<float64 price,rstring extra,int64 id>")
    sender.send([{"price": 2.5, "extra": "", "id": 2**31}, {"price": 3.5, "extra": "", "id": 2**31 - 1}])
    come_back(sender, "tuple<uint16 id,int32 price>")
    sender.offer = handshake.document(sender.schema, False, format="streams_csv")
    sender.send_bytes(b"65535,7\n")
    sender.wait_until_read()
    assert gateway.stop() == 0

    receiver.listen()
    gateway.start()
    assert receiver.wait_for_rows(3) == [
        {"id": -128, "price": 0.10000000149011612},
        {"id": 2**31 - 1, "price": 3.5},
        {"id": 65535, "price": 7.0},
    ]
    assert gateway.stop() == 0
    assert [reject["column"] for reject in gateway.rejects()] == ["id"]


@pytest.mark.parametrize("action", ["ignore", "warning", "fail"])
@pytest.mark.parametrize(
    ("option", "schema", "row", "name"),
    [
        (
            "unmatched_attribute",
            "tuple<int32 id,float64 price,int8 venue>",
            {"id": 2, "price": 1.0, "venue": 0},
            "venue",
        ),
        ("unmatched_column", "tuple<int32 id>", {"id": 2}, "price"),
    ],
    ids=["attribute", "column"],
)
def test_a_name_that_stops_matching_at_a_later_connection(
    gateway, tcp_sink, tcp_source, option, schema, row, name, action
):
    sender, receiver = tcp_sink(COLUMNS, confirm_wire_format=True), tcp_source("tuple<int32 id>")
    output = receiver.options(unmatched_column="ignore")
    gateway.configure_job(sender.options(schema=None, columns=COLUMNS, **{option: action}), {"out": output})
    gateway.start()
    sender.send([{"id": 1, "price": 1.0}])
    receiver.wait_for_rows(1)
    come_back(sender, schema)
    sender.send([row, row])
    sender.finish()
    assert gateway.wait() == (action == "fail")
    assert [found["id"] for found in receiver.wait_until_disconnected()] == ([1] if action == "fail" else [1, 2, 2])
    mentions = [line for line in gateway.log.splitlines() if name in line and "match" in line]
    assert bool(mentions) == (action != "ignore")
    assert action != "warning" or len(mentions) == 1
