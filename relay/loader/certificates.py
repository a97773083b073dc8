"""Finds and reads the certificate that the operator trusts for a plugin."""

import os
from collections.abc import Mapping
from pathlib import Path

from relay.errors import RelayError
from relay.files import read_file
from relay.limits import MB, Limits
from relay.manifest.model import CERTIFICATE, Manifest
from relay.manifest.plugin import variable
from relay.names import fold
from relay.net.tls import certificates_in

Certificates = Mapping[str, str | os.PathLike[str]]
"""A file for each plugin's name."""


def certificate_file(
    manifest: Manifest, environ: Mapping[str, str], certificates: Certificates
) -> str:
    """Empty if there is none. What was passed wins over the environment."""
    for name, path in certificates.items():
        if fold(name) == fold(manifest.name):
            return os.fspath(path)
    if any(fold(setting.name) == CERTIFICATE for setting in manifest.settings):
        return ""  # The variable is that setting's.
    return environ.get(variable(manifest.name, CERTIFICATE), "").strip()


def read_certificate(plugin: str, file: str) -> str | None:
    if not file:
        return None
    subject = f"The certificate to trust for {plugin}"
    if "-----BEGIN" in file:  # Not quoted, as a private key may be in it.
        raise RelayError(f"{subject} must be the path of a file, and not its content.")
    try:
        pem = certificates_in(read_file(Path(file).expanduser(), Limits(file_bytes=5 * MB)))
    except RelayError as error:
        raise RelayError(f"{subject}: {error}") from None
    if not pem:
        advice = "give the server's certificate or its authority's, as PEM or DER"
        raise RelayError(f"{subject}: {file} holds no valid certificate; {advice}.")
    return pem


def check_transport(certificates: Certificates | None, transport: object) -> None:
    if certificates and transport:
        raise RelayError("`certificates` cannot apply to your `transport`; set its own `verify`.")
