"""Encrypts secrets for the database, under a key that is kept outside it."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from cryptography.fernet import Fernet, InvalidToken, MultiFernet

from relay.errors import RelayError
from relay.store.db.database import Database
from relay.store.db.tables import grants, models, plugin_values
from relay.store.key_files import kept_key, replace_key

VARIABLE = "RELAY_SECRETS_KEY"


@dataclass(frozen=True)
class Vault:
    """There may be several keys. The first encrypts, and any of them decrypts."""

    home: Path

    def seal(self, secrets: dict[str, Any], *purpose: str | None) -> bytes:
        return self._cipher().encrypt(json.dumps({"for": purpose, "secrets": secrets}).encode())

    def unseal(self, data: bytes, *purpose: str | None) -> dict[str, Any] | None:
        """None if no key fits. What was copied from another row holds nothing."""
        try:
            sealed = json.loads(self._cipher().decrypt(data))
        except InvalidToken:
            return None
        return dict(sealed["secrets"]) if sealed["for"] == list(purpose) else {}

    async def rotate(self, database: Database) -> tuple[int, int]:
        """Encrypts everything anew. Returns how many secrets were, and how many no key opens."""
        if not os.environ.get(VARIABLE):
            replace_key(self._path, f"{_new_key()}\n{self._keys()}")
        cipher, done, lost = self._cipher(), 0, 0
        for table in (plugin_values, grants, models):
            query = sa.select(table).where(sa.func.length(table.c.secrets) > 0)
            for row in await database.rows(query):
                # Only if it is unchanged, or a token that was renewed meanwhile would be lost.
                columns = (*table.primary_key, table.c.secrets)
                same = (column == getattr(row, column.name) for column in columns)
                try:
                    update = table.update().where(*same).values(secrets=cipher.rotate(row.secrets))
                except InvalidToken:
                    lost += 1
                else:
                    done += await database.change(update)
        return done, lost

    def check(self) -> None:
        if os.environ.get(VARIABLE):
            self._cipher()

    @property
    def _path(self) -> Path:
        return self.home / "secrets.key"

    def _keys(self) -> str:
        return os.environ.get(VARIABLE) or kept_key(self._path, _new_key)

    def _cipher(self) -> MultiFernet:
        """Read at each use, so that a running server follows a rotation."""
        try:
            return MultiFernet([Fernet(key) for key in re.findall(r"[^\s,]+", self._keys())])
        except ValueError:
            raise RelayError(
                f"Each key in {VARIABLE} or {self._path} must be 32 bytes in URL-safe base64."
            ) from None


def _new_key() -> str:
    return Fernet.generate_key().decode()
