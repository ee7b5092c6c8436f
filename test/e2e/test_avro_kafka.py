"""Avro messages on a real broker, exchanged with Confluent's Python client through a stand-in for the registry."""

import json

import pytest
from confluent_kafka import Producer
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from services.ports import HOST, free_port
from support import avro
from support.feeds import NUMBERED, numbered
from support.kafka import WAVE_HEADER
from support.local_files import as_lines, from_file, rows_in, to_file
from support.registry import Registry, refusal
from support.waiting import PATIENCE, wait_until

IDS = avro.record(id="long")
NOTED = {**IDS, "fields": [{"name": "note", "type": "string", "default": ""}, *IDS["fields"]]}


@pytest.fixture
def registry(closing):
    return closing(Registry())


@pytest.fixture
def topic(kafka):
    return kafka.topic()


def serialized(registry, topic, schema, rows, references=()):
    client = SchemaRegistryClient({"url": registry.url})
    serializer = AvroSerializer(client, Schema(json.dumps(schema), "AVRO", list(references)))
    return [serializer(row, SerializationContext(topic.name, MessageField.VALUE)) for row in rows]


def produce(topic, values, **more):
    producer = Producer({"bootstrap.servers": topic.address, "enable.idempotence": True})
    for value in values:
        producer.produce(topic.name, value, **more)
    assert producer.flush(PATIENCE) == 0


def deserialized(registry, topic, count):
    deserializer = AvroDeserializer(SchemaRegistryClient({"url": registry.url}))
    context = SerializationContext(topic.name, MessageField.VALUE)
    return [deserializer(message.value, context) for message in topic.wait_for_messages(count)]


def framed(number, datum):
    return b"\0" + number.to_bytes(4) + datum


def configure_writing(gateway, topic, registry, rows, schema=NUMBERED):
    (gateway.folder / "in").write_bytes(as_lines(rows))
    gateway.configure_job(from_file("in", schema), {"out": topic.options(schema_registry=registry)})


def configure_reading(gateway, topic, registry, job=None, **options):
    source = topic.options(schema_registry=registry, stop_at_end=True, **options)
    gateway.configure_job(source, {"out": to_file("out")}, **(job or {}))


def rows_read(gateway):
    assert gateway.run() == 0
    return rows_in(gateway.folder / "out")


def replay(gateway):
    done = gateway.command("rejects", "replay", gateway.config, "main")
    return done.stdout + done.stderr


def test_every_type_goes_to_confluents_client_and_comes_back(gateway, new_gateway, registry, topic):
    configure_writing(gateway, topic, registry.url, [avro.OUR_JSON] * 3, avro.OUR_SCHEMA)
    assert gateway.run() == 0
    assert "format avro has no place for a timestamp's machine id" in gateway.log
    assert registry.asked == [f"POST /subjects/{topic.name}-value/versions"]
    assert deserialized(registry, topic, 3) == [avro.OUR_AVRO] * 3

    produce(topic, serialized(registry, topic, registry.latest(f"{topic.name}-value"), [avro.OUR_AVRO]))
    reader = new_gateway()
    configure_reading(reader, topic, registry.url)
    assert rows_read(reader) == [avro.OUR_JSON] * 4


def test_another_writers_schema_is_read_and_can_be_written_by(gateway, new_gateway, kafka, registry, topic):
    produce(topic, serialized(registry, topic, avro.THEIR_SCHEMA, [avro.THEIR_AVRO]))
    copy = kafka.topic()
    by_latest = {"url": registry.url, "subject": f"{topic.name}-value", "register": False}
    outputs = {"out": to_file("out"), "copy": copy.options(schema_registry=by_latest)}
    gateway.configure_job(topic.options(schema_registry=registry.url, stop_at_end=True), outputs)
    assert rows_read(gateway) == [avro.THEIR_JSON]
    assert deserialized(registry, copy, 1) == [avro.THEIR_AVRO]
    assert len(registry.schemas) == 1


@pytest.mark.parametrize(("schema", "value", "expected"), [("bytes", b"\1\2", "AQI="), ("string", "x", "x")])
def test_a_schema_that_is_no_record_is_the_column_value(gateway, registry, topic, schema, value, expected):
    produce(topic, serialized(registry, topic, {"type": schema}, [value]))
    configure_reading(gateway, topic, registry.url)
    assert rows_read(gateway) == [{"value": expected}]


def test_references_are_followed(gateway, registry, topic):
    def to(name):
        return {"name": name, "subject": f"{name}/ü", "version": 1}

    registry.add("Unit/ü", {"type": "enum", "name": "Unit", "symbols": ["kg"]})
    registry.add("Weight/ü", avro.record("Weight", unit="Unit"), references=[to("Unit")])
    number = registry.add("any", avro.record(net="Weight", unit="Unit"), references=[to("Weight"), to("Unit")])
    by_client = avro.record(unit="Unit")
    values = serialized(registry, topic, by_client, [{"unit": "kg"}], [SchemaReference(**to("Unit"))])
    produce(topic, [framed(number, b"\0\0"), *values])
    configure_reading(gateway, topic, registry.url)
    assert rows_read(gateway) == [{"net": {"unit": "kg"}, "unit": "kg"}, {"unit": "kg"}]


def produce_two_versions(registry, topic):
    old = serialized(registry, topic, IDS, numbered(1, 3000))
    new = serialized(registry, topic, NOTED, [{**row, "note": "n"} for row in numbered(1, 3000)])
    produce(topic, [new[n] if n >= 2000 or (n > 1500 and n % 2) else old[n] for n in range(3000)])
    registry.asked.clear()


def test_versions_that_alternate_keep_their_order_and_are_fetched_once(gateway, registry, topic):
    produce_two_versions(registry, topic)
    configure_reading(gateway, topic, registry.url, {"select": ["id", "offset"]}, metadata=["offset"])
    assert rows_read(gateway) == [{"id": n + 1, "offset": n} for n in range(3000)]
    assert registry.asked == ["GET /schemas/ids/1", "GET /schemas/ids/2"]


def test_many_versions_that_alternate_are_remarked_on_once(gateway, kafka, registry, topic):
    instant = {"type": "long", "logicalType": "timestamp-millis"}
    versions = [registry.add("any", avro.record(id="long", at=instant, **{f"v{n}": ["null", "int"]})) for n in range(6)]
    produce(topic, [framed(versions[n % 6], bytes([2 * (n % 60), 0, 0])) for n in range(600)])
    copy = kafka.topic()
    outputs = {"copy": copy.options(schema_registry=registry.url), "out": {**to_file("out"), "select": ["id"]}}
    gateway.configure_job(topic.options(schema_registry=registry.url, stop_at_end=True), outputs)
    assert rows_read(gateway) == [{"id": n % 60} for n in range(600)]
    assert deserialized(registry, copy, 600)[-1].keys() == {"id", "at", "v5"}
    assert gateway.log.count("machine id") == 1
    assert gateway.log.count("column v0 is available") == 1


def test_a_new_version_meets_the_jobs_columns(gateway, registry, topic):
    produce_two_versions(registry, topic)
    configure_reading(gateway, topic, registry.url, columns=NUMBERED, unmatched_attribute="fail")
    assert gateway.run() == 1
    assert "note" in gateway.log
    configure_reading(gateway, topic, registry.url, columns=NUMBERED)
    assert rows_read(gateway) == numbered(1, 3000)


def test_a_new_version_is_registered_on_the_way_out(gateway, kafka, registry, topic):
    produce(
        topic,
        [
            framed(registry.add("in", IDS), b"\2"),
            framed(registry.add("in", avro.record(id="long", n=["null", "int"])), b"\4\2\6"),
            framed(1, b"\6"),
        ],
    )
    copy = kafka.topic()
    source = topic.options(schema_registry=registry.url, stop_at_end=True)
    gateway.configure_job(source, {"out": copy.options(schema_registry=registry.url)})
    assert gateway.run() == 0
    assert sum(request.startswith("POST") for request in registry.asked) == 2
    assert deserialized(registry, copy, 3) == [{"id": 1}, {"id": 2, "n": 3}, {"id": 3}]


def test_a_given_schema_is_honoured_and_its_rejects_can_be_replayed(gateway, registry, topic):
    produce(topic, serialized(registry, topic, IDS, [{"id": 1}]))
    produce(topic, serialized(registry, topic, NOTED, [{"id": 300, "note": ""}, {"id": 3, "note": "n"}]))
    configure_reading(gateway, topic, registry.url, schema="tuple<int8 id, rstring note>")
    assert rows_read(gateway) == [{"id": 3, "note": "n"}]
    first, second = gateway.rejects()
    assert "has note, which is not optional" in first["reason"]
    assert second["column"] == "id"
    configure_reading(gateway, topic, registry.url, schema="tuple<int32 id, optional<rstring> note>")
    assert replay(gateway).startswith("2 replayed now")
    assert rows_in(gateway.folder / "out")[1:] == [{"id": 1, "note": None}, {"id": 300, "note": ""}]


def test_each_unreadable_message_is_a_reject_that_says_why(gateway, registry, topic):
    good = registry.add("a", IDS)
    faults = {
        b'{"id": 1}': "expected the magic byte 0",
        b"\0\0": "expected the magic byte 0",
        b"\1" + bytes(17): "by GUID",
        framed(99, b"\x0e"): "cannot get schema 99: HTTP 404: Schema 99 not found",
        framed(99, b"\x10"): "cannot get schema 99",
        framed(good, b"\x80"): "the data ends",
        framed(good, b"\2\2"): "written with another schema",
        framed(registry.add("b", "syntax", schemaType="PROTOBUF"), b""): "found PROTOBUF",
        framed(registry.add("c", avro.record("Link", next=["null", "Link"])), b"\0"): "Link is recursive",
    }
    produce(topic, [*faults, None, framed(good, b"\2")])
    produce(topic, [framed(good, b"\4")], headers={"__value_schema_id": b"\1" + bytes(16)})
    configure_reading(gateway, topic, registry.url)
    assert rows_read(gateway) == [{"id": 1}]
    for reject, reason in zip(gateway.rejects(), [*faults.values(), "__value_schema_id"], strict=True):
        assert reason in reject["reason"]
    assert registry.asked.count("GET /schemas/ids/99") == 1

    file = gateway.state / "main/rejects.jsonl"
    rejects = gateway.rejects()
    rejects[3]["header"] = json.dumps(IDS)
    file.write_bytes(as_lines(rejects))
    assert replay(gateway).startswith("1 replayed now")
    assert "without a header: the writer's schema" in gateway.command("rejects", "list", gateway.config, "main").stdout
    assert rows_in(gateway.folder / "out") == [{"id": 1}, {"id": 7}]


@pytest.mark.parametrize("side", ["source", "output"])
def test_an_outage_pauses_and_rejects_nothing(gateway, registry, topic, side):
    urls = f"http://{HOST}:{free_port()}, {registry.url}/"
    if side == "source":
        produce_two_versions(registry, topic)
        configure_reading(gateway, topic, urls, {"select": ["id"]})
    else:
        configure_writing(gateway, topic, urls, numbered(1, 3000))
    registry.outage = refusal(50001, "Error in the backend data store")
    gateway.start()
    wait_until(lambda: len(registry.asked) >= 2, "a second attempt")
    wait_until(lambda: "backend data store" in json.dumps(gateway.status()), "the cause in the status")
    registry.outage = None
    assert gateway.wait() == 0
    rows = rows_in(gateway.folder / "out") if side == "source" else deserialized(registry, topic, 3000)
    assert rows == numbered(1, 3000)
    assert gateway.rejects() == []


@pytest.mark.parametrize("shared", [False, True])
def test_a_version_that_comes_in_an_outage_survives_a_kill(gateway, kafka, registry, topic, shared):
    old, new, out = registry.add("a", IDS), registry.add("a", NOTED), kafka.topic()
    properties = {"session.timeout.ms": 6000} if shared else {}
    source = topic.options(schema_registry=registry.url, shared=shared, group=topic.name, properties=properties)
    gateway.configure_job(source, {"out": out.options()}, select=["id"])
    produce(topic, [framed(old, b"\2")])
    gateway.start()
    out.wait_for_rows(1)
    registry.outage = refusal(503, "Unavailable")
    produce(topic, [framed(old, b"\4"), framed(new, b"\0\6"), framed(old, b"\x08")])
    gateway.wait_for_log("cannot get schema 2")
    assert out.wait_for_rows(2) == numbered(1, 2)
    gateway.kill()
    registry.outage = None
    gateway.start()
    assert out.wait_for_rows(4) == numbered(1, 4)
    assert gateway.rejects() == []


def test_a_message_that_changes_the_version_can_end_a_wave(gateway, kafka, registry, topic):
    old, new, out = registry.add("a", IDS), registry.add("a", NOTED), kafka.topic()
    produce(topic, [framed(old, b"\2")])
    produce(topic, [framed(new, b"\0\4")], headers={WAVE_HEADER: "1"})
    produce(topic, [framed(old, b"\6")])
    source = topic.options(schema_registry=registry.url, stop_at_end=True)
    gateway.configure_job(source, {"out": out.options()}, mark_end_of_wave="window_punctuations")
    assert gateway.run() == 0
    assert [message.ends_wave for message in out.wait_for_messages(3)] == [False, True, True]


def test_a_wrong_url_fails_the_job_and_rejects_nothing(gateway, registry, topic):
    produce(topic, [framed(registry.add("a", IDS), b"\2")])
    configure_reading(gateway, topic, f"{registry.url}/wrong")
    assert gateway.run() == 1
    assert "check schema_registry.url" in gateway.log
    assert gateway.rejects() == []


def test_an_incompatible_schema_fails_the_job_with_the_registrys_reason(gateway, registry, topic):
    registry.add(f"{topic.name}-value", avro.record(other="int"))
    configure_writing(gateway, topic, registry.url, numbered(1, 1))
    assert gateway.run() == 1
    assert (
        "incompatible with the subject's earlier versions (HTTP 409: READER_FIELD_MISSING_DEFAULT_VALUE: id)"
        in gateway.log
    )
    assert topic.messages() == []


def test_without_registering_the_rows_must_fit_the_latest_version(gateway, registry, topic):
    configure_writing(
        gateway, topic, {"url": registry.url, "register": False, "subject": "s"}, [{"id": 1}, {"id": 2**31}]
    )
    assert gateway.run() == 1
    assert "set schema_registry.register" in gateway.log
    registry.add("s", avro.record(other=["null", "int"]))
    assert gateway.run() == 1
    assert "no field for column id" in gateway.log
    registry.add("s", avro.record(other=["int", "null"], id="int"))
    assert gateway.run() == 0
    assert deserialized(registry, topic, 1) == [{"other": None, "id": 1}]
    assert [reject["column"] for reject in gateway.rejects()] == ["id"]


def test_tls_and_a_password_are_used_and_probed(gateway, certificates, closing, topic):
    registry = closing(Registry(certificates.server_context(demands_certificate=True), "me:s3cret"))
    tls = {"ca_file": certificates.authority(), "certificate": certificates.identity("client")}

    def probe(**options):
        options = {"url": registry.url, "user_name": "me", "password": "s3cret", "tls": tls, **options}
        configure_writing(gateway, topic, options, numbered(1, 1))
        done = gateway.command("check", gateway.config, "--connect")
        assert "s3cret" not in done.stdout + done.stderr
        return done.returncode == 0, done.stdout + done.stderr

    for options, remedy in [({"password": "not-s3cret"}, "user_name and password"), ({"tls": False}, "tls.ca_file")]:
        passed, text = probe(**options)
        assert not passed
        assert f"schema_registry.{remedy}" in text
    assert probe()[0]
    assert registry.schemas == []
    assert gateway.run() == 0
    assert f"subject {topic.name}-value is at schema 1" in probe()[1]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"format": "avro"}, "so set schema_registry"),
        ({"format": "json", "schema_registry": "http://localhost"}, "applies only to avro"),
        ({"schema_registry": "localhost:8081"}, "starts with http://"),
        ({"schema_registry": "http://me:s3cret@localhost"}, "credentials belong in user_name and password"),
        ({"schema_registry": {"url": "http://localhost", "tls": True}}, "must start with https://"),
        ({"schema_registry": {"subject": "s"}}, "needs a url"),
    ],
)
def test_a_mistaken_option_is_named(gateway, options, complaint):
    gateway.configure_job(from_file("in"), {"out": {"type": "kafka", "brokers": "localhost", "topic": "t", **options}})
    said = gateway.command("check", gateway.config).stderr
    assert complaint in said
    assert "s3cret" not in said
