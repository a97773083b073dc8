"""The tools that were accepted of each server in the operator's files, as a manifest."""

import uuid
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from relay.store.db.database import Database
from relay.store.db.tables import mcp_servers

SLOW, HUNG = "slow", "hung"
"""The version of a server with no tools yet that was too slow once, or twice."""


@dataclass(frozen=True)
class AcceptedTools:
    database: Database

    async def versions(self, identities: Collection[str]) -> dict[str, str]:
        query = sa.select(*mcp_servers.c["identity", "version"])
        rows = await self.database.rows(query.where(mcp_servers.c.identity.in_(identities)))
        return {row.identity: row.version for row in rows}

    async def manifest(self, identity: str) -> dict[str, Any] | None:
        query = sa.select(mcp_servers.c.manifest).filter_by(identity=identity)
        return next((row.manifest for row in await self.database.rows(query)), None)

    async def mark(self, identity: str, version: str) -> None:
        """Only ever from nothing to `SLOW`, and from there to `HUNG`."""

        def mark(connection: sa.Connection) -> None:
            own = mcp_servers.c.identity == identity
            before = connection.scalar(sa.select(mcp_servers.c.version).where(own))
            if before is None:
                connection.execute(mcp_servers.insert(), {"identity": identity, "version": version})
            elif before == SLOW:
                connection.execute(mcp_servers.update().where(own).values(version=version))

        await self.database.write(mark, "mcp servers")

    async def save(
        self, identity: str, manifest: dict[str, Any], *, replaces: bool = False
    ) -> None:
        """Unless it `replaces`, what another process accepted first stays."""

        def save(connection: sa.Connection) -> None:
            own = mcp_servers.c.identity == identity
            if replaces or connection.scalar(sa.select(mcp_servers.c.manifest).where(own)) is None:
                connection.execute(mcp_servers.delete().where(own))
                row = {"identity": identity, "version": uuid.uuid4().hex, "manifest": manifest}
                connection.execute(mcp_servers.insert(), row)

        await self.database.write(save, "mcp servers")
