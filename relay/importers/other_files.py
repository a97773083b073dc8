"""Reads the further files of a description: from its own folder, or from its own origin."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from relay.address import AddressError, origin_of
from relay.errors import RelayError
from relay.files import read_file
from relay.importers.openapi.document import InexpressibleError
from relay.importers.openapi.reading import read_value
from relay.limits import Limits, size_text
from relay.wording import worded

Fetch = Callable[[str], tuple[bytes, str]]
"""From an address to its content, and its address after any redirect."""

_MOST_FILES = 2000
_TIMEOUTS = 10


class OtherFiles:
    """Keeps all the files of one description within the limits."""

    def __init__(self, fetch: Fetch, limits: Limits, size: int) -> None:
        self._fetch, self._limits, self._size, self._count = fetch, limits, size, 1
        self._seconds = 0.0

    def read(self, address: str) -> tuple[Any, str]:
        self._count += 1
        if self._count > _MOST_FILES:
            raise RelayError(f"The description has more than {_MOST_FILES} files; {_advice()}.")
        if self._seconds > (most := _TIMEOUTS * self._limits.timeout):
            limit = f"{most:g} s ({_TIMEOUTS} times the limit `timeout`)"
            raise RelayError(f"The description's files took more than {limit}; {_advice()}.")
        start = time.monotonic()
        try:
            data, final = self._fetch(address)
        except RelayError as error:
            raise InexpressibleError(f"could not be read: {str(error).rstrip('.')}") from None
        finally:
            self._seconds += time.monotonic() - start
        self._size += len(data)
        if self._size > self._limits.file_bytes:
            limit = f"{size_text(self._limits.file_bytes)} (limit `file_bytes`)"
            raise RelayError(f"The description's files together are larger than {limit}.")
        source = str(_path_of(final)) if final.startswith("file:") else final.partition("?")[0]
        try:
            return read_value(data, source, self._limits), final
        except RelayError as error:
            # As a plain error, since the line is not one of the document that the person gave.
            raise RelayError(str(error)) from None


def within_folder(folder: Path, limits: Limits) -> Fetch:
    def fetch(address: str) -> tuple[bytes, str]:
        if urlsplit(address)[:2] != ("file", ""):
            raise InexpressibleError("is not a file; save it in the document's folder")
        try:
            # Resolved first, so that a symbolic link cannot lead out.
            path = _path_of(address).resolve()
            if not path.is_relative_to(folder.resolve()):
                raise InexpressibleError("is outside the document's folder; move it inside")
            if not path.is_file():
                raise InexpressibleError("does not exist")
        except (OSError, RuntimeError, ValueError):
            raise InexpressibleError("is not a usable file name") from None
        return read_file(path, limits), address

    return fetch


def within_origin(document: str, download: Fetch) -> Fetch:
    def is_home(address: str) -> bool:
        try:
            return origin_of(address) == origin_of(document)
        except AddressError:
            return False

    def fetch(address: str) -> tuple[bytes, str]:
        advice = "download the files into one folder, and import from there"
        if not is_home(address):
            raise InexpressibleError(f"is not at the document's origin; {advice}")
        data, final = download(address)
        if not is_home(final):
            raise InexpressibleError(f"redirects away from the document's origin; {advice}")
        return data, final

    return fetch


def _path_of(address: str) -> Path:
    return Path(url2pathname(urlsplit(address).path))


def _advice() -> str:
    return "bundle it into one file" + worded(terminal=", or import a part with --only", page="")
