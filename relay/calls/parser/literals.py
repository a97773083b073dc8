"""Quoted text, lists and objects, in JSON's or Python's spelling."""

import re
from typing import Any

from relay.calls.parser.cursor import Cursor, MalformedError, Reading

BRACKETS = {"[": "]", "{": "}", "(": ")"}
NULLS = ("null", "None")
# A single quote before a letter is an apostrophe: 'Mum's birthday'.
QUOTES = {
    '"': re.compile(r'((?:[^"\\]++|\\.)*+)"', re.DOTALL),
    "“": re.compile(r"((?:[^”\\]++|\\.)*+)”", re.DOTALL),
    "”": re.compile(r"((?:[^”\\]++|\\.)*+)”", re.DOTALL),
    "'": re.compile(r"((?:[^'\\]++|\\.|'(?=\w))*+)'", re.DOTALL),
    "‘": re.compile(r"((?:[^’\\]++|\\.|’(?=\w))*+)’", re.DOTALL),
}
# Of a longer run of quotes, the last three close the value.
_TRIPLES = {mark * 3: re.compile(rf"(.*?){mark}{{3}}(?!{mark})", re.DOTALL) for mark in "\"'"}
_ESCAPE = re.compile(r"""\\(u[0-9a-fA-F]{4}|[nrtbf/\\"'“”‘’])""")
_CONTROLS = dict(zip("nrtbf", "\n\r\t\b\f", strict=True))
_SPACE = re.compile(r"\s*")
_KEY = re.compile(r"[\w.$@-]+")
_ASSIGN = re.compile(r"[:=]")
_WORDS = {closer: re.compile(rf'[^,"\n\{closer}]+') for closer in BRACKETS.values()}
# Most of a long list is numbers, words or text without escapes, each with a comma after it.
_PLAIN = r"""[ ]*+(?:"([^"\\\ud800-\udfff]++)"|([\w.+-]++))[ ]*+,"""
_PLAIN_ITEM = re.compile(_PLAIN)
_PLAIN_ITEMS = re.compile(f"(?:{_PLAIN}){{1,1000}}")


class Bare(str):
    """Text without quotes. The manifest's type decides what it means."""

    __slots__ = ()


def quoted(cursor: Cursor) -> Reading[str]:
    for mark, closing in _TRIPLES.items():
        if cursor.skip(mark):
            return (yield from _until(cursor, closing, f"its closing {mark}"))
    closing = QUOTES[cursor.char]
    cursor.at += 1
    text = yield from _until(cursor, closing, "its closing quote")
    # The round trip joins escaped surrogate pairs.
    return (
        _ESCAPE.sub(_unescape, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    )


def container(cursor: Cursor, depth: int) -> Reading[list[Any] | dict[str, Any]]:
    if depth <= 0:
        raise MalformedError("is nested deeper than the `depth` limit")
    closer = BRACKETS[cursor.char]
    cursor.at += 1
    items: list[Any] = []
    has_comma = False
    members: dict[str, Any] = {}
    while (yield from _next_char(cursor, closer)) != closer:
        if closer == "}":
            key = yield from _key(cursor)
            if key in members:
                raise MalformedError(f"gives `{key[:80]}` twice")
            members[key] = yield from _element(cursor, closer, depth)
        elif run := cursor.take(_PLAIN_ITEMS):
            plain = _PLAIN_ITEM.findall(run[0])
            items += [text or (None if word in NULLS else Bare(word)) for text, word in plain]
            has_comma = True
            continue
        else:
            items.append((yield from _element(cursor, closer, depth)))
        if (yield from _next_char(cursor, closer)) != closer:
            if not cursor.skip(","):
                raise MalformedError(f"lacks a comma or its closing {closer}")
            has_comma = True
    if not has_comma and any(isinstance(item, Bare) and len(item.split()) > 1 for item in items):
        raise MalformedError(
            "may be one item or several; put commas between items, or quotes round one"
        )
    cursor.at += 1
    return members if closer == "}" else items


def _until(cursor: Cursor, closing: re.Pattern[str], missing: str) -> Reading[str]:
    lines = []
    while not (match := cursor.take(closing)):
        lines.append(cursor.line[cursor.at :])
        yield from cursor.next_line(missing)
    return "".join(lines) + match[1]


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    return chr(int(code[1:], 16)) if code[0] == "u" else _CONTROLS.get(code, code)


def _next_char(cursor: Cursor, closer: str) -> Reading[str]:
    while cursor.take(_SPACE) and not cursor.char:
        yield from cursor.next_line(f"its closing {closer}")
    return cursor.char


def _key(cursor: Cursor) -> Reading[str]:
    if cursor.char in QUOTES:
        key = yield from quoted(cursor)
    elif word := cursor.take(_KEY):
        key = word[0]
    else:
        raise MalformedError('needs the form {"name": value}')
    yield from _next_char(cursor, "}")
    if not cursor.take(_ASSIGN):
        raise MalformedError(f"lacks a colon after `{key[:80]}`")
    return key


def _element(cursor: Cursor, closer: str, depth: int) -> Reading[Any]:
    char = yield from _next_char(cursor, closer)
    if char in QUOTES:
        return (yield from quoted(cursor))
    if char in BRACKETS:
        return (yield from container(cursor, depth - 1))
    if not (match := cursor.take(_WORDS[closer])):
        raise MalformedError("has a gap where a value should be")
    word = match[0].strip()
    return None if word in NULLS else Bare(word)
