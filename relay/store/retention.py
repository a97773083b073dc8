"""Deletes what is older than the operator wants to keep."""

import time

from relay.store.db.database import Database
from relay.store.db.tables import approvals, assets, conversations, exchanges


async def expire(
    database: Database,
    conversation_days: float | None,
    asset_days: float | None,
    approval_days: float | None,
) -> None:
    idle = conversations.delete().where(~conversations.c.running)
    for removal, when, days in (
        (idle, conversations.c.updated, conversation_days),
        (exchanges.delete(), exchanges.c.made, conversation_days),
        (assets.delete(), assets.c.kept, asset_days),
        (approvals.delete(), approvals.c.time, approval_days),
    ):
        if days:
            await database.change(removal.where(when < time.time() - days * 86_400))
