"""Routines and their runs."""

from alembic import op
from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    Text,
    UniqueConstraint,
)

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "routines",
        Column("id", Text, primary_key=True),
        Column("user", Text, nullable=False, index=True),
        Column("definition", JSON, nullable=False),
        Column("made", Double, nullable=False),
        Column("paused", Text),
        Column("failures", Integer, nullable=False),
        Column("due", Double, index=True),
        Column("unarmed", Boolean, nullable=False),
        Column("reminders", Boolean, nullable=False, index=True),
        Column("hook", Text, unique=True),
        Column("secrets", LargeBinary, nullable=False),
    )
    op.create_table(
        "routine_runs",
        Column("id", Text, primary_key=True),
        Column("user", Text, nullable=False, index=True),
        Column("routine", Text, ForeignKey("routines.id", ondelete="CASCADE"), nullable=False),
        Column("key", Text, nullable=False),
        Column("made", Double, nullable=False),
        Column("state", Text, nullable=False, index=True),
        Column("paused_at", Double),
        Column("unread", Boolean, nullable=False),
        Column("problem", Text),
        Column("content_type", Text, nullable=False),
        Column("body", LargeBinary),
        UniqueConstraint("routine", "key"),
    )
    op.add_column("conversations", Column("routine", Text))
