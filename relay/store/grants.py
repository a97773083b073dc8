"""OAuth2 grants, encrypted."""

from contextlib import AbstractAsyncContextManager
from dataclasses import asdict, dataclass
from urllib.parse import quote

import sqlalchemy as sa

from relay.manifest.plugin import Plugin
from relay.net.oauth import Grant, Issuer
from relay.store.changes import note_change
from relay.store.db.database import Database
from relay.store.db.tables import grants
from relay.store.vault import Unreadable, Vault


@dataclass
class StoredGrants:
    database: Database
    vault: Vault
    page: str | None = None
    """The web chat's address, if one is known."""

    async def get(self, plugin: Plugin) -> Grant | None:
        for row in await self.database.rows(grants.select().where(_of(plugin))):
            fields = self.vault.unseal(row.secrets, *_purpose(plugin)) if row.secrets else {}
            if fields and not isinstance(fields, Unreadable):
                issuer = fields.pop("issuer", None)
                return Grant(**fields, issuer=issuer and Issuer(**issuer))
        return None

    async def put(self, plugin: Plugin, grant: Grant | None) -> None:
        """None leaves a mark that it has lapsed, so that no other's grant takes its place."""
        row = {"user": plugin.holder, "plugin": plugin.manifest.name, "site": plugin.custody}
        sealed = grant and self.vault.seal(asdict(grant), *_purpose(plugin))

        def put(connection: sa.Connection) -> None:
            connection.execute(grants.delete().where(_of(plugin)))
            connection.execute(grants.insert().values(secrets=sealed or b"", **row))
            note_change(connection, plugin.holder, "plugins")

        await self.database.write(put, plugin.holder)

    async def forget(self, plugin: Plugin) -> None:
        def forget(connection: sa.Connection) -> None:
            connection.execute(grants.delete().where(_of(plugin)))
            note_change(connection, plugin.holder, "plugins")

        await self.database.write(forget)

    def locked(self, plugin: Plugin, wait: float) -> AbstractAsyncContextManager[bool]:
        return self.database.locked(f"grant {plugin.manifest.name} {plugin.holder}", wait)

    def how_to_sign_in(self, plugin: Plugin) -> str:
        name = plugin.manifest.name
        if self.page:
            return f"open {self.page.rstrip('/')}/#connect={quote(name)}"
        return f"run `relay connect {name}`, with the same -p options; it gives a link."


def _of(plugin: Plugin) -> sa.ColumnElement[bool]:
    return (grants.c.user == plugin.holder) & (grants.c.plugin == plugin.manifest.name)


def _purpose(plugin: Plugin) -> tuple[str | None, ...]:
    """A grant is worth nothing once its plugin has moved, or has another client."""
    return plugin.holder, plugin.manifest.name, plugin.custody, plugin.secrets.get("client_id")
