"""The repository that a server hosts. It is in the database, so that replicas share it."""

import time
from dataclasses import dataclass

import sqlalchemy as sa

from relay.errors import NotFoundError
from relay.registry.index import Publication, with_added, without_old_snapshots
from relay.store.db.database import Database
from relay.store.db.tables import published

ADDRESS = "server"


@dataclass(frozen=True)
class HostedRepository:
    database: Database
    snapshot_days: float
    address: str = ADDRESS

    async def listings(self) -> list[Publication]:
        return await self.database.read(_listings) if self.database.exists else []

    async def fetch(self, path: str) -> bytes:
        for row in await self.database.rows(sa.select(published.c.data).filter_by(path=path)):
            return bytes(row.data)
        raise NotFoundError("The repository has no such file.")

    async def publish(self, listing: Publication, data: bytes, publisher: str) -> None:
        row = {"listing": listing.model_dump(mode="json"), "publisher": publisher, "data": data}

        def publish(connection: sa.Connection) -> None:
            before = _listings(connection)
            self._keep(connection, before, with_added(before, listing)[:-1])
            connection.execute(published.insert().values(path=listing.path, **row))

        await self.database.write(publish, "published")

    async def prune(self) -> None:
        def prune(connection: sa.Connection) -> None:
            self._keep(connection, before := _listings(connection), before)

        await self.database.write(prune, "published")

    def _keep(
        self, connection: sa.Connection, before: list[Publication], after: list[Publication]
    ) -> None:
        after = without_old_snapshots(after, time.time(), self.snapshot_days)
        for path in {one.path for one in before} - {one.path for one in after}:
            connection.execute(published.delete().filter_by(path=path))


def _listings(connection: sa.Connection) -> list[Publication]:
    query = sa.select(published.c.listing).order_by(published.c.path)
    return [Publication.model_validate(listing) for listing in connection.scalars(query)]
