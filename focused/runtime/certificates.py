"""Telling a server that leaves out its intermediate certificate from one whose authority is not trusted."""

from contextlib import suppress

from cryptography import x509
from OpenSSL import SSL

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
