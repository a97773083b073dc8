"""Memory's full-text index: the same words in FTS5 on SQLite, and in tsvector on PostgreSQL."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import sqlalchemy as sa
import Stemmer
from sqlalchemy.dialects.postgresql import TSQUERY

from relay.store.db.memory_tables import passages
from relay.store.search.words import Term, words_in


def add_passages(connection: sa.Connection, texts: Mapping[int, str]) -> None:
    rows = [
        {"rowid": key, "text": text, "words": _indexed(connection, text)}
        for key, text in texts.items()
    ]
    if rows:
        connection.execute(passages.insert(), rows)


def matching(
    connection: sa.Connection, terms: Sequence[Term], *, every: bool
) -> tuple[sa.ColumnElement[bool], sa.ColumnElement[Any]]:
    """The condition that a passage has every term, or else any; and the passage's score.

    A whole word matches both as a beginning and by its stem, so it scores higher. No word has a
    quote or any other sign of either query language.
    """
    if connection.dialect.name == "sqlite":
        either = (f"({_fts5(one, _is_open(one))} OR {_fts5(_stemmed(one))})" for one in terms)
        index: Any = sa.literal_column("passages")
        return index.op("MATCH")((" AND " if every else " OR ").join(either)), -sa.func.bm25(index)
    either = (f"({_tsquery(one, _is_open(one))} | {_tsquery(_stemmed(one))})" for one in terms)
    wanted = sa.cast((" & " if every else " | ").join(either), TSQUERY)
    return passages.c.words.op("@@")(wanted), sa.func.ts_rank(passages.c.words, wanted, 1)


def matches(term: Term, words: Sequence[str]) -> bool:
    """As `matching` decides."""
    if len(term) == 1 and _stem(term[0]) in (words[0], _stem(words[0])):
        return True
    last = words[-1][: len(term[-1])] if _is_open(term) else words[-1]
    return (*words[:-1], last) == term


def _indexed(connection: sa.Connection, text: str) -> str:
    # Stems come in addition: `runni` begins `running`, but not its stem.
    words = words_in(text)
    words += [stem for word in words if (stem := _stem(word)) != word]
    if connection.dialect.name == "sqlite":
        return " ".join(words)
    return " ".join(f"'{word}':{position}" for position, word in enumerate(words, 1))


def _is_open(term: Term) -> bool:
    """Whether it may be the beginning of a word. The D of "vitamin D" would begin too many."""
    return len(term[-1]) > 1 or not term[-1].isascii()


def _fts5(term: Term, is_open: bool = False) -> str:
    return f'"{" ".join(term)}"' + ("*" if is_open else "")


def _tsquery(term: Term, is_open: bool = False) -> str:
    return " <-> ".join(f"'{word}'" for word in term) + (":*" if is_open else "")


def _stemmed(term: Term) -> Term:
    return (_stem(term[0]),) if len(term) == 1 else term


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    # A stemmer cannot be shared between threads.
    return str(Stemmer.Stemmer("english", 0).stemWord(word))
