"""Spark's Thrift server: a fork of HiveServer2, with Hive 2.3's metastore and SerDes."""

import json
import socket
from pathlib import Path

from services import processes
from services.downloads import python_package
from services.ports import HOST, free_port

VERSION = "4.3.0"
PASSWORD = "hive-secret"
STORE_PASSWORD = "testing"

# Each way in, with its settings.
HTTP = {"transport.mode": "http"}
NOSASL = {"authentication": "NOSASL"}
LOGIN = {"authentication": "CUSTOM"}
TLS = {"use.SSL": "true", "keystore.path": "store.p12", "keystore.password": STORE_PASSWORD}
TRANSPORTS = {"nosasl": NOSASL, "plain": LOGIN, "tls": LOGIN | TLS, "http": LOGIN | HTTP, "https": LOGIN | HTTP | TLS}

OPENED_PACKAGES = ("java.lang", "java.lang.invoke", "java.net", "java.nio", "sun.nio.ch", "sun.util.calendar")
LOGGING = """\
rootLogger.level=error
rootLogger.appenderRef.out.ref=out
appender.out.type=Console
appender.out.name=out
"""


class Hive:
    """Keeps its tables in the HDFS at the URL `hdfs`, and takes any user who has PASSWORD.

    `address` is JSON: the port of each of TRANSPORTS, and the file with the certificate of those that have TLS.
    """

    def __init__(self, home: Path, hdfs: str) -> None:
        self.home = home
        self.hdfs = hdfs
        self.ports = {transport: free_port() for transport in TRANSPORTS}
        self.certificate = home / "certificate.pem"
        self.address = json.dumps({"ports": self.ports, "certificate": str(self.certificate)})

    def start(self) -> None:
        class_path = f"{self.home}:{python_package('pyspark', VERSION)}/jars/*"
        source = Path(__file__).with_name("HiveServers.java")
        quick = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
        processes.run(
            "javac", *(f"-J{flag}" for flag in quick), "-proc:none", "-cp", class_path, "-d", self.home, source
        )
        (self.home / "log4j2.properties").write_text(LOGGING)
        self._make_certificate()
        java = ["java", "-Xms512m", "-Xmx1g", *quick, "-cp", class_path]
        java += [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED_PACKAGES]
        java += [f"-D{name}={value}" for name, value in self._settings().items()]
        processes.spawn(self.home, "server", *java, "HiveServers", *map(self._listener, TRANSPORTS))
        processes.wait_until_ready(self.home, self._listens)

    def _listener(self, transport: str) -> str:
        port = self.ports[transport]
        settings = {**TRANSPORTS[transport], "thrift.port": port, "thrift.http.port": port}
        return ",".join(f"{name}={value}" for name, value in settings.items())

    def _settings(self) -> dict[str, object]:
        query = f"{self.hdfs}/conf?name=fs.defaultFS"
        reply = processes.run("curl", "--silent", "--fail", "--header", "Accept: application/json", query)
        file_system = json.loads(reply)["property"]["value"]
        return {
            "java.io.tmpdir": self.home,
            "user.timezone": "UTC",
            "file.encoding": "UTF-8",
            "spark.hadoop.javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
            # Cancelled statements leak their connections, and the whole server would hang once a pool had run dry.
            "spark.hadoop.datanucleus.connectionPoolingType": "None",
            "test.password": PASSWORD,
            "spark.master": "local[1]",
            "spark.driver.host": HOST,
            "spark.driver.bindAddress": HOST,
            "spark.ui.enabled": "false",
            "spark.sql.shuffle.partitions": 1,
            "spark.sql.codegen.wholeStage": "false",
            "spark.sql.codegen.factoryMode": "NO_CODEGEN",
            "spark.sql.warehouse.dir": f"{file_system}/warehouse",
            "spark.hadoop.fs.defaultFS": file_system,
            "spark.hadoop.dfs.replication": 1,
            "hive.server2.enable.doAs": "false",
            "hive.server2.custom.authentication.class": "HiveServers",
            "hive.server2.thrift.bind.host": HOST,
            "hive.exec.scratchdir": f"file://{self.home}/scratch",
            "hive.metastore.schema.verification": "false",
            "datanucleus.schema.autoCreateAll": "true",
            "hive.server2.logging.operation.enabled": "false",
        }

    def _make_certificate(self) -> None:
        key = self.home / "key.pem"
        subject = ["-subj", "/CN=localhost", "-addext", f"subjectAltName=IP:{HOST}"]
        new_key = ["-newkey", "rsa:2048", "-noenc", "-keyout", key]
        processes.run("openssl", "req", "-x509", *new_key, *subject, "-out", self.certificate)
        export = ["-export", "-inkey", key, "-in", self.certificate, "-passout", f"pass:{STORE_PASSWORD}"]
        processes.run("openssl", "pkcs12", *export, "-out", self.home / "store.p12")

    def _listens(self) -> bool:
        if not (self.home / "started").exists():
            return False
        for port in self.ports.values():
            socket.create_connection((HOST, port)).close()
        return True
