"""A database of each kind, written and read with its own command-line client."""

import subprocess
import uuid
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar

from services.processes import run
from support.waiting import PATIENCE, wait_until


class Database(ABC):
    """Names are quoted with ", on MariaDB too. A result's fields are text, with NULL for a null."""

    kind: ClassVar[str]
    address = ""

    @abstractmethod
    def url(self, address: str) -> str: ...

    @abstractmethod
    def client(self) -> list[str]:
        """A command line that runs standard input, and prints rows with tabs between their fields."""

    @abstractmethod
    def series(self, count: int) -> str:
        """For a FROM: a table whose column n counts from 1."""

    @abstractmethod
    def close(self) -> None: ...

    def options(self, through: str | None = None, **more: Any) -> dict[str, Any]:
        """This database as a source or an output, perhaps through a proxy's address."""
        return {"type": "sql", "url": self.url(through or self.address), **more}

    def run(self, script: str) -> list[list[str]]:
        printed = run(*self.client(), input=script.encode(), timeout=10 * PATIENCE).decode()
        return [line.split("\t") for line in printed.split("\n")[:-1]]

    def numbers(self, query: str) -> list[int]:
        return [int(row[0]) for row in self.run(query)]

    def wait_for_count(self, table: str, count: int) -> None:
        """The table need not exist yet."""

        def has_them() -> bool:
            try:
                return self.numbers(f'SELECT count(*) FROM "{table}"')[0] >= count
            except RuntimeError:
                return False

        wait_until(has_them, f"{count} rows in {table}")


class Session:
    """A client that stays connected, so that it can hold a transaction open."""

    def __init__(self, database: Database) -> None:
        self._client = subprocess.Popen(database.client(), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def send(self, script: str) -> None:
        print(f"{script};", file=self._client.stdin, flush=True)

    def run(self, script: str) -> None:
        self.send(f"{script}; SELECT 'done'")
        assert "done\n" in iter(self._client.stdout.readline, ""), f"the client failed at: {script}"  # type: ignore[union-attr]

    def close(self) -> None:
        self._client.kill()
        self._client.communicate()


class PostgresDatabase(Database):
    kind = "postgres"

    def __init__(self, address: str) -> None:
        self.address = address
        self.name = f"test_{uuid.uuid4().hex[:12]}"
        self.administer(f"CREATE DATABASE {self.name} STRATEGY file_copy")

    def administer(self, statement: str) -> None:
        run("psql", "-X", f"postgresql://postgres@{self.address}/postgres", "-c", statement)

    def url(self, address: str) -> str:
        return f"postgresql://postgres@{address}/{self.name}"

    def client(self) -> list[str]:
        psql = max(Path("/usr/lib/postgresql").glob("*/bin/psql"))  # Debian's wrapper is slow to start.
        flags = ["-XAtq", "-F", "\t", "-P", "null=NULL", "-v", "ON_ERROR_STOP=1"]
        return ["env", "PGTZ=UTC", str(psql), *flags, self.url(self.address)]

    def series(self, count: int) -> str:
        return f"generate_series(1, {count}) AS series (n)"

    def close(self) -> None:
        self.administer(f"DROP DATABASE {self.name} WITH (FORCE)")


class MariaDbDatabase(Database):
    kind = "mariadb"

    def __init__(self, address: str) -> None:
        self.address = address
        self.name = "mysql"
        name = f"test_{uuid.uuid4().hex[:12]}"
        self.run(f"CREATE DATABASE {name} CHARACTER SET utf8mb4")
        self.name = name

    def url(self, address: str) -> str:
        return f"jdbc:mariadb://{address}/{self.name}?user=root"

    def client(self) -> list[str]:
        host, port = self.address.split(":")
        setup = "--init-command=SET NAMES utf8mb4, sql_mode = 'ANSI,STRICT_ALL_TABLES', time_zone = '+00:00'"
        flags = ["--no-defaults", "--batch", "--raw", "--unbuffered", "--skip-column-names", setup]
        return ["mariadb", *flags, "-h", host, "-P", port, "-u", "root", self.name]

    def series(self, count: int) -> str:
        return f"(SELECT CAST(seq AS SIGNED) AS n FROM seq_1_to_{count}) series"

    def close(self) -> None:
        self.run(f"DROP DATABASE {self.name}")


class SqliteDatabase(Database):
    kind = "sqlite"

    def __init__(self, path: Path) -> None:
        self.path = path

    def url(self, address: str) -> str:
        return f"sqlite:{self.path}"

    def client(self) -> list[str]:
        return ["sqlite3", "-bail", "-tabs", "-nullvalue", "NULL", "-cmd", ".timeout 60000", str(self.path)]

    def series(self, count: int) -> str:
        return f"(SELECT value AS n FROM generate_series(1, {count}))"

    def close(self) -> None:
        for file in self.path.parent.glob(f"{self.path.name}*"):
            file.unlink()
