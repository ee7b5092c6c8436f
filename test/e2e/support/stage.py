"""Puts the tests' servers and stand-ins behind the addresses of an example configuration, and reads its outputs."""

import csv
import gzip
import io
import json
import re
import shutil
import ssl
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fastavro
import yaml

from services import hive
from services.ports import HOST
from support import avro, kafka_security, name_server
from support.certificates import password_of
from support.databases import SqliteDatabase
from support.gateway import Gateway
from support.kafka import Topic
from support.local_files import as_lines, from_file, to_file
from support.registry import Registry
from support.streams import WINDOW, TcpSink

Options = dict[str, Any]
Rows = list[dict[str, Any]]
Reader = Callable[[int], Rows]  # is told how many rows to wait for

# Every source has these rows, or as many of their columns as its example declares.
COLUMNS: dict[str, tuple[str, list[Any]]] = {
    "id": ("int64", [1, 2, 3]),
    "ts": ("timestamp", ["2024-03-01T13:05:09.000000000Z"] * 3),
    "day": ("rstring", ["2024-03-01"] * 3),
    "symbol": ("rstring", ["IBM", "ACME", "TEST"]),
    "venue": ("rstring", ["XNYS", "XLON", "XNYS"]),
    "price": ("float64", [185.5, 12.25, 500.0]),
    "qty": ("int32", [10_000, 5, 10_000]),
    "discount": ("optional<float64>", [None, 0.1, 0.5]),
    "note": ("rstring", ["", "a, b", "Zürich"]),
    "customer": ("rstring", ["Harbour", "Mills", "Orchards"]),
    "total": ("float64", [1.5, 2.5, 3.5]),
    "placed": ("rstring", ["2024-03-01"] * 3),
    "from_date": ("rstring", ["2024-03-01"] * 3),
    "to_date": ("rstring", ["2024-12-31"] * 3),
}
SCHEMA = f"tuple<{', '.join(f'{kind} {name}' for name, (kind, _) in COLUMNS.items())}>"
ROWS = [{name: values[number] for name, (_, values) in COLUMNS.items()} for number in range(3)]


def completed(text: str) -> str:
    """A `source` gets a file for its output, and `outputs` get one for their source."""
    if text.startswith("source:"):
        text += f"outputs: {json.dumps({'out': to_file('out.jsonl')})}\n"
    elif text.startswith("outputs:"):
        text += f"source: {json.dumps(from_file('in.jsonl', SCHEMA))}\n"
    else:
        return text
    return "jobs:\n  trades:\n" + textwrap.indent(text, "    ")


def as_csv(rows: Rows) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def decoded(data: bytes, options: Options) -> Rows:
    text = (gzip.decompress(data) if options["path"].endswith(".gz") else data).decode()
    match options.get("format", "json"):
        case "csv":
            return list(csv.DictReader(io.StringIO(text)))
        case "hive_text":
            return [{"id": line.split("\x01")[0]} for line in text.splitlines()]
    return [json.loads(line) for line in text.splitlines()]


class Stage:
    """Addresses, secrets and the names of shared things are replaced. `fixture(name)` starts what is needed.

    `readers` has each output's name and its reader. `addresses` has the stand-in's for each Streams operator's.
    """

    def __init__(self, text: str, gateway: Gateway, fixture: Callable[[str], Any]) -> None:
        self.gateway = gateway
        self.fixture = fixture
        self.senders: list[TcpSink] = []
        self.readers: list[tuple[str, Reader]] = []
        self.addresses: dict[str, str] = {}
        self.text = completed(text)
        self.config = yaml.safe_load(self.text)
        self.config.pop("state_dir", None)
        for job_name, job in self.config["jobs"].items():
            self._job_name = job_name
            getattr(self, f"_{job['source']['type']}_source")(job["source"])
            for name, output in job["outputs"].items():
                self.readers.append((name, getattr(self, f"_{output['type']}_output")(output)))
        gateway.configure(self.config)
        assert "example.com" not in gateway.config.read_text(), "an address has no stand-in"

    def send(self) -> None:
        """The other sources hold their rows from the start."""
        for sender in self.senders:
            sender.send([*ROWS, WINDOW])

    def _provide(self, options: Options, **values: Any) -> None:
        """Of these options, gives those that the example sets their value, by the way that it names."""
        for name in values.keys() & options.keys():
            value, written = values[name], str(options[name])
            if isinstance(value, Path):
                shutil.copy(value, self._file(written))
            elif variable := re.fullmatch(r"\$\{env:(.*)}", written):
                self.gateway.environment[variable[1]] = value
            elif file := re.fullmatch(r"\$\{file:(.*)}", written):
                self._file(file[1]).write_text(f"{value}\n")
            else:
                options[name] = value

    def _file(self, path: str) -> Path:
        file = (self.gateway.folder / path).resolve()
        assert file.is_relative_to(self.gateway.folder.resolve()), f"{path} is outside the example's folder"
        file.parent.mkdir(parents=True, exist_ok=True)
        return file

    def _trust(self, tls: Options, store: str = "ca_file") -> None:
        certificates = self.fixture("certificates")
        trusted = certificates.trust_store("jks") if tls[store].endswith(".jks") else certificates.authority()
        self._provide(tls, **{store: trusted}, ca_password=password_of("jks"))

    def _operator_tls(self, tls: Options) -> ssl.SSLContext:
        certificates = self.fixture("certificates")
        self._trust(tls)
        self._provide(tls, certificate=certificates.key_store("p12"), password=password_of("p12"))
        context: ssl.SSLContext = certificates.server_context(demands_certificate="certificate" in tls)
        return context

    def _operator(self, kind: str, options: Options) -> Any:
        operator = self.fixture(kind)(
            options.get("schema", SCHEMA),
            role="client" if "listen" in options else "server",
            confirm_wire_format="schema" not in options,
            tls=self._operator_tls(options["tls"]) if "tls" in options else None,
        )
        address = f"{HOST}:{operator.port}"
        if "host" in options:
            self.addresses[f"{options['host']}:{options['port']}"] = address
        self._provide(options, host=HOST, port=operator.port, listen=address)
        if look_up := options.get("name_server"):
            server = self.fixture("closing")(name_server.NameServer(self.fixture("certificates").server_context()))
            server.register(operator.port, name_server.PATH.replace("feed", options["connection_name"]))
            self._provide(look_up, **server.options())
            self._trust(look_up, "keystore_file")
        return operator

    def _streams_source(self, options: Options) -> None:
        options["data_receive_timeout"] = 0  # The stand-in is silent while a slow output starts.
        self.senders.append(self._operator("tcp_sink", options))

    def _streams_output(self, options: Options) -> Reader:
        reader: Reader = self._operator("tcp_source", options).wait_for_rows
        return reader

    def _topic(self, options: Options) -> Topic:
        cluster = self.fixture("secure_kafka" if "sasl" in options else "kafka")
        topic: Topic = cluster.topic()
        brokers = topic.address
        if "sasl" in options:
            brokers = cluster.listeners["LOGIN"]
            self._trust(options["tls"])
            self._provide(options["sasl"], user_name=kafka_security.USER, password=kafka_security.PASSWORD)
        self._provide(options, brokers=brokers, topic=topic.name)
        return topic

    def _registry(self, options: Options) -> Registry:
        group = options["schema_registry"]
        login = f"{group['user_name']}:secret" if isinstance(group, dict) else None
        registry: Registry = self.fixture("closing")(Registry(login=login))
        if login:
            self._provide(group, url=registry.url, password="secret")
        else:
            self._provide(options, schema_registry=registry.url)
        return registry

    def _kafka_source(self, options: Options) -> None:
        topic = self._topic(options)
        options["group"] = topic.name
        if "schema_registry" not in options:
            topic.produce(ROWS)
            return
        schema = avro.record(id="long", customer="string", total="double")
        number = self._registry(options).add(f"{topic.name}-value", schema)
        messages = [io.BytesIO() for _ in ROWS]
        for message, row in zip(messages, ROWS, strict=True):
            message.write(b"\0" + number.to_bytes(4))
            fastavro.schemaless_writer(message, schema, row)
        topic.produce(message.getvalue() for message in messages)

    def _kafka_output(self, options: Options) -> Reader:
        topic = self._topic(options)
        if "schema_registry" not in options:
            return topic.wait_for_rows
        registry = self._registry(options)

        def row_in(value: bytes | None) -> Any:
            assert value
            return fastavro.schemaless_reader(io.BytesIO(value[5:]), registry.latest(f"{topic.name}-value"))

        return lambda count: [row_in(message.value) for message in topic.wait_for_messages(count)]

    def _file_source(self, options: Options) -> None:
        data = as_csv(ROWS) if options.get("format") == "csv" else as_lines(ROWS)
        file = self._file(options["path"].replace("*", "1"))
        file.write_bytes(gzip.compress(data) if file.suffix == ".gz" else data)

    def _file_output(self, options: Options) -> Reader:
        path = self._file(options["path"])
        pattern = path.name.replace(".", "*.", 1)  # A roll adds to the name.
        return lambda _: [row for file in path.parent.glob(pattern) for row in decoded(file.read_bytes(), options)]

    def _database(self, options: Options) -> Any:
        if options["url"].startswith("sqlite:"):
            return SqliteDatabase(self._file(options["url"].removeprefix("sqlite:")))
        database = self.fixture("postgres")
        url = re.sub(r"//.*", f"//{database.address}/{database.name}", options["url"])
        self._provide(options, url=url, user_name="postgres", password="unused")
        self.gateway.environment["PGUSER"] = "postgres"
        return database

    def _sql_source(self, options: Options) -> None:
        (table,) = re.findall(r"FROM (\w+)", options["query"])
        self._database(options).run(
            f"CREATE TABLE {table} AS SELECT * FROM json_to_recordset('{json.dumps(ROWS)}')"
            " AS given (id BIGINT, customer TEXT, total NUMERIC, placed DATE)"
        )

    def _sql_output(self, options: Options) -> Reader:
        database = self._database(options)
        table = options.get("table", self._job_name)
        if not options.get("auto_create"):
            database.run(f"CREATE TABLE {table} (id BIGINT, symbol TEXT, price DOUBLE PRECISION)")
        return lambda _: [{"id": number} for number in database.numbers(f"SELECT id FROM {table}")]

    def _hadoop_output(self, options: Options) -> Reader:
        hdfs = self.fixture("hdfs")
        folder = "files/" + options["path"].lstrip("/")
        path = f"{hdfs.home}/{folder}" if options["path"].startswith("/") else folder
        self._provide(options, url=hdfs.address, path=path)
        options["user_name"] = hdfs.user
        if "hive" not in options:
            return lambda _: [row for data in hdfs.files().values() for row in decoded(data, options)]
        table = self.fixture("hive")
        self._provide(options["hive"], url=table.url(), password=hive.PASSWORD)
        options["hive"]["table_name"] = table.name
        return lambda _: list(table.rows("id"))
