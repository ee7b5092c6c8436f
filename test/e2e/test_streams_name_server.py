"""Finding a Streams operator by name: over HTTPS, over HTTP, and with a command."""

import json
import socket
import sys

import pytest

from services.ports import HOST
from support.certificates import password_of
from support.name_server import PASSWORD, PATH, NameServer
from support.waiting import wait_until

SCHEMA = "tuple<int64 id>"
ROWS = [{"id": 1}, {"id": 2}]


@pytest.fixture
def name_server(closing):
    return lambda tls=None: closing(NameServer(tls))


@pytest.fixture
def look_up(relay, tcp_sink):
    """Starts a job whose source is found by name. Returns its two far ends, after `prepare(sender)`."""

    def start(server_options, prepare=lambda sender: None, connection_name="feed", **options):
        sender = tcp_sink(SCHEMA)
        prepare(sender)
        by_name = {"host": None, "port": None, "connection_name": connection_name, "name_server": server_options}
        return sender, relay(sender, retry_interval=1, **by_name, **options)

    return start


def assert_rows_pass(gateway, sender, receiver):
    sender.send(ROWS)
    sender.finish()
    assert gateway.wait() == 0
    assert receiver.wait_until_disconnected()[-2:] == ROWS


@pytest.mark.parametrize("kind", ["pem", "p12", "legacy-p12", "jks"])
def test_https_with_each_kind_of_store(gateway, certificates, name_server, look_up, kind):
    server = name_server(certificates.server_context(demands_certificate=True))
    stores = {"keystore_file": certificates.authority(), "client_certificate": certificates.identity("client")}
    if kind != "pem":
        stores = {"keystore_file": certificates.trust_store(kind), "client_certificate": certificates.key_store(kind)}
        stores |= dict.fromkeys(["keystore_password", "certificate_password"], password_of(kind))
    ends = look_up(server.options(client_authentication=True, **stores), lambda sender: server.register(sender.port))
    assert_rows_pass(gateway, *ends)


def test_a_name_is_awaited_and_found_again_after_a_move(gateway, name_server, look_up, tcp_sink):
    server = name_server()
    sender, receiver = look_up(server.options())
    gateway.wait_for_log("Default/feed: .*not registered yet.*will try again")
    server.register(sender.port)
    sender.send([{"id": 0}])
    receiver.wait_for_rows(1)

    moved = tcp_sink(SCHEMA)
    server.register(moved.port)
    sender.close()
    assert_rows_pass(gateway, moved, receiver)


def test_the_path_is_a_template_and_names_stay_names(gateway, name_server, look_up):
    server, path = name_server(), "/ns/a%2F..%2Fb%20%C3%A9?name=x%26y%3D%7Bscope%7D%23"

    def register(sender):
        server.replies[path] = 200, f"localhost:{sender.port}\r\n".encode()

    options = server.options(path="/ns/{scope}?name={name}")
    assert_rows_pass(gateway, *look_up(options, register, "x&y={scope}#", application_scope="a/../b é"))
    assert server.asked == [path]


@pytest.mark.parametrize(
    ("identity", "options", "complaint"),
    [
        ("server", {"password": PASSWORD + "x"}, "user name or password is wrong"),
        ("stranger", {}, "not trusted .* name_server.keystore_file"),
        ("expired", {}, "has expired"),
        ("elsewhere", {}, "for another host than 127.0.0.1"),
        ("server", {"server_name": "elsewhere.example"}, "for another host than elsewhere.example"),
        ("elsewhere", {"server_name": "elsewhere.example"}, "not registered yet"),
    ],
)
def test_each_failure_says_so(gateway, certificates, name_server, look_up, identity, options, complaint):
    server = name_server(certificates.server_context(identity))
    look_up(server.options(keystore_file=certificates.authority(), **options), retry_connection=False)
    assert gateway.wait() == 1
    gateway.wait_for_log(complaint)
    assert PASSWORD not in gateway.log


@pytest.mark.parametrize(
    ("reply", "complaint"),
    [
        ((200, b"<html>Log in</html>"), "expected HOST:PORT, or JSON"),
        ((200, b" " * 100_000), "over the limit"),
        ((302, b""), "redirects"),
    ],
    ids=["page", "huge", "redirect"],
)
def test_a_reply_that_is_no_address_fails_the_job_at_once(gateway, name_server, look_up, reply, complaint):
    server = name_server()
    server.replies[PATH] = reply
    look_up(server.options())
    assert gateway.wait() == 1
    assert complaint in gateway.log
    assert server.asked == [PATH]


def test_a_server_that_is_silent_or_gone_is_tried_again(gateway, closing, look_up):
    silent = closing(socket.create_server((HOST, 0)))
    look_up({"host": HOST, "port": silent.getsockname()[1], "timeout": "200ms"})
    gateway.wait_for_log("timed out.*will try again")
    silent.close()
    gateway.wait_for_log("Connection refused; will try again")
    assert gateway.stop() == 0


def test_a_command_gets_its_arguments_as_they_are_and_is_tried_again(gateway, look_up):
    name = "a b; $(touch shell-ran)"
    sender, receiver = look_up({"command": ["cat", "{scope}-{name}"]}, connection_name=name)
    gateway.wait_for_log("cat: exited with status 1: cat: .*will try again")
    (gateway.folder / f"Default-{name}").write_text(f'{{"canonicalName": "{HOST}","port": {sender.port}}}\n')
    assert_rows_pass(gateway, sender, receiver)
    assert not (gateway.folder / "shell-ran").exists()


@pytest.mark.parametrize("ending", ["timeout", "stop"])
def test_a_command_that_hangs_is_killed(gateway, look_up, ending):
    script = "import os, time; os.symlink(f'/proc/{os.getpid()}', 'process'); time.sleep(600)"
    timeout = 2 if ending == "timeout" else 600
    look_up({"command": [sys.executable, "-S", "-c", script], "timeout": timeout}, retry_connection=False)
    if ending == "stop":
        wait_until((gateway.folder / "process").is_symlink, "the command to start")
        assert gateway.stop() == 0
    else:
        assert gateway.wait() == 1
        assert "did not end within 2 s" in gateway.log
    assert not (gateway.folder / "process").exists()


def test_a_command_that_does_not_exist_fails_the_job(gateway, look_up):
    look_up({"command": ["./absent", "--password", "hunter2"]})
    assert gateway.wait() == 1
    assert "./absent: cannot be run: No such file" in gateway.log
    assert "hunter2" not in gateway.log


@pytest.mark.parametrize(("told", "shown"), [({}, "as::Configured"), ({"applicationName": "as::Told"}, "as::Told")])
def test_status_shows_the_application_name(gateway, name_server, look_up, told, shown):
    server = name_server()

    def register(sender):
        server.replies[PATH] = 200, json.dumps({"canonicalName": HOST, "port": sender.port, **told}).encode()

    look_up(server.options(), register, application_name="as::Configured")
    gateway.wait_for_log("source: connected to")
    assert f'"{shown}"' in gateway.command("status", gateway.config, "--json").stdout
