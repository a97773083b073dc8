"""Users, and the keys that they sign in with."""

import hashlib
import math
import re
import secrets
import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from itertools import count
from typing import Any

import sqlalchemy as sa

from relay.errors import ConflictError, NotFoundError, RelayError
from relay.names import OWNER
from relay.store.db.database import Database
from relay.store.db.guard import RemovedError
from relay.store.db.memory_tables import entries
from relay.store.db.tables import approvals, keys, sessions, users
from relay.text import clipped

_NAME = re.compile(r"\w[\w.@+-]{0,79}")
_MOST_KEYS = 100
# An account's mark tells it from an earlier one of its name. The mark is kept as a session that no
# token opens. An account from an older version has none, which differs from any later mark too.
_MARK = "account "
_MARKS = (
    sa.select(users.c.name, sa.func.coalesce(sessions.c.key, "").label("mark"))
    .outerjoin(sessions, sessions.c.digest == _MARK + users.c.name)
    .where(users.c.name.in_(sa.bindparam("names", expanding=True)))
)
_HELD_MARKS = _MARKS.with_for_update(read=True, key_share=True, of=users)


@dataclass(frozen=True)
class Account:
    name: str
    identity: str | None = None
    plugins: list[str] | None = None
    own_plugins: bool | None = None
    groups: list[str] | None = None


@dataclass(frozen=True)
class Key:
    id: str
    user: str
    label: str
    made: float


@dataclass(frozen=True)
class AccountGuard:
    accounts: "Accounts"
    name: str
    mark: str

    async def check(self) -> None:
        if await self.accounts.guard(self.name) != self:
            raise RemovedError

    def hold(self, connection: sa.Connection) -> None:
        row = connection.execute(_HELD_MARKS, {"names": [self.name]}).first()
        if not row or row.mark != self.mark:
            raise RemovedError


@dataclass(frozen=True)
class Accounts:
    database: Database

    async def add(self, name: str) -> None:
        if not _NAME.fullmatch(name):
            rule = "use up to 80 letters, digits and `_.@+-`"
            raise RelayError(f"`{clipped(name)}` cannot name a user; {rule}.")
        if name.lower() == OWNER:
            raise RelayError(
                f"`{name}` is the name of whoever holds the server's key; choose another."
            )

        def add(connection: sa.Connection) -> None:
            if _is_taken(connection, name):
                raise ConflictError(f"`{name}` exists. For another key: relay user key {name}")
            _insert(connection, name, None)

        await self.database.write(add, "accounts")

    async def known_as(self, identity: str, wish: str) -> str:
        """The account of someone from the OIDC provider. No name that they choose opens another."""
        stem = re.sub(r"[^\w.@+-]+", "-", wish).lstrip(".@+-")[:70] or "user"

        def find(connection: sa.Connection) -> str:
            if found := connection.scalar(sa.select(users.c.name).filter_by(identity=identity)):
                return str(found)
            names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
            name = next(name for name in names if not _is_taken(connection, name))
            _insert(connection, name, identity)
            return name

        return await self.database.write(find, "accounts")

    async def all(self) -> list[Account]:
        return [Account(*row) for row in await self.database.rows(users.select().order_by("name"))]

    async def get(self, name: str) -> Account | None:
        rows = await self.database.rows(users.select().filter_by(name=name))
        return Account(*rows[0]) if rows else None

    async def marks(self, names: Collection[str]) -> dict[str, str]:
        """By name, for the accounts that exist."""
        rows = await self.database.read(lambda c: c.execute(_MARKS, {"names": list(names)}).all())
        return {row.name: row.mark for row in rows}

    async def guard(self, name: str) -> AccountGuard:
        if name not in (marks := await self.marks([name])):
            raise RemovedError
        return AccountGuard(self, name, marks[name])

    async def update(self, name: str, **values: Any) -> None:
        update = users.update().filter_by(name=name).values(name=name, **values)
        if not await self.database.change(update):
            raise _no_such(name)

    async def remove(self, name: str) -> None:
        """All that is theirs goes too, except the record of what they approved."""

        def remove(connection: sa.Connection) -> None:
            # First, as it waits for the writes that hold the account, and shuts out later ones.
            if not connection.execute(users.delete().filter_by(name=name)).rowcount:
                raise _no_such(name)
            # Under a name that nobody can have, so that the next of this name does not inherit it.
            former = f"{name} (removed {date.today()})"
            connection.execute(approvals.update().filter_by(user=name).values(user=former))
            for table in reversed(entries.metadata.sorted_tables):
                if "user" in table.c:
                    connection.execute(table.delete().filter_by(user=name))

        await self.database.write(remove, "accounts")

    async def issue(self, user: str, label: str = "") -> tuple[Key, str]:
        """The secret is returned this once. Only its hash is kept."""
        key = Key(secrets.token_hex(6), user, label, time.time())
        secret = f"relay_{key.id}_{secrets.token_urlsafe()}"

        def issue(connection: sa.Connection) -> None:
            if user != OWNER and not connection.scalar(users.select().filter_by(name=user)):
                raise _no_such(user)
            if len(connection.execute(keys.select().filter_by(user=user)).all()) >= _MOST_KEYS:
                raise RelayError(f"A user can have {_MOST_KEYS} keys; revoke one first.")
            connection.execute(keys.insert().values(digest=digest(secret), **vars(key)))

        await self.database.write(issue, "accounts")
        return key, secret

    async def keys(self, user: str | None = None) -> list[Key]:
        return await self._keys(keys.c.user == user if user else sa.true())

    async def key_of(self, secret: str) -> Key | None:
        return next(iter(await self._keys(keys.c.digest == digest(secret))), None)

    async def revoke(self, id: str, user: str | None = None) -> None:
        """The sessions that it opened end too."""
        removal = keys.delete().where(keys.c.id == id, keys.c.user == user if user else sa.true())

        def revoke(connection: sa.Connection) -> None:
            if not connection.execute(removal).rowcount:
                raise NotFoundError("There is no such key.")
            connection.execute(sessions.delete().filter_by(key=id))

        await self.database.write(revoke, "accounts")

    async def _keys(self, which: sa.ColumnElement[bool]) -> list[Key]:
        query = sa.select(*keys.c["id", "user", "label", "made"]).where(which).order_by("made")
        return [Key(*row) for row in await self.database.rows(query)]


def digest(secret: str) -> str:
    """A fast hash is enough: these are 256 random bits, not passwords."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _insert(connection: sa.Connection, name: str, identity: str | None) -> None:
    connection.execute(users.insert().values(name=name, identity=identity))
    mark = {"digest": _MARK + name, "user": name, "key": secrets.token_hex(16), "expires": math.inf}
    connection.execute(sessions.insert().values(mark))


def _is_taken(connection: sa.Connection, name: str) -> bool:
    same = users.select().where(sa.func.lower(users.c.name) == sa.func.lower(name))
    return name.lower() == OWNER or connection.execute(same).first() is not None


def _no_such(name: str) -> NotFoundError:
    return NotFoundError(f"There is no user `{clipped(name)}`; `relay user list` shows them.")
