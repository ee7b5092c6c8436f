"""The real binary, run on a configuration in a folder of its own."""

import contextlib
import json
import os
import re
import signal
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from services.librdkafka import current_library_folder
from support.waiting import PATIENCE, wait_until

ROOT = Path(__file__).resolve().parents[3]
SANITIZED = bool(os.environ.get("SANITIZE"))
BUILD = ROOT / {"": "build", "thread": "build/threads"}.get(os.environ.get("SANITIZE", ""), "build/sanitize")
JOB = "main"
CURRENT_LIBRDKAFKA = os.environ.get("LIBRDKAFKA") == "current"

SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|Sanitizer: CHECK|: runtime error: ")
CRASHES = {-signal.SIGABRT, -signal.SIGBUS, -signal.SIGFPE, -signal.SIGILL, -signal.SIGPIPE, -signal.SIGSEGV}

SUMMARY = re.compile(r"output (\S+): (\d+) read = (\d+) delivered \+ (\d+) filtered \+ (\d+) rejected \+ (\d+) pending")


class Counts(NamedTuple):
    delivered: int = 0
    filtered: int = 0
    rejected: int = 0
    pending: int = 0


def counts_in(log: str) -> dict[str, Counts]:
    """Each output's summary line, whose sum must be right."""
    counts = {}
    for name, read, *parts in SUMMARY.findall(log):
        counts[name] = Counts(*map(int, parts))
        assert int(read) == sum(counts[name]), f"output {name} read {read} rows, but accounts for {counts[name]}"
    return counts


class Gateway:
    """One installation: a configuration, a state folder, and at most one `wavegate run` at a time."""

    def __init__(self, folder: Path, binary: Path = BUILD / "wavegate") -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.binary = binary
        self.config = folder / "wavegate.yaml"
        self.state = folder / "wavegate-state"
        self.environment = {"UBSAN_OPTIONS": "print_stacktrace=1", **os.environ}
        self.environment.pop("STATE_DIRECTORY", None)
        if CURRENT_LIBRDKAFKA:
            self.use_current_librdkafka()
        self._logs: list[Path] = []
        self._run_log: Path | None = None
        self._exit_codes: list[int] = []
        self._process: subprocess.Popen[bytes] | None = None
        self._peak_memory = 0
        self._may_be_frozen = False

    def use_current_librdkafka(self) -> None:
        self.environment["LD_LIBRARY_PATH"] = str(current_library_folder())

    def prepare_for_sigstop(self) -> None:
        """Gives each run a process group. The kernel hangs up on a group with a stopped member when its shell ends."""
        self._may_be_frozen = True

    def configure(self, config: Mapping[str, Any] | str) -> None:
        """Writes the whole configuration, from a dict or as YAML text."""
        text = config if isinstance(config, str) else json.dumps(config, indent=2, ensure_ascii=False, default=str)
        self.config.write_text(text, encoding="utf-8")

    def configure_job(self, source: Mapping[str, Any], outputs: Mapping[str, Any], **options: Any) -> None:
        """Writes a configuration with one job, named JOB."""
        self.configure({"jobs": {JOB: {"source": source, **options, "outputs": outputs}}})

    def command(self, *arguments: object, stdin: bytes = b"") -> subprocess.CompletedProcess[str]:
        """Runs any command to its end, such as command("check", gateway.config).

        Output that is not text comes back whole through .encode(errors="surrogateescape").
        """
        words = [str(word) for word in (self.binary, *arguments)]
        done = subprocess.run(
            words,
            input=stdin,
            capture_output=True,
            check=False,
            timeout=PATIENCE,
            cwd=self.folder,
            env=self.environment,
        )
        self._new_log(arguments[0] if arguments else "usage").write_bytes(done.stderr)
        self._exit_codes.append(done.returncode)
        stdout, stderr = (output.decode(errors="surrogateescape") for output in (done.stdout, done.stderr))
        return subprocess.CompletedProcess(words, done.returncode, stdout, stderr)

    def start(self, *flags: str, stdin: int = subprocess.DEVNULL) -> None:
        """Starts `wavegate run` in the background."""
        group = 0 if self._may_be_frozen else None
        assert not self.is_running(), "the gateway is already running"
        self._run_log, self._peak_memory = self._new_log("run"), 0
        with self._run_log.open("wb") as log:
            words = [str(self.binary), "run", str(self.config), *flags]
            self._process = subprocess.Popen(
                words, stdin=stdin, stdout=log, stderr=log, cwd=self.folder, env=self.environment, process_group=group
            )

    def run(self, *flags: str) -> int:
        """Runs the jobs to their end, and returns the exit code."""
        self.start(*flags)
        return self.wait()

    @property
    def process(self) -> subprocess.Popen[bytes]:
        assert self._process, "the gateway was never started"
        return self._process

    def is_running(self) -> bool:
        if self._process is None or self._process.poll() is not None:
            return False
        self.peak_memory()
        return True

    def wait(self, timeout: float = PATIENCE) -> int:
        """Waits for the run to end, and returns its exit code."""
        wait_until(lambda: not self.is_running(), "the gateway to exit", timeout)
        self._exit_codes.append(self.process.returncode)
        return self.process.returncode

    def signal(self, number: int) -> None:
        self.peak_memory()
        self.process.send_signal(number)

    def stop(self) -> int:
        """Sends SIGTERM, and returns the exit code."""
        self.signal(signal.SIGTERM)
        return self.wait()

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        self.wait()

    @property
    def log(self) -> str:
        """What the latest run has printed so far."""
        return self._run_log.read_text(errors="replace") if self._run_log else ""

    def counts(self) -> dict[str, Counts]:
        """What the latest run, which has ended, says of each output."""
        return counts_in(self.log)

    def wait_for_log(self, pattern: str, count: int = 1) -> re.Match[str]:
        """Waits until the latest run's log matches a regular expression `count` times, and returns that match."""

        def match() -> re.Match[str] | None:
            running = self.is_running()
            matches = list(re.finditer(pattern, self.log))
            assert running or len(matches) >= count, f"the gateway exited without logging {pattern!r}"
            return matches[count - 1] if len(matches) >= count else None

        return wait_until(match, f"{pattern!r} in the log")

    def reload(self) -> subprocess.CompletedProcess[str]:
        return self.command("reload", self.config)

    def status(self) -> Any:
        """The running service's report. Waits for a service that is still starting."""

        def report() -> str:
            assert self.is_running(), "the gateway has exited"
            return self.command("status", self.config, "--json").stdout

        return json.loads(wait_until(report, "the status"))

    def wait_for_status(self, condition: Callable[[Any], object]) -> Any:
        """Returns the first job's report once it meets the condition."""

        def report() -> Any:
            job = self.status()["jobs"][0]
            return job if condition(job) else None

        return wait_until(report, "the job's status to change")

    def rejects(self, job: str = JOB) -> list[dict[str, Any]]:
        """The whole lines of a job's default reject file."""
        file = self.state / job / "rejects.jsonl"
        return [json.loads(line) for line in file.read_bytes().split(b"\n")[:-1]] if file.exists() else []

    def peak_memory(self) -> int:
        """The latest run's highest resident size in bytes, as last seen while it lived."""
        # getrusage would count the memory of the Python process that forked it.
        with contextlib.suppress(OSError):
            status = Path(f"/proc/{self.process.pid}/status").read_text()
            if self.process.returncode is None and (peak := re.search(r"VmHWM:\s*(\d+) kB", status)):
                self._peak_memory = int(peak[1]) * 1024
        return self._peak_memory

    def close(self) -> None:
        """Kills what still runs, prints the logs for pytest to show on failure, and fails if any process crashed."""
        if self._process:
            self.kill()
        logs = {file: file.read_text(errors="replace") for file in self._logs}
        for file, text in logs.items():
            print(f"--- {file}\n{text[-8000:]}")
        assert not any(map(SANITIZER_REPORT.search, logs.values())), "a sanitizer reported a fault"
        for text in logs.values():
            counts_in(text)
        assert not CRASHES.intersection(self._exit_codes), f"the gateway crashed: exit codes {self._exit_codes}"

    def _new_log(self, command: object) -> Path:
        self._logs.append(self.folder / f"{len(self._logs) + 1:02}-{Path(str(command)).name}.log")
        return self._logs[-1]
