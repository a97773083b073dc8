"""The models that the owner added, with their keys encrypted."""

import time
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy.exc import IntegrityError

from relay.errors import ConflictError, NotFoundError
from relay.store.db.database import Database
from relay.store.db.tables import models
from relay.store.vault import Unreadable, Vault

_ALL = models.select().order_by(models.c.added, models.c.name)


@dataclass(frozen=True)
class StoredModel:
    name: str
    settings: dict[str, Any]
    key: str | None = field(default=None, repr=False)
    lost_key: Unreadable | None = None
    """Set if it has a key that the vault cannot decrypt."""


@dataclass(frozen=True)
class StoredModels:
    database: Database
    vault: Vault

    async def all(self) -> list[StoredModel]:
        """Oldest first."""
        rows = await self.database.rows(_ALL)
        return [self._unsealed(row) for row in rows]

    async def add(self, name: str, settings: dict[str, Any], key: str | None) -> None:
        sealed = self.vault.seal({"key": key}, *_purpose(name, settings)) if key else None
        row = {"name": name, "settings": settings, "secrets": sealed, "added": time.time()}
        try:
            await self.database.change(models.insert().values(row))
        except IntegrityError:
            advice = "Remove it first, or use another name."
            raise ConflictError(f"There is a model `{name}` already. {advice}") from None

    async def remove(self, name: str) -> None:
        if not await self.database.change(models.delete().filter_by(name=name)):
            raise NotFoundError("There is no such model.")

    def _unsealed(self, row: Any) -> StoredModel:
        if not row.secrets:
            return StoredModel(row.name, row.settings)
        secrets = self.vault.unseal(row.secrets, *_purpose(row.name, row.settings))
        if isinstance(secrets, Unreadable):
            return StoredModel(row.name, row.settings, lost_key=secrets)
        if not secrets:
            moved = Unreadable("it was stored for another name or address")
            return StoredModel(row.name, row.settings, lost_key=moved)
        return StoredModel(row.name, row.settings, secrets["key"])


def _purpose(name: str, settings: dict[str, Any]) -> tuple[str | None, ...]:
    """With the address, so that a changed row cannot send the key elsewhere."""
    return "model", name, settings.get("api"), settings.get("base_url")
