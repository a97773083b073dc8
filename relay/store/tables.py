"""The tables as they are now. Each change to them is a step in `migrations/versions`."""

from sqlalchemy import BigInteger, Column, Double, LargeBinary, MetaData, Table, Text

metadata = MetaData()

assets = Table(
    "assets",
    metadata,
    Column("user", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("description", Text, nullable=False),
    Column("content_type", Text, nullable=False),
    Column("plugin", Text),
    Column("size", BigInteger, nullable=False),
    Column("kept", Double, nullable=False),
    # Last, so that SQLite reads the columns above without passing through the content.
    Column("text", LargeBinary),
    Column("data", LargeBinary, nullable=False),
)
