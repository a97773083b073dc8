"""The tables of memory."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    Table,
    column,
    table,
)

from relay.store.db.tables import Text, metadata


def _entry(name: str, *, index: bool = False) -> Column[int]:
    key = ForeignKey("entries.key", ondelete="CASCADE")
    return Column(name, BigInteger, key, primary_key=True, index=index)


memories = Table(
    "memories",
    metadata,
    Column("user", Text, primary_key=True),
    Column("number", Integer, nullable=False, unique=True),
    # The last id that was given out.
    Column("last", Integer, nullable=False),
)

entries = Table(
    "entries",
    metadata,
    Column(
        "key", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False
    ),
    Column("user", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("time", Double, nullable=False),
    Column("source", Text, nullable=False),
    Column("agent", Text),
    Column("parents", JSON, nullable=False),
    Column("depth", Integer, nullable=False),
    # No process has yet looked for agents that react to it.
    Column("is_new", Boolean, nullable=False, index=True),
    # For a to-do. `due` is a date, or a time in UTC.
    Column("done", Boolean),
    Column("due", Text),
    Column("line", Text, nullable=False),
    Column("content", JSON, nullable=False),
    Index("entries_by_time", "user", "time", "key"),
    Index("entries_by_type", "user", "type", "time", "key"),
    Index("entries_by_due", "user", "done", "due"),
)

inferences = Table("inferences", metadata, _entry("entry"), _entry("parent", index=True))

# A topic applies to the entry that names it, and to all that this was inferred from.
topics = Table(
    "topics",
    metadata,
    Column("topic", Text, primary_key=True),
    _entry("entry", index=True),
    _entry("named_by", index=True),
)

jobs = Table(
    "jobs",
    metadata,
    _entry("entry"),
    Column("agent", Text, primary_key=True),
    Column("attempt", Text, nullable=False),
    Column("error", Text),
)

# The agent is not to make anything of the entry, as the user forgot what it made.
omissions = Table("omissions", metadata, _entry("entry"), Column("agent", Text, primary_key=True))

definitions = Table(
    "definitions",
    metadata,
    Column("user", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("body", JSON, nullable=False),
)

# The full-text index, which each database makes in its own way. A trigger on `entries` clears it.
passages = table("passages", column("rowid", BigInteger), column("text", Text), column("words"))
