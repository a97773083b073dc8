"""What agents have yet to do, or failed to do. A job's row goes as its entry is stored."""

import uuid
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from relay.memory import omissions
from relay.memory.definitions import Agent
from relay.memory.entry import EntryDraft
from relay.memory.memory import Memory
from relay.memory.rows import IDS, Rows
from relay.memory.store import MemoryStore
from relay.store.db.database import Database
from relay.store.db.memory_tables import entries, jobs

_AT_ONCE, _EACH = 200, 10


@dataclass(frozen=True)
class Job:
    user: str
    entry: int
    agent: str
    attempt: str
    """Its workflow's id. A retry gets a new one."""
    error: str | None


async def hand_out(database: Database) -> None:
    """Makes jobs of the entries that are new, whichever process added them."""
    fresh = sa.select(entries.c.user).where(entries.c.is_new == sa.true()).limit(_AT_ONCE)
    while users := {row.user for row in await database.rows(fresh)}:
        for user in users:
            await MemoryStore(database, user).write(_hand_out)


async def waiting(database: Database) -> list[Job]:
    """The first few of each user, so that one's large import does not hold up the others."""
    place = sa.func.row_number().over(partition_by=entries.c.user, order_by=jobs.c.entry)
    every = _select(jobs.c.error.is_(None)).add_columns(place.label("place")).subquery()
    query = sa.select(every).where(every.c.place <= _EACH).order_by(every.c.place)
    return _jobs(await database.rows(query.limit(_AT_ONCE)))


async def were_left(database: Database) -> bool:
    """Whether DBOS still has workflows, which may hold the text of entries since forgotten."""
    name, schema = "workflow_status", "dbos" if database.is_shared else None
    query = sa.select(sa.literal(1)).select_from(sa.table(name, schema=schema)).limit(1)
    return database.exists and await database.read(
        lambda c: sa.inspect(c).has_table(name, schema) and c.scalar(query) is not None
    )


async def of_user(memory: Memory, id: int | None = None) -> list[Job]:
    def read(rows: Rows) -> list[Job]:
        which = entries.c.user == rows.user if id is None else jobs.c.entry == rows.key(id)
        return _jobs(rows.connection.execute(_select(which).limit(1000)))

    return await memory.store.read(read)


async def retry(memory: Memory, id: int | None = None) -> int:
    """The failed jobs of one entry, or of all. Returns how many."""

    def retry(rows: Rows) -> int:
        which = rows.owns(jobs.c.entry) if id is None else jobs.c.entry == rows.key(rows.get(id).id)
        failed = jobs.update().where(which, jobs.c.error.is_not(None))
        return rows.connection.execute(
            failed.values(error=None, attempt=jobs.c.attempt + "+")
        ).rowcount

    return await memory.store.write(retry)


async def finish(database: Database, job: Job, agent: Agent, content: dict[str, Any]) -> None:
    """However often a job runs, only the run that takes its row away adds an entry."""

    def finish(rows: Rows) -> None:
        if rows.connection.execute(jobs.delete().where(_is(rows, job))).rowcount:
            rows.add(
                EntryDraft(
                    type=agent.produces,
                    content=content,
                    source="agent",
                    agent=agent.name,
                    inferred_from=(job.entry,),
                )
            )

    await MemoryStore(database, job.user).write(finish)


async def fail(database: Database, job: Job, error: str | None) -> None:
    """Without an error it is dropped, as there is nothing left to do."""
    change = jobs.update().values(error=error) if error else jobs.delete()
    await MemoryStore(database, job.user).write(
        lambda r: r.connection.execute(change.where(_is(r, job)))
    )


def _hand_out(rows: Rows) -> None:
    own = rows.owns(entries.c.key)
    new = sa.select(entries.c.key, entries.c.type).where(entries.c.is_new == sa.true(), own)
    found = rows.connection.execute(new.order_by(entries.c.key).limit(_AT_ONCE)).all()
    # An import indexes its entries once they are stored, and may have been cut off before that.
    types = {row.key: row.type for row in found[: rows.index_some([row.key for row in found])]}
    # An import may bring what an agent has made already, or say that it was forgotten.
    done = omissions.made(rows, types) | omissions.omitted(rows, types)
    wanted = [
        {"entry": key, "agent": agent.name, "attempt": uuid.uuid4().hex}
        for key, type in types.items()
        for agent in rows.definitions.agents.values()
        if agent.on == type and (key, agent.name) not in done
    ]
    if wanted:
        rows.connection.execute(jobs.insert(), wanted)
    rows.connection.execute(entries.update().where(entries.c.key.in_(types)).values(is_new=False))


def _is(rows: Rows, job: Job) -> sa.ColumnElement[bool]:
    return (jobs.c.entry == rows.key(job.entry)) & (jobs.c.attempt == job.attempt)


def _select(which: sa.ColumnElement[bool]) -> sa.Select[Any]:
    return (
        sa.select(entries.c.user, jobs).join_from(jobs, entries).where(which).order_by(jobs.c.entry)
    )


def _jobs(rows: Any) -> list[Job]:
    return [Job(row.user, row.entry % IDS, row.agent, row.attempt, row.error) for row in rows]
