"""Runs one program and says what it cost."""

import contextlib
import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support.gateway import Gateway

LONGEST_RUN = 600  # seconds


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float  # of all threads
    seconds: float
    peak_mib: float


def measure(
    command: Sequence[object], folder: Path, output: Path | None = None, drive: Callable[[], None] | None = None
) -> Cost:
    """Times a program until it exits, or a server until `drive`, which tells it to exit, returns."""
    log, memory = folder / "program.log", folder / "memory.txt"
    # A direct child's peak memory would start from this process's own, so a small program stands between.
    words = [str(word) for word in ("time", "--format=%M", f"--output={memory}", *command)]
    with log.open("wb") as errors, open(output or os.devnull, "wb") as printed:
        start = time.perf_counter()
        child = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=printed, stderr=errors, process_group=0)
    watchdog = threading.Timer(LONGEST_RUN, os.killpg, (child.pid, signal.SIGKILL))
    watchdog.start()
    try:
        if drive:
            drive()
        driven = time.perf_counter()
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
    """Times `wavegate run` on one job, from an empty state folder."""
    gateway = Gateway(folder / "gateway")
    gateway.configure_job(source, outputs, **options)
    try:
        return measure([gateway.binary, "run", gateway.config], folder)
    finally:
        shutil.rmtree(gateway.folder)
