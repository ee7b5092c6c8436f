"""An MIT Kerberos KDC for one realm."""

import os
import socket
from pathlib import Path

from services import processes
from services.ports import HOST, free_port

REALM = "WAVEGATE.TEST"

SETTINGS = """\
[libdefaults]
default_realm = {realm}
dns_canonicalize_hostname = false
dns_lookup_kdc = false
dns_lookup_realm = false
qualify_shortname = ""
rdns = false
udp_preference_limit = 1

[realms]
{realm} = {{
    kdc = {address}
    kdc_listen = {address}
    kdc_tcp_listen = {address}
    database_name = {home}/principals
    key_stash_file = {home}/stash
}}

[logging]
kdc = FILE:{home}/requests.txt
"""


class Kdc:
    """A program that runs with `environment` finds it, and no other."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.port = free_port()
        self.config = home / "krb5.conf"
        paths = {"KRB5_CONFIG": str(self.config), "KRB5_KDC_PROFILE": str(self.config)}
        self.environment = {**os.environ, **paths, "PATH": f"{os.environ['PATH']}:/usr/sbin"}

    def start(self) -> None:
        """After `kill` it comes back with its principals, on the same port."""
        if not self.config.exists():
            self.home.mkdir(parents=True, exist_ok=True)
            self.config.write_text(SETTINGS.format(realm=REALM, address=f"{HOST}:{self.port}", home=self.home))
            processes.run("kdb5_util", "create", "-s", "-P", "testing", env=self.environment)
        processes.spawn(self.home, "kdc", "krb5kdc", "-n", env=self.environment)
        processes.wait_until_ready(self.home, self._listens)

    def kill(self) -> None:
        processes.kill(self.home)

    def add_principal(self, name: str, keytab: Path, ticket_seconds: int = 86400) -> None:
        self._administer(f"add_principal -randkey -maxlife {ticket_seconds}s {name}")
        self.change_key(name, keytab)

    def change_key(self, name: str, keytab: Path) -> None:
        """Gives the principal a new key, and adds it to the keytab."""
        self._administer(f"ktadd -k {keytab} {name}")

    def logins(self, name: str) -> int:
        """How many first tickets the principal has been given."""
        lines = (self.home / "requests.txt").read_text().splitlines()
        return sum("AS_REQ" in line and "ISSUE" in line and f" {name}@{REALM} " in line for line in lines)

    def _administer(self, query: str) -> None:
        processes.run("kadmin.local", "-q", query, env=self.environment)

    def _listens(self) -> bool:
        socket.create_connection((HOST, self.port)).close()
        return True
