"""Where the package's own files and the user's data are, and reading a file within its limit."""

from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

import platformdirs

from relay.errors import RelayError
from relay.limits import Limits, size_text


def home_folder(environ: Mapping[str, str]) -> Path:
    chosen = environ.get("RELAY_HOME")
    return Path(chosen).expanduser() if chosen else platformdirs.user_data_path("relay", False)


def bundled_folder(name: str) -> Path:
    """Inside the package when it is installed, and beside it in a checkout."""
    package = Path(__file__).parent
    installed = package / "_bundled" / name
    return installed if installed.is_dir() else package.parent / name


def read_file(path: Path, limits: Limits) -> bytes:
    try:
        with path.expanduser().open("rb") as file:
            return read_within(file, str(path), limits)
    except OSError as error:
        raise RelayError(f"{path} cannot be read: {error.strerror}.") from None


def read_within(file: BinaryIO, source: str, limits: Limits) -> bytes:
    data = file.read(limits.file_bytes + 1)
    if len(data) > limits.file_bytes:
        limit = size_text(limits.file_bytes)
        raise RelayError(f"{source} is larger than {limit} (limit `file_bytes`).")
    return data
