"""Every example in the README, docs/ and conf/ is run. docs/testing.md says how to write one."""

import csv
import itertools
import json
import re
import shutil
import subprocess

import pytest

from services.librdkafka import current_library_folder
from services.ports import HOST
from support.feeds import numbered
from support.gateway import ROOT, Counts, counts_in
from support.local_files import as_lines, from_file, rows_in
from support.manual import EXAMPLES, FENCED, PAGES
from support.stage import ROWS, Stage, completed
from support.streams import WINDOW
from support.waiting import wait_until

# Commands that are not run, by a pattern, with the reason.
NOT_RUN = {
    r"make demo": "It installs packages. test_commands.py runs the demo itself.",
    r"make test": "It is what runs this file.",
    r"make bench": "It takes minutes, and needs an idle machine.",
    r"make clean|make LDFLAGS": "They would replace the binary under test.",
    r"systemd-sysusers|install -d": "They change the machine, as root.",
}
# Files that are not wavegate's to read, with the test that gives them to the program that does.
CHECKED_ELSEWHERE = {
    "conf/alerts.yml": "test_monitoring.py, with promtool",
    "conf/wavegate.service": "test_packaging.py, with systemd-analyze",
    "conf/wavegate.sysusers": "test_packaging.py, with systemd-sysusers",
}

claimed = set()


def runs(*languages, having="", lacking=None):
    """Gives a test each example in these languages whose file and text have one pattern and lack the other."""

    def has(example, pattern):
        return pattern is not None and re.search(pattern, f"{example.file}\n{example.text}")

    found = [each for each in EXAMPLES if each.language in languages and has(each, having) and not has(each, lacking)]
    assert found, f"no example in {languages} has {having!r}"
    claimed.update(found)
    return pytest.mark.parametrize("example", found, ids=str)


def commands_to_run(example):
    return [(command, shown) for command, shown in example.commands() if not re.search("|".join(NOT_RUN), command)]


def test_no_example_is_left_out():
    for example in set(EXAMPLES) - claimed:
        is_excused = example.file in CHECKED_ELSEWHERE or (example.language == "sh" and not commands_to_run(example))
        assert is_excused, f"no test runs {example}"
    for page in PAGES:
        assert not re.search(r"\n\n {4}|```|~~~", FENCED.sub("", page.read_text())), f"{page} has an unfenced block"
    for pattern in NOT_RUN:
        assert any(re.search(pattern, example.text) for example in EXAMPLES), f"no example has {pattern}"


def test_the_readme_quotes_its_configuration_truly():
    quoted = next(example for example in EXAMPLES if example.language == "yaml")
    assert (ROOT / "conf/streams-to-kafka.yaml").read_text().endswith(quoted.text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"]\((?!https?:)([^)#]*)#?([^)]*)\)", FENCED.sub("", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


@pytest.fixture
def stage(request, gateway):
    return lambda example: Stage(example.text, gateway, request.getfixturevalue)


def check_as_written(gateway, text):
    file = gateway.folder / "as-written.yaml"
    file.write_text(text)
    assert gateway.command("check", file).returncode == 0


def perform(gateway, staged):
    """Runs the jobs until they have dealt with every row, and returns what each output holds."""

    def settled():
        outputs = [output for job in gateway.status()["jobs"] for output in job["outputs"]]
        return outputs and all((output["read"], output["pending"]) == (len(ROWS), 0) for output in outputs)

    gateway.start()
    staged.send()
    if any(job["source"]["type"] != "file" for job in staged.config["jobs"].values()):
        wait_until(settled, "every output to take its rows")
        gateway.stop()
    assert gateway.wait() == 0
    counts = gateway.counts()
    assert not any(each.rejected for each in counts.values())
    return [read(counts[name].delivered) for name, read in staged.readers]


def ids_of(rows):
    return sorted(int(row["id"]) for row in rows)


@runs("yaml", lacking=r"samples/|kerberos:")
def test_a_configuration_delivers_its_rows(gateway, stage, example):
    staged = stage(example)
    check_as_written(gateway, staged.text)
    outputs = perform(gateway, staged)
    if "otherwise" in example.text:
        assert all(outputs)
        outputs = [[row for rows in outputs for row in rows]]
    assert [ids_of(rows) for rows in outputs] == [ids_of(ROWS)] * len(outputs)


@runs("yaml", having="kerberos:")
def test_a_configuration_for_a_secure_cluster_is_valid(gateway, certificates, example):
    """Such a cluster is slow to start, so only test_hadoop.py runs these options."""
    shutil.copy(certificates.authority(), gateway.folder / "cluster-ca.pem")
    (gateway.folder / "etl.keytab").touch()
    check_as_written(gateway, completed(example.text))


@runs("json")
def test_the_rows_that_are_shown_arrive(gateway, stage, example):
    outputs = perform(gateway, stage(example.configuration_above()))
    arrived = [json.dumps(row, separators=(",", ":")) for rows in outputs for row in rows]
    assert set(example.text.splitlines()) <= set(arrived)


def shell(gateway, command, senders=()):
    """Runs a command line in the gateway's folder, while the stand-ins answer handshakes."""
    assert not re.search(r"example\.com|/etc/|\b(sudo|apt|systemctl) ", command), "it would reach outside the test"
    environment = gateway.environment | {"PATH": f"{gateway.binary.parent}:{gateway.environment['PATH']}"}
    printed = gateway.folder / "printed"

    def has_ended():
        for sender in senders:
            if sender.confirm_wire_format:
                sender.try_to_connect()
        return process.poll() is not None

    words = ["bash", "-o", "pipefail", "-c", command]
    with printed.open("w") as stdout:
        process = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=stdout, cwd=gateway.folder, env=environment)
    try:
        wait_until(has_ended, command)
    finally:
        process.kill()
    return process.returncode, printed.read_text().replace(str(gateway.folder), "…")


def without_clock(text):
    return re.sub(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ ", "TIME ", text)


@runs("sh", "console", having=r"wavegate [a-z-]")
def test_commands_succeed_and_print_what_is_shown(gateway, stage, example):
    places = {"/etc/wavegate/": "", "/opt/librdkafka/lib": str(current_library_folder())}
    senders = []
    if re.search(r"\.yaml", example.text):
        staged = stage(example.configuration_above())
        places, senders = places | staged.addresses, staged.senders

    for command, shown in commands_to_run(example):
        if command.startswith("systemctl enable --now"):  # No systemd runs here, so do as the unit does.
            gateway.start("--service")
            gateway.status()
            continue
        status, printed = shell(gateway, re.sub("|".join(places), lambda found: places[found[0]], command), senders)
        assert status == 0, command
        assert shown is None or without_clock(printed) == without_clock(shown)


def run_comments(gateway, example):
    """The exit status and the output of each command in a file's comments, run as from the checkout."""
    shutil.copytree(ROOT / "conf", gateway.folder / "conf", ignore=shutil.ignore_patterns("out", "wavegate-state"))
    return [shell(gateway, command) for command, _ in example.commands()]


@runs("yaml", having="# +wavegate spl")
def test_the_operator_that_a_comment_promises_is_printed(gateway, example):
    ((status, printed),) = run_comments(gateway, example)
    assert status == 0
    assert re.search(r"prints the (\w+)", example.text)[1] + "(" in printed


@runs("yaml", having="conf/stop-at-empty-period.yaml")
def test_the_first_empty_period_stops_the_job_until_it_is_resumed(gateway, capfd, example):
    out = gateway.folder / "conf/out"
    tripping = {"id": 3, "customer": "Café Zürich", "from_date": "2024-03-01", "to_date": "2024-03-01"}

    assert [status for status, _ in run_comments(gateway, example)] == [65, 0]
    assert counts_in(capfd.readouterr().err) == {
        "empty_periods": Counts(1, filtered=2),
        "contracts": Counts(2, pending=1),
    }
    assert ids_of(rows_in(out / "contracts.jsonl")) == [1, 2]

    gateway.config = gateway.folder / example.file
    assert gateway.run() == 0
    assert gateway.counts() == {"empty_periods": Counts(filtered=2), "contracts": Counts(2, filtered=1)}
    assert ids_of(rows_in(out / "contracts.jsonl")) == [1, 2, 4, 5]
    assert rows_in(out / "empty-periods.jsonl") == [tripping]


@runs("yaml", having="conf/stop-after-bad-rows.yaml")
def test_the_51st_bad_row_stops_the_job(gateway, capfd, example):
    def ids_in(name):
        return ids_of(csv.DictReader((gateway.folder / "conf/out" / name).read_text().splitlines()))

    assert [status for status, _ in run_comments(gateway, example)] == [65]
    assert counts_in(capfd.readouterr().err) == {
        "bad": Counts(51, filtered=51),
        "good": Counts(51, filtered=50, pending=1),
    }
    assert (ids_in("bad-readings.csv"), ids_in("readings.csv")) == (list(range(2, 103, 2)), list(range(1, 102, 2)))


@runs("sql", having="wavegate_positions")
def test_a_table_of_positions_that_was_made_beforehand_is_used(database, gateway, example):
    database.run(f"{example.text} CREATE TABLE trades (id BIGINT);")
    (gateway.folder / "in").write_bytes(as_lines(numbered(1, 2)))
    gateway.configure_job(from_file("in"), {"out": database.options(table="trades")})

    assert (gateway.run(), gateway.run()) == (0, 0)
    assert database.numbers("SELECT id FROM trades ORDER BY id") == [1, 2]
    assert database.numbers("SELECT count(checkpoint_json) FROM wavegate_positions") == [1]


@runs("sql", having="ROW FORMAT")
def test_a_table_that_is_declared_as_shown_reads_hive_text(gateway, hive, hdfs, example):
    rows = [{"id": 1, "note": "a\r\nb\x01\\N"}, {"id": 2, "note": None}]
    flags = ["--schema", "tuple<int64 id, optional<rstring> note>", "--from", "json", "--to", "hive_text"]
    hdfs.write("table/rows", gateway.command("convert", *flags, stdin=as_lines(rows)).stdout.encode())

    hive.query(example.text.replace("notes", "THE_TABLE") + f" LOCATION '{hive.folder}'")

    assert hive.rows() == rows


def without_figures(text):
    return re.sub(r"\d+(\.\d+)*( (ms|s|min|h|days|bytes|[KMG]iB)\b)?", "N", text)


@runs("text", having="process .* healthy")
def test_the_status_looks_as_shown(gateway, kafka, tcp_sink, example):
    sender, topic = tcp_sink("tuple<int64 id, rstring note, rstring trader, boolean is_late>"), kafka.topic()
    job = {"source": sender.options(), "outputs": {"topic": topic.options()}}
    gateway.configure({"jobs": {"trades": job | {"mark_end_of_wave": "window_punctuations", "select": ["id", "note"]}}})
    row = {"id": 1, "note": "", "trader": "", "is_late": False}
    waves = itertools.count(1)

    def looks_as_shown():
        sender.send([row | {"note": "\udcff"}, row, WINDOW, row])  # Some lines show only while rows keep coming.
        sent = next(waves)
        gateway.wait_for_status(lambda job: job["outputs"][0]["rejected"] == sent and job["waves"]["open_rows"])
        printed = gateway.command("status", gateway.config).stdout.replace(topic.name, "trades")
        print(printed)  # for pytest to show on failure
        return without_figures(printed) == without_figures(example.text)

    gateway.start()
    wait_until(looks_as_shown, "the status that is shown", longest_pause=1)


@runs("text", having="FAILED job")
def test_endpoints_are_reported_as_shown(gateway, kafka, tcp_sink, example):
    sender, topic = tcp_sink("tuple<int64 id, rstring symbol>", confirm_wire_format=True), kafka.topic()
    job = {"source": sender.options(), "outputs": {"topic": topic.options(topic=f"{topic.name}-absent")}}
    gateway.configure({"jobs": {"trades": job}})

    status, printed = shell(gateway, "wavegate check wavegate.yaml --connect", [sender])

    shown = example.text.replace("streams1.example.com:7001", f"{HOST}:{sender.port}")
    assert status == 1
    assert set(shown.splitlines()) <= set(printed.replace(f"{topic.name}-absent", "trades").splitlines())


@runs("text", having="link break")
def test_breaks_are_logged_as_shown(gateway, tcp_sink, tcp_source, example):
    sender, receiver = tcp_sink("tuple<rstring note>"), tcp_source("tuple<rstring note>")
    receiver.pause()
    outputs = {"out": receiver.options()}
    gateway.configure_job(sender.options(), outputs, mark_end_of_wave="window_punctuations")
    gateway.start()
    sender.send([*[{"note": "x" * 100_000}] * 100, WINDOW])
    wait_until(receiver.has_unread, "the wave to begin")

    sender.disconnect()
    receiver.disconnect(reset=True)

    for line in example.text.splitlines():
        gateway.wait_for_log(re.sub(r"\d+", r"\\d+", re.escape(line)))
