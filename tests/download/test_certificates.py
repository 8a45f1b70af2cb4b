"""A server on loopback that leaves out its intermediate certificate."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.web import page

KEYS = {name: ec.generate_private_key(ec.SECP256R1()) for name in ("root", "intermediate", "server")}


def certificate(subject, issuer):
    names = [x509.Name.from_rfc4514_string(f"CN={name}") for name in (issuer, subject)]
    now, day = datetime.now(UTC), timedelta(days=1)
    place = x509.AccessDescription(x509.OID_CA_ISSUERS, x509.UniformResourceIdentifier("http://authority.test/"))
    made = (
        x509.CertificateBuilder(*names, KEYS[subject].public_key(), 1, now - day, now + day)
        .add_extension(x509.BasicConstraints(subject != "server", None), critical=True)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .add_extension(x509.AuthorityInformationAccess([place]), critical=False)
        .sign(KEYS[issuer], hashes.SHA256())
    )
    return made.public_bytes(Encoding.PEM)


def test_a_missing_intermediate_certificate_is_named_and_its_page_comes_once_that_is_mended(servers, start, tmp_path):
    key = KEYS["server"].private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    own = key + certificate("server", "intermediate")
    (tmp_path / "root.pem").write_bytes(certificate("root", "root"))
    (tmp_path / "alone.pem").write_bytes(own)
    (tmp_path / "whole.pem").write_bytes(own + certificate("intermediate", "root"))
    contexts = [ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER) for _ in range(2)]
    for context, name in zip(contexts, ("alone.pem", "whole.pem"), strict=True):
        context.load_cert_chain(tmp_path / name)
    lacking, whole = (servers(tls=context) for context in contexts)
    for server in (lacking, whole):
        server[f"{server.url}/"] = page("birds", server.url)
    env = {"no_proxy": "127.0.0.1", "REQUESTS_CA_BUNDLE": str(tmp_path / "root.pem")}

    run = start(seeds=[lacking.url, whole.url], env=env).wait()
    assert run.urls == [f"{whole.url}/"]
    assert run.counters["failed/intermediate certificate missing"] == 1
    assert "leaves out its intermediate certificate" in run.said
    assert "your own authority" not in run.said

    contexts[0].load_cert_chain(tmp_path / "whole.pem")
    assert len(start(env=env).wait().urls) == 2
