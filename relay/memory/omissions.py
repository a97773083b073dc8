"""What agents must not make of an entry, mostly because the user forgot it once it was made."""

from collections.abc import Collection, Iterable, Sequence

import sqlalchemy as sa

from relay.memory.entry import Entry
from relay.memory.meaning import forget_vectors
from relay.memory.rows import Rows
from relay.store.db.memory_tables import entries, inferences, jobs, omissions

Work = tuple[int, str]
"""An entry's key, and the name of an agent."""


def made(rows: Rows, keys: Collection[int]) -> set[Work]:
    query = sa.select(inferences.c.parent, entries.c.agent).join(
        entries, entries.c.key == inferences.c.entry
    )
    return _work(rows, query.where(inferences.c.parent.in_(keys)))


def omitted(rows: Rows, keys: Collection[int] | None = None) -> set[Work]:
    """For these entries, or for all of the user's."""
    which = rows.owns(omissions.c.entry) if keys is None else omissions.c.entry.in_(keys)
    return _work(rows, omissions.select().where(which))


def omit(rows: Rows, work: Iterable[Work]) -> None:
    """None of it may be omitted already."""
    if new := [{"entry": key, "agent": agent} for key, agent in work]:
        rows.connection.execute(omissions.insert(), new)


def forget(rows: Rows, id: int) -> list[Entry]:
    """Each entry that stays keeps the names of the agents whose work on it is gone."""
    gone = rows.forget(id)
    forget_vectors(rows.user, {rows.key(entry.id) for entry in gone})
    ids = {entry.id for entry in gone}
    work = {
        (rows.key(parent), entry.agent)
        for entry in gone
        for parent in entry.inferred_from
        if entry.agent and parent not in ids
    }
    omit(rows, work - omitted(rows, {key for key, _ in work}))
    return gone


def never_to_be_made(rows: Rows, some: Sequence[Entry]) -> set[Work]:
    """What is omitted, and all else that no agent is going to make here.

    That includes what was forgotten before omissions were stored, and entries older than an agent.
    """
    keys = [rows.key(entry.id) for entry in some]
    handed_out = sa.select(entries.c.key, entries.c.type).where(
        entries.c.key.in_(keys), entries.c.is_new == sa.false()
    )
    possible = {
        (key, agent.name)
        for key, type in rows.connection.execute(handed_out).all()
        for agent in rows.definitions.agents.values()
        if agent.on == type
    }
    # In this order, a job that ends meanwhile is still seen as one or the other.
    waiting = _work(rows, sa.select(jobs.c.entry, jobs.c.agent).where(jobs.c.entry.in_(keys)))
    return (possible - waiting - made(rows, keys)) | omitted(rows, keys)


def _work(rows: Rows, query: sa.Executable) -> set[Work]:
    return {(key, agent) for key, agent in rows.connection.execute(query)}
