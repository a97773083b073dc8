"""The tables of routines."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    Table,
    UniqueConstraint,
)

from relay.store.db.tables import Text, metadata

routines = Table(
    "routines",
    metadata,
    Column("id", Text, primary_key=True),
    Column("user", Text, nullable=False, index=True),
    Column("definition", JSON, nullable=False),
    Column("made", Double, nullable=False),
    # Why it does not run. Null while it does.
    Column("paused", Text),
    Column("failures", Integer, nullable=False),
    Column("due", Double, index=True),
    # Whether DBOS is yet to be told of `due`.
    Column("unarmed", Boolean, nullable=False),
    Column("reminders", Boolean, nullable=False, index=True),
    # A digest of the secret in its webhook's address.
    Column("hook", Text, unique=True),
    Column("secrets", LargeBinary, nullable=False),
)

runs = Table(
    "routine_runs",
    metadata,
    # Also that of its conversation.
    Column("id", Text, primary_key=True),
    Column("user", Text, nullable=False, index=True),
    Column("routine", Text, ForeignKey("routines.id", ondelete="CASCADE"), nullable=False),
    # The tick, delivery or reminder that it is for.
    Column("key", Text, nullable=False),
    Column("made", Double, nullable=False),
    Column("state", Text, nullable=False, index=True),
    # When its conversation had last changed, as it paused.
    Column("paused_at", Double),
    Column("unread", Boolean, nullable=False),
    Column("problem", Text),
    Column("content_type", Text, nullable=False),
    # Until its conversation has it.
    Column("body", LargeBinary),
    UniqueConstraint("routine", "key"),
)
