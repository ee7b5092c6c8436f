"""What `wavegate check` makes of the Kafka options. It contacts no broker."""

import pytest

from services.ports import HOST
from support.feeds import NUMBERED

KAFKA = {"type": "kafka", "brokers": f"{HOST}:1", "topic": "trades"}


def check(gateway, source=None, output=None, **job):
    gateway.configure_job({**KAFKA, "schema": NUMBERED, **(source or {})}, {"out": {**KAFKA, **(output or {})}}, **job)
    return gateway.command("check", gateway.config)


@pytest.mark.parametrize("side", ["source", "output"])
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("enable.auto.commit", "true"),
        ("auto.commit.enable", "true"),
        ("enable.auto.offset.store", "true"),
        ("auto.offset.reset", "latest"),
        ("topic.auto.offset.reset", "latest"),
        ("isolation.level", "read_uncommitted"),
        ("group.id", "other"),
        ("transactional.id", "other"),
        ("enable.idempotence", "false"),
        ("acks", "0"),
        ("request.required.acks", "1"),
        ("topic.acks", "0"),
        ("partitioner", "random"),
        ("metadata.broker.list", f"{HOST}:2"),
    ],
)
def test_a_property_that_would_break_a_promise_is_refused_by_name_and_line(gateway, side, name, value):
    checked = check(gateway, **{side: {"properties": {"client.id": "fine", name: value}}})
    line = next(number for number, text in enumerate(gateway.config.read_text().splitlines(), 1) if name in text)
    assert checked.returncode == 78
    assert f":{line}: properties.{name}: cannot be set" in checked.stderr


@pytest.mark.parametrize(
    ("name", "complaint"),
    [("sasl.pasword", "no such property"), ("security.protocol", "does not accept this value")],
)
def test_a_bad_property_is_refused_without_showing_its_value(gateway, name, complaint):
    checked = check(gateway, output={"properties": {name: "hunter2"}})
    assert checked.returncode == 78
    assert name in checked.stderr
    assert complaint in checked.stderr
    assert "hunter2" not in checked.stderr + checked.stdout


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"source": {"start": "yesterday"}}, "start"),
        ({"source": {"topic": "a/b"}}, "topic"),
        ({"output": {"key": "symbol"}}, "no column symbol"),
        ({"mark_end_of_wave": "end_of_input"}, "stop_at_end"),
    ],
)
def test_a_job_that_cannot_work_is_refused(gateway, options, named):
    checked = check(gateway, **options)
    assert checked.returncode == 78
    assert named in checked.stderr


def test_a_source_needs_a_schema(gateway):
    gateway.configure_job(KAFKA, {"out": KAFKA})
    checked = gateway.command("check", gateway.config)
    assert checked.returncode == 78
    assert "schema" in checked.stderr


@pytest.mark.parametrize("delivery", ["exactly_once", "at_least_once"])
def test_the_promise_follows_the_delivery(gateway, delivery):
    checked = check(gateway, output={"delivery": delivery, "properties": {"compression.type": "lz4"}})
    assert checked.returncode == 0
    assert delivery.replace("_", " ") in checked.stdout
