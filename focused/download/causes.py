"""Why a download failed, in the user's words."""

from collections.abc import Iterator
from typing import NamedTuple

from twisted.python.failure import Failure as TwistedFailure

from focused.download.certificates import VERIFY_FAILED, MissingIntermediateError


class Cause(NamedTuple):
    """The cause of a failure."""

    words: str
    is_final: bool = False  # the server did answer, and would answer the same again


TIMED_OUT = Cause("timed out")
UNVERIFIED = Cause("certificate cannot be verified", True)
NO_INTERMEDIATE = Cause("intermediate certificate missing", True)
CERTIFICATE_CAUSES = (UNVERIFIED, NO_INTERMEDIATE)
_NO_HANDSHAKE = Cause("TLS handshake failed")
_MALFORMED = Cause("malformed response", True)
_BY_NAME = {  # of the exception's class; the earlier wins
    "DownloadTimeoutError": TIMED_OUT,
    "NoIPv4AddressError": Cause("no IPv4 address"),
    "CannotResolveHostError": Cause("unknown host"),
    "DownloadConnectionRefusedError": Cause("connection refused"),
    "TunnelError": Cause("the proxy made no connection"),
    "VerificationError": UNVERIFIED,
    "CertificateError": UNVERIFIED,
    "DecompressionError": Cause("cannot be decompressed", True),
    "HeadersTooLargeError": Cause("headers too large", True),
    **dict.fromkeys(
        ("ParseError", "NoStatusLineError", "BadResponseVersion", "_MalformedChunkedDataError"), _MALFORMED
    ),
    **dict.fromkeys(("ResponseDataLossError", "_DataLoss"), Cause("body cut short")),
    "ResponseNeverReceived": Cause("connection closed without an answer"),
}


def cause_of(error: BaseException | None) -> Cause:
    """Return the cause of a download's error, by the errors that it wraps."""
    errors = list(_unwrapped(error)) if error else []
    for inner in errors:
        if isinstance(inner, MissingIntermediateError):
            return NO_INTERMEDIATE
        module = type(inner).__module__
        if module == "OpenSSL.SSL" and type(inner).__name__ == "Error":
            return UNVERIFIED if VERIFY_FAILED in str(inner) else _NO_HANDSHAKE
        if isinstance(inner, ValueError) and "Content-Length" in str(inner):
            return _MALFORMED
    names = {type(inner).__name__ for inner in errors}
    return next((cause for name, cause in _BY_NAME.items() if name in names), Cause("connection failed"))


def _unwrapped(error: BaseException) -> Iterator[BaseException]:
    yield error
    for inner in (error.__cause__, *getattr(error, "reasons", ())):
        inner = inner.value if isinstance(inner, TwistedFailure) else inner
        if isinstance(inner, BaseException):
            yield from _unwrapped(inner)
