"""TLS on a Streams link, against Python's ssl module and real certificates."""

import contextlib
import socket
import ssl
import zlib
from random import Random

import pytest

from services.ports import HOST, free_port
from support.certificates import PASSWORD, password_of
from support.spl.binary import decode_records
from support.streams import FINAL, WINDOW
from support.waiting import wait_until

SCHEMA = "tuple<int64 id,rstring note>"
ROWS = [{"id": number, "note": "x" * 9000 * number} for number in range(12)]
VERSIONS = [pytest.param(ssl.TLSVersion.TLSv1_2, id="1.2"), pytest.param(ssl.TLSVersion.TLSv1_3, id="1.3")]


def trusting(certificates, **more):
    return {"ca_file": certificates.authority(), **more}


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("confirm", [False, True], ids=["plain", "handshake"])
@pytest.mark.parametrize("role", ["server", "client"])
def test_rows_pass_both_ways_with_client_certificates(
    gateway, certificates, tcp_sink, tcp_source, role, confirm, version
):
    is_server = role == "server"
    context = (
        certificates.server_context(demands_certificate=True) if is_server else certificates.client_context("client")
    )
    context.maximum_version = version
    tls = trusting(certificates, certificate=certificates.identity("client" if is_server else "server"))
    sender, receiver = (
        make(SCHEMA, role=role, confirm_wire_format=confirm, tls=context) for make in (tcp_sink, tcp_source)
    )
    gateway.configure_job(sender.options(tls=tls), {"out": receiver.options(tls=tls, send_final_punctuation=True)})
    gateway.start()
    sender.send(ROWS)
    sender.finish()
    assert gateway.wait() == 0
    assert receiver.wait_until_disconnected() == [*ROWS, FINAL]
    assert "link break" not in gateway.log


def test_rows_that_arrive_with_the_closing_alert_are_kept(relay, gateway, certificates, tcp_sink):
    sender = tcp_sink(SCHEMA, tls=certificates.server_context())
    receiver = relay(sender, tls=trusting(certificates))
    peer = sender.connect()
    peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)
    sender.send([ROWS[0], FINAL])
    peer.setblocking(False)
    with contextlib.suppress(OSError):  # The answer is missing, unless the cork's 200 ms have run out.
        peer.unwrap()
    peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 0)
    assert gateway.wait() == 0
    assert receiver.wait_until_disconnected() == ROWS[:1]


@pytest.mark.parametrize(
    ("identity", "tls", "complaint"),
    [
        ("stranger", {}, "not trusted .* tls.ca_file"),
        ("server", {"ca_file": None}, "not trusted"),
        ("expired", {}, "has expired"),
        ("elsewhere", {}, "for another host than 127.0.0.1"),
        ("server", {"server_name": "elsewhere.example"}, "for another host than elsewhere.example"),
    ],
)
def test_a_server_that_cannot_be_verified_says_why(gateway, certificates, tcp_source, identity, tls, complaint):
    receiver = tcp_source(SCHEMA, tls=certificates.server_context(identity))
    tls = {name: value for name, value in trusting(certificates, **tls).items() if value} or True
    deliver_later(gateway, receiver.options(tls=tls))
    assert gateway.wait() == 1
    gateway.wait_for_log(complaint)
    assert not receiver.connections


def deliver_later(gateway, output):
    """Starts a job whose source waits, so that only the output can end it."""
    gateway.configure_job({"type": "streams", "listen": f"{HOST}:{free_port()}", "schema": SCHEMA}, {"out": output})
    gateway.start()


@pytest.mark.parametrize("kind", ["pem", "jks", "legacy-p12"])
def test_each_kind_of_store_and_a_server_name(deliver, gateway, certificates, tcp_source, kind):
    if kind == "pem":
        files = {"certificate": certificates.identity("client").with_suffix(".crt"), "password": PASSWORD}
        tls = trusting(certificates, key=certificates.encrypted_key("client"), **files)
    else:
        files = {"ca_file": certificates.trust_store(kind), "certificate": certificates.key_store(kind)}
        tls = {**files, "password": password_of(kind)}
    receiver = tcp_source(SCHEMA, tls=certificates.server_context("elsewhere", demands_certificate=True))
    deliver(SCHEMA, ROWS[:2], receiver.options(tls={**tls, "server_name": "elsewhere.example"}))
    assert gateway.wait() == 0
    assert receiver.wait_until_disconnected() == ROWS[:2]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(("identity", "complaint"), [(None, "demands a client cert"), ("stranger", "does not accept")])
def test_no_row_is_lost_to_a_server_that_refuses_our_certificate(
    gateway, certificates, tcp_sink, tcp_source, version, identity, complaint
):
    context = certificates.server_context(demands_certificate=True)
    context.maximum_version = version
    sender, receiver = tcp_sink(SCHEMA), tcp_source(SCHEMA, tls=context, listening=False)

    def configure(name):
        tls = trusting(certificates, **({"certificate": certificates.identity(name)} if name else {}))
        gateway.configure_job(sender.options(), {"out": receiver.options(tls=tls, retry_interval=1)})

    configure(identity)
    gateway.start()
    sender.send([ROWS[0], FINAL])
    sender.close()
    gateway.wait_for_log("sent its final")
    receiver.listen()
    assert gateway.wait() == 1
    assert complaint in gateway.log

    configure("client")
    assert gateway.run() == 0
    assert receiver.wait_until_disconnected() == ROWS[:1]


def test_a_listener_turns_wrong_peers_away_and_takes_the_right_one(relay, gateway, certificates, tcp_sink):
    sender = tcp_sink(SCHEMA, role="client")
    receiver = relay(sender, tls=trusting(certificates, certificate=certificates.identity("server")))
    for context, complaint in [
        (None, "something other than TLS"),
        (certificates.client_context(), "has no client certificate"),
        (certificates.client_context("stranger"), "not trusted"),
    ]:
        sender.tls = context
        with contextlib.suppress(OSError):  # It may have been turned away already.
            sender.send(ROWS[:1])
        gateway.wait_for_log(f"turned a peer away .*{complaint}")
        sender.disconnect()
    sender.tls = certificates.client_context("client")
    sender.send(ROWS[1:2])
    sender.finish()
    assert gateway.wait() == 0
    assert receiver.wait_until_disconnected() == ROWS[1:2]


def test_check_says_what_is_wrong_with_a_file(gateway, certificates):
    client, junk = certificates.identity("client"), gateway.folder / "junk"
    junk.write_text("no certificate")
    wrong = {"password": "not-the-secret"}
    for tls, complaint in [
        ({"ca_file": certificates.trust_store("jks"), **wrong}, "password is wrong for this JKS"),
        ({"ca_file": certificates.trust_store("legacy-p12"), **wrong}, "password is wrong for this PKCS#12"),
        ({"certificate": certificates.key_store("legacy-p12")}, "needs a password"),
        ({"certificate": certificates.key_store("jks")}, "needs a password"),
        ({"certificate": client, "key": certificates.encrypted_key("client"), **wrong}, "password is wrong"),
        ({"certificate": client, "key": certificates.identity("server")}, "no certificate that belongs"),
        ({"certificate": client.with_suffix(".crt")}, "holds no private key"),
        ({"ca_file": client.with_suffix(".key")}, "holds no certificate"),
        ({"ca_file": junk}, "expected PEM, DER, PKCS#12 or JKS"),
        ({"ca_file": "absent.pem"}, "No such file"),
    ]:
        link = {"type": "streams", "host": HOST, "port": 1, "schema": SCHEMA}
        gateway.configure_job({**link, "tls": tls}, {"out": link})
        result = gateway.command("check", gateway.config)
        assert result.returncode == 78
        assert complaint in result.stderr
        assert "secret" not in result.stderr


@pytest.fixture(params=["tls", "gzip", "tls-gzip"])
def stalled(request, gateway, deliver, certificates, tcp_source):
    """A receiver that is not reading, in the middle of a wave. Returns it, the wave, and how to decode its bytes."""
    noise = Random(1)
    wave = [{"id": number, "note": noise.randbytes(5003).hex()} for number in range(1200)]
    has_tls, has_gzip = "tls" in request.param, "gzip" in request.param
    receiver = tcp_source(SCHEMA, decodes=False, tls=certificates.server_context() if has_tls else None)
    receiver.pause()
    output = receiver.options(tls=trusting(certificates) if has_tls else None, compression="gzip" if has_gzip else None)
    deliver(SCHEMA, [*wave, WINDOW], output, mark_end_of_wave="window_punctuations")
    wait_until(lambda: receiver.connections and receiver.has_unread(), "the wave to begin")
    return receiver, wave, lambda data: decode_records(receiver.schema, zlib.decompress(data, 31) if has_gzip else data)


def test_a_stop_ends_between_tuples_and_the_wave_is_sent_again(gateway, stalled):
    receiver, wave, decode = stalled
    assert gateway.stop() == 0
    receiver.resume()
    rows, partial = decode(receiver.wait_for_data())
    assert not partial
    assert 0 < len(rows) < len(wave)
    assert rows == wave[: len(rows)]

    assert gateway.run() == 0
    wait_until(lambda: len(receiver.connections) == 2, "the second connection")
    assert decode(receiver.wait_for_data()) == (wave, b"")


def test_after_a_break_the_wave_is_sent_whole_in_a_new_stream(gateway, stalled):
    receiver, wave, decode = stalled
    receiver.disconnect()
    gateway.wait_for_log("link break 1 .* rows will be resent")
    receiver.resume()
    assert gateway.wait() == 0
    wait_until(lambda: len(receiver.connections) == 2, "the second connection")
    assert decode(receiver.wait_for_data()) == (wave, b"")
