"""Accounts, OAuth grants, the record of approvals, and what replicas share: tasks and drafts."""

import sqlite3
from contextlib import closing
from pathlib import Path

from alembic import context, op
from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, Text
from sqlalchemy.sql import false

from relay.errors import RelayError

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("conversations", Column("draft", JSON))
    op.add_column(
        "conversations", Column("stopping", Boolean, nullable=False, server_default=false())
    )
    op.create_index("ix_conversations_running", "conversations", ["running"])
    op.create_table(
        "users",
        Column("name", Text, primary_key=True),
        Column("identity", Text, unique=True),
        Column("plugins", JSON),
        Column("own_plugins", Boolean),
    )
    op.create_table(
        "keys",
        Column("id", Text, primary_key=True),
        Column("user", Text, nullable=False),
        Column("digest", Text, nullable=False, unique=True),
        Column("label", Text, nullable=False),
        Column("made", Double, nullable=False),
    )
    op.create_table(
        "sessions",
        Column("digest", Text, primary_key=True),
        Column("user", Text, nullable=False),
        Column("key", Text, nullable=False),
        Column("expires", Double, nullable=False),
    )
    op.create_table(
        "flows",
        Column("digest", Text, primary_key=True),
        Column("user", Text, nullable=False),
        Column("data", JSON, nullable=False),
        Column("expires", Double, nullable=False, index=True),
    )
    op.create_table(
        "grants",
        Column("user", Text, primary_key=True),
        Column("plugin", Text, primary_key=True),
        Column("site", Text, nullable=False),
        Column("secrets", LargeBinary, nullable=False),
    )
    op.create_table(
        "approvals",
        Column("time", Double, nullable=False),
        *(
            Column(name, Text, nullable=False)
            for name in ("user", "consent", "plugin", "command", "request", "digest")
        ),
        Column("conversation", Text),
        Index("approvals_by_time", "time"),
        Index("approvals_by_user", "user", "time"),
    )
    # It exists if this is itself an old task list, served alone.
    tasks = op.create_table(
        "tasks",
        Column("user", Text, primary_key=True),
        Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column("name", Text, nullable=False),
        Column("due", Text),
        Column("state", Text, nullable=False),
        if_not_exists=True,
    )
    home = context.config.attributes["home"]
    if home and (rows := _tasks_in(home / "tasks.db")):
        op.bulk_insert(tasks, rows)


def _tasks_in(path: Path) -> list[dict[str, object]]:
    if not path.is_file():
        return []
    try:
        with closing(sqlite3.connect(path)) as old:
            old.row_factory = sqlite3.Row
            if not old.execute("SELECT 1 FROM sqlite_master WHERE name = 'tasks'").fetchone():
                return []
            return [
                dict(row) for row in old.execute("SELECT user, id, name, due, state FROM tasks")
            ]
    except sqlite3.Error as error:
        raise RelayError(f"{path} cannot be read: {error}. Restore it, or move it away.") from None
