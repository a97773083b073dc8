"""The plugins that a user added, and the settings and secrets that they entered."""

import json
import os
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from cryptography.fernet import Fernet, InvalidToken

from relay.core.errors import NotFoundError, RelayError
from relay.store.database import Database
from relay.store.keys import kept_key
from relay.store.tables import permissions, plugin_values, plugins


@dataclass(frozen=True)
class Values:
    settings: Mapping[str, str] = field(default_factory=dict)
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    site: str | None = None
    """The origin that they were entered for."""
    unreadable: bool = False


@dataclass(frozen=True)
class StoredPlugins:
    database: Database
    user: str
    home: Path

    async def versions(self) -> dict[str, str]:
        """By name. A version changes with each save, so a manifest is only read when it is new."""
        query = sa.select(plugins.c.name, plugins.c.version).where(plugins.c.user == self.user)
        return {row.name: row.version for row in await self._rows(query)}

    async def manifest(self, name: str) -> str | None:
        """None for a bundled plugin."""
        rows = await self._rows(sa.select(plugins.c.manifest).where(self._named(name)))
        return rows[0].manifest if rows else None

    async def save(self, name: str, manifest: str | None) -> None:
        row = {"user": self.user, "name": name, "version": uuid.uuid4().hex, "manifest": manifest}

        def save(connection: sa.Connection) -> None:
            connection.execute(plugins.delete().where(self._named(name)))
            connection.execute(plugins.insert(), row)

        await self.database.write(save)

    async def remove(self, name: str) -> None:
        """Nothing stays behind for a later plugin of the same name to inherit."""
        involved = (permissions.c.plugin == name) | (permissions.c.source == name)

        def remove(connection: sa.Connection) -> None:
            if not connection.execute(plugins.delete().where(self._named(name))).rowcount:
                raise NotFoundError("No plugin of that name was added.")
            connection.execute(plugin_values.delete().where(self._values_of(name)))
            connection.execute(
                permissions.delete().where(permissions.c.user == self.user, involved)
            )

        await self.database.write(remove)

    async def values(self) -> dict[str, Values]:
        found = {}
        for row in await self._rows(
            plugin_values.select().where(plugin_values.c.user == self.user)
        ):
            try:
                sealed = json.loads(self._cipher.decrypt(row.secrets)) if row.secrets else {}
            except InvalidToken:
                found[row.plugin] = Values(row.settings, site=row.site, unreadable=True)
                continue
            # A row that was copied under another name holds nothing.
            is_own = sealed and sealed["for"] == [self.user, row.plugin, row.site]
            found[row.plugin] = Values(row.settings, sealed["secrets"] if is_own else {}, row.site)
        return found

    async def set_values(self, name: str, values: Values) -> None:
        sealed = {"for": [self.user, name, values.site], "secrets": dict(values.secrets)}
        secrets = self._cipher.encrypt(json.dumps(sealed).encode()) if values.secrets else None
        row = {
            "user": self.user,
            "plugin": name,
            "site": values.site,
            "settings": dict(values.settings),
            "secrets": secrets,
        }

        def save(connection: sa.Connection) -> None:
            connection.execute(plugin_values.delete().where(self._values_of(name)))
            connection.execute(plugin_values.insert(), row)

        await self.database.write(save)

    @cached_property
    def _cipher(self) -> Fernet:
        path = self.home / "secrets.key"
        key = os.environ.get("RELAY_SECRETS_KEY") or kept_key(
            path, lambda: Fernet.generate_key().decode()
        )
        try:
            return Fernet(key)
        except ValueError:
            raise RelayError(
                f"RELAY_SECRETS_KEY or {path} must be 32 bytes in URL-safe base64."
            ) from None

    async def _rows(self, query: sa.Executable) -> list[Any]:
        # Merely looking must not create a database.
        if not self.database.exists:
            return []
        return await self.database.read(lambda connection: list(connection.execute(query)))

    def _named(self, name: str) -> sa.ColumnElement[bool]:
        return (plugins.c.user == self.user) & (plugins.c.name == name)

    def _values_of(self, name: str) -> sa.ColumnElement[bool]:
        return (plugin_values.c.user == self.user) & (plugin_values.c.plugin == name)
