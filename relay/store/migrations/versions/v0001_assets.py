"""Assets."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, LargeBinary, Text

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
        Column("size", BigInteger, nullable=False),
        Column("kept", Double, nullable=False),
        Column("text", LargeBinary),
        Column("data", LargeBinary, nullable=False),
    )
