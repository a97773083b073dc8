"""The stamps of what has changed, and the files that are attached to each conversation."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy import JSON, Column, Double, ForeignKey, Text

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "changes",
        Column("user", Text, primary_key=True),
        Column("topic", Text, primary_key=True),
        Column("stamp", Text, nullable=False),
    )
    holder = ForeignKey("conversations.id", ondelete="CASCADE")
    attachments = op.create_table(
        "attachments",
        Column("conversation", Text, holder, nullable=False, index=True),
        Column("asset", Text, nullable=False, index=True),
        Column("sent", Double, nullable=False),
    )
    said = sa.text(
        "SELECT conversation, body, updated FROM messages "
        "JOIN conversations ON id = conversation WHERE kind = 'user'"
    ).columns(body=JSON)
    rows = [
        {"conversation": row.conversation, "asset": label["id"], "sent": row.updated}
        for row in op.get_bind().execute(said)
        for label in row.body.get("attachments", ())
    ]
    op.bulk_insert(attachments, rows)
