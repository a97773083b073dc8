"""A user's standing permissions."""

import hashlib
import json
from dataclasses import asdict, astuple, dataclass

import sqlalchemy as sa

from relay.calls.request import Permission
from relay.errors import NotFoundError
from relay.store.changes import note_change
from relay.store.db.database import Database
from relay.store.db.tables import permissions


@dataclass(frozen=True)
class Permissions:
    database: Database
    user: str

    async def all(self) -> dict[str, Permission]:
        query = permissions.select().where(permissions.c.user == self.user).order_by("plugin")
        rows = await self.database.read(lambda connection: connection.execute(query).all())
        return {
            r.id: Permission(r.plugin, r.destination, r.command, r.source, r.form) for r in rows
        }

    async def add(self, permission: Permission) -> None:
        key = hashlib.sha256(json.dumps(astuple(permission)).encode()).hexdigest()[:12]

        def add(connection: sa.Connection) -> None:
            connection.execute(self._removal(key))
            connection.execute(
                permissions.insert().values(id=key, user=self.user, **asdict(permission))
            )
            note_change(connection, self.user, "permissions")

        await self.database.write(add, self.user)

    async def withdraw(self, key: str) -> None:
        def withdraw(connection: sa.Connection) -> None:
            if not connection.execute(self._removal(key)).rowcount:
                raise NotFoundError("There is no such permission.")
            note_change(connection, self.user, "permissions")

        await self.database.write(withdraw)

    def _removal(self, key: str) -> sa.Delete:
        return permissions.delete().where(permissions.c.user == self.user, permissions.c.id == key)
