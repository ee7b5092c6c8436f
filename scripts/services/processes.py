"""Starting, awaiting and ending servers. Each works in a home folder, which holds its log and process id."""

import contextlib
import fcntl
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

START_SECONDS = 180


def run(*command: object, **options: Any) -> bytes:
    """Runs a command to its end and returns its output. `options` go to subprocess.run."""
    done = subprocess.run([str(word) for word in command], check=False, capture_output=True, **options)
    if done.returncode:
        output = (done.stdout + done.stderr)[-2000:].decode(errors="replace")
        raise RuntimeError(f"{command[0]} failed with exit code {done.returncode}:\n{output}")
    return bytes(done.stdout)


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Creates the folder, and keeps other processes that ask for it waiting."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def spawn(home: Path, name: str, *command: object, **options: Any) -> None:
    """Starts a server process. `options` go to subprocess.Popen."""
    with (home / f"{name}.log").open("ab") as log:
        words = [str(word) for word in command]
        child = subprocess.Popen(words, cwd=home, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **options)
    (home / f"{name}.pid").write_text(f"{child.pid} {_birth(child.pid)}")


def wait_until_ready(home: Path, is_ready: Callable[[], bool]) -> None:
    """Fails, quoting the logs, as soon as one of the processes has died. An OSError means "not yet"."""
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline and len(_running(home)) == len(list(home.glob("*.pid"))):
        with contextlib.suppress(OSError):
            if is_ready():
                return
        time.sleep(0.2)
    logs = "\n".join(log.read_text(errors="replace")[-3000:] for log in home.glob("*.log"))
    raise RuntimeError(f"the server in {home} did not start:\n{logs}")


def kill(home: Path, how: signal.Signals = signal.SIGKILL) -> None:
    """Ends the processes as a crash would. Their data stays."""
    for pid in _running(home):
        os.kill(pid, how)
    while _running(home):
        time.sleep(0.05)


def _birth(pid: int) -> str | None:
    """When a live process began, which tells it from a later one with the same id."""
    with contextlib.suppress(OSError):
        state, *fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        threads, began = fields[16], fields[18]
        return None if state == "Z" and threads == "1" else began
    return None


def _running(home: Path) -> list[int]:
    recorded = (file.read_text().split() for file in home.glob("*.pid"))
    return [int(pid) for pid, birth in recorded if _birth(int(pid)) == birth]
