"""PostgreSQL and MariaDB from their Debian packages. Each has one superuser, with no password."""

import os
import shutil
import signal
import socket
from pathlib import Path
from typing import Any

from services import processes
from services.ports import HOST, free_port


class Postgres:
    """It refuses to run as root, so root runs it as postgres, who must be able to reach `home`."""

    def __init__(self, home: Path, durable: bool = False) -> None:
        self.home = home
        self._port = free_port()
        self._durable = durable
        self.address = f"{HOST}:{self._port}"

    def start(self) -> None:
        """Returns once it serves. After `kill` it comes back with its data, on the same port."""
        tools = max(Path("/usr/lib/postgresql").glob("*/bin"))
        owner: dict[str, Any] = {"user": "postgres", "group": "postgres"} if os.getuid() == 0 else {}
        if not (self.home / "data").exists():
            self.home.mkdir(parents=True, exist_ok=True)
            if owner:
                shutil.chown(self.home, **owner)
            flags = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
            processes.run(tools / "initdb", *flags, "data", cwd=self.home, **owner)
        settings = {
            "listen_addresses": HOST,
            "port": self._port,
            "unix_socket_directories": "",
            "dynamic_shared_memory_type": "mmap",
            "max_prepared_transactions": 4,
            "fsync": self._durable,
            "timezone": "Asia/Kathmandu",  # so that a test notices if the server's zone matters
        }
        flags = [f"--{name}={value}" for name, value in settings.items()]
        processes.spawn(self.home, "postgres", tools / "postgres", "-D", "data", *flags, **owner)
        pid_file = self.home / "data/postmaster.pid"
        processes.wait_until_ready(self.home, lambda: "\nready" in pid_file.read_text())

    def kill(self) -> None:
        """SIGQUIT is a crash of every process of the server, where SIGKILL would leave its sessions running."""
        processes.kill(self.home, signal.SIGQUIT)


class MariaDb:
    def __init__(self, home: Path) -> None:
        self.home = home
        self._port = free_port()
        self.address = f"{HOST}:{self._port}"

    def start(self) -> None:
        """Returns once it serves. After `kill` it comes back with its data, on the same port."""
        common = ["--no-defaults", f"--datadir={self.home}/data", "--innodb-log-file-size=32M"]
        common += ["--user=root"] if os.getuid() == 0 else []
        if not (self.home / "data").exists():
            self.home.mkdir(parents=True, exist_ok=True)
            processes.run("mariadb-install-db", *common, "--auth-root-authentication-method=normal", "--skip-test-db")
        flags = [f"--bind-address={HOST}", f"--port={self._port}", "--socket=socket", "--skip-name-resolve"]
        processes.spawn(self.home, "mariadb", "/usr/sbin/mariadbd", *common, *flags, "--default-time-zone=+05:45")
        processes.wait_until_ready(self.home, self._greets)

    def kill(self) -> None:
        processes.kill(self.home)

    def _greets(self) -> bool:
        with socket.create_connection((HOST, self._port), processes.START_SECONDS) as server:
            return bool(server.recv(1))
