"""The models that the owner adds, and a conversation's model."""

from alembic import op
from sqlalchemy import JSON, Column, Double, LargeBinary, Text

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("conversations", Column("model", Text))
    op.create_table(
        "models",
        Column("name", Text, primary_key=True),
        Column("settings", JSON, nullable=False),
        Column("secrets", LargeBinary),
        Column("added", Double, nullable=False),
    )
