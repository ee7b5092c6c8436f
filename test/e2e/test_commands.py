"""The command line, and the service that runs the jobs."""

import fcntl
import os
import re
import resource
import signal
import subprocess
import time

import pytest

from services.ports import HOST
from support.gateway import JOB, ROOT
from support.streams import WINDOW
from support.waiting import PATIENCE, wait_until

SCHEMA = "tuple<int64 id>"
TRADES = "tuple<int64 id, timestamp ts, rstring symbol, float64 price, rstring note>"
TRADE = {"id": 1, "ts": "2024-03-01T13:05:09.000000001Z", "symbol": "ACME", "price": 12.25, "note": "first"}
RESTART = r"starting again in ([\d.]+)s"


@pytest.fixture
def relay(tcp_sink, tcp_source):
    """Makes a job between two stand-ins, which fails at once whenever its sender cannot be reached."""

    def make(listening=True, **options):
        sender, receiver = tcp_sink(SCHEMA, listening=listening), tcp_source(SCHEMA)
        source = sender.options(retry_connection=False, reconnect=False, data_receive_timeout=0)
        return sender, receiver, {"source": source, "outputs": {"out": receiver.options()}, **options}

    return make


def test_every_command_has_help(gateway):
    overview = gateway.command("--help")
    names = re.findall(r"^  (\w+)", overview.stdout, re.MULTILINE)
    assert overview.returncode == 0
    assert {"run", "check", "reset", "options", "demo"} <= set(names)
    for name in names:
        done = gateway.command(name, "--help")
        assert (done.returncode, done.stdout.split()[:3]) == (0, ["Usage:", "wavegate", name])
        assert gateway.command("help", name).stdout == done.stdout
        assert f"`wavegate {name}" in (ROOT / "docs/commands.md").read_text()


def test_version_lists_the_libraries(gateway):
    versions = dict(line.split() for line in gateway.command("--version").stdout.splitlines())
    assert {"wavegate", "librdkafka", "libevent", "libyaml"} <= versions.keys()
    assert all(re.match(r"\d+\.\d+", version) for version in versions.values())


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("", "Usage: wavegate COMMAND"),
        ("chekc a", "did you mean check?"),
        ("run", "CONFIG is missing"),
        ("run a b", 'unexpected argument "b"'),
        ("run a --fast", "unknown option --fast"),
        ("run -xy a", "unknown option -x"),
        ("reset a b", "--to earliest|latest is missing"),
        ("reset a b --to", "--to needs a value"),
        ("reset a b --to=middle", 'expected earliest or latest, found "middle"'),
        ("demo --rows 0", "at least 1"),
    ],
)
def test_a_usage_error_exits_64(gateway, words, complaint):
    done = gateway.command(*words.split())
    assert (done.returncode, done.stdout) == (64, "")
    assert complaint in done.stderr


@pytest.mark.parametrize("words", ["run absent.yaml", "check absent.yaml", "reset absent.yaml job --to latest"])
def test_a_missing_configuration_exits_78(gateway, words):
    done = gateway.command(*words.split())
    assert done.returncode == 78
    assert "cannot read absent.yaml: No such file" in done.stderr


def test_output_that_cannot_be_written_is_a_failure(gateway):
    with open("/dev/full", "wb") as full:
        assert subprocess.run([gateway.binary, "options"], stdout=full, check=False).returncode == 1


def test_check_prints_promises_and_losses(gateway):
    source = {"type": "streams", "host": HOST, "port": 7001, "schema": TRADES}
    outputs = {"out": {"type": "kafka", "brokers": f"{HOST}:9092", "topic": "trades"}}
    gateway.configure_job(source, outputs)
    printed = gateway.command("check", gateway.config).stdout
    assert "promise: exactly once" in printed
    assert re.search(r"loss: .*\bts\b", printed)
    del source["schema"]
    gateway.configure_job(source, outputs)
    assert "losses: not known" in gateway.command("check", gateway.config).stdout


@pytest.mark.parametrize(
    ("output", "names"),
    [
        ({"type": "file", "path": "out"}, ["json", "csv", "hive_text", "avro", "spl_bin", "spl_csv", "spl_txt"]),
        ({"type": "kafka", "brokers": f"{HOST}:9092", "topic": "out"}, ["json", "csv", "spl_bin"]),
        ({"type": "streams", "host": HOST, "port": 7002, "confirm_wire_format": False}, ["json", "bin", "txt"]),
    ],
)
def test_each_format_states_its_loss_of_a_machine_id_in_every_output(gateway, output, names):
    source = {"type": "streams", "host": HOST, "port": 7001, "schema": "tuple<int64 id, timestamp ts>"}
    for name in names:
        gateway.configure_job(source, {"out": output | {"format": name}})
        checked = gateway.command("check", gateway.config)
        assert checked.returncode == 0
        loss = f"column ts: format {name} has no place for a timestamp's machine id"
        assert checked.stdout.count(loss) == (name in ("json", "csv", "hive_text", "avro"))


def test_the_state_folder_has_one_user_at_a_time(gateway, relay):
    sender, receiver, job = relay()
    gateway.configure({"jobs": {JOB: job}})
    gateway.start()
    sender.connect()
    for words in (["run", gateway.config], ["reset", gateway.config, JOB, "--to", "latest"]):
        done = gateway.command(*words)
        assert done.returncode == 1
        assert f"in use by another wavegate (process {gateway.process.pid})" in done.stderr
    assert gateway.command("check", gateway.config).returncode == 0

    gateway.kill()
    sender.disconnect()
    sender.stop_listening()
    sender.listen()
    gateway.start()
    sender.send([{"id": 1}])
    assert receiver.wait_for_rows(1) == [{"id": 1}]


def test_a_lone_job_that_fails_ends_the_run(gateway, relay):
    gateway.configure({"jobs": {JOB: relay(listening=False)[2]}})
    assert gateway.run() == 1
    assert not re.search(RESTART, gateway.log)


def test_restart_after_never_ends_even_a_service(gateway, relay):
    gateway.configure({"jobs": {JOB: relay(listening=False, restart_after="never")[2]}})
    assert gateway.run("--service") == 1


def test_restarts_back_off_until_the_job_commits(gateway, relay):
    sender, receiver, job = relay(listening=False, restart_after="50ms")
    gateway.configure({"jobs": {JOB: job}})
    gateway.start("--service")
    gateway.wait_for_log(RESTART, 4)
    assert re.findall(RESTART, gateway.log)[:4] == ["0.05", "0.1", "0.2", "0.4"]

    sender.listen()
    sender.send([{"id": 1}])
    assert receiver.wait_for_rows(1) == [{"id": 1}]
    sender.send([{"id": 2}])  # Once this has arrived, the commit before it is over.
    receiver.wait_for_rows(2)
    restarts = len(re.findall(RESTART, gateway.log))
    sender.close()
    assert gateway.wait_for_log(RESTART, restarts + 1)[1] == "0.05"
    sender.listen()
    sender.connect()  # A stop that meets a failing attempt would exit with 1.
    assert gateway.stop() == 0


def test_a_stop_during_the_wait_for_a_restart_is_clean(gateway, relay):
    gateway.configure({"jobs": {JOB: relay(listening=False, restart_after="1h")[2]}})
    gateway.start("--service")
    gateway.wait_for_log(RESTART)
    assert gateway.stop() == 0


def test_one_jobs_failure_does_not_touch_another(gateway, relay):
    sender, receiver, sound = relay()
    gateway.configure({"jobs": {"broken": relay(listening=False, restart_after="20ms")[2], "sound": sound}})
    gateway.start()
    for number in range(1, 4):
        gateway.wait_for_log(f"job broken: {RESTART}", number)
        sender.send([{"id": number}])
        receiver.wait_for_rows(number)
    sender.finish()
    assert gateway.wait() == 1
    assert [connection.records for connection in receiver.connections] == [[{"id": 1}, {"id": 2}, {"id": 3}]]


def test_a_job_that_recovers_leaves_no_mark_on_the_exit_code(gateway, relay):
    (early, _, first), (late, receiver, second) = relay(), relay(listening=False, restart_after="20ms")
    gateway.configure({"jobs": {"first": first, "second": second}})
    gateway.start()
    gateway.wait_for_log(RESTART)
    late.listen()
    late.send([{"id": 1}])
    early.finish()
    late.finish()
    assert gateway.wait() == 0
    assert receiver.wait_for_rows(1) == [{"id": 1}]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_sighup_changes_nothing_and_other_signals_stop_cleanly(gateway, relay, stop):
    sender, receiver, job = relay()
    gateway.configure({"jobs": {JOB: job}})
    gateway.start()
    sender.connect()
    gateway.signal(signal.SIGHUP)
    gateway.wait_for_log("reloaded")
    sender.send([{"id": 1}])
    assert receiver.wait_for_rows(1) == [{"id": 1}]
    gateway.signal(stop)
    assert gateway.wait() == 0


def test_sigterm_ends_the_process_though_the_broker_never_answers(gateway, tcp_sink):
    sender, mute = tcp_sink(SCHEMA), tcp_sink(SCHEMA)
    gateway.configure_job(sender.options(), {"out": {"type": "kafka", "brokers": f"{HOST}:{mute.port}", "topic": "t"}})
    gateway.start()
    sender.send([{"id": 1}, WINDOW])
    sender.wait_until_read()
    start = time.monotonic()
    assert gateway.stop() == 0
    assert time.monotonic() - start < 15


def test_sigterm_ends_the_process_though_its_log_is_blocked(gateway, relay):
    sender, _, job = relay()
    gateway.configure({"log_level": "warning", "jobs": {JOB: job}})
    unread, log = os.pipe()
    os.write(log, bytes(fcntl.fcntl(log, fcntl.F_GETPIPE_SZ)))
    with subprocess.Popen([gateway.binary, "run", gateway.config], stderr=log, env=gateway.environment) as process:
        try:
            sender.connect()
            process.send_signal(signal.SIGHUP)  # which is logged
            process.send_signal(signal.SIGTERM)
            assert process.wait(15) == 0
        finally:
            process.kill()
            os.close(unread)
            os.close(log)


def test_the_open_file_limit_is_raised(gateway, relay):
    sender, _, job = relay()
    gateway.configure({"jobs": {JOB: job}})
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (512, hard))
    try:
        gateway.start()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    sender.connect()
    assert resource.prlimit(gateway.process.pid, resource.RLIMIT_NOFILE) == (hard, hard)


def test_reset_repeats_or_skips(gateway, kafka):
    source, target = kafka.topic(), kafka.topic()
    gateway.configure_job(source.options(schema=SCHEMA, stop_at_end=True), {"out": target.options()})
    for number, edge in ((1, None), (2, "earliest"), (3, "latest"), (4, None)):
        source.produce([{"id": number}])
        if edge:
            assert gateway.command("reset", gateway.config, JOB, "--to", edge).returncode == 0
        assert gateway.run() == 0
    assert [row["id"] for row in target.wait_for_rows(4)] == [1, 1, 2, 4]

    mistyped = gateway.command("reset", gateway.config, "mian", "--to", "latest")
    assert mistyped.returncode == 64
    assert f"the nearest is {JOB}" in mistyped.stderr


def example(name, topic, port):
    text = (ROOT / "conf" / name).read_text().replace("localhost:9092", topic.address).replace("localhost", HOST)
    return re.sub(r"port: 700\d\n", f"port: {port}\n", text).replace("topic: trades", f"topic: {topic.name}")


def test_the_examples_take_a_row_to_kafka_and_back(new_gateway, kafka, tcp_sink, tcp_source):
    sender, topic, receiver = tcp_sink(TRADES), kafka.topic(), tcp_source(TRADES)
    there, back = new_gateway(), new_gateway()
    there.configure(example("streams-to-kafka.yaml", topic, sender.port))
    back.configure(example("kafka-to-streams.yaml", topic, receiver.port))
    there.start()
    back.start()
    sender.send([TRADE, WINDOW])
    sender.finish()
    assert there.wait() == 0
    assert [(message.key, message.row) for message in topic.wait_for_messages(1)] == [(b"ACME", TRADE)]
    assert receiver.wait_for_records(2) == [TRADE, WINDOW]
    assert back.stop() == 0


def test_the_demo_gets_every_row_back_and_leaves_nothing_behind(gateway, tmp_path):
    scratch = tmp_path / "it's: {odd}"
    scratch.mkdir()
    gateway.environment["TMPDIR"] = str(scratch)
    done = gateway.command("demo", "--rows", 61_234)  # more than the in-process broker keeps
    assert (done.returncode, done.stderr) == (0, "")
    assert "61,234 rows came back" in done.stdout
    assert re.search(r"[1-9][\d,]+ rows a second", done.stdout)
    assert list(scratch.iterdir()) == []


def test_an_interrupted_demo_is_no_success(gateway, tmp_path):
    words = [gateway.binary, "demo", "--rows", str(10**12)]
    with subprocess.Popen(words, env={**gateway.environment, "TMPDIR": str(tmp_path)}) as demo:
        try:
            wait_until(lambda: list(tmp_path.glob("wavegate-demo-*/to_kafka")), "the demo's jobs to start")
            demo.send_signal(signal.SIGINT)
            assert demo.wait(PATIENCE) == 1
        finally:
            demo.kill()
    assert list(tmp_path.glob("wavegate-demo-*")) == []
