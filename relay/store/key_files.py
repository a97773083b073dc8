"""Keys, which live in files of their own and never in the database."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from relay.errors import RelayError


def kept_key(path: Path, make: Callable[[], str]) -> str:
    """The key in this file, which is made on first use and readable by its owner alone."""
    try:
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
                draft.write(make() + "\n")
                draft.flush()
                os.fsync(draft.fileno())
                # A link appears whole, and only for the first of two processes.
                with suppress(FileExistsError):
                    os.link(draft.name, path)
        key = path.read_text("utf-8-sig", "replace").strip()
    except OSError as error:
        raise RelayError(f"{path} cannot be used: {error.strerror}.") from None
    if not key:
        raise RelayError(f"{path} is empty; restore it, or delete it to have a new key made.")
    return key


def append_key(path: Path, key: str) -> None:
    """What the file holds stays, and so does a key that another process appends meanwhile."""
    try:
        path.chmod(0o600)
        with path.open("a") as file:
            file.write(f"\n{key}\n")
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise RelayError(f"{path} cannot be written: {error.strerror}.") from None


def replace_key(path: Path, text: str) -> None:
    try:
        with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
            draft.write(text + "\n")
            draft.flush()
            os.fsync(draft.fileno())
        os.replace(draft.name, path)
    except OSError as error:
        raise RelayError(f"{path} cannot be written: {error.strerror}.") from None
