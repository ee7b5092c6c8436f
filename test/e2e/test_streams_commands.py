"""`describe` and `spl`: from an endpoint's address to a running job, and from a job to its operators."""

import json
import re

import pytest

from services.ports import HOST, free_port
from support.certificates import password_of
from support.sockets import in_background
from support.spl import handshake
from support.spl.types import parse_type
from support.vectors import VECTORS, needs_vectors
from support.waiting import wait_until

SCHEMA = "tuple<int64 id,rstring null,map<rstring,int8> $m>"
ROWS = [{"id": 1, "null": "a", "$m": {"k": 2}}]


def describe(gateway, operator, *flags):
    """Saves what `describe` prints as the configuration. The operator serves until it is refused, or TLS fails."""

    def serve():
        while serving and not operator.refusals:
            operator.try_to_connect()

    serving = True
    thread = in_background(serve)
    result = gateway.command("describe", f"{HOST}:{operator.port}", *flags)
    serving = result.returncode == 0
    thread.join()
    gateway.configure(result.stdout)
    return result


@pytest.mark.parametrize("has_tls", [False, True], ids=["plain", "tls"])
def test_the_described_job_runs(gateway, certificates, tcp_sink, has_tls):
    context = certificates.server_context(demands_certificate=True) if has_tls else None
    sender, flags = tcp_sink(SCHEMA, confirm_wire_format=True, has_delay_field=True, tls=context), []
    if has_tls:
        (gateway.folder / "password").write_text(password_of("jks") + "\n")
        stores = ["--ca-file", certificates.trust_store("jks"), "--certificate", certificates.key_store("jks")]
        flags = [*stores, "--password-file", "password"]
    result = describe(gateway, sender, *flags)
    assert result.returncode == 0
    assert sender.peer is None
    assert password_of("jks") not in result.stdout
    assert re.findall(r'- "(.*)"', result.stdout) == list(ROWS[0])

    gateway.start()
    sender.send(ROWS)
    sender.finish()
    assert gateway.wait() == 0
    assert [json.loads(line) for line in (gateway.folder / "rows.jsonl").read_text().splitlines()] == ROWS


@needs_vectors
@pytest.mark.parametrize("name", ["sink-basic", "source-basic", "sink-all-types", "sink-csv-options"])
def test_check_accepts_the_job_for_each_captured_offer(gateway, tcp_sink, name):
    sender = tcp_sink(SCHEMA, confirm_wire_format=True)
    sender.offer = (VECTORS / f"handshake/offer-{name}.bin").read_bytes()[12:]
    schema = (VECTORS / ("25-all-types" if "all" in name else "01-basic") / "schema.spl").read_text().strip()
    assert str(parse_type(schema)) in describe(gateway, sender).stdout
    assert gateway.command("check", gateway.config).returncode == 0


@pytest.mark.parametrize(
    ("schema", "name"), [("tuple<rstring s>", "line"), ("tuple<blob b>", "block"), ("tuple<int8 n>", "txt")]
)
def test_check_accepts_the_job_for_each_format(gateway, tcp_sink, schema, name):
    sender = tcp_sink(schema, confirm_wire_format=True)
    sender.offer = handshake.document(sender.schema, False, format=f"streams_{name}")
    assert f'format: "{name}"' in describe(gateway, sender).stdout
    assert gateway.command("check", gateway.config).returncode == 0


def test_an_offer_cannot_put_a_reference_into_the_job(gateway, tcp_sink):
    sender = tcp_sink("tuple<xml x>", confirm_wire_format=True)
    sender.offer = sender.offer.replace(b'type="xml"', b'type="xml&lt;&quot;${file:absent}&quot;&gt;"')
    assert "$${file:absent}" in describe(gateway, sender).stdout
    assert gateway.command("check", gateway.config).returncode == 0


def test_describe_says_why_it_cannot(gateway, certificates, tcp_sink):
    assert gateway.command("describe", "no-port").returncode == 64
    refused = gateway.command("describe", f"{HOST}:{free_port()}")
    untrusted = describe(
        gateway, tcp_sink(SCHEMA, confirm_wire_format=True, tls=certificates.server_context()), "--tls"
    )
    for result, complaint in [(refused, "Connection refused"), (untrusted, "not trusted")]:
        assert (result.returncode, result.stdout) == (1, "")
        assert complaint in result.stderr


def invocations(gateway):
    """Each operator's first line, and its parameters."""
    result = gateway.command("spl", gateway.config)
    assert result.returncode == 0
    found = re.findall(r"^([^/\n].*)\n\{\n    param\n((?: .*\n)+)\}", result.stdout, re.MULTILINE)
    return {head: dict(re.findall(r"(\w+): (.*?);(?: //.*)?\n", body)) for head, body in found}


def test_spl_prints_the_operator_at_each_far_end(gateway, certificates):
    tls = {"ca_file": certificates.authority(), "certificate": certificates.identity("client")}
    source = {"type": "streams", "host": HOST, "port": 7001, "schema": "tuple<int64 id,rstring s>", "tls": tls}
    by_name = {"connection_name": "feed", "name_server": {"command": "true"}}
    outputs = {
        "as-text": {"type": "streams", "listen": "127.0.0.1:7002", "format": "csv", "separator": ";"},
        "named": {"type": "streams", **by_name, "compression": "gzip", "select": ["id"]},
    }
    gateway.configure_job(source, outputs)
    always = {"reconnectionPolicy": "InfiniteRetry"}
    receiving = {**always, "confirmWireFormat": "true", "parsing": "permissive"}
    assert invocations(gateway) == {
        "() as ToMain = TCPSink(Input)": {
            "role": "server",
            "port": "7001u",
            "format": "bin",
            "writePunctuations": "true",
            "sslProtocol": '"TLSv1.2"',
            "sslCertificateFile": '"operator.pem"',
            "sslCertificateAuthorityFile": '"authority.pem"',
            "sslAuthenticateClient": '"require"',
            **always,
            "retryFailedSends": "true",
            "flush": "1u",
        },
        "stream<tuple<int64 id,rstring s>> FromMainAsText = TCPSource()": {
            "role": "client",
            "address": '"127.0.0.1"',
            "port": "7002u",
            "format": "csv",
            "separator": '";"',
            **receiving,
        },
        "stream<tuple<int64 id>> FromMainNamed = TCPSource()": {
            "role": "server",
            "name": '"feed"',
            "format": "bin",
            "readPunctuations": "true",
            "compression": "gzip",
            **receiving,
        },
    }


@pytest.mark.parametrize(("schema", "finding"), [(SCHEMA, "in format bin"), ("tuple<int8 id>", "not the configured")])
def test_check_connect_judges_the_offer_and_moves_no_data(gateway, tcp_sink, tcp_source, schema, finding):
    offering, silent = tcp_source(SCHEMA, confirm_wire_format=True), tcp_source(SCHEMA)
    source = tcp_sink(SCHEMA, role="client").options()
    gateway.configure_job(source, {"a": offering.options(schema=schema), "b": silent.options()})
    result = gateway.command("check", gateway.config, "--connect")
    assert (result.returncode == 0) == (schema == SCHEMA)
    for expected in (finding, "can listen on", "not dialed"):
        assert expected in result.stdout + result.stderr
    assert wait_until(lambda: offering.refusals, "the refusal")
    assert not offering.connections + silent.connections
