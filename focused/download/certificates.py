"""Verifying certificates, and telling a missing intermediate certificate from an authority that is not trusted."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import certifi
from cryptography import x509
from OpenSSL import SSL
from twisted.internet.ssl import CertificateOptions, platformTrust
from twisted.web.iweb import IPolicyForHTTPS
from zope.interface import implementer  # type: ignore[import-untyped]

from focused.download.scrapy_internals import verifying_creator

VERIFY_FAILED = "certificate verify failed"  # OpenSSL's words, whatever the reason


class MissingIntermediateError(SSL.Error):
    """The server did not send the certificate that signed its own."""


class Connection(SSL.Connection):
    """A TLS connection whose handshake may raise MissingIntermediateError. It verifies as any other does."""

    def do_handshake(self) -> None:
        try:
            super().do_handshake()
        except SSL.Error as error:
            if VERIFY_FAILED in str(error) and self._lacks_intermediate():
                raise MissingIntermediateError(*error.args) from None
            raise

    def _lacks_intermediate(self) -> bool:
        """Whether the certificate's issuer was not sent, and it says where a browser can download that.

        Those of public authorities say so. One that does not is more likely signed by the user's own authority.
        """
        with suppress(ValueError, x509.ExtensionNotFound, x509.DuplicateExtension, x509.InvalidVersion):
            chain = [certificate.to_cryptography() for certificate in self.get_peer_cert_chain() or ()]
            if chain and chain[0].issuer not in [certificate.subject for certificate in chain]:
                places = chain[0].extensions.get_extension_for_class(x509.AuthorityInformationAccess).value
                return any(place.access_method == x509.OID_CA_ISSUERS for place in places)
        return False


@implementer(IPolicyForHTTPS)
class VerifyingPolicy:
    """Trusts the authorities that the search does. It reads them once, where Scrapy would for every connection."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = options

    @cached_property
    def _context(self) -> SSL.Context:
        system = platformTrust()  # type: ignore[no-untyped-call]
        context = CertificateOptions(trustRoot=system, **self._options).getContext()
        bundle = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE") or certifi.where()
        with suppress(SSL.Error):  # then the hosts that need it are reported as unverified
            if os.path.isdir(bundle):
                context.load_verify_locations(None, bundle)
            else:
                context.load_verify_locations(bundle)
        return context

    def creatorForNetloc(self, hostname: bytes, port: int) -> Any:
        return verifying_creator(lambda protocol: Connection(self._context), hostname.decode("ascii"))
