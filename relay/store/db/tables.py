"""The tables as they are now. Each change to them is a step in `migrations/versions`."""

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
    MetaData,
    Table,
    TypeDecorator,
    false,
    types,
)

from relay.text import encodable


class Text(TypeDecorator[str]):
    """PostgreSQL refuses NUL, and no database takes half a surrogate pair."""

    impl = types.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: object) -> str | None:
        return value and encodable(value).replace("\0", "\ufffd")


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
    Column("site", Text),
    Column("private", Boolean, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("kept", Double, nullable=False),
    # Last, so that SQLite reads the columns above without passing through the content.
    Column("text", LargeBinary),
    Column("data", LargeBinary, nullable=False),
)

conversations = Table(
    "conversations",
    metadata,
    Column("id", Text, primary_key=True),
    Column("user", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("zone", Text, nullable=False),
    Column("plugins_off", JSON, nullable=False),
    # Set while a server runs a turn, so that any server can finish the turn after a crash.
    Column("running", Boolean, nullable=False, index=True),
    Column("updated", Double, nullable=False),
    # For other replicas: the reply being written, as [seq, text]; and their wish to stop it.
    Column("draft", JSON),
    Column("stopping", Boolean, nullable=False, server_default=false()),
    Column("assistant", Text),
    # The name under which it was picked. Null follows the server's `--model`.
    Column("model", Text),
    # The title's folded words, for search.
    Column("words", Text),
    # The routine of which it is a run.
    Column("routine", Text),
    Index("conversations_by_user", "user", "updated"),
)

messages = Table(
    "messages",
    metadata,
    Column(
        "conversation", Text, ForeignKey("conversations.id", ondelete="CASCADE"), primary_key=True
    ),
    Column("seq", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("approval", Text, index=True),
    # The folded words of its text and of its files' names, for search.
    Column("words", Text),
    Column("body", JSON, nullable=False),
)

# The files in users' messages. These assets are never dropped to make room.
attachments = Table(
    "attachments",
    metadata,
    Column(
        "conversation",
        Text,
        ForeignKey("conversations.id", ondelete="CASCADE"),
        nullable=False,
        index=True,
    ),
    Column("asset", Text, nullable=False, index=True),
    Column("sent", Double, nullable=False),
)

# A topic's stamp is new after each change to it.
changes = Table(
    "changes",
    metadata,
    Column("user", Text, primary_key=True),
    Column("topic", Text, primary_key=True),
    Column("stamp", Text, nullable=False),
)

permissions = Table(
    "permissions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("user", Text, primary_key=True),
    Column("plugin", Text, nullable=False),
    Column("destination", Text, nullable=False),
    Column("command", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("form", Text, nullable=False),
)

plugins = Table(
    "plugins",
    metadata,
    Column("user", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("version", Text, nullable=False),
    # None for a bundled plugin.
    Column("manifest", Text),
    # For an installed one: its coordinates, repository and digest.
    Column("origin", JSON),
)

plugin_values = Table(
    "plugin_values",
    metadata,
    Column("user", Text, primary_key=True),
    Column("plugin", Text, primary_key=True),
    Column("site", Text),
    Column("settings", JSON, nullable=False),
    # Encrypted, together with the origin that they were entered for.
    Column("secrets", LargeBinary),
)

tickets = Table(
    "tickets",
    metadata,
    Column("id", Text, primary_key=True),
    Column("user", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("now", Text, nullable=False),
    Column("expires", Double, nullable=False),
)

exchanges = Table(
    "exchanges",
    metadata,
    Column("user", Text, nullable=False),
    Column("answer", Text, nullable=False),
    Column("question", Text, nullable=False),
    Column("conversation", Text, ForeignKey("conversations.id", ondelete="CASCADE"), index=True),
    Column("approval", Text),
    Column("made", Double, nullable=False, index=True),
    Column("messages", JSON, nullable=False),
    Index("exchanges_by_answer", "answer"),
    Index("exchanges_by_question", "question"),
)

users = Table(
    "users",
    metadata,
    Column("name", Text, primary_key=True),
    # The OIDC issuer and subject.
    Column("identity", Text, unique=True),
    # Null leaves these to the configuration.
    Column("plugins", JSON),
    Column("own_plugins", Boolean),
    # Those that they may publish in.
    Column("groups", JSON),
)

keys = Table(
    "keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("user", Text, nullable=False),
    Column("digest", Text, nullable=False, unique=True),
    Column("label", Text, nullable=False),
    Column("made", Double, nullable=False),
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("user", Text, nullable=False),
    # What opened it, so that it ends with that key.
    Column("key", Text, nullable=False),
    Column("expires", Double, nullable=False),
)

# OAuth and OIDC sign-ins that are under way.
flows = Table(
    "flows",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("user", Text, nullable=False),
    Column("data", JSON, nullable=False),
    Column("expires", Double, nullable=False, index=True),
)

private_hosts = Table("private_hosts", metadata, Column("authority", Text, primary_key=True))

grants = Table(
    "grants",
    metadata,
    Column("user", Text, primary_key=True),
    Column("plugin", Text, primary_key=True),
    Column("site", Text, nullable=False),
    Column("secrets", LargeBinary, nullable=False),
)

approvals = Table(
    "approvals",
    metadata,
    Column("time", Double, nullable=False),
    Column("user", Text, nullable=False),
    Column("consent", Text, nullable=False),
    Column("plugin", Text, nullable=False),
    Column("command", Text, nullable=False),
    Column("request", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("conversation", Text),
    Index("approvals_by_time", "time"),
    Index("approvals_by_user", "user", "time"),
)

# Those that the owner added.
models = Table(
    "models",
    metadata,
    Column("name", Text, primary_key=True),
    Column("settings", JSON, nullable=False),
    # Encrypted, together with the address that the key was entered for.
    Column("secrets", LargeBinary),
    Column("added", Double, nullable=False),
)

# The repository that the server hosts.
published = Table(
    "published",
    metadata,
    Column("path", Text, primary_key=True),
    Column("listing", JSON, nullable=False),
    Column("publisher", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

# The servers in the operator's files. Without a manifest, a server was too slow to tell its tools.
mcp_servers = Table(
    "mcp_servers",
    metadata,
    Column("identity", Text, primary_key=True),
    Column("version", Text, nullable=False),
    Column("manifest", JSON(none_as_null=True)),
)
