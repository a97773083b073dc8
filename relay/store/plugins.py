"""The plugins that a user added, and the settings and secrets that they entered."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import sqlalchemy as sa

from relay.core.errors import NotFoundError
from relay.db.database import Database
from relay.db.tables import grants, permissions, plugin_values, plugins
from relay.store.vault import Vault


@dataclass(frozen=True)
class Values:
    settings: Mapping[str, str] = field(default_factory=dict)
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    site: str | None = None
    """The origin that they were entered for."""
    unreadable: bool = False
    granted: str | None = None
    """The origins for which there is an OAuth2 grant."""


@dataclass(frozen=True)
class StoredPlugins:
    database: Database
    user: str
    vault: Vault

    async def current(self) -> tuple[dict[str, str], dict[str, Values]]:
        """Versions and values, by name. A version changes with each save of a manifest."""
        if not self.database.exists:
            return {}, {}
        queries = (
            sa.select(*plugins.c["name", "version"]),
            plugin_values.select(),
            grants.select(),
        )
        added, entered, granted = await self.database.read(
            lambda c: [c.execute(query.filter_by(user=self.user)).all() for query in queries]
        )
        values = {}
        for row in entered:
            purpose = self.user, row.plugin, row.site
            secrets = self.vault.unseal(row.secrets, *purpose) if row.secrets else {}
            values[row.plugin] = Values(row.settings, secrets or {}, row.site, secrets is None)
        for row in granted:
            values[row.plugin] = replace(values.get(row.plugin, Values()), granted=row.site)
        return {row.name: row.version for row in added}, values

    async def manifest(self, name: str) -> str | None:
        """None for a bundled plugin."""
        rows = await self.database.rows(sa.select(plugins.c.manifest).where(self._named(name)))
        return rows[0].manifest if rows else None

    async def save(self, name: str, manifest: str | None) -> None:
        row = {"user": self.user, "name": name, "version": uuid.uuid4().hex, "manifest": manifest}

        def save(connection: sa.Connection) -> None:
            connection.execute(plugins.delete().where(self._named(name)))
            connection.execute(plugins.insert(), row)

        await self.database.write(save, self.user)

    async def remove(self, name: str) -> None:
        """Nothing stays behind for a later plugin of the same name to inherit."""
        involved = (permissions.c.plugin == name) | (permissions.c.source == name)

        def remove(connection: sa.Connection) -> None:
            if not connection.execute(plugins.delete().where(self._named(name))).rowcount:
                raise NotFoundError("No plugin of that name was added.")
            connection.execute(plugin_values.delete().where(self._values_of(name)))
            connection.execute(grants.delete().filter_by(user=self.user, plugin=name))
            connection.execute(
                permissions.delete().where(permissions.c.user == self.user, involved)
            )

        await self.database.write(remove, self.user)

    async def set_values(self, name: str, values: Values) -> None:
        purpose = self.user, name, values.site
        secrets = self.vault.seal(dict(values.secrets), *purpose) if values.secrets else None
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

        await self.database.write(save, self.user)

    def _named(self, name: str) -> sa.ColumnElement[bool]:
        return (plugins.c.user == self.user) & (plugins.c.name == name)

    def _values_of(self, name: str) -> sa.ColumnElement[bool]:
        return (plugin_values.c.user == self.user) & (plugin_values.c.plugin == name)
