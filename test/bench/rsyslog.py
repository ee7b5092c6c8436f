"""rsyslog as a peer. It copies numbers as text, so it does less than wavegate."""

import contextlib
import os
import signal
import socket

from bench.endpoints import end_offsets, feed
from bench.measure import LONGEST_RUN, Cost, measure
from bench.workload import Workload
from services.ports import HOST, free_port
from support.kafka import Topic
from support.spl.types import Type, parse_type
from support.waiting import wait_until

SETTINGS = """\
global(workDirectory="{folder}")
module(load="imptcp")
module(load="omkafka")
template(name="row" type="list") {{
{template}
}}
ruleset(name="rows" queue.type="FixedArray" queue.size="100000" queue.dequeueBatchSize="4096"
        queue.timeoutEnqueue="600000") {{
    action(type="omkafka" broker=["{topic.address}"] topic="{topic.name}" template="row" partitions.auto="on"
           confParam=["enable.idempotence=true", "linger.ms=20", "queue.buffering.max.messages=2000000"])
}}
input(type="imptcp" address="{host}" port="{port}" supportOctetCountedFraming="off" ruleset="rows")
action(type="omfile" file="/dev/null")
"""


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


def connect(port: int) -> socket.socket | None:
    with contextlib.suppress(ConnectionRefusedError):
        return socket.create_connection((HOST, port))
    return None


def csv_to_kafka(workload: Workload, topic: Topic) -> Cost:
    folder, rows, port = workload.folder, workload.csv_file, free_port()
    settings, pid_file = folder / "rsyslog.conf", folder / "rsyslog.pid"
    template = json_template(parse_type(workload.shape.schema))
    settings.write_text(SETTINGS.format(folder=folder, template=template, topic=topic, host=HOST, port=port))

    def drive() -> None:
        with wait_until(lambda: connect(port), "rsyslog to listen") as peer:
            feed(peer, rows)
        wait_until(lambda: end_offsets(topic) >= workload.count, "rsyslog to deliver every row", LONGEST_RUN)
        os.kill(int(pid_file.read_text()), signal.SIGTERM)

    return measure(["/usr/sbin/rsyslogd", "-n", "-f", settings, "-i", pid_file], folder, drive=drive)
