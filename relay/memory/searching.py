"""Which entries a query finds, and in which order."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from relay.memory.entry import WEB_LINK, Entry, Hit
from relay.memory.rows import IDS, PASSAGES, Rows
from relay.store.db.memory_tables import entries, passages
from relay.store.search.excerpts import excerpt
from relay.store.search.passages import matches, matching
from relay.store.search.words import Term, terms_in

_Conditions = Sequence[sa.ColumnElement[bool]]

# Ranking every match of a common word would take time in proportion to the whole memory.
_BATCH = 500
_MOST_BY_MEANING = 1000
_MOST_NEAR = 10
_CLOSEST = 3
_MOST_TERMS = 8
_MOST_PAIRS = 30
_EXCERPT_CHARS = 200
_STOPWORDS = re.compile(
    "an?|about|and|any|are|as|at|be|by|did|do|does|for|from|ha[ds]|have|how|i|in|is|it|me|my|of|on|"
    "or|s|that|the|this|to|was|were|what|when|where|which|who|why|with|you"
)


def newest_passages(rows: Rows) -> dict[int, str]:
    """Those that are searched by meaning, by their keys."""
    query = _own(rows).add_columns(passages.c.text).order_by(passages.c.rowid.desc())
    return {row.rowid: row.text for row in rows.connection.execute(query.limit(_MOST_BY_MEANING))}


def search(
    rows: Rows, query: str, near: list[int], limit: int, offset: int, conditions: _Conditions
) -> list[Hit]:
    """`near` has the keys of the passages that are close in meaning, the closest first.

    The order does not depend on `limit` or `offset`, so pages neither overlap nor skip.
    """
    said = terms_in(re.sub(r"(?i)(?<=\w)['’]s\b", "", query[:1000]))
    terms = ([one for one in said if not _STOPWORDS.fullmatch(" ".join(one))] or said)[:_MOST_TERMS]
    best: dict[int, list[int]] = {}
    tried: set[Term] = set()
    for some, keys in _batches(rows, terms, _admitted(rows, near, conditions), conditions):
        tried.update(some)
        for key in keys:
            if key not in (own := best.setdefault(key // PASSAGES, [])) and len(own) < 2:
                own.append(key)
        if len(best) >= offset + limit:
            break
    page = dict(list(best.items())[offset : offset + limit])
    return _hits(rows, page, list(tried.union(terms)))


def _admitted(rows: Rows, near: list[int], conditions: _Conditions) -> list[int]:
    if near and conditions:
        among = entries.c.key.in_({key // PASSAGES for key in near})
        keys = set(rows.connection.scalars(sa.select(entries.c.key).where(among, *conditions)))
        near = [key for key in near if key // PASSAGES in keys]
    return near[:_MOST_NEAR]


def _batches(
    rows: Rows, terms: list[Term], near: list[int], conditions: _Conditions
) -> Iterator[tuple[list[Term], list[int]]]:
    """Passages with every term come first, then the closest in meaning.

    Those with any of the rarer terms follow, and then the rest of the close ones.
    """
    is_found = False

    def ranked(some: list[Term], *, every: bool) -> Iterator[tuple[list[Term], list[int]]]:
        nonlocal is_found
        for keys in _ranked(rows, some, every, conditions) if some else ():
            is_found = True
            yield some, keys

    yield from ranked(terms, every=True)
    yield [], near[:_CLOSEST]
    if len(terms) > 1:
        yield from ranked([term for term in terms if not _is_common(rows, term)], every=False)
    yield [], near[_CLOSEST:]
    # A question in Chinese is one long term, and most of its words have two characters.
    loose = [term[at : at + 2] for term in terms for at in range(max(len(term) - 1, 1))]
    if not is_found and len(loose) > 1:
        yield from ranked(loose[:_MOST_PAIRS], every=False)


def _ranked(
    rows: Rows, terms: Sequence[Term], every: bool, conditions: _Conditions
) -> Iterator[list[int]]:
    """The keys of the newest passages that match, the best first; then of the next newest."""
    is_match, score = matching(rows.connection, terms, every=every)
    query = _own(rows).add_columns(score.label("score")).where(is_match)
    if conditions:
        its_own = entries.c.key == passages.c.rowid // PASSAGES
        query = query.where(sa.exists().where(its_own, *conditions))
    query = rest = query.order_by(passages.c.rowid.desc()).limit(_BATCH)
    while batch := rows.connection.execute(rest).all():
        yield [row.rowid for row in sorted(batch, key=lambda row: -row.score)]
        if len(batch) < _BATCH:
            return
        rest = query.where(passages.c.rowid < batch[-1].rowid)


def _is_common(rows: Rows, term: Term) -> bool:
    is_match, _ = matching(rows.connection, [term], every=True)
    beyond = _own(rows).where(is_match).offset(_BATCH).limit(1)
    return rows.connection.execute(beyond).first() is not None


def _own(rows: Rows) -> sa.Select[Any]:
    own = passages.c.rowid.between(rows.base * PASSAGES, (rows.base + IDS) * PASSAGES - 1)
    return sa.select(passages.c.rowid).where(own)


def _hits(rows: Rows, page: dict[int, list[int]], terms: Sequence[Term]) -> list[Hit]:
    """`page` has the keys of entries, each with the keys of its passages."""
    shown = [key for keys in page.values() for key in keys]
    query = sa.select(passages.c.rowid, passages.c.text).where(passages.c.rowid.in_(shown))
    texts = {key: text.strip() for key, text in rows.connection.execute(query)}
    hits = {}
    for entry in rows.all(rows.select(entries.c.key.in_(page))):
        # On PostgreSQL, an entry may be forgotten between two statements.
        if found := [texts[key] for key in page[rows.key(entry.id)] if key in texts]:
            spans = excerpt(" … ".join(found), terms, matches, _EXCERPT_CHARS)
            hits[rows.key(entry.id)] = Hit(entry, found, spans, _link_of(rows, entry))
    return [hits[key] for key in page if key in hits]


def _link_of(rows: Rows, entry: Entry) -> str | None:
    if entry.type == WEB_LINK:
        which = entries.c.key == rows.key(entry.id)
    elif entry.inferred_from:
        which = entries.c.key.in_(rows.related([entry.id], derived=False))
    else:
        return None
    query = sa.select(entries.c.content).where(which, entries.c.type == WEB_LINK)
    content = rows.connection.scalar(query.order_by(entries.c.key).limit(1))
    return str(content["link"]) if content else None
