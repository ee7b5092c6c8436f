"""A real broker with a listener for each way of logging in, and a stand-in for an OAuth token endpoint."""

import base64
import json
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

from services.kafka import Broker
from services.kerberos import REALM, Kdc
from services.ports import HOST, free_port
from services.processes import run
from support.certificates import Certificates
from support.kafka import Kafka
from support.sockets import in_background

USER, PASSWORD = "gateway", "right-secret"
LISTENERS = {"TLS": "SSL", "MUTUAL": "SSL", "LOGIN": "SASL_SSL", "KERBEROS": "SASL_PLAINTEXT"}

SETTINGS = """\
listeners=PLAINTEXT://{plain},CONTROLLER://{controller},{listeners}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,{protocols}
num.network.threads=1
ssl.keystore.type=PEM
ssl.keystore.location={identity}
ssl.truststore.type=PEM
ssl.truststore.location={authority}
listener.name.mutual.ssl.client.auth=required
{login}.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
{login}.plain.sasl.jaas.config={security}.plain.PlainLoginModule required user_{user}="{password}";
{login}.scram-sha-256.sasl.jaas.config={security}.scram.ScramLoginModule required;
{login}.scram-sha-512.sasl.jaas.config={security}.scram.ScramLoginModule required;
{login}.oauthbearer.sasl.jaas.config={security}.oauthbearer.OAuthBearerLoginModule required;
{login}.oauthbearer.sasl.server.callback.handler.class={security}.oauthbearer.OAuthBearerValidatorCallbackHandler
{login}.oauthbearer.connections.max.reauth.ms=600000
sasl.oauthbearer.jwks.endpoint.url={keys}
sasl.oauthbearer.expected.audience=kafka
sasl.oauthbearer.expected.issuer=tests
sasl.kerberos.service.name=kafka
listener.name.kerberos.sasl.enabled.mechanisms=GSSAPI
listener.name.kerberos.gssapi.sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required \\
    useKeyTab=true storeKey=true keyTab="{home}/broker.keytab" principal="kafka/{host}@{realm}";
"""


class SecureBroker(Broker):
    """Leaves its listeners' addresses, its clients' keytabs and the key that signs tokens in `home`."""

    def __init__(self, home: Path, certificates: Certificates) -> None:
        super().__init__(home)
        self._kdc = Kdc(home.with_name(f"{home.name}-kdc"))
        self._addresses = {name: f"{HOST}:{free_port()}" for name in LISTENERS}
        keys = (home / "keys.json").as_uri()
        self.settings += SETTINGS.format(
            plain=self.address,
            controller=self.controller,
            listeners=",".join(f"{name}://{address}" for name, address in self._addresses.items()),
            protocols=",".join(f"{name}:{protocol}" for name, protocol in LISTENERS.items()),
            identity=certificates.identity("server"),
            authority=certificates.authority(),
            login="listener.name.login",
            security="org.apache.kafka.common.security",
            user=USER,
            password=PASSWORD,
            keys=keys,
            home=home,
            host=HOST,
            realm=REALM,
        )
        self.java_flags += [f"-Djava.security.krb5.conf={self._kdc.config}"]
        self.java_flags += [f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={keys}"]
        for bits in (256, 512):
            self.format_flags += ["--add-scram", f"SCRAM-SHA-{bits}=[name={USER},password={PASSWORD}]"]

    def start(self) -> None:
        self._kdc.start()
        self._kdc.add_principal(f"kafka/{HOST}", self.home / "broker.keytab")
        self._kdc.add_principal(USER, self.home / "outdated.keytab")
        self._kdc.change_key(USER, self.home / "client.keytab")
        self._kdc.add_principal("brief", self.home / "brief.keytab", ticket_seconds=4)
        run("openssl", "genrsa", "-out", self.home / "signing.key", 2048)
        modulus = run("openssl", "rsa", "-in", self.home / "signing.key", "-noout", "-modulus").split(b"=")[1]
        key = {"kty": "RSA", "kid": "1", "e": "AQAB", "n": _base64(bytes.fromhex(modulus.decode()))}
        (self.home / "keys.json").write_text(json.dumps({"keys": [key]}))
        (self.home / "listeners.json").write_text(json.dumps(self._addresses))
        super().start()


class SecureKafka(Kafka):
    """One test's view of a SecureBroker. `listeners` has the address of each in LISTENERS."""

    def __init__(self, address: str, home: Path) -> None:
        super().__init__(address)
        self.home = home
        self.listeners = json.loads((home / "listeners.json").read_text())


def signed_token(broker_home: Path, audience: str = "kafka", seconds: int = 600) -> str:
    now = int(time.time())
    claims = {"iss": "tests", "sub": USER, "aud": audience, "iat": now, "exp": now + seconds}
    signed = ".".join(_base64(json.dumps(part).encode()) for part in ({"alg": "RS256", "kid": "1"}, claims))
    signature = run("openssl", "dgst", "-sha256", "-sign", broker_home / "signing.key", input=signed.encode())
    return f"{signed}.{_base64(signature)}"


class TokenEndpoint:
    """Grants USER a token for the scope "read write", which it says lasts `seconds`. `grants` counts them."""

    def __init__(self, broker_home: Path, certificates: Certificates, seconds: int = 600) -> None:
        self.grants = 0
        self._token = signed_token(broker_home)
        self._seconds = seconds
        self._authority = certificates.authority()
        owner = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
                status, reply = owner._answer(form, self.headers["Authorization"])
                self.send_response(status)
                self.send_header("Content-Length", str(len(json.dumps(reply))))
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

        self._server = ThreadingHTTPServer((HOST, 0), Handler)
        tls = certificates.server_context()
        self._server.socket = tls.wrap_socket(self._server.socket, server_side=True, do_handshake_on_connect=False)
        in_background(self._server.serve_forever, 0.05)

    def options(self, secret: str = PASSWORD) -> dict[str, Any]:
        """The gateway's `sasl`."""
        url = f"https://{HOST}:{self._server.server_port}/token"
        client = {"client_id": USER, "client_secret": secret, "scope": "read write"}
        return {"mechanism": "OAUTHBEARER", "token_url": url, "token_tls": {"ca_file": self._authority}, **client}

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, form: dict[str, list[str]], authorization: str | None) -> tuple[int, dict[str, Any]]:
        if authorization != "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode():
            return 401, {"error": "invalid_client"}
        if form != {"grant_type": ["client_credentials"], "scope": ["read write"]}:
            return 400, {"error": "invalid_request"}
        self.grants += 1
        return 200, {"access_token": self._token, "token_type": "Bearer", "expires_in": self._seconds}


def _base64(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")
