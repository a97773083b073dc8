"""Memory. Tasks become its to-dos, and keep their numbers."""

import time

import sqlalchemy as sa
from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, ForeignKey, Index, Integer, Text

revision = "0004"
down_revision = "0003"

_KEY = BigInteger().with_variant(Integer, "sqlite")
_OWN_RANGE = "BETWEEN old.key * 4096 AND old.key * 4096 + 4095"
_SEARCH = {
    "sqlite": (
        "CREATE VIRTUAL TABLE passages USING fts5(text, tokenize='porter unicode61')",
        "CREATE TRIGGER forget_passages AFTER DELETE ON entries"
        f" BEGIN DELETE FROM passages WHERE rowid {_OWN_RANGE}; END",
    ),
    "postgresql": (
        "CREATE TABLE passages (rowid bigint PRIMARY KEY, text text NOT NULL,"
        " words tsvector GENERATED ALWAYS AS (to_tsvector('english', text)) STORED)",
        "CREATE INDEX passages_by_word ON passages USING gin (words)",
        "CREATE FUNCTION forget_passages() RETURNS trigger LANGUAGE plpgsql AS"
        f" $$ BEGIN DELETE FROM passages WHERE rowid {_OWN_RANGE}; RETURN old; END $$",
        "CREATE TRIGGER forget_passages AFTER DELETE ON entries"
        " FOR EACH ROW EXECUTE FUNCTION forget_passages()",
    ),
}


def upgrade() -> None:
    memories = op.create_table(
        "memories",
        Column("user", Text, primary_key=True),
        Column("number", Integer, nullable=False, unique=True),
        Column("last", Integer, nullable=False),
    )
    entries = op.create_table(
        "entries",
        Column("key", _KEY, primary_key=True, autoincrement=False),
        Column("user", Text, nullable=False),
        Column("type", Text, nullable=False),
        Column("time", Double, nullable=False),
        Column("source", Text, nullable=False),
        Column("agent", Text),
        Column("parents", JSON, nullable=False),
        Column("depth", Integer, nullable=False),
        Column("is_new", Boolean, nullable=False, index=True),
        Column("done", Boolean),
        Column("due", Text),
        Column("line", Text, nullable=False),
        Column("content", JSON, nullable=False),
        Index("entries_by_time", "user", "time", "key"),
        Index("entries_by_type", "user", "type", "time", "key"),
        Index("entries_by_due", "user", "done", "due"),
    )
    op.create_table("inferences", _entry("entry"), _entry("parent", index=True))
    op.create_table(
        "topics",
        Column("topic", Text, primary_key=True),
        _entry("entry", index=True),
        _entry("named_by", index=True),
    )
    op.create_table(
        "jobs",
        _entry("entry"),
        Column("agent", Text, primary_key=True),
        Column("attempt", Text, nullable=False),
        Column("error", Text),
    )
    op.create_table(
        "definitions",
        Column("user", Text, primary_key=True),
        Column("kind", Text, primary_key=True),
        Column("name", Text, primary_key=True),
        Column("body", JSON, nullable=False),
    )
    for statement in _SEARCH[op.get_bind().dialect.name]:
        op.execute(statement)
    _move_tasks(memories, entries)


def _entry(name: str, *, index: bool = False) -> Column[int]:
    key = ForeignKey("entries.key", ondelete="CASCADE")
    return Column(name, BigInteger, key, primary_key=True, index=index)


def _move_tasks(memories: sa.Table, entries: sa.Table) -> None:
    tasks = op.get_bind().exec_driver_sql("SELECT * FROM tasks ORDER BY id").all()
    last = {task.user: task.id for task in tasks}
    numbers = {user: number for number, user in enumerate(last)}
    op.bulk_insert(memories, [{"user": u, "number": numbers[u], "last": last[u]} for u in last])
    same = {"type": "urn:relay:memory:to-do", "time": time.time(), "source": "user"}
    same |= {"agent": None, "parents": [], "depth": 0, "is_new": False}
    rows = [
        {
            **same,
            "key": numbers[task.user] * 2**30 + task.id,
            "user": task.user,
            "done": task.state == "done",
            "due": task.due,
            "line": task.name.replace("\0", " ")[:200],
            "content": {"text": task.name, **({"reminder": task.due} if task.due else {})},
        }
        for task in tasks
        if task.state != "deleted"
    ]
    op.bulk_insert(entries, rows)
    op.execute(
        "INSERT INTO passages (rowid, text)"
        f" SELECT (number * CAST({2**30} AS bigint) + id) * 4096, name"
        " FROM tasks JOIN memories ON tasks.user = memories.user WHERE state != 'deleted'"
    )
    op.drop_table("tasks")
