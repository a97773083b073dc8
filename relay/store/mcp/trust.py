"""The MCP servers to which the operator said yes, when a folder's `relay.toml` led to them."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from relay.errors import RelayError
from relay.manifest.server import ServerEntry


@dataclass(frozen=True)
class TrustedServers:
    """Not in the database, since that same `relay.toml` may name a database of its own."""

    home: Path

    def __contains__(self, server: ServerEntry) -> bool:
        return self._mark(server).exists()

    def add(self, server: ServerEntry) -> None:
        try:
            self.home.mkdir(0o700, parents=True, exist_ok=True)
            self._mark(server).parent.mkdir(exist_ok=True)
            self._mark(server).touch()
        except OSError as error:
            raise RelayError(f"Your yes cannot be kept in {self.home}: {error.strerror}.") from None

    def _mark(self, server: ServerEntry) -> Path:
        """What a command such as `python -m server` runs depends on the current folder."""
        digest = hashlib.sha256(server.identity.encode() + os.getcwdb()).hexdigest()
        return self.home / "trusted-servers" / digest
