"""Search in conversations: what is stored for it, and where a conversation matches."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from relay.conversation.messages import Message, ModelMessage, Outcome, UserMessage, innermost
from relay.conversation.records import from_record
from relay.store.db.tables import conversations, messages
from relay.store.search.excerpts import Span, excerpt
from relay.store.search.words import Term, words_in
from relay.text import one_line

_EXCERPT_CHARS = 80


@dataclass(frozen=True)
class ChatMatch:
    title: list[Span]
    excerpt: list[Span]
    """Of the message that has most of the words. Empty if only the title has any."""


def stored_words(text: str) -> str:
    return " ".join(words_in(text))


def message_words(message: Message) -> str | None:
    return stored_words(_text_of(message)) or None


def has_term(term: Term) -> sa.ColumnElement[bool]:
    within = messages.c.conversation == conversations.c.id
    return _holds(conversations.c.words, term) | sa.exists().where(
        within, _holds(messages.c.words, term)
    )


def match_in(connection: sa.Connection, key: str, title: str, terms: Sequence[Term]) -> ChatMatch:
    held = [_holds(messages.c.words, term) for term in terms]
    count = sum((sa.case((one, 1), else_=0) for one in held), sa.literal(0))
    best = (
        sa.select(messages.c.kind, messages.c.body)
        .where(messages.c.conversation == key, sa.or_(*held))
        .order_by(count.desc(), messages.c.seq)
        .limit(1)
    )
    row = connection.execute(best).first()
    text = _text_of(from_record(*row)) if row else ""
    return ChatMatch(
        excerpt(title, terms, _matches, len(title)),
        [] if one_line(text) == title else excerpt(text, terms, _matches, _EXCERPT_CHARS),
    )


def _holds(words: sa.ColumnElement[str], term: Term) -> sa.ColumnElement[bool]:
    """Anywhere in a word, which the scan gives for free."""
    return words.contains(" ".join(term), autoescape=True)


def _matches(term: Term, words: Sequence[str]) -> bool:
    return " ".join(term) in " ".join(words)


def _text_of(message: Message) -> str:
    """What was said, and the names of the files that were attached or returned."""
    if isinstance(message, UserMessage):
        return "\n".join([message.text, *(file.name for file in message.attachments)])
    if isinstance(message, ModelMessage):
        return message.text
    if isinstance(outcome := innermost(message), Outcome):
        return "\n".join(file.name for file in outcome.assets)
    return ""
