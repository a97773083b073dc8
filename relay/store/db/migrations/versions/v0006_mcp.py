"""The accepted tools of the operator's MCP servers."""

from alembic import op
from sqlalchemy import JSON, Column, Text

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "mcp_servers",
        Column("identity", Text, primary_key=True),
        Column("version", Text, nullable=False),
        Column("manifest", JSON(none_as_null=True)),
    )
