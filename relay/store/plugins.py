"""The plugins that a user added, and the settings and secrets that they entered."""

import uuid
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, dataclass, field, replace

import sqlalchemy as sa

from relay.errors import ConflictError, NotFoundError
from relay.names import OWNER
from relay.store.changes import note_change
from relay.store.db.database import Database
from relay.store.db.tables import (
    conversations,
    grants,
    permissions,
    plugin_values,
    plugins,
    private_hosts,
)
from relay.store.vault import Unreadable, Vault

_USER = sa.bindparam("user", type_=plugins.c.user.type)
_STATE = (
    sa.select(*plugins.c["name", "version"]).filter_by(user=_USER),
    plugin_values.select().filter_by(user=_USER),
    grants.select().filter_by(user=_USER),
    private_hosts.select(),
)


@dataclass(frozen=True)
class StoredValues:
    settings: Mapping[str, str] = field(default_factory=dict)
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    site: str | None = None
    """The origin that they were entered for."""
    unreadable: Unreadable | None = None
    granted: str | None = None
    """The origins for which there is an OAuth2 grant, or was one."""
    lapsed: bool = False
    unreadable_grant: Unreadable | None = None


@dataclass(frozen=True)
class Pin:
    coordinates: str
    repository: str
    sha256: str


@dataclass(frozen=True)
class StoredPlugin:
    name: str
    manifest: str | None
    """None for a bundled plugin."""
    origin: Pin | None = None


@dataclass(frozen=True)
class StoredState:
    versions: dict[str, str] = field(default_factory=dict)
    """By name. A version changes with each save of a manifest."""
    values: dict[str, StoredValues] = field(default_factory=dict)
    private_hosts: frozenset[str] = frozenset()


@dataclass(frozen=True)
class StoredPlugins:
    database: Database
    user: str
    vault: Vault

    async def current(self) -> StoredState:
        if not self.database.exists:
            return StoredState()
        added, entered, granted, allowed = await self.database.read(
            lambda c: [c.execute(query, {"user": self.user}).all() for query in _STATE]
        )
        values = {}
        for row in entered:
            purpose = self.user, row.plugin, row.site
            secrets = self.vault.unseal(row.secrets, *purpose) if row.secrets else {}
            if isinstance(secrets, Unreadable):
                values[row.plugin] = StoredValues(row.settings, {}, row.site, secrets)
            else:
                values[row.plugin] = StoredValues(row.settings, secrets, row.site)
        for row in granted:
            values[row.plugin] = replace(
                values.get(row.plugin, StoredValues()),
                granted=row.site,
                lapsed=not row.secrets,
                unreadable_grant=self.vault.unreadable(row.secrets) if row.secrets else None,
            )
        hosts = frozenset(row.authority for row in allowed if self.user == OWNER)
        return StoredState({row.name: row.version for row in added}, values, hosts)

    async def get(self, name: str) -> StoredPlugin:
        query = sa.select(*plugins.c["manifest", "origin"]).where(self._named(name))
        for manifest, origin in await self.database.rows(query):
            return StoredPlugin(name, manifest, origin and Pin(**origin))
        raise NotFoundError("There is no such plugin.")

    async def save(self, *saved: StoredPlugin, distrusted: Collection[str] = ()) -> None:
        """All or none. Those that are `distrusted` lose their secrets and permissions."""

        def save(connection: sa.Connection) -> None:
            for one in saved:
                row = {"user": self.user, "version": uuid.uuid4().hex, **asdict(one)}
                connection.execute(plugins.delete().where(self._named(one.name)))
                connection.execute(plugins.insert(), row)
            for name in distrusted:
                self._withdraw(connection, name)

        await self._write(save)

    async def rename(self, old: str, saved: StoredPlugin) -> None:
        """Its settings, secrets and chats follow it. Its permissions and sign-ins are withdrawn."""

        def rename(connection: sa.Connection) -> None:
            row = {"version": uuid.uuid4().hex, **asdict(saved)}
            if not connection.execute(plugins.update().where(self._named(old)), row).rowcount:
                raise NotFoundError("No plugin of that name was added or installed.")
            self._withdraw(connection, saved.name)
            self._move_values(connection, old, saved.name)
            self._withdraw(connection, old)
            connection.execute(
                conversations.update().where(self._chats_with(old)).values(assistant=saved.name)
            )
            chats = sa.select(*conversations.c["id", "plugins_off"])
            for key, off in connection.execute(chats.where(self._users_of(conversations))).all():
                if old in off:
                    update = conversations.update().filter_by(id=key)
                    connection.execute(update.values(plugins_off=[*off, saved.name]))

        await self.database.write(rename, self.user)

    async def count_chats(self, assistant: str) -> int:
        query = sa.select(sa.func.count()).where(self._chats_with(assistant))
        return int((await self.database.rows(query))[0][0])

    async def set_private_host(self, authority: str, *, is_allowed: bool) -> None:
        def save(connection: sa.Connection) -> None:
            connection.execute(private_hosts.delete().filter_by(authority=authority))
            if is_allowed:
                connection.execute(private_hosts.insert().values(authority=authority))

        await self.database.write(save, self.user)

    async def remove(self, name: str, *, frees_chats: bool = False) -> None:
        """Nothing stays behind for a later plugin of the same name to inherit."""

        def remove(connection: sa.Connection) -> None:
            if not connection.execute(plugins.delete().where(self._named(name))).rowcount:
                raise NotFoundError("No plugin of that name was added or installed.")
            self._withdraw(connection, name)
            removal = plugin_values.delete().filter_by(plugin=name)
            connection.execute(removal.where(self._users_of(plugin_values)))
            if frees_chats:
                chats = conversations.update().where(self._chats_with(name))
                connection.execute(chats.values(assistant=None))

        await self._write(remove)

    async def set_values(self, name: str, values: StoredValues) -> None:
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

        await self._write(save)

    async def set_settings(self, name: str, settings: Mapping[str, str]) -> None:
        """Of a plugin that has stored values. Its secrets stay as they are, readable or not."""
        update = plugin_values.update().where(self._values_of(name)).values(settings=dict(settings))
        await self._write(lambda connection: connection.execute(update))

    async def _write(self, work: Callable[[sa.Connection], object]) -> None:
        def write(connection: sa.Connection) -> None:
            work(connection)
            # A plugin's permissions may have gone with it.
            note_change(connection, self.user, "plugins", "permissions")

        await self.database.write(write, self.user)

    def _move_values(self, connection: sa.Connection, old: str, new: str) -> None:
        """A secret is sealed for its plugin's name, so it must be sealed again."""
        table = plugin_values
        connection.execute(table.delete().filter_by(plugin=new).where(self._users_of(table)))
        rows = table.select().filter_by(plugin=old).where(self._users_of(table))
        for row in connection.execute(rows).all():
            held = self.vault.unseal(row.secrets, row.user, old, row.site) if row.secrets else {}
            if isinstance(held, Unreadable):
                raise ConflictError(held.explained(f"A secret of {old}", "save it as a copy"))
            sealed = self.vault.seal(held, row.user, new, row.site) if held else None
            update = table.update().filter_by(user=row.user, plugin=old)
            connection.execute(update.values(plugin=new, secrets=sealed))

    def _chats_with(self, assistant: str) -> sa.ColumnElement[bool]:
        """A chat holds the name as its user spelled it."""
        spelled = sa.func.replace(sa.func.lower(conversations.c.assistant), "_", "-")
        return self._users_of(conversations) & (spelled == assistant.lower().replace("_", "-"))

    def _withdraw(self, connection: sa.Connection, name: str) -> None:
        involved = (permissions.c.plugin == name) | (permissions.c.source == name)
        for table, statement in (
            (permissions, permissions.delete().where(involved)),
            (grants, grants.delete().filter_by(plugin=name)),
            (plugin_values, plugin_values.update().filter_by(plugin=name).values(secrets=None)),
        ):
            connection.execute(statement.where(self._users_of(table)))

    def _users_of(self, table: sa.Table) -> sa.ColumnElement[bool]:
        """The owner's plugin is everyone's."""
        return sa.true() if self.user == OWNER else table.c.user == self.user

    def _named(self, name: str) -> sa.ColumnElement[bool]:
        return (plugins.c.user == self.user) & (plugins.c.name == name)

    def _values_of(self, name: str) -> sa.ColumnElement[bool]:
        return (plugin_values.c.user == self.user) & (plugin_values.c.plugin == name)
