"""Search by folded words, in chats and in memory; and a record of what was forgotten."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy import JSON, BigInteger, Column, ForeignKey, Text

from relay.conversation.records import from_record
from relay.conversation.versions import MessageLog
from relay.store.search.chats import message_words, stored_words
from relay.store.search.passages import add_passages

revision = "0009"
down_revision = "0008"

# The trigger that clears `passages` names the table only in its body, so it serves the new one.
_INDEX = {
    "sqlite": (
        "CREATE VIRTUAL TABLE passages USING fts5(text UNINDEXED, words,"
        """ tokenize="ascii tokenchars '+#%$'")""",
    ),
    "postgresql": (
        "CREATE TABLE passages"
        " (rowid bigint PRIMARY KEY, text text NOT NULL, words tsvector NOT NULL)",
        "CREATE INDEX passages_by_word ON passages USING gin (words)",
    ),
}
_MESSAGES = sa.text("SELECT kind, body FROM messages WHERE conversation = :id ORDER BY seq")
_SET_TITLE_WORDS = sa.text("UPDATE conversations SET words = :words WHERE id = :id")
_SET_WORDS = sa.text("UPDATE messages SET words = :words WHERE conversation = :id AND seq = :seq")
_SOME_PASSAGES = sa.text("SELECT id, text FROM old_passages WHERE id > :id ORDER BY id LIMIT 2000")


def upgrade() -> None:
    op.create_table(
        "omissions",
        Column(
            "entry", BigInteger, ForeignKey("entries.key", ondelete="CASCADE"), primary_key=True
        ),
        Column("agent", Text, primary_key=True),
    )
    op.add_column("conversations", Column("words", Text))
    _index_chats(op.get_bind())
    _index_memory(op.get_bind())


def _index_chats(connection: sa.Connection) -> None:
    for id, title in connection.exec_driver_sql("SELECT id, title FROM conversations").all():
        connection.execute(_SET_TITLE_WORDS, {"id": id, "words": stored_words(title)})
        log = MessageLog([])
        for kind, body in connection.execute(_MESSAGES.columns(body=JSON), {"id": id}).all():
            log.add(from_record(kind, body))
        # The other versions have no words, and get theirs when they are shown.
        shown = [{"id": id, "seq": at, "words": message_words(log.entries[at])} for at in log.seqs]
        if shown:
            connection.execute(_SET_WORDS, shown)


def _index_memory(connection: sa.Connection) -> None:
    op.execute("CREATE TABLE old_passages (id bigint PRIMARY KEY, text text)")
    op.execute("INSERT INTO old_passages SELECT rowid, text FROM passages")
    op.execute("DROP TABLE passages")
    for statement in _INDEX[connection.dialect.name]:
        op.execute(statement)
    last = -1
    while some := connection.execute(_SOME_PASSAGES, {"id": last}).all():
        add_passages(connection, {row.id: row.text for row in some})
        last = some[-1].id
    op.execute("DROP TABLE old_passages")
