"""Fills a command's template. A value is escaped for its place, and is never read as a template."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

from relay.manifest.model import Command
from relay.manifest.templates import Slot, parts_of, syntax_of
from relay.text import value_text

# A slot's number stands between two characters that no template may hold.
MARK = re.compile("\x02([0-9]+)\x03")
ONLY_CONTENT = re.compile(
    r"""<([^\s<>/]++)(?:[^<>"']|"[^"\x02]*+"|'[^'\x02]*+')*+(?<!/)>\s*+\x02([0-9]+)\x03\s*+</\1\s*>"""
)
TAG = re.compile(r"""(<(?:[^<>"']|"[^"<]*+"|'[^'<]*+')*+>)""")
PROPERTY = re.compile(r"""([\w.-]++)((?:;(?:[^":]|"[^"]*+")*+)?):(.*)""")
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

_ONLY_VALUE = re.compile(r"""\s[^\s=]++\s*+=\s*+(["'])\x02([0-9]+)\x03\1""")
_IN_XML = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;", "\r": "&#13;"}
_IN_ELEMENT = str.maketrans(_IN_XML)
_IN_ATTRIBUTE = str.maketrans(_IN_XML | {"\n": "&#10;", "\t": "&#9;"})

_LINE_BREAK = re.compile(r"\r\n?|\n")
_NOT_TEXT = re.compile("[\x00-\x08\x0a-\x1f\x7f]")
_IN_TEXT = str.maketrans({"\\": r"\\", ";": r"\;", ",": r"\,", "\n": r"\n"})
# RFC 5545 gives these values no escapes.
_UNESCAPED = {"ATTACH", "ATTENDEE", "CONFERENCE", "GEO", "ORGANIZER", "RRULE", "TZURL", "URL"}
_LONGEST_LINE = 75


class UnfitValueError(Exception):
    """The message is a sentence that names the argument."""


@dataclass(frozen=True)
class _Filling:
    name: str
    texts: list[str]
    """One for each item of a list. None at all for an argument that was left out."""


def filled(command: Command, values: Mapping[str, Any]) -> str:
    text, slots = marked(command.template or "")
    syntax = syntax_of(command.body)
    fillings = [_filling(slot, command, values, syntax == "icalendar") for slot in slots]
    if syntax == "xml":
        return _xml(text, fillings)
    if syntax == "icalendar":
        return "".join(f"{_folded(line)}\r\n" for line in _calendar(text, fillings))
    return MARK.sub(lambda mark: ",".join(fillings[int(mark[1])].texts), text)


def marked(template: str) -> tuple[str, list[Slot]]:
    """The template with a `MARK` for each slot."""
    pieces, slots = [], list[Slot]()
    for part in parts_of(template):
        if isinstance(part, Slot):
            pieces.append(f"\x02{len(slots)}\x03")
            slots.append(part)
        else:
            pieces.append(part)
    return "".join(pieces), slots


def calendar_lines(text: str) -> list[str]:
    unfolded = re.sub(r"\n[ \t]", "", _LINE_BREAK.sub("\n", text))
    return list(filter(None, unfolded.split("\n")))


def _filling(
    slot: Slot, command: Command, values: Mapping[str, Any], in_calendar: bool
) -> _Filling:
    argument = next(one for one in command.args if one.name == slot.name)
    value = argument.const if argument.is_const else values.get(slot.name)
    items = value if isinstance(value, list) else [value]
    texts = [value_text(item) for item in items if item is not None]
    if argument.time_format and (in_calendar or slot.form):
        try:
            texts = [_calendar_time(text, argument.time_format) for text in texts]
        except (ValueError, OverflowError):
            raise UnfitValueError(f"`{slot.name}` is not a time that iCalendar can hold.") from None
    return _Filling(slot.name, texts)


def _calendar_time(text: str, form: str) -> str:
    if form == "date":
        return date.fromisoformat(text).isoformat().replace("-", "")
    if not (moment := datetime.fromisoformat(text.upper())).tzinfo:
        raise ValueError
    in_utc = moment.astimezone(UTC).replace(tzinfo=None)
    return re.sub("[-:]", "", in_utc.isoformat(timespec="seconds")) + "Z"


def _xml(text: str, fillings: list[_Filling]) -> str:
    for filling in fillings:
        _refuse(NOT_XML, filling.name, "".join(filling.texts), "XML")
    root = re.search(r"<[^?!]", text)
    # Each item of a list gets an element, and so a mark, of its own.
    texts = [",".join(filling.texts) for filling in fillings]

    def elements(match: re.Match[str]) -> str:
        if root and match.start() == root.start():
            return match[0]
        first = len(texts)
        texts.extend(fillings[int(match[2])].texts)
        return "".join(MARK.sub(f"\x02{n}\x03", match[0]) for n in range(first, len(texts)))

    def escaped(part: str, escapes: dict[int, str]) -> str:
        return MARK.sub(lambda mark: texts[int(mark[1])].translate(escapes), part)

    def tag(part: str) -> str:
        given = _ONLY_VALUE.sub(lambda one: one[0] if fillings[int(one[2])].texts else "", part)
        return escaped(given, _IN_ATTRIBUTE)

    parts = enumerate(TAG.split(ONLY_CONTENT.sub(elements, text)))
    return "".join(tag(part) if index % 2 else escaped(part, _IN_ELEMENT) for index, part in parts)


def _calendar(text: str, fillings: list[_Filling]) -> Iterator[str]:
    for line in calendar_lines(text):
        # Split on a pattern with one group, every second part is a slot's number.
        parts = MARK.split(line)
        own = [fillings[int(number)] for number in parts[1::2]]
        if not own or any(filling.texts for filling in own):
            is_text = re.split("[;:]", line)[0].upper() not in _UNESCAPED
            parts[1::2] = [_calendar_value(filling, is_text) for filling in own]
            yield "".join(parts)


def _calendar_value(filling: _Filling, is_text: bool) -> str:
    texts = filling.texts
    if is_text:
        texts = [_LINE_BREAK.sub("\n", text).translate(_IN_TEXT) for text in texts]
    _refuse(_NOT_TEXT, filling.name, "".join(texts), "this part of iCalendar")
    return ",".join(texts)


def _folded(line: str) -> str:
    data, pieces, start = line.encode(), list[bytes](), 0
    while start < len(data):
        end = start + (_LONGEST_LINE - 1 if pieces else _LONGEST_LINE)
        while end < len(data) and data[end] & 0xC0 == 0x80:  # Within a character.
            end -= 1
        pieces.append(data[start:end])
        start = end
    return b"\r\n ".join(pieces).decode()


def _refuse(characters: re.Pattern[str], name: str, text: str, where: str) -> None:
    if found := characters.search(text):
        code = f"U+{ord(found[0]):04X}"
        raise UnfitValueError(f"`{name}` holds the character {code}, which {where} cannot hold.")
