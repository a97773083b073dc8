"""Opens a repository by its name, folder or address, with the key that belongs to it."""

import os
import re
from pathlib import Path

from relay.address import AddressError, AllowedHosts, origin_of
from relay.errors import RelayError
from relay.net.exchange import Transport
from relay.registry import hosted
from relay.registry.folder import FolderRepository
from relay.registry.hosted import HostedRepository
from relay.registry.index import Repository
from relay.registry.remote import RemoteRepository
from relay.service.config import Config
from relay.store.db.database import Database

_VARIABLE = "RELAY_REPO_KEY"


class Repositories:
    def __init__(self, config: Config, database: Database, transport: Transport) -> None:
        self._config, self._transport = config, transport
        self.hosted = HostedRepository(database, config.retention.snapshots)

    def configured(self) -> dict[str, Repository]:
        names = [hosted.ADDRESS, *self._config.repositories]
        return {name: self.opened(name) for name in names}

    def named(self, place: str | None) -> dict[str, Repository]:
        """The one that a person has typed, or else all that are configured."""
        return {place: self.opened(place, typed=True)} if place else self.configured()

    def opened(self, place: str, *, typed: bool = False, trusted: bool = True) -> Repository:
        """The unnamed key goes only to an address that was just `typed`, not a remembered one."""
        config = self._config
        if place == hosted.ADDRESS:
            return self.hosted
        address = config.repositories.get(place, place).strip()
        if not re.match(r"\w\w+:", address) or address.startswith("file://"):
            root = Path(os.path.expanduser(address.removeprefix("file://"))).absolute()
            return FolderRepository(root, config.limits, config.retention.snapshots)
        address = address.removesuffix("/index.json").rstrip("/")
        try:
            origin_of(address)
        except AddressError as error:
            raise RelayError(f"A repository's address {error}.") from None
        name = next(
            (n for n, url in config.repositories.items() if url.rstrip("/") == address), None
        )
        variable = (
            f"{_VARIABLE}_{re.sub(r'[^A-Za-z0-9]', '_', name).upper()}" if name else _VARIABLE
        )
        usable = [variable] if name else []
        if typed:
            usable.append(_VARIABLE)
        key = next(filter(None, (os.environ.get(one, "").strip() for one in usable)), None)
        return RemoteRepository(
            address,
            key,
            variable if usable else f"{_VARIABLE}, and name the repository with --from",
            trusted or bool(name),
            AllowedHosts.parse(config.allow_hosts),
            config.limits,
            self._transport,
        )
