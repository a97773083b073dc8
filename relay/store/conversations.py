"""Conversations in the database."""

import asyncio
import json
import time
import uuid
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import partial
from typing import Any, Protocol
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from relay.calls.request import Permission
from relay.conversation.conversation import Conversation
from relay.conversation.messages import Approval, Message, UserMessage, innermost
from relay.conversation.records import to_record
from relay.conversation.versions import MessageLog, SentWrite, changes_version
from relay.errors import ConflictError, NotFoundError, RelayError, UnavailableError
from relay.store.changes import note_change
from relay.store.db.database import Database
from relay.store.db.tables import assets, attachments, conversations, messages
from relay.store.log_cache import LogCache, read_since
from relay.store.search.asset_use import AssetUse
from relay.store.search.chats import ChatMatch, has_term, match_in, message_words, stored_words
from relay.store.search.words import terms_in
from relay.store.users.permissions import Permissions
from relay.text import clipped
from relay.workers import in_thread_of

_RECEIVE_SECONDS = 30
# Every turn runs these several times, and building one costs more than running it.
_TITLE = conversations.c.title
_TOUCH = (
    conversations.update()
    .where(conversations.c.id == sa.bindparam("key"))
    .values(
        updated=sa.bindparam("now"),
        title=sa.case((_TITLE == "", sa.bindparam("first", type_=_TITLE.type)), else_=_TITLE),
        words=sa.case((_TITLE == "", sa.bindparam("first_words")), else_=conversations.c.words),
    )
)
_OWN_ROW = conversations.select().filter_by(id=sa.bindparam("key"), user=sa.bindparam("user"))
_SET_WORDS = (
    messages.update()
    .where(messages.c.conversation == sa.bindparam("key"), messages.c.seq == sa.bindparam("at"))
    .values(words=sa.bindparam("text"))
)


@dataclass(frozen=True)
class Summary:
    id: str
    title: str
    routine: str | None
    """The id of the routine whose run this is."""
    updated: float
    match: ChatMatch | None = None
    """Where the words of a search are."""


class Patience(Protocol):
    async def wait(self, error: UnavailableError) -> None:
        """Returns when it is time to try again, or raises."""

    def end(self) -> None:
        """What was waiting has been stored."""


@dataclass(kw_only=True)
class StoredConversation(Conversation):
    """A message is committed before `append` returns."""

    database: Database = field(repr=False)
    cache: LogCache = field(repr=False)
    title: str = ""
    plugins_off: Sequence[str] = ()
    assistant: str | None = None
    model: str | None = None
    routine: str | None = None
    given_up: bool = False
    """Another process is to go on with it, so this one stores nothing more."""
    retry: Patience | None = field(default=None, repr=False)
    """With it, a message that cannot be stored is kept in memory until it can."""
    _appending: asyncio.Lock = field(default_factory=asyncio.Lock, init=False, repr=False)
    log: MessageLog = field(init=False, repr=False)
    """Every version. `messages` are those that are shown."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.log = MessageLog(self.messages)

    def replaced_writes(self) -> list[SentWrite]:
        return self.log.replaced_writes()

    async def append(self, *new: Message) -> None:
        if self.given_up:
            return
        while True:
            try:
                await self._append(new)
                break
            except UnavailableError as error:
                if not self.retry:
                    raise
                await self.retry.wait(error)
        if self.retry:
            self.retry.end()

    async def _append(self, new: Sequence[Message]) -> None:
        # A commit cannot be called back, so a cancelled turn must wait to learn of it.
        committing = asyncio.ensure_future(self._commit(new))
        try:
            await asyncio.shield(committing)
        except asyncio.CancelledError:
            with suppress(UnavailableError):
                await committing
            raise

    @asynccontextmanager
    async def claimed(self, wait: float = 0) -> AsyncIterator[None]:
        """Held through a turn, or another process would take a write in flight for a lost one."""
        async with AsyncExitStack() as stack:
            if not await stack.enter_async_context(self.database.locked(self.id, wait)):
                raise ConflictError("A reply is still being written; wait for it, or stop it.")
            alone = self.database.locked(f"routine {self.routine}", wait)
            if self.routine and not await stack.enter_async_context(alone):
                raise ConflictError("Another run of this routine is under way; try again after it.")
            await self.refresh()
            yield

    @asynccontextmanager
    async def receiving(self) -> AsyncIterator[None]:
        """Held until a message is stored, so that a repeat of it waits and then finds it."""
        async with self.database.locked(f"receiving {self.id}", _RECEIVE_SECONDS) as is_held:
            if not is_held:
                raise UnavailableError("An earlier message is still being stored; try again.")
            await self.refresh()
            yield

    async def refresh(self) -> None:
        """Take in what other processes have appended."""
        if start := len(self.log.entries):
            new = [message for message, _ in await read_since(self.database, self.id, start)]
        else:
            cached = await self.cache.current(self.database, self.id)
            if not self.log.entries:
                self.log.copy_from(cached.log)
                self.trail_checkpoint = cached.checkpoint
                return
            new = cached.log.entries
        for message in new[len(self.log.entries) - start :]:
            self.log.add(message)

    async def permissions(self) -> set[Permission]:
        return set((await Permissions(self.database, self.user).all()).values())

    async def grant(self, permission: Permission) -> None:
        await Permissions(self.database, self.user).add(permission)

    async def _commit(self, new: Sequence[Message]) -> None:
        async with self._appending:
            for message in new:
                self.log.check(message)
            rows = [_row(self.id, seq, one) for seq, one in enumerate(new, len(self.log.entries))]
            changes = self._word_changes(new)
            said = [one for one in new if isinstance(one, UserMessage)]
            title = clipped(" ".join(said[0].text[:500].split()), 60) if said else ""
            touch = {"key": self.id, "first": title, "first_words": stored_words(title)}
            sent = {"conversation": self.id, "sent": time.time()}
            files = [{**sent, "asset": label.id} for one in said for label in one.attachments]

            def commit(connection: sa.Connection) -> None:
                connection.execute(messages.insert(), rows)
                if changes:
                    connection.execute(_SET_WORDS, changes)
                connection.execute(_TOUCH, {**touch, "now": time.time()})
                if files:
                    connection.execute(attachments.insert(), files)
                if said:
                    note_change(connection, self.user, "conversations")

            try:
                await self.database.write(commit)
            except IntegrityError as error:
                # The key (conversation, seq) lets exactly one of two writers win.
                await self.refresh()
                exists = await self.database.rows(conversations.select().filter_by(id=self.id))
                if exists and len(self.log.entries) == rows[0]["seq"]:
                    raise self.database.unavailable(error) from None  # There was no other writer.
                raise ConflictError(
                    "The conversation was changed or deleted elsewhere; try again."
                ) from None
            for message in new:
                self.log.add(message)
            self.title = self.title or title

    def _word_changes(self, new: Sequence[Message]) -> list[dict[str, Any]]:
        """Only the version that is shown has `words`, so a search finds no other."""
        if not any(map(changes_version, new)):
            return []
        after = MessageLog([])
        after.copy_from(self.log)
        for message in new:
            after.add(message)
        was, now = set(self.log.seqs), set(after.seqs)
        changed = {seq: message_words(after.entries[seq]) for seq in now - was}
        changed |= dict.fromkeys(was - now)
        return [{"key": self.id, "at": seq, "text": words} for seq, words in changed.items()]


@dataclass(frozen=True)
class Conversations:
    """One user's. Another's is the same as none."""

    database: Database
    user: str
    cache: LogCache = field(default_factory=LogCache)

    async def create(
        self,
        zone: tzinfo,
        plugins_off: Sequence[str] = (),
        assistant: str | None = None,
        key: str | None = None,
        model: str | None = None,
        title: str = "",
        routine: str | None = None,
    ) -> StoredConversation:
        """If `key` exists already, it is that one."""
        key = key or uuid.uuid4().hex
        insert = conversations.insert().values(
            id=key,
            user=self.user,
            title=title,
            words=stored_words(title),
            routine=routine,
            zone=str(zone) if isinstance(zone, ZoneInfo) and zone.key else "UTC",
            plugins_off=list(plugins_off),
            assistant=assistant,
            model=model,
            running=False,
            updated=time.time(),
        )
        with suppress(IntegrityError):
            await self.database.change(insert)
        return await self.get(key)

    async def get(self, key: str, *, with_messages: bool = True) -> StoredConversation:
        row = await self._one(_OWN_ROW, "conversation", key=key, user=self.user)
        conversation = StoredConversation(
            id=key,
            user=self.user,
            zone=time_zone(row.zone),
            title=row.title,
            plugins_off=row.plugins_off,
            assistant=row.assistant,
            model=row.model,
            routine=row.routine,
            database=self.database,
            cache=self.cache,
        )
        if with_messages:
            await conversation.refresh()
        return conversation

    async def holding(self, approval: str) -> str:
        query = (
            sa.select(conversations.c.id)
            .join(messages)
            .where(self._own, messages.c.approval == approval)
        )
        return str((await self._one(query, "approval")).id)

    async def search(self, text: str = "", limit: int = 50, offset: int = 0) -> list[Summary]:
        """Newest first: those with a message, and every word in the title or in a message."""
        terms = terms_in(text)[:20]
        if text.strip() and not terms:
            return []
        within = messages.c.conversation == conversations.c.id
        query = (
            sa.select(*conversations.c["id", "title", "routine", "updated"])
            .where(self._own, sa.exists().where(within), *map(has_term, terms))
            .order_by(conversations.c.updated.desc(), conversations.c.id)
            .limit(limit)
            .offset(offset)
        )

        def search(connection: sa.Connection) -> list[Summary]:
            return [
                Summary(
                    **row._asdict(),
                    match=match_in(connection, row.id, row.title, terms) if terms else None,
                )
                for row in connection.execute(query).all()
            ]

        return await self.database.read(search)

    async def plugins_off(self, key: str) -> Sequence[str]:
        rows = await self.database.rows(sa.select(conversations.c.plugins_off).where(self._is(key)))
        return rows[0].plugins_off if rows else ()

    async def update(
        self, key: str, plugins: Mapping[str, bool] | None = None, **values: Any
    ) -> None:
        """`plugins` switches some on or off, whatever another client does to the others."""
        if "title" in values:
            values["words"] = stored_words(values["title"])

        def update(connection: sa.Connection) -> None:
            # This also locks the row, so the list that it returns stays current.
            change = conversations.update().where(self._is(key))
            off = connection.scalar(
                change.values(id=key, **values).returning(conversations.c.plugins_off)
            )
            if off is None:
                raise NotFoundError("There is no such conversation.")
            if plugins:
                switches = dict.fromkeys(off, False) | dict(plugins)
                off = [name for name, is_on in switches.items() if not is_on]
                connection.execute(change.values(plugins_off=off))
            note_change(connection, self.user, "conversations")

        await self.database.write(update)

    async def delete(self, key: str) -> None:
        """Its assets go too, unless another conversation has them or they wait to be sent again."""
        while True:
            search = partial(AssetUse.of, user=self.user, conversation=key)
            use = await in_thread_of(self.user, self.database.read_here, search)
            if await self.database.write(partial(self._delete, key, use), self.user):
                self.cache.forget(key)
                return

    def _delete(self, key: str, use: AssetUse, connection: sa.Connection) -> bool:
        """False if `use` is out of date."""
        if (unused := use.unused_now(connection)) is None:
            return False
        if not connection.execute(conversations.delete().where(self._is(key))).rowcount:
            raise NotFoundError("There is no such conversation.")
        connection.execute(
            assets.delete().where(assets.c.user == self.user, assets.c.id.in_(unused))
        )
        note_change(connection, self.user, "conversations")
        return True

    @property
    def _own(self) -> sa.ColumnElement[bool]:
        return conversations.c.user == self.user

    def _is(self, key: str) -> sa.ColumnElement[bool]:
        return self._own & (conversations.c.id == key)

    async def _one(self, query: sa.Executable, what: str, **bound: str) -> Any:
        if row := await self.database.read(lambda c: c.execute(query, bound).first()):
            return row
        raise NotFoundError(f"There is no such {what}.")


def time_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise RelayError(f"{json.dumps(name)} is not a time zone such as Europe/Paris.") from None


def _row(conversation: str, seq: int, message: Message) -> dict[str, Any]:
    kind, body = to_record(message)
    return {
        "conversation": conversation,
        "seq": seq,
        "kind": kind,
        "approval": asked.id if isinstance(asked := innermost(message), Approval) else None,
        "words": message_words(message),
        "body": body,
    }
