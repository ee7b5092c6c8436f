"""rsyslog as a peer. It copies numbers as text, so it does less than wavegate."""

import uuid

from bench.measure import Cost
from bench.peers.servers import time_into_topic, time_out_of_topic
from bench.workload import Workload
from services.ports import HOST
from support.kafka import Topic
from support.spl.types import Type, parse_type

COMMON = """\
global(workDirectory="{folder}")
template(name="row" type="list") {{
{template}
}}
ruleset(name="rows" queue.type="FixedArray" queue.size="100000" queue.dequeueBatchSize="4096"
        queue.timeoutEnqueue="600000") {{
{actions}
}}
{source}
action(type="omfile" file="/dev/null")
"""
FROM_TCP = 'input(type="imptcp" address="{host}" port="{port}" supportOctetCountedFraming="off" ruleset="rows")'
TO_KAFKA = """\
action(type="omkafka" broker=["{topic.address}"] topic="{topic.name}" template="row" partitions.auto="on"
       confParam=["enable.idempotence=true", "linger.ms=20", "queue.buffering.max.messages=2000000"])"""
FROM_KAFKA = """\
input(type="imkafka" broker=["{topic.address}"] topic="{topic.name}" consumergroup="{group}" ruleset="rows"
      confParam=["auto.offset.reset=earliest", "queued.min.messages=10000000", "queued.max.messages.kbytes=2000000"])"""
TO_TCP = """\
set $.parsed = parse_json($rawmsg, "\\$!row");
action(type="omfwd" protocol="tcp" target="{host}" port="{port}" template="row")"""


def json_template(schema: Type) -> str:
    def constant(text: str) -> str:
        return 'constant(value="{}")'.format(text.replace('"', r"\""))

    parts, before = [], "{"
    for number, (name, member) in enumerate(zip(schema.names, schema.members, strict=True), 1):
        quote, escaping = ('"', ' format="json"') if member.kind in ("rstring", "timestamp") else ("", "")
        parts.append(constant(f'{before}"{name}":{quote}'))
        parts.append(f'property(name="rawmsg" field.number="{number}" field.delimiter="44"{escaping})')
        before = f"{quote},"
    return "\n".join([*parts, constant(before.removesuffix(",") + "}")])


def csv_template(schema: Type) -> str:
    return (
        'constant(value=",")'.join(f'property(name="$!row!{name}")' for name in schema.names) + r'constant(value="\n")'
    )


def command(workload: Workload, modules: list[str], **parts: str) -> list[object]:
    settings = workload.folder / "rsyslog.conf"
    loads = "".join(f'module(load="{module}")\n' for module in modules)
    settings.write_text(loads + COMMON.format(folder=workload.folder, **parts))
    return ["/usr/sbin/rsyslogd", "-n", "-f", settings, "-i", "NONE"]


def csv_to_kafka(workload: Workload, topic: Topic) -> Cost:
    def listening(port: int) -> list[object]:
        source, actions = FROM_TCP.format(host=HOST, port=port), TO_KAFKA.format(topic=topic)
        template = json_template(parse_type(workload.shape.schema))
        return command(workload, ["imptcp", "omkafka"], source=source, actions=actions, template=template)

    return time_into_topic(listening, workload, topic)


def kafka_to_csv(workload: Workload, topic: Topic) -> Cost:
    def connecting(port: int) -> list[object]:
        source, actions = FROM_KAFKA.format(topic=topic, group=uuid.uuid4()), TO_TCP.format(host=HOST, port=port)
        template = csv_template(parse_type(workload.shape.schema))
        return command(workload, ["imkafka"], source=source, actions=actions, template=template)

    return time_out_of_topic(connecting, workload)
