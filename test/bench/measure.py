"""Runs one program and says what it cost."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support.gateway import JOB, Gateway

LONGEST_RUN = 600  # seconds


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float  # of all threads
    seconds: float
    peak_mib: float


@dataclass(frozen=True)
class Latency:
    median_ms: float
    p99_ms: float


@dataclass(frozen=True)
class Rest:
    """A program that has nothing to do, or can do nothing."""

    resident_mib: float
    peak_mib: float
    cpu_percent: float


Measurement = Cost | Latency | Rest


@dataclass(frozen=True)
class Usage:
    cpu_seconds: float
    resident_mib: float
    peak_mib: float


def usage_of(pid: int) -> Usage:
    """What a running process has used so far."""
    process_clock = ~pid << 3 | 2  # as clock_getcpuclockid makes it, which Python lacks
    sizes = dict(re.findall(r"(\w+):\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text()))
    return Usage(time.clock_gettime(process_clock), int(sizes["VmRSS"]) / 1024, int(sizes["VmHWM"]) / 1024)


def measure(
    command: Sequence[object], folder: Path, output: Path | None = None, drive: Callable[[], None] | None = None
) -> Cost:
    """Times a program until it exits, or a server until `drive` returns."""
    log, memory = folder / "program.log", folder / "memory.txt"
    # A direct child's peak memory would start from this process's own, so a small program stands between.
    words = [str(word) for word in ("time", "--format=%M", f"--output={memory}", *command)]
    os.sync()  # or the kernel would write the files of earlier runs during this one
    with log.open("wb") as errors, open(output or os.devnull, "wb") as printed:
        start = time.perf_counter()
        child = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=printed, stderr=errors, process_group=0)
    watchdog = threading.Timer(LONGEST_RUN, os.killpg, (child.pid, signal.SIGKILL))
    watchdog.start()
    try:
        if drive:
            drive()
            driven = time.perf_counter()
            os.kill(int(Path(f"/proc/{child.pid}/task/{child.pid}/children").read_text()), signal.SIGTERM)
        _, status, usage = os.wait4(child.pid, 0)
        end = driven if drive else time.perf_counter()
        child.returncode = os.waitstatus_to_exitcode(status)
    finally:
        watchdog.cancel()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
    if child.returncode:
        raise RuntimeError(f"{command[0]} exited with {child.returncode}:\n{log.read_text(errors='replace')[-2000:]}")
    return Cost(usage.ru_utime + usage.ru_stime, end - start, int(memory.read_text()) / 1024)


def measure_job(folder: Path, source: Mapping[str, Any], output: Mapping[str, Any], **options: Any) -> Cost:
    return measure_outputs(folder, source, {"output": output}, **options)


def measure_outputs(folder: Path, source: Mapping[str, Any], outputs: Mapping[str, Any], **options: Any) -> Cost:
    return measure_jobs(folder, {JOB: {"source": source, **options, "outputs": outputs}})


def measure_jobs(folder: Path, jobs: Mapping[str, Any]) -> Cost:
    """Times `wavegate run` until its jobs end."""
    with new_gateway(folder, jobs) as gateway:
        return measure([gateway.binary, "run", gateway.config], folder)


@contextlib.contextmanager
def new_gateway(folder: Path, jobs: Mapping[str, Any]) -> Iterator[Gateway]:
    """A gateway with an empty state folder, not yet started."""
    gateway = Gateway(Path(tempfile.mkdtemp(dir=folder)))
    gateway.configure({"jobs": jobs})
    try:
        yield gateway
    finally:
        if gateway.is_running():
            gateway.kill()
        shutil.rmtree(gateway.folder)
