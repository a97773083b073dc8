"""Trusting an operator's certificate, and saying why a TLS connection failed."""

import re
import ssl
from functools import lru_cache

_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----")
# OpenSSL's X509_V_ERR codes.
_NOT_YET_VALID, _EXPIRED = 9, 10
_WRONG_HOST = (62, 64)
_UNKNOWN_ISSUER = (2, 7, 18, 19, 20, 21)
_NOT_TLS = (
    *("WRONG_VERSION_NUMBER", "UNKNOWN_PROTOCOL"),
    *("RECORD_LAYER_FAILURE", "PACKET_LENGTH_TOO_LONG"),
)


def certificates_in(data: bytes) -> str | None:
    """As PEM, from a PEM or DER file. A private key in the same file is left behind."""
    # Without NULs, the UTF-16 that PowerShell writes is ASCII.
    blocks = _PEM.findall(data.replace(b"\0", b""))
    pem = b"\n".join(blocks).decode() or ssl.DER_cert_to_PEM_cert(data)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except ssl.SSLError:
        return None
    return pem


@lru_cache(maxsize=64)
def context_trusting(pem: str) -> ssl.SSLContext:
    """The usual authorities stay, as a plugin may sign in at a public server."""
    context = ssl.create_default_context()
    context.load_verify_locations(cadata=pem)
    # The server's own certificate will do, without its issuer's.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    # From 3.13 on, Python would also want extensions that home-made authorities often lack.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def is_untrusted(error: ssl.SSLError) -> bool:
    return getattr(error, "verify_code", None) in _UNKNOWN_ISSUER


def tls_reason(error: ssl.SSLError, host: str) -> str:
    """The rest of a sentence about the server."""
    if not isinstance(error, ssl.SSLCertVerificationError):
        if error.reason in _NOT_TLS:
            return "it does not speak TLS (is it an http:// address?)"
        return f"the TLS handshake failed ({error.reason or 'no reason was given'})"
    if error.verify_code in _WRONG_HOST:
        advice = "use a host name that the certificate lists"
        return f"its certificate is for another host name, not for {host}; {advice}"
    if error.verify_code == _EXPIRED:
        return "its certificate has expired; it must be renewed"
    if error.verify_code == _NOT_YET_VALID:
        return "its certificate is not valid yet; check the clocks of both machines"
    verdict = "is not trusted" if is_untrusted(error) else "was refused"
    return f"its certificate {verdict} ({error.verify_message})"
