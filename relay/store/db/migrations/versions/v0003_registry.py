"""A hosted repository, where plugins were installed from, and a conversation's assistant."""

from alembic import op
from sqlalchemy import JSON, Column, LargeBinary, Text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("conversations", Column("assistant", Text))
    op.add_column("plugins", Column("origin", JSON))
    op.add_column("users", Column("groups", JSON))
    op.create_table(
        "published",
        Column("path", Text, primary_key=True),
        Column("listing", JSON, nullable=False),
        Column("publisher", Text, nullable=False),
        Column("data", LargeBinary, nullable=False),
    )
