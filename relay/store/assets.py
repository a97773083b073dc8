"""Assets in the database."""

import time
from dataclasses import dataclass

import sqlalchemy as sa

from relay.assets import Asset, Label, Provenance
from relay.errors import ConflictError
from relay.limits import size_text
from relay.store.db.database import Database
from relay.store.db.tables import assets, attachments, conversations


@dataclass(frozen=True)
class StoredAssets:
    database: Database

    async def put(self, user: str, asset: Asset, most_bytes: int) -> None:
        """The oldest make room, except those that the user attached to a message."""
        own = assets.c.user == user
        row = {
            "user": user,
            "id": asset.id,
            "name": asset.name,
            "description": asset.description,
            "content_type": asset.content_type,
            "plugin": asset.source and asset.source.plugin,
            "site": asset.source and asset.source.site,
            "private": bool(asset.source and asset.source.private),
            "size": asset.size,
            "kept": time.time(),
            # As bytes, since text may hold NUL.
            "text": None if asset.text is None else asset.text.encode(errors="replace"),
            "data": asset.data,
        }
        sent = (
            sa.select(attachments.c.asset).join(conversations).where(conversations.c.user == user)
        )
        is_attached = assets.c.id.in_(sent)
        attached_bytes = sa.select(sa.func.sum(assets.c.size)).where(own, is_attached)
        running = sa.func.sum(assets.c.size).over(order_by=assets.c.kept.desc()).label("running")
        newest_first = sa.select(assets.c.id, running).where(own, ~is_attached).subquery()

        def put(connection: sa.Connection) -> None:
            connection.execute(assets.delete().where(own, assets.c.id == asset.id))
            room = most_bytes - asset.size - int(connection.scalar(attached_bytes) or 0)
            # A result is kept all the same, as its call has been made.
            if room < 0 and asset.source is None:
                raise ConflictError(
                    f"There is no room for this file: your chats may hold {size_text(most_bytes)} "
                    "of files. Delete a chat that has large files."
                )
            excess = sa.select(newest_first.c.id).where(newest_first.c.running > room)
            connection.execute(assets.delete().where(own, assets.c.id.in_(excess)))
            connection.execute(assets.insert(), row)

        await self.database.write(put, user)

    async def newest(self, user: str, limit: int = 200) -> list[Label]:
        columns = assets.c.id, assets.c.name, assets.c.content_type, sa.func.length(assets.c.data)
        query = (
            sa.select(*columns)
            .where(assets.c.user == user)
            .order_by(assets.c.kept.desc())
            .limit(limit)
        )
        return await self.database.read(lambda c: [Label(*row) for row in c.execute(query)])

    async def get(self, user: str, id: str) -> Asset | None:
        query = assets.select().where(assets.c.user == user, assets.c.id == id)
        row = await self.database.read(lambda connection: connection.execute(query).first())
        if row is None:
            return None
        return Asset(
            name=row.name,
            description=row.description,
            content_type=row.content_type,
            source=Provenance(row.plugin, row.site, row.private) if row.plugin else None,
            text=None if row.text is None else row.text.decode(),
            data=row.data,
        )
