"""Apache HDFS as one NameNode and one DataNode: open, or with Kerberos and HTTPS."""

import getpass
from collections.abc import Mapping
from pathlib import Path

from services import processes
from services.downloads import class_path
from services.kerberos import REALM, Kdc
from services.ports import HOST, free_port

VERSION = "3.4.1"
SERVERS = "org.apache.hadoop.hdfs.server"
CLOSE_RETRY = "dfs.client.block.write.locateFollowingBlock"
LOGGING = """\
log4j.rootLogger=WARN,out
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.layout=org.apache.log4j.SimpleLayout
"""


class Hdfs:
    """Serves WebHDFS at the URL `address`. Any user may write anywhere below /user and /tmp."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.web_port = free_port()
        self.address = f"http://{HOST}:{self.web_port}"
        self.java_options = ["-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
        # By default one upload in three waits 400 ms before its file is closed.
        self.tuning: dict[str, object] = {f"{CLOSE_RETRY}.initial.delay.ms": 5, f"{CLOSE_RETRY}.retries": 14}
        self.tuning["dfs.ls.limit"] = 2  # So that a small folder is listed in several pages.

    def start(self) -> None:
        """Returns once a file can be written. After `kill` it comes back with its data, on the same ports."""
        modules = ("hadoop-hdfs", "hadoop-hdfs-client", "hadoop-common")
        jars = class_path(f"hadoop-{VERSION}", *(f"org.apache.hadoop:{module}:{VERSION}" for module in modules))
        java = ["java", *self.java_options, "--add-opens=java.base/java.lang=ALL-UNNAMED", "-cp", f"{self.home}:{jars}"]
        if not (self.home / "data").exists():
            self._configure()
            processes.run(*java, f"{SERVERS}.namenode.NameNode", "-format", "-nonInteractive", cwd=self.home)
        processes.spawn(self.home, "namenode", *java, f"{SERVERS}.namenode.NameNode")
        processes.spawn(self.home, "datanode", *java, f"{SERVERS}.datanode.DataNode")
        processes.wait_until_ready(self.home, self._takes_a_file)
        for folder in ("/user", "/tmp"):
            self.request("PUT", folder, "op=MKDIRS&permission=777")

    def kill(self) -> None:
        processes.kill(self.home)

    def request(self, method: str, path: str, query: str, *flags: object) -> bytes:
        """Calls WebHDFS with curl, as the superuser."""
        url = f"{self.address}/webhdfs/v1{path}?{query}&user.name={getpass.getuser()}"
        return processes.run("curl", "--silent", "--fail", "--location", "--request", method, *flags, url)

    def _takes_a_file(self) -> bool:
        try:
            self.request("PUT", "/ready", "op=CREATE&overwrite=true", "--upload-file", self.home / "log4j.properties")
        except RuntimeError:
            return False
        return True

    def _settings(self) -> dict[str, object]:
        return {
            "fs.defaultFS": f"hdfs://{HOST}:{free_port()}",
            "hadoop.tmp.dir": self.home / "data",
            "dfs.replication": 1,
            "dfs.heartbeat.interval": "1s",
            "dfs.namenode.http-address": f"{HOST}:{self.web_port}",
            "dfs.namenode.safemode.extension": 0,
            "dfs.datanode.hostname": HOST,
            **{f"dfs.datanode.{name}": f"{HOST}:{free_port()}" for name in ("address", "http.address", "ipc.address")},
        }

    def _configure(self) -> None:
        for application in ("hdfs", "datanode", "static"):  # The servers insist on these folders, which the jars lack.
            (self.home / "webapps" / application).mkdir(parents=True, exist_ok=True)
        (self.home / "log4j.properties").write_text(LOGGING)
        settings = self._settings() | self.tuning
        for file in ("core-site.xml", "hdfs-site.xml"):  # Else hdfs-default.xml wins over core-site.xml.
            write_settings(self.home / file, settings)


class SecureHdfs(Hdfs):
    """Takes only HTTPS, with the certificate in `certificate`, and only the principals of `kdc`."""

    def __init__(self, home: Path, kdc: Kdc) -> None:
        super().__init__(home)
        self.kdc = kdc
        self.address = f"https://localhost:{self.web_port}"
        self.certificate = home / "certificate.pem"
        self.java_options.append(f"-Djava.security.krb5.conf={kdc.config}")

    def request(self, method: str, path: str, query: str, *flags: object) -> bytes:
        login = {"KRB5_CLIENT_KTNAME": str(self.home / "hdfs.keytab"), "KRB5CCNAME": str(self.home / "tickets")}
        security = ["--cacert", self.certificate, "--negotiate", "--user", ":"]
        command = ["curl", "--silent", "--fail", "--location", *security, "--request", method, *flags]
        return processes.run(*command, f"{self.address}/webhdfs/v1{path}?{query}", env=self.kdc.environment | login)

    def _settings(self) -> dict[str, object]:
        servers = ("dfs.namenode", "dfs.datanode")
        return {
            **super()._settings(),
            "hadoop.security.authentication": "kerberos",
            "hadoop.http.authentication.type": "kerberos",
            "hadoop.http.filter.initializers": "org.apache.hadoop.hdfs.web.AuthFilterInitializer",
            "hadoop.http.authentication.kerberos.principal": f"HTTP/localhost@{REALM}",
            "hadoop.http.authentication.kerberos.keytab": self.home / "http.keytab",
            "dfs.web.authentication.kerberos.principal": f"HTTP/localhost@{REALM}",
            "dfs.web.authentication.kerberos.keytab": self.home / "http.keytab",
            **{f"{server}.kerberos.principal": f"hdfs/localhost@{REALM}" for server in servers},
            **{f"{server}.keytab.file": self.home / "hdfs.keytab" for server in servers},
            "dfs.block.access.token.enable": "true",
            "dfs.data.transfer.protection": "authentication",
            "dfs.http.policy": "HTTPS_ONLY",
            "dfs.namenode.https-address": f"{HOST}:{self.web_port}",
            "dfs.datanode.hostname": "localhost",
            "dfs.datanode.https.address": f"{HOST}:{free_port()}",
        }

    def _configure(self) -> None:
        super()._configure()
        for service in ("hdfs", "HTTP"):
            self.kdc.add_principal(f"{service}/localhost", self.home / f"{service.lower()}.keytab")
        key, store = self.home / "key.pem", self.home / "store.p12"
        subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
        new_key = ["-newkey", "rsa:2048", "-noenc", "-keyout", key]
        processes.run("openssl", "req", "-x509", *new_key, *subject, "-out", self.certificate)
        export = ["-export", "-inkey", key, "-in", self.certificate, "-passout", "pass:testing"]
        processes.run("openssl", "pkcs12", *export, "-out", store)
        keystore = {"location": store, "type": "pkcs12", "password": "testing", "keypassword": "testing"}
        write_settings(self.home / "ssl-server.xml", {f"ssl.server.keystore.{k}": v for k, v in keystore.items()})


def write_settings(file: Path, settings: Mapping[str, object]) -> None:
    lines = (f"<property><name>{name}</name><value>{value}</value></property>\n" for name, value in settings.items())
    file.write_text(f"<configuration>\n{''.join(lines)}</configuration>\n")
