"""Full-text search: FTS5 on SQLite, and tsvector on PostgreSQL."""

import re
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from relay.memory.entry import Hit
from relay.memory.rows import IDS, PASSAGES, Rows
from relay.store.db.memory_tables import entries, passages

# Ranking every match of a common word would take time in proportion to the whole memory.
_CANDIDATES = 500
_MOST_WORDS = 8
_ENGLISH: Any = sa.literal_column("'english'")
_STOPWORDS = re.compile(
    "an?|about|and|any|are|as|at|be|by|did|do|does|for|from|ha[ds]|have|how|i|in|is|it|me|my|of|on|"
    "or|s|that|the|this|to|was|were|what|when|where|which|who|why|with|you"
)


def search(rows: Rows, query: str, limit: int, *conditions: sa.ColumnElement[bool]) -> list[Hit]:
    """Passages with every word come first, then those with any of the rarer words."""
    plain = re.sub(r"['’]s\b", "", query[:1000].lower())
    said = re.findall(r"[^\W_]+(?:[.'’][^\W_]+)*", plain)
    words = list(dict.fromkeys(w for w in said if not _STOPWORDS.fullmatch(w)) or said)[
        :_MOST_WORDS
    ]
    found = _ranked(rows, words, "AND", conditions) if words else []
    if len(words) > 1 and len({key // PASSAGES for key in found}) < limit:
        rare = [word for word in words if not _is_common(rows, word)]
        found += _ranked(rows, rare, "OR", conditions) if rare else []
        found = found or _ranked(rows, words, "OR", conditions)

    best: dict[int, list[int]] = {}
    for key in dict.fromkeys(found):
        if key // PASSAGES in best or len(best) < limit:
            best.setdefault(key // PASSAGES, []).append(key)
    shown = [key for keys in best.values() for key in keys[:2]]
    query_texts = sa.select(passages.c.rowid, passages.c.text).where(passages.c.rowid.in_(shown))
    texts = {key: text.strip() for key, text in rows.connection.execute(query_texts)}
    by_id = {entry.id: entry for entry in rows.all(rows.select(entries.c.key.in_(best)))}
    return [
        Hit(by_id[entry % IDS], [texts[key] for key in keys[:2] if key in texts])
        for entry, keys in best.items()
        if entry % IDS in by_id
    ]


def _ranked(
    rows: Rows, words: Sequence[str], joint: str, conditions: Sequence[sa.ColumnElement[bool]]
) -> list[int]:
    matches, score = _matching(rows, words, joint)
    query = matches.add_columns(score.label("score"))
    if conditions:
        its_own = entries.c.key == passages.c.rowid // PASSAGES
        query = query.where(sa.exists().where(its_own, *conditions))
    newest = rows.connection.execute(query.order_by(passages.c.rowid.desc()).limit(_CANDIDATES))
    return [key for key, _ in sorted(newest, key=lambda row: -row.score)]


def _is_common(rows: Rows, word: str) -> bool:
    beyond = _matching(rows, [word], "OR")[0].offset(_CANDIDATES).limit(1)
    return rows.connection.execute(beyond).first() is not None


def _matching(rows: Rows, words: Sequence[str], joint: str) -> tuple[sa.Select[Any], Any]:
    """The keys of this user's passages that match, and their score. A word has no punctuation."""
    own = passages.c.rowid.between(rows.base * PASSAGES, (rows.base + IDS) * PASSAGES - 1)
    keys, quoted = sa.select(passages.c.rowid).where(own), [f'"{word}"' for word in words]
    if rows.connection.dialect.name == "sqlite":
        index: Any = sa.literal_column("passages")
        return keys.where(index.op("MATCH")(f" {joint} ".join(quoted))), -sa.func.bm25(index)
    wanted = sa.func.websearch_to_tsquery(_ENGLISH, (" or " if joint == "OR" else " ").join(quoted))
    return keys.where(passages.c.words.op("@@")(wanted)), sa.func.ts_rank(
        passages.c.words, wanted, 1
    )
