"""Status, tap, metrics, health, the page and the log: how an operator learns what the service is doing."""

import json
import os
import re
import socket
import stat
import subprocess
import urllib.error
import urllib.request

import pytest

from services.ports import HOST, free_port
from support.browser import Browser
from support.feeds import NUMBERED, numbered
from support.gateway import JOB, ROOT
from support.streams import WINDOW
from support.waiting import PATIENCE, wait_until

TRADE = "tuple<int64 id, rstring note, tuple<rstring city> address, float64 price>"
MARKER = "hunter2-MARKER"


def trade(number, note="fine"):
    return {"id": number, "note": note, "address": {"city": "Oslo"}, "price": 1.5}


class Admin:
    """A gateway's `admin_listen`."""

    def __init__(self, gateway):
        self.gateway = gateway
        self.port = free_port()
        self.url = f"http://{HOST}:{self.port}"

    def configure(self, source, outputs, top=None, **job):
        jobs = {JOB: {"source": source, "outputs": outputs, **job}}
        self.gateway.configure({"admin_listen": f"{HOST}:{self.port}", "jobs": jobs, **(top or {})})

    def start(self, *arguments, **options):
        self.configure(*arguments, **options)
        self.gateway.start("--service")
        self.gateway.status()

    def get(self, path, method="GET"):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            response = opener.open(urllib.request.Request(self.url + path, method=method), timeout=PATIENCE)
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            return response.status, response.read().decode()

    def metrics(self):
        text = self.get("/metrics")[1]
        checked = subprocess.run(
            ["promtool", "check", "metrics"], input=text, text=True, capture_output=True, check=False
        )
        assert checked.returncode == 0, checked.stderr
        return {name: float(value) for name, value in re.findall(r"^wavegate_(\S+) (\S+)$", text, re.MULTILINE)}


@pytest.fixture
def admin(gateway):
    return Admin(gateway)


@pytest.fixture
def busy_job(admin, tcp_sink, tcp_source):
    """Has delivered two rows, filtered one and rejected one, and has two in an open wave."""
    sender, receiver = tcp_sink(TRADE), tcp_source("tuple<int64 id, rstring city, decimal128 code>")
    output = receiver.options(
        constraint="id <> 2", derive={"code": "StringToDecimal(note)"}, select=["id", "city", "code"]
    )
    source = sender.options()
    admin.start(source, {"out": output}, select=["note", "id", "address.city"], mark_end_of_wave="window_punctuations")
    sender.send([trade(1, "1"), trade(2), trade(3, MARKER), trade(4, "4"), WINDOW, trade(5, "5"), trade(6, "6")])
    admin.gateway.wait_for_status(lambda job: job["waves"]["commits"] and job["waves"]["open_rows"] == 2)
    return sender


def test_status_accounts_for_every_row(gateway, busy_job):
    job = gateway.wait_for_status(lambda job: job["outputs"][0]["rows_per_second"])
    [output] = job["outputs"]
    assert [output[name] for name in ("read", "delivered", "filtered", "rejected", "pending")] == [6, 2, 1, 1, 2]
    assert (sum(output["rows_by_second"]), output["position"]["rows"]) == (2, 4)
    assert [(commit["rows"], commit["waves"]) for commit in job["waves"]["recent"]] == [(4, 1)]
    assert [column["name"] for column in job["columns"] if column["new"]] == ["price"]
    assert job["source"]["details"]["journal"]["seconds_left"] > 0

    text = gateway.command("status", gateway.config).stdout
    for expected in (
        ": healthy\n",
        f"link connected with {HOST}:{busy_job.port}",
        "the open wave has 2 rows",
        "6 read = 2 delivered + 1 filtered + 1 rejected + 2 pending",
        "rejected 1, output out, column code: ",
        "not selected: price",
    ):
        assert expected in text


def test_metrics_and_alert_rules_pass_promtool_and_agree(admin, busy_job):
    metrics = admin.metrics()
    assert metrics[f'output_delivered_rows_total{{job_name="{JOB}",output="out"}}'] == 2
    assert metrics[f'output_pending_rows{{job_name="{JOB}",output="out"}}'] == 2
    assert metrics[f'source_events_total{{job_name="{JOB}",event="breaks"}}'] == 0
    assert metrics[f'job_healthy{{job_name="{JOB}"}}'] == metrics["last_reload_successful"] == 1

    rules = ROOT / "conf/alerts.yml"
    subprocess.run(["promtool", "check", "rules", rules], check=True)
    declared = re.findall(r"# TYPE (\w+)", admin.get("/metrics")[1])
    assert set(re.findall(r"wavegate_\w+", rules.read_text())) <= set(declared)


def test_a_hung_output_is_named_while_status_still_answers(gateway, admin, kafka, proxy, tcp_sink):
    sender, topic = tcp_sink(NUMBERED), kafka.topic()
    admin.start(sender.options(), {"out": topic.options(brokers=proxy.address)})
    sender.send([{"id": 1}])
    gateway.wait_for_status(lambda job: job["waves"]["commits"])
    assert admin.get("/healthz") == (200, "ok\n")

    proxy.stall()
    sender.send([{"id": 2}])
    wait_until(lambda: admin.get("/healthz")[0] == 503, "the job to be unhealthy", longest_pause=1)
    assert admin.get("/healthz")[1].startswith(f"job {JOB}: output out: ")
    assert "PROBLEM: output out: " in gateway.command("status", gateway.config).stdout
    assert admin.metrics()[f'output_healthy{{job_name="{JOB}",output="out"}}'] == 0

    proxy.resume()
    topic.wait_for_rows(2)
    wait_until(lambda: admin.get("/healthz")[0] == 200, "the job to be healthy")


def test_health_tells_an_idle_topic_from_a_silent_broker(gateway, admin, kafka, proxy, tcp_source):
    admin.start(kafka.topic().options(brokers=proxy.address, schema=NUMBERED), {"out": tcp_source(NUMBERED).options()})
    job = gateway.wait_for_status(lambda job: job["source"]["details"].get("poll_age_seconds") and "problem" not in job)
    assert job["source"]["details"]["lag"] == 0
    proxy.stall()
    wait_until(lambda: admin.get("/healthz")[0] == 503, "the job to be unhealthy", longest_pause=1)
    assert admin.get("/healthz")[1].startswith(f"job {JOB}: source: ")


def test_a_missing_peer_is_a_problem(gateway, tcp_sink, tcp_source):
    sender = tcp_sink(NUMBERED, listening=False)
    gateway.configure_job(sender.options(), {"out": tcp_source(NUMBERED).options()})
    gateway.start()
    job = gateway.wait_for_status(lambda job: "refused" in job.get("problem", ""))
    assert job["problem"].startswith(f"source: not connected to {HOST}:{sender.port}")


def test_no_secret_reaches_the_log_the_status_or_the_web(gateway, admin, kafka):
    gateway.environment["SECRET"] = MARKER
    name_server = {"host": HOST, "port": free_port(), "user_name": "u", "password": "${env:SECRET}"}
    source = {"type": "streams", "connection_name": "trades", "name_server": name_server}
    url = f"postgresql://u:${{env:SECRET}}@{HOST}:{free_port()}/db"
    outputs = {"table": {"type": "sql", "url": url, "table": "t"}, "out": kafka.topic().options()}
    admin.start(source, outputs, top={"log_level": "debug"})
    gateway.wait_for_status(lambda job: "onnect" in job["source"].get("problem", "").partition(": ")[2])
    gateway.wait_for_status(lambda job: "last_error" in job["outputs"][0])
    outputs["out"]["properties"] = {"linger.ms": "${env:SECRET}"}
    admin.configure(source, outputs, top={"log_level": "debug"})
    refusal = gateway.reload()
    assert refusal.returncode == 78

    said = [admin.get(path)[1] for path in ("/", "/status.json", "/metrics", "/healthz")]
    said += [gateway.command("status", gateway.config, *flag).stdout for flag in ([], ["--json"])]
    assert "debug: " in gateway.log
    assert MARKER not in "".join([*said, refusal.stderr, gateway.log])


def test_no_secret_of_a_login_or_a_url_is_shown(gateway, admin, kafka):
    gateway.environment["SECRET"] = MARKER
    secret, nowhere, topic = "${env:SECRET}", f"{HOST}:{free_port()}", kafka.topic()
    login = {"user_name": "u", "password": secret}
    granted = {"mechanism": "OAUTHBEARER", "token_url": f"http://{nowhere}", "client_id": "u", "client_secret": secret}
    registry = {"url": f"http://{nowhere}", **login}
    talkative = {"debug": "security,broker,protocol,conf"}
    logins = [{"mechanism": "PLAIN", **login}, {"mechanism": "OAUTHBEARER", "token": secret}, granted]
    urls = [
        f"postgresql://{nowhere}/db?password={secret}",
        f"jdbc:postgresql://{nowhere}/db?user=u&password={secret}",
        f"jdbc:mariadb://{nowhere}/db?user=u&password={secret}",
        f"odbc:DRIVER=Missing;UID=u;PWD={{a;{secret}}}",
    ]
    outputs = [topic.options(sasl=sasl, properties=talkative) for sasl in logins]
    outputs += [{"type": "sql", "url": url, "table": "t"} for url in urls]
    hive = {"url": f"jdbc:hive2://{nowhere}/db;user=u;password={secret}"}
    outputs += [{"type": "hadoop", "url": f"http://{nowhere}", "path": "out", "hive": hive}]
    outputs += [topic.options(schema_registry=registry)]
    topic.produce(numbered(1, 1))
    source = topic.options(schema=NUMBERED)
    jobs = {f"job{n}": {"source": source, "outputs": {"out": output}} for n, output in enumerate(outputs)}
    top = {"admin_listen": f"{HOST}:{admin.port}", "log_level": "debug"}
    gateway.configure({**top, "jobs": jobs})
    gateway.start("--service")
    wait_until(lambda: all("last_error" in job["outputs"][0] for job in gateway.status()["jobs"]), "every error")

    runs = [gateway.command("check", gateway.config, "--connect"), gateway.command("status", gateway.config)]
    for mistaken in [
        topic.options(schema_registry=f"http://u:{secret}@{nowhere}"),
        topic.options(brokers=f"u:{secret}@{nowhere}"),
        topic.options(sasl=f"u:{secret}"),
        topic.options(sasl={"mechanism": "PLAIN", "user_name": "u", "password": [secret]}),
        {"type": "sql", "url": f"postgresql://u:a@{secret}@{nowhere}/db", "table": "t"},
        {"type": "sql", "url": f"postgresql://u:1/{secret}@{nowhere}/db", "table": "t"},
        {"type": "sql", "url": f"jdbc:mariadb://{nowhere}/db;password={secret}", "table": "t"},
        {"type": "sql", "url": f"jdbc:postgresql://{nowhere}/db;password={secret}", "table": "t"},
        {"type": "hadoop", "url": f"http://u:{secret}@{nowhere}", "path": "out"},
        {"type": "hadoop", "url": f"http://{nowhere}", "path": "out", "hive": f"jdbc:hive2://u:{secret}@{nowhere}"},
    ]:
        gateway.configure({**top, "jobs": {JOB: {"source": source, "outputs": {"out": mistaken}}}})
        runs.append(gateway.command("check", gateway.config))
        assert (runs[-1].returncode, MARKER in runs[-1].stderr) == (78, False), mistaken
    said = [admin.get(path)[1] for path in ("/status.json", "/metrics", "/healthz")]
    unopened = topic.options(schema=NUMBERED, brokers=nowhere)  # An output that failed during the stop would give 1.
    renamed = {f"new-{name}": {**job, "source": unopened} for name, job in jobs.items()}
    gateway.configure({**top, "jobs": renamed})  # It ends every client in mid-attempt, and frees what they were given.
    runs.append(gateway.reload())
    assert (runs[-1].returncode, gateway.stop()) == (0, 0)
    assert MARKER not in "".join([*said, gateway.log, *(run.stdout + run.stderr for run in runs)])


def test_what_a_database_or_a_failure_says_of_a_row_stays_off_the_page(postgres, gateway, admin):
    postgres.run(f"""
        CREATE TABLE notes AS SELECT '{MARKER}' AS note FROM generate_series(1, 2);
        CREATE TABLE checked (note text CHECK (note = ''));
        CREATE TABLE guarded (note text);
        CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'not %', NEW.note; END $$;
        CREATE TRIGGER guard BEFORE INSERT ON guarded FOR EACH ROW EXECUTE FUNCTION refuse()""")
    tables = {name: postgres.options(table=name) for name in ("checked", "guarded")}
    sources = {
        "refused": postgres.options(query="SELECT note FROM notes"),
        "cast": postgres.options(query="SELECT note::int FROM notes"),
        "twins": postgres.options(query="SELECT note FROM notes", id_field="note"),
    }
    jobs = {name: {"source": source, "outputs": tables} for name, source in sources.items()}
    gateway.configure({"admin_listen": f"{HOST}:{admin.port}", "jobs": jobs})
    gateway.start("--service")
    gateway.wait_for_status(lambda job: job["state"] == "finished")
    wait_until(lambda: all("last_failure" in job for job in gateway.status()["jobs"][1:]), "the failures")

    report = admin.get("/status.json")[1]
    assert MARKER not in report + admin.get("/healthz")[1]
    assert all(words in report for words in ("SQLSTATE 23514", "SQLSTATE P0001", "SQLSTATE 22P02", "two rows have"))
    assert all(MARKER in reject["reason"] for reject in gateway.rejects("refused"))


def test_the_page_draws_the_job_and_picks_columns(gateway, admin, busy_job, closing, tmp_path):
    assert MARKER in gateway.rejects()[0]["reason"]
    assert MARKER not in admin.get("/status.json")[1]
    assert "position" not in admin.get("/status.json")[1]

    browser = closing(Browser(tmp_path / "profile"))
    browser.call("Page.navigate", url=admin.url)
    browser.wait_for_text("#health", "healthy")
    assert "connected" in browser.texts(".node")[0]
    assert "2 delivered · 1 filtered · 1 rejected · 2 pending" in browser.texts(".node")[2]
    assert "code" in browser.texts("td")
    assert browser.texts(".columns label:has(.badge) .name") == ["price"]
    assert browser.texts(".select-line") == ["select: [note, id, address.city]"]

    browser.click(".columns label:nth-child(4) input")
    browser.enter("input[type=search]", "NOTE")
    assert browser.texts(".columns .name") == ["note"]
    browser.click(".none")
    browser.enter("input[type=search]", "")
    browser.enter("select", "name")
    busy_job.send([WINDOW])
    browser.wait_for_text(".node", "4 delivered")
    assert browser.texts(".columns .name") == ["address", "id", "note", "price"]
    assert browser.texts(".select-line") == ["select: [id, address.city, price]"]
    browser.click(".all")
    assert browser.texts(".select-line") == ["select: [note, id, address.city, price]"]

    background = "getComputedStyle(document.body).backgroundColor"
    browser.use_scheme("light")
    light = browser.evaluate(background)
    browser.use_scheme("dark")
    assert browser.evaluate(background) != light

    gateway.configure("<b>bold</b>: 1")
    gateway.reload()
    browser.wait_for_text("#notices", "<b>bold</b>")
    assert not [event for event in browser.events if event["method"] in {"Log.entryAdded", "Runtime.exceptionThrown"}]
    requests = [event["params"]["request"]["url"] for event in browser.events if "request" in event["params"]]
    assert {url for url in requests if not url.startswith("data:")} == {f"{admin.url}/", f"{admin.url}/status.json"}
    gateway.stop()
    browser.wait_for_text("#health", "no answer")


def test_requests_are_limited_in_kind_size_number_and_time(admin, closing, tcp_sink, tcp_source):
    admin.start(tcp_sink(NUMBERED).options(), {"out": tcp_source(NUMBERED).options()})
    assert admin.get("/", method="POST")[0] == 405
    assert admin.get("/../wavegate.yaml")[0] == 404
    assert admin.get("/metrics?x=1", method="HEAD") == (200, "")

    def connect():
        return closing(socket.create_connection((HOST, admin.port), timeout=PATIENCE))

    endless = connect()
    endless.sendall(b"GET /" + b"a" * (16 * 1024 - 5))
    assert endless.recv(1) == b""

    admin.gateway.wait_for_status(lambda job: job["state"] == "running" and "problem" not in job)
    descriptors = f"/proc/{admin.gateway.process.pid}/fd"
    before = len(os.listdir(descriptors))
    idle = [connect() for _ in range(100)]
    assert admin.get("/metrics")[0] == 200
    assert len(os.listdir(descriptors)) < before + 40
    assert [peer.recv(1) for peer in idle] == [b""] * len(idle)


def test_a_reload_moves_the_admin_address(gateway, admin, tcp_sink, tcp_source):
    job = tcp_sink(NUMBERED).options(), {"out": tcp_source(NUMBERED).options()}
    admin.start(*job)
    moved = Admin(gateway)
    moved.configure(*job)
    assert gateway.reload().returncode == 0
    assert moved.get("/metrics")[0] == 200
    with pytest.raises(urllib.error.URLError):
        admin.get("/metrics")


def test_the_control_socket_is_private_and_needs_neither_a_short_path_nor_the_secrets(gateway, tcp_sink, tcp_source):
    gateway.state = gateway.folder / ("long" * 50)
    source = tcp_sink(NUMBERED).options(host="${env:PEER}")
    job = {"source": source, "outputs": {"out": tcp_source(NUMBERED).options()}}
    gateway.configure({"state_dir": gateway.state, "jobs": {JOB: job}})
    absent = gateway.command("status", gateway.config)
    assert absent.returncode == 1
    assert "no wavegate is running" in absent.stderr

    gateway.environment["PEER"] = HOST
    gateway.start()
    del gateway.environment["PEER"]
    assert gateway.status()["process"] == gateway.process.pid
    assert stat.S_IMODE((gateway.state / ".control").stat().st_mode) == 0o600
    gateway.kill()
    assert "no wavegate is running" in gateway.command("reload", gateway.config).stderr


def start_tap(gateway):
    gateway.status()
    words = [gateway.binary, "tap", gateway.config, JOB]
    tap = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=gateway.environment)
    assert "Showing the rows" in tap.stderr.readline()
    return tap


def test_tap_shows_whole_rows_until_the_job_ends(gateway, tcp_sink, tcp_source):
    sender = tcp_sink(TRADE)
    gateway.configure_job(sender.options(), {"out": tcp_source(NUMBERED).options()}, select=["id"])
    gateway.start()
    with start_tap(gateway) as tap:
        assert "no job of that name" in gateway.command("tap", gateway.config, "other").stderr
        sender.send([trade(1), WINDOW, trade(2, "é\n")])
        sender.finish()
        assert [json.loads(line) for line in tap.stdout] == [trade(1), trade(2, "é\n")]
    assert tap.returncode == 0


def test_a_tap_that_is_not_read_drops_rows_and_holds_nothing_up(gateway, tcp_sink, relay):
    sender = tcp_sink("tuple<rstring text>")
    receiver = relay(sender)
    with start_tap(gateway) as tap:
        sender.send([{"text": "x" * 10000}] * 1000)
        receiver.wait_for_rows(1000)
        assert gateway.stop() == 0
        shown = tap.stdout.readlines()
    assert 0 < len(shown) < 200
    assert {json.loads(line)["text"] for line in shown} == {"x" * 10000}


def test_the_log_can_be_json(gateway, tcp_sink, tcp_source):
    sender = tcp_sink(NUMBERED)
    job = {"source": sender.options(), "outputs": {"out": tcp_source(NUMBERED).options()}}
    gateway.configure({"log_format": "json", "jobs": {JOB: job}})
    gateway.start()
    sender.send(numbered(1, 2))
    sender.finish()
    assert gateway.wait() == 0
    *_, last = (json.loads(line) for line in gateway.log.splitlines())
    assert (last["level"], last["subject"]) == ("info", f"job {JOB}, output out")
    assert last["message"].startswith("2 read = 2 delivered")


def test_check_tries_every_endpoint_and_leaves_a_running_job_alone(gateway, kafka, tcp_sink):
    sender, topic = tcp_sink(NUMBERED, role="client"), kafka.topic()
    gateway.configure_job(sender.options(), {"out": topic.options()})
    gateway.start()
    sender.send([{"id": 1}])
    topic.wait_for_rows(1)
    assert gateway.command("check", gateway.config, "--connect").returncode == 0

    outputs = {"out": topic.options(), "typo": topic.options(topic=f"{topic.name}-typo")}
    gateway.configure_job(sender.options(), outputs)
    checked = gateway.command("check", gateway.config, "--connect")
    assert checked.returncode == 1
    assert re.findall(r"^(ok|FAILED) +job main, ([\w ]+):", checked.stdout, re.MULTILINE) == [
        ("ok", "source"),
        ("ok", "output out"),
        ("FAILED", "output typo"),
    ]
    assert "does not exist" in checked.stdout

    sender.send([{"id": 2}])
    assert topic.wait_for_rows(2) == numbered(1, 2)
    assert "last_error" not in gateway.status()["jobs"][0]["outputs"][0]
