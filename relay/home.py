"""Where the data lives."""

from collections.abc import Mapping
from pathlib import Path

import platformdirs


def home_folder(environ: Mapping[str, str]) -> Path:
    chosen = environ.get("RELAY_HOME")
    return Path(chosen).expanduser() if chosen else platformdirs.user_data_path("relay", False)
