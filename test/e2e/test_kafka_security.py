"""Each way of logging in to a real broker is accepted with the right secret, and clearly refused with a wrong one."""

import re
import time

import pytest

from services.ports import HOST
from support.certificates import PASSWORD as KEY_PASSWORD
from support.certificates import password_of
from support.feeds import NUMBERED, numbered
from support.gateway import CURRENT_LIBRDKAFKA
from support.kafka_security import PASSWORD, USER, TokenEndpoint, signed_token
from support.waiting import wait_until

WRONG = "wrong-secret"

needs_kerberos = pytest.mark.skipif(CURRENT_LIBRDKAFKA, reason="Confluent's build has no Kerberos")


class Site:
    def __init__(self, gateway, certificates, kafka):
        self.kafka, self.home, self.listeners = kafka, kafka.home, kafka.listeners
        self.trust = {"ca_file": certificates.authority()}
        self.gateway = gateway
        gateway.environment["KRB5_CONFIG"] = f"{self.home}-kdc/krb5.conf"
        self.source, self.target = self.kafka.topic(), self.kafka.topic()

    def configure(self, listener, reading=None, **security):
        security["brokers"] = self.listeners[listener]
        source = self.source.options(schema=NUMBERED, **(reading or {}), **security)
        self.gateway.configure_job(source, {"out": self.target.options(**security)})

    def accepts(self, listener, **security):
        self.source.produce(numbered(1, 3))
        self.configure(listener, {"stop_at_end": True}, **security)
        assert self.gateway.run() == 0
        assert self.target.wait_for_rows(3) == numbered(1, 3)
        assert PASSWORD not in self.gateway.log

    def refuses(self, reason, listener, **security):
        self.configure(listener, **security)
        assert self.gateway.run() == 1
        assert re.search(f"error.*{reason}", self.gateway.log, re.IGNORECASE)
        assert WRONG not in self.gateway.log
        assert PASSWORD not in self.gateway.log


@pytest.fixture
def site(gateway, certificates, secure_kafka):
    return Site(gateway, certificates, secure_kafka)


def login(mechanism, password=PASSWORD):
    return {"mechanism": mechanism, "user_name": USER, "password": password}


@pytest.mark.parametrize("more", [{}, {"server_name": "localhost"}])
def test_a_broker_with_a_trusted_certificate_is_accepted(site, more):
    site.accepts("TLS", tls={**site.trust, **more})


def test_a_broker_from_an_unknown_authority_is_refused(site):
    site.refuses("certificate is not trusted.*tls.ca_file", "TLS", tls=True)


def test_a_broker_with_another_name_is_refused(site):
    site.refuses("for another host than other.example", "TLS", tls={**site.trust, "server_name": "other.example"})


@pytest.mark.parametrize("kind", ["pem", "p12", "jks"])
def test_a_client_certificate_is_accepted(site, certificates, kind):
    if kind == "pem":
        certificate = certificates.identity("client").with_suffix(".crt")
        tls = {"certificate": certificate, "key": certificates.encrypted_key("client"), "password": KEY_PASSWORD}
    else:
        stores = {"ca_file": certificates.trust_store(kind), "certificate": certificates.key_store(kind)}
        tls = {**stores, "password": password_of(kind)}
    site.accepts("MUTUAL", tls={**site.trust, **tls})


def test_a_missing_client_certificate_is_refused(site):
    site.refuses("may want a tls.certificate", "MUTUAL", tls=site.trust)


def test_an_expired_client_certificate_is_refused(site, certificates):
    tls = {**site.trust, "certificate": certificates.identity("expired")}
    site.refuses("does not accept tls.certificate", "MUTUAL", tls=tls)


def test_plain_is_accepted(site):
    site.accepts("LOGIN", tls=site.trust, sasl=login("PLAIN"))


@pytest.mark.parametrize("mechanism", ["SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_scram_is_accepted_with_a_current_library(site, mechanism):
    site.gateway.use_current_librdkafka()
    site.accepts("LOGIN", tls=site.trust, sasl=login(mechanism))


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
def test_a_wrong_password_is_refused(site, mechanism):
    site.refuses("login is refused.*sasl.password", "LOGIN", tls=site.trust, sasl=login(mechanism, WRONG))


def test_an_old_library_says_that_it_cannot_do_scram(site):
    version = re.search(r"librdkafka (\d+)\.(\d+)", site.gateway.command("--version").stdout)
    if (int(version[1]), int(version[2])) > (2, 5):
        pytest.skip("this librdkafka can")
    site.refuses("cannot do SCRAM with Kafka 4.*2.6.1", "LOGIN", tls=site.trust, sasl=login("SCRAM-SHA-256"))


def test_a_token_is_accepted(site):
    sasl = {"mechanism": "OAUTHBEARER", "token": signed_token(site.home), "extensions": {"logicalCluster": "one"}}
    site.accepts("LOGIN", tls=site.trust, sasl=sasl)


def test_a_token_for_another_audience_is_refused(site):
    token = signed_token(site.home, audience="other")
    site.refuses(
        "login is refused.*audience", "LOGIN", tls=site.trust, sasl={"mechanism": "OAUTHBEARER", "token": token}
    )
    assert token not in site.gateway.log


def test_tokens_come_from_an_endpoint_and_are_renewed_in_a_shared_job(site, certificates, closing):
    endpoint = closing(TokenEndpoint(site.home, certificates, seconds=3))
    site.configure("LOGIN", {"shared": True}, tls=site.trust, sasl=endpoint.options())
    site.gateway.start()
    site.source.produce(numbered(1, 1))
    site.target.wait_for_rows(1)
    grants = endpoint.grants
    wait_until(lambda: endpoint.grants >= grants + 3, "each client to renew its token")
    site.source.produce(numbered(2, 2))
    assert site.target.wait_for_rows(2) == numbered(1, 2)
    assert site.gateway.stop() == 0


def test_a_wrong_client_secret_is_refused(site, certificates, closing):
    sasl = closing(TokenEndpoint(site.home, certificates)).options(WRONG)
    site.refuses("status 401, invalid_client.*sasl.client_secret", "LOGIN", tls=site.trust, sasl=sasl)


@needs_kerberos
def test_a_keytab_is_accepted(site):
    site.accepts("KERBEROS", sasl={"mechanism": "GSSAPI", "keytab": site.home / "client.keytab"})


@needs_kerberos
def test_connections_after_a_ticket_has_expired_get_a_new_one(site):
    sasl = {"mechanism": "GSSAPI", "keytab": site.home / "brief.keytab"}
    site.configure("KERBEROS", sasl=sasl, properties={"connections.max.idle.ms": 1000})
    site.gateway.start()
    site.gateway.wait_for_status(lambda job: job["state"] == "running")
    time.sleep(5)  # The tickets expire, and the producer drops its connections.
    site.source.produce(numbered(1, 1))
    assert site.target.wait_for_rows(1) == numbered(1, 1)
    assert "refused" not in site.gateway.log


@needs_kerberos
def test_an_outdated_keytab_is_refused(site):
    site.configure("KERBEROS", sasl={"mechanism": "GSSAPI", "keytab": site.home / "outdated.keytab"})
    site.gateway.start()
    site.gateway.wait_for_log("cannot log in to Kerberos with .*outdated.keytab: .+")


def test_check_connect_tells_whether_the_login_works(site):
    site.configure("LOGIN", tls=site.trust, sasl=login("PLAIN"))
    checked = site.gateway.command("check", site.gateway.config, "--connect")
    assert checked.returncode == 0
    assert f"topic {site.target.name} has 1 partition" in checked.stdout

    site.configure("LOGIN", tls=site.trust, sasl=login("PLAIN", WRONG))
    checked = site.gateway.command("check", site.gateway.config, "--connect")
    assert checked.returncode == 1
    assert "the login is refused" in checked.stdout + checked.stderr


@pytest.mark.parametrize(
    ("security", "complaint"),
    [
        ({"sasl": {"mechanism": "PLAIN", "user_name": USER}}, "sasl.password: missing"),
        ({"sasl": {"user_name": USER, "password": WRONG}}, "has no use when sasl.mechanism is none"),
        ({"sasl": {"mechanism": "OAUTHBEARER"}}, "sasl.token_url: missing"),
        ({"sasl": {"mechanism": "GSSAPI", "keytab": "k"}}, "librdkafka 2.* was built without sasl_gssapi"),
        ({"tls": True, "properties": {"enable.ssl.certificate.verification": "false"}}, "tls and sasl decide it"),
        ({"sasl": login("PLAIN"), "properties": {"security.protocol": "plaintext"}}, "tls and sasl decide it"),
    ],
)
def test_check_refuses_a_login_that_cannot_work(gateway, security, complaint):
    common = {"type": "kafka", "brokers": f"{HOST}:1", "topic": "trades"}
    gateway.use_current_librdkafka()
    gateway.configure_job({**common, "schema": NUMBERED, **security}, {"out": common})
    checked = gateway.command("check", gateway.config)
    assert checked.returncode == 78
    assert re.search(complaint, checked.stderr)
    assert WRONG not in checked.stderr
