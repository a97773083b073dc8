"""The private addresses that the owner allowed in the web chat."""

from alembic import op
from sqlalchemy import Column, Text

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table("private_hosts", Column("authority", Text, primary_key=True))
