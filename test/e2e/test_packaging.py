"""The service under systemd's protocol, and what `make install` and `make deb` make."""

import contextlib
import os
import queue
import re
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from support.feeds import NUMBERED, KafkaFeed, StreamsFeed, numbered
from support.gateway import JOB, ROOT, SANITIZED, Gateway
from support.sockets import in_background
from support.waiting import PATIENCE, wait_until

plain_build_only = pytest.mark.skipif(SANITIZED, reason="the sanitizers' build is not installed")


def output_of(*words, **options):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def make(*words):
    return output_of("make", "--silent", "-C", ROOT, *words, env={**os.environ, "MAKEFLAGS": ""})


def test_systemd_hears_of_readiness_reloads_and_the_stop_and_gets_its_watchdog_fed(gateway, tcp_source, closing):
    name = f"wavegate-test-{os.getpid()}"
    systemd = closing(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    systemd.bind(f"\0{name}")
    systemd.settimeout(PATIENCE)

    def listen():
        """Also while the test waits for a reload: the socket holds only ten messages."""
        while True:
            messages.put(systemd.recv(4096).decode())

    def hear(*patterns):
        for pattern in patterns:
            while not re.fullmatch(pattern, messages.get(timeout=PATIENCE)):
                continue

    messages = queue.SimpleQueue()
    in_background(listen)
    gateway.environment |= {"NOTIFY_SOCKET": f"@{name}", "WATCHDOG_USEC": "1000000"}
    absent = tcp_source(NUMBERED, listening=False)
    gateway.configure_job(absent.options(), {"out": absent.options()})
    gateway.start("--service")
    hear("STATUS=Jobs: 1 running", "READY=1", "WATCHDOG=1", "WATCHDOG=1")
    assert gateway.reload().returncode == 0
    hear(r"RELOADING=1\nMONOTONIC_USEC=\d+", "READY=1")
    gateway.configure("jobs: {}")
    assert gateway.reload().returncode == 78
    hear(r"(?s)RELOADING=1.*", "STATUS=.*the last reload was refused", "READY=1")
    gateway.process.terminate()
    hear("STOPPING=1")
    assert gateway.wait() == 0


def test_lines_for_the_journal_have_a_priority_and_no_time(gateway, tmp_path):
    gateway.configure("jobs: {}")
    with (tmp_path / "journal").open("w+") as journal:
        identity = os.fstat(journal.fileno())
        gateway.environment["JOURNAL_STREAM"] = f"{identity.st_dev}:{identity.st_ino}"
        subprocess.run([gateway.binary, "run", gateway.config], stderr=journal, env=gateway.environment, check=False)
    assert (tmp_path / "journal").read_text().startswith(f"<3>{gateway.config}:1: jobs: ")
    assert re.match(r"\d{4}-\S+ error: ", gateway.command("run", gateway.config).stderr)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_what_root_leaves_in_the_state_folder_belongs_to_the_service(tcp_sink, tcp_source):
    nobody = 65534
    sender = tcp_sink(NUMBERED)
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Gateway(Path(folder))) as gateway:
        gateway.environment["ASAN_OPTIONS"] = "detect_leaks=0"  # It cannot trace a process that has changed its user.
        gateway.configure_job(sender.options(), {"out": tcp_source(NUMBERED).options(abort_after_rows=1)})
        gateway.start()
        sender.send([{"id": 1}])
        gateway.wait_for_log("aborted")
        gateway.stop()
        for path in (Path(folder), *Path(folder).rglob("*")):
            shutil.chown(path, nobody, nobody)

        assert gateway.command("resume", gateway.config, JOB).returncode == 0
        assert {path.stat().st_uid for path in gateway.state.rglob("*")} == {nobody}


def run_the_demo_and_a_job(gateway, kafka, sender):
    assert "came back byte for byte" in gateway.command("demo", "--rows", 1000).stdout
    topic = kafka.topic()
    gateway.configure_job(sender.options(), {"out": topic.options()})
    gateway.start()
    sender.send(numbered(1, 3))
    sender.finish()
    assert gateway.wait() == 0
    assert topic.wait_for_rows(3) == numbered(1, 3)


@plain_build_only
def test_an_installation_and_the_package_work_outside_the_checkout(new_gateway, kafka, tcp_sink, tmp_path):
    prefix, root = tmp_path / "prefix", tmp_path / "root"
    make("install", f"PREFIX={prefix}")
    run_the_demo_and_a_job(new_gateway(binary=prefix / "bin/wavegate"), kafka, tcp_sink(NUMBERED))

    unit = prefix / "lib/systemd/system/wavegate.service"
    assert f"ExecStart={prefix}/bin/wavegate run" in unit.read_text()
    assert "wavegate" not in output_of("systemd-analyze", "verify", "--man=no", unit)
    output_of("systemd-analyze", "security", "--offline=true", "--threshold=15", unit)

    package = make("deb").splitlines()[-1]
    assert re.search(r"librdkafka1 \(>= [\d.]+\)", output_of("dpkg-deb", "--field", ROOT / package, "Depends"))
    output_of("dpkg-deb", "--extract", ROOT / package, root)
    run_the_demo_and_a_job(new_gateway(binary=root / "usr/bin/wavegate"), kafka, tcp_sink(NUMBERED))
    output_of("systemd-sysusers", "--dry-run", f"--root={root}")


def test_the_man_page_has_every_command_and_no_warning(gateway):
    source = gateway.command("generate", "man").stdout
    page = output_of("man", "--warnings", "-l", "-", input=source, env={**os.environ, "LC_ALL": "C", "MANWIDTH": "200"})
    assert "warning" not in page
    synopses = re.findall(r"^  (\w+(?: \S+)*)", gateway.command("--help").stdout, re.MULTILINE)
    assert "status CONFIG [--json]" in synopses
    for synopsis in synopses:
        assert f"wavegate {synopsis.split()[0]}" in page


COMPLETIONS = [
    ("rel", "reload"),
    ("status wavegate.yaml --j", "--json"),
    ("tap wavegate.yaml m", JOB),
    ("reset wavegate.yaml main --to ea", "earliest"),
    ("rejects re", "replay"),
    ("rejects list wavegate.yaml m", JOB),
]

BASH = """source completion; COMP_WORDS=(wavegate $1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _wavegate
          echo "${COMPREPLY[@]}" """

# Types the line and a tab into an interactive zsh, and has it show the last word.
ZSH = """zmodload zsh/zpty; zpty shell zsh -f
         zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -uD'
         zpty -w shell 'show() { print -r -- ${(U):-last}=${@[-1]}. }'
         zpty -w shell "wavegate $1"$'\\t\\C-ashow '
         zpty -r shell seen '*LAST=*.*'; print -r -- ${${seen##*LAST=}%%.*}; zpty -d shell"""


@pytest.mark.parametrize(
    ("shell", "file", "script"), [("bash", "completion", BASH), ("zsh", "_wavegate", ZSH)], ids=["bash", "zsh"]
)
def test_the_shell_completes_commands_flags_and_jobs(gateway, tcp_source, shell, file, script):
    link = tcp_source(NUMBERED, listening=False).options()
    gateway.configure_job(link, {"out": link})
    (gateway.folder / file).write_text(gateway.command("generate", shell).stdout)
    environment = {**os.environ, "PATH": f"{gateway.binary.parent}:{os.environ['PATH']}", "TERM": "dumb"}
    for typed, expected in COMPLETIONS:
        words = [shell, "-c", script, shell, typed]
        assert output_of(*words, cwd=gateway.folder, env=environment, timeout=PATIENCE).strip() == expected


@plain_build_only
@pytest.mark.parametrize("direction", ["to Kafka", "from Kafka"])
def test_an_idle_service_is_small_and_sleeps(gateway, kafka, tcp_sink, tcp_source, direction):
    topic = kafka.topic()
    if direction == "to Kafka":
        feed, receiver = StreamsFeed(tcp_sink(NUMBERED)), topic
    else:
        feed, receiver = KafkaFeed(topic), tcp_source(NUMBERED)
    gateway.configure_job(feed.options(), {"out": receiver.options()})
    gateway.start()
    feed.send(numbered(1, 100))
    receiver.wait_for_rows(100)

    def figure(name):
        return int(re.search(rf"^{name}:\s*(\d+)", Path(f"/proc/{gateway.process.pid}/status").read_text(), re.M)[1])

    def loop_sleeps_for_two_seconds():
        before = figure("voluntary_ctxt_switches")
        time.sleep(2)
        return figure("voluntary_ctxt_switches") == before

    wait_until(loop_sleeps_for_two_seconds, "the loop to sleep")
    wait_until(lambda: figure("VmRSS") <= 16 * 1024, "the memory of the burst to be given back")
