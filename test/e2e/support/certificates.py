"""Real certificates from openssl, and stores from Java's keytool. Each is made when first asked for, once a run."""

import shutil
import ssl
from collections.abc import Callable
from pathlib import Path

from services.processes import locked, run

PASSWORD = "stör3-secret"
PKCS12_PASSWORD = "st0re-secret"  # keytool takes only ASCII for these
LOOPBACK = "DNS:localhost,IP:127.0.0.1"
NEW_KEY = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]

# A name: its issuer, the hosts that it is for, and the days that it is valid.
IDENTITIES = {
    "server": ("authority", LOOPBACK, 2),
    "client": ("authority", "DNS:client.example", 2),
    "expired": ("authority", LOOPBACK, -1),
    "elsewhere": ("authority", "DNS:elsewhere.example", 2),
    "stranger": ("other-authority", LOOPBACK, 2),
}
# A kind of store: keytool's flags for it. The legacy one encrypts its certificates with RC2.
STORES = {
    "jks": ("JKS", []),
    "p12": ("PKCS12", []),
    "legacy-p12": ("PKCS12", ["-J-Dkeystore.pkcs12.legacy"]),
}


class Certificates:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def authority(self, name: str = "authority") -> Path:
        def make(file: Path) -> None:
            key = file.with_suffix(".key")
            run("openssl", "req", "-x509", *NEW_KEY, "-subj", f"/CN={name}", "-keyout", key, "-out", file)

        return self._once(f"{name}.pem", make)

    def identity(self, name: str) -> Path:
        """A PEM file with the certificate and its key. The .crt and .key files beside it have one each."""
        issuer_name, hosts, days = IDENTITIES[name]

        def make(file: Path) -> None:
            issuer, key = self.authority(issuer_name), file.with_suffix(".key")
            names = ["-subj", f"/CN={name}", "-addext", f"subjectAltName={hosts}"]
            request = run("openssl", "req", *NEW_KEY, *names, "-keyout", key)
            signer = ["-CA", issuer, "-CAkey", issuer.with_suffix(".key"), "-copy_extensions", "copy"]
            certificate = run("openssl", "x509", "-req", *signer, "-days", days, input=request)
            file.with_suffix(".crt").write_bytes(certificate)
            file.write_bytes(certificate + key.read_bytes())

        return self._once(f"{name}.pem", make)

    def encrypted_key(self, name: str) -> Path:
        def make(file: Path) -> None:
            run("openssl", "pkey", "-in", self.identity(name), "-aes256", "-passout", f"pass:{PASSWORD}", "-out", file)

        return self._once(f"{name}-encrypted.key", make)

    def trust_store(self, kind: str) -> Path:
        """Holds the authority. Its name does not tell its kind."""

        def make(file: Path) -> None:
            target = ["-keystore", file, "-storetype", STORES[kind][0], "-storepass", password_of(kind)]
            keytool(kind, "-importcert", "-file", self.authority(), *target)

        return self._once(f"trust-{kind}.store", make)

    def key_store(self, kind: str) -> Path:
        """Holds the identity "client", with its chain."""

        def make(file: Path) -> None:
            source, password = file.with_suffix(".source"), password_of(kind)
            parts = ["-in", self.identity("client"), "-certfile", self.authority(), "-name", "client"]
            run("openssl", "pkcs12", "-export", *parts, "-passout", f"pass:{PKCS12_PASSWORD}", "-out", source)
            origin = ["-srckeystore", source, "-srcstorepass", PKCS12_PASSWORD, "-srcalias", "client"]
            target = ["-destkeystore", file, "-deststoretype", STORES[kind][0], "-deststorepass", password]
            keytool(kind, "-importkeystore", *origin, *target, "-destkeypass", password)

        return self._once(f"client-{kind}.store", make)

    def server_context(self, name: str = "server", demands_certificate: bool = False) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.identity(name))
        if demands_certificate:
            context.load_verify_locations(self.authority())
            context.verify_mode = ssl.CERT_REQUIRED
        return context

    def client_context(self, name: str | None = None) -> ssl.SSLContext:
        """Checks the chain but not the host, as a Streams client does."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False
        context.load_verify_locations(self.authority())
        if name:
            context.load_cert_chain(self.identity(name))
        return context

    def _once(self, name: str, make: Callable[[Path], None]) -> Path:
        file = self.folder / f"{name}.d" / name
        with locked(file.parent):
            if not file.exists():
                make(file)
        return file


def password_of(kind: str) -> str:
    return PASSWORD if kind == "jks" else PKCS12_PASSWORD


def keytool(kind: str, *arguments: object) -> None:
    quick_start = ["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC"]
    run(shutil.which("keytool"), *quick_start, *STORES[kind][1], "-noprompt", *arguments, env={"LC_ALL": "C.UTF-8"})
