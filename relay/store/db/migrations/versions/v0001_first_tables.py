"""The first tables."""

from alembic import op
from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Text,
)

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "assets",
        Column("user", Text, primary_key=True),
        Column("id", Text, primary_key=True),
        Column("name", Text, nullable=False),
        Column("description", Text, nullable=False),
        Column("content_type", Text, nullable=False),
        Column("plugin", Text),
        Column("site", Text),
        Column("private", Boolean, nullable=False),
        Column("size", BigInteger, nullable=False),
        Column("kept", Double, nullable=False),
        Column("text", LargeBinary),
        Column("data", LargeBinary, nullable=False),
    )
    op.create_table(
        "conversations",
        Column("id", Text, primary_key=True),
        Column("user", Text, nullable=False),
        Column("title", Text, nullable=False),
        Column("zone", Text, nullable=False),
        Column("plugins_off", JSON, nullable=False),
        Column("running", Boolean, nullable=False),
        Column("updated", Double, nullable=False),
        Index("conversations_by_user", "user", "updated"),
    )
    op.create_table(
        "messages",
        Column(
            "conversation",
            Text,
            ForeignKey("conversations.id", ondelete="CASCADE"),
            primary_key=True,
        ),
        Column("seq", Integer, primary_key=True),
        Column("kind", Text, nullable=False),
        Column("approval", Text, index=True),
        Column("words", Text),
        Column("body", JSON, nullable=False),
    )
    op.create_table(
        "permissions",
        Column("id", Text, primary_key=True),
        Column("user", Text, primary_key=True),
        Column("plugin", Text, nullable=False),
        Column("destination", Text, nullable=False),
        Column("command", Text, nullable=False),
        Column("source", Text, nullable=False),
        Column("form", Text, nullable=False),
    )
    op.create_table(
        "plugins",
        Column("user", Text, primary_key=True),
        Column("name", Text, primary_key=True),
        Column("version", Text, nullable=False),
        Column("manifest", Text),
    )
    op.create_table(
        "plugin_values",
        Column("user", Text, primary_key=True),
        Column("plugin", Text, primary_key=True),
        Column("site", Text),
        Column("settings", JSON, nullable=False),
        Column("secrets", LargeBinary),
    )
    op.create_table(
        "tickets",
        Column("id", Text, primary_key=True),
        Column("user", Text, nullable=False),
        Column("digest", Text, nullable=False),
        Column("now", Text, nullable=False),
        Column("expires", Double, nullable=False),
    )
    op.create_table(
        "exchanges",
        Column("user", Text, nullable=False),
        Column("answer", Text, nullable=False),
        Column("question", Text, nullable=False),
        Column(
            "conversation", Text, ForeignKey("conversations.id", ondelete="CASCADE"), index=True
        ),
        Column("approval", Text),
        Column("made", Double, nullable=False, index=True),
        Column("messages", JSON, nullable=False),
        Index("exchanges_by_answer", "answer"),
        Index("exchanges_by_question", "question"),
    )
