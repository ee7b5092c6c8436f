"""A reject is written once, and is durable before any position moves past it."""

import stat

import pytest

from support.feeds import NUMBERED, numbered
from support.gateway import JOB
from support.proxy import Request
from support.streams import WINDOW


@pytest.mark.parametrize("moment", ["stall_before", "stall_after"])
def test_undecodable_messages_are_rejected_once_through_crashes(gateway, kafka, proxy, moment):
    source, topic = kafka.topic(), kafka.topic()
    gateway.configure_job(source.options(schema=NUMBERED), {"out": topic.options(brokers=proxy.address)})
    for number in range(1, 4):
        source.produce([b"garbage %d" % number, {"id": number}])
        commit = getattr(proxy, moment)(Request.END_TXN)
        gateway.start()
        commit.wait()
        gateway.kill()
        proxy.cut()
        proxy.resume()

    gateway.configure_job(source.options(schema=NUMBERED, stop_at_end=True), {"out": topic.options()})
    assert gateway.run() == 0

    assert topic.wait_for_rows(3) == numbered(1, 3)
    assert [reject["position"]["offset"] for reject in gateway.rejects()] == [0, 2, 4]
    assert stat.S_IMODE((gateway.state / JOB / "rejects.jsonl").stat().st_mode) == 0o600


def test_a_row_that_one_output_refused_stays_refused_after_a_crash(gateway, kafka, proxy, tcp_sink):
    """The second run would accept the row, and must still withhold it, or it would be both rejected and delivered."""
    application, strict, lenient = tcp_sink("tuple<int64 id, rstring text>"), kafka.topic(), kafka.topic()
    rows = [{"id": 1, "text": ""}, {"id": 2, "text": "x" * 5000}, {"id": 3, "text": ""}]

    def start(**strict_options):
        outputs = {"strict": strict.options(**strict_options), "lenient": lenient.options()}
        gateway.configure_job(application.options(), outputs, mark_end_of_wave="window_punctuations")
        gateway.start()

    commit = proxy.stall_before(Request.END_TXN)
    start(brokers=proxy.address, properties={"message.max.bytes": 2000})
    application.send([*rows, WINDOW])
    commit.wait()
    gateway.kill()
    application.disconnect()
    start()
    application.finish()

    assert gateway.wait() == 0
    assert lenient.wait_for_rows(3) == rows
    assert strict.wait_for_rows(2) == [rows[0], rows[2]]
    assert [reject["output"] for reject in gateway.rejects()] == ["strict"]


def test_nothing_moves_past_a_reject_until_it_can_be_written(gateway, kafka):
    source, topic = kafka.topic(), kafka.topic()
    reject_file = gateway.state / JOB / "rejects.jsonl"
    gateway.configure_job(source.options(schema=NUMBERED), {"out": topic.options()})
    gateway.start("--service")
    source.produce([{"id": 1}])
    topic.wait_for_rows(1)

    reject_file.unlink(missing_ok=True)
    reject_file.mkdir()  # Permissions would not stop root.
    source.produce([b"garbage", {"id": 2}])
    gateway.wait_for_log(r"rejects\.jsonl.*Is a directory")
    assert topic.rows() == [{"id": 1}]
    reject_file.rmdir()

    assert topic.wait_for_rows(2) == numbered(1, 2)
    assert [reject["position"]["offset"] for reject in gateway.rejects()] == [1]
