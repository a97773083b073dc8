"""Encrypts secrets for the database, under a key that is kept outside it."""

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from cryptography.fernet import Fernet, InvalidToken, MultiFernet

from relay.errors import RelayError
from relay.store.db.database import Database
from relay.store.db.routine_tables import routines
from relay.store.db.tables import grants, models, plugin_values
from relay.store.key_files import append_key, kept_key, replace_key
from relay.telemetry import log
from relay.wording import worded

VARIABLE = "RELAY_SECRETS_KEY"
FILE = "secrets.key"


@dataclass(frozen=True)
class Unreadable:
    """Stored secrets that no key opens. They stay stored, as the key may come back."""

    cause: str
    """It holds no path, as any user may be shown it."""

    def explained(self, what: str, other_fix: str) -> str:
        return (
            f"{what} can no longer be decrypted: {self.cause}. The server's owner can put the "
            f"old key back, on every replica. Otherwise, {other_fix}."
        )


@dataclass(frozen=True)
class Vault:
    """There may be several keys. The first encrypts, and any of them decrypts."""

    home: Path
    _unread: dict[bytes, Unreadable] = field(default_factory=dict, init=False, compare=False)

    def seal(self, secrets: dict[str, Any], *purpose: str | None) -> bytes:
        data = json.dumps({"for": purpose, "secrets": secrets}).encode()
        return self._sealing_cipher().encrypt(data)

    def unseal(self, data: bytes, *purpose: str | None) -> dict[str, Any] | Unreadable:
        """What was copied from another row holds nothing. Reading never makes a key."""
        plain = self._decrypted(data)
        if isinstance(plain, Unreadable):
            return plain
        sealed = json.loads(plain)
        return dict(sealed["secrets"]) if sealed["for"] == list(purpose) else {}

    def unreadable(self, data: bytes) -> Unreadable | None:
        plain = self._decrypted(data)
        return plain if isinstance(plain, Unreadable) else None

    async def rotate(self, database: Database) -> tuple[int, int]:
        """Encrypts everything anew. Returns how many secrets were, and how many no key opens."""
        if not os.environ.get(VARIABLE):
            replace_key(self._path, f"{_new_key()}\n{kept_key(self._path, _new_key)}")
        cipher, done, lost = self._sealing_cipher(), 0, 0
        for table in (plugin_values, grants, models, routines):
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
        return self.home / FILE

    def _cipher(self) -> MultiFernet | Unreadable:
        """Read at each use, so that a running server follows a rotation or a restored key."""
        if text := os.environ.get(VARIABLE):
            keys = _keys_in(text)
            if not keys or not all(keys):
                raise RelayError(f"Each key in {VARIABLE} must be 32 bytes in URL-safe base64.")
        else:
            try:
                keys = _keys_in(self._path.read_text("utf-8-sig", "replace"))
            except FileNotFoundError:
                variable = worded(terminal=f", and {VARIABLE} is not set", page="")
                return Unreadable(f"{FILE} is missing{variable}")
            except OSError as error:
                return Unreadable(f"{FILE} cannot be read ({error.strerror})")
            if not any(keys):
                return Unreadable(f"{FILE} is damaged" if keys else f"{FILE} is empty")
        return MultiFernet([key for key in keys if key])

    def _sealing_cipher(self) -> MultiFernet:
        """Makes a key if there is none, so that a secret can always be entered again."""
        cipher = self._cipher()
        if isinstance(cipher, MultiFernet):
            return cipher
        existed = os.path.exists(self._path)
        if existed and os.access(self._path, os.R_OK):
            append_key(self._path, _new_key())
        else:
            kept_key(self._path, _new_key)
        if existed or self._unread:
            advice = "If you find the old key, add it to that file on a line of its own."
            log.warning("A new key was written to %s, as %s. %s", self._path, cipher.cause, advice)
        cipher = self._cipher()
        if isinstance(cipher, Unreadable):
            raise RelayError(f"The secret cannot be stored: {cipher.cause}. Restore that file.")
        return cipher

    def _decrypted(self, data: bytes) -> bytes | Unreadable:
        cipher = self._cipher()
        if isinstance(cipher, Unreadable):
            return self._logged(cipher, data)
        try:
            plain = cipher.decrypt(data)
        except InvalidToken:
            setting = worded(terminal=VARIABLE, page="the server's configuration")
            source = setting if os.environ.get(VARIABLE) else FILE
            return self._logged(Unreadable(f"the key in {source} is not the original one"), data)
        if data in self._unread:
            self._unread.clear()  # A key is back, so whatever fails next is news.
        return plain

    def _logged(self, unreadable: Unreadable, data: bytes) -> Unreadable:
        """Secrets are read at every request, so a cause is logged only when it is new."""
        if unreadable not in self._unread.values():
            text = unreadable.explained("Stored secrets", "each must be entered again")
            log.warning("%s The data folder is %s.", text, self.home)
        self._unread[data] = unreadable
        return unreadable


def _keys_in(text: str) -> list[Fernet | None]:
    """None stands for a word that is not a key."""
    keys: list[Fernet | None] = []
    for word in re.findall(r"[^\s,]+", text):
        try:
            keys.append(Fernet(word))
        except ValueError:
            keys.append(None)
    return keys


def _new_key() -> str:
    return Fernet.generate_key().decode()
