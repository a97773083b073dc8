"""XML as a tree of elements. No entity is expanded, and nothing is fetched."""

import re
from datetime import tzinfo
from functools import cache
from typing import NoReturn
from xml.parsers import expat

from relay.documents.calendar import CALENDAR_START, read_calendar
from relay.documents.fields import UnreadableError
from relay.documents.tree import DEEPEST, Element, Name

_MOST_ELEMENTS = 1_000_000
_LONGEST_NAMESPACE = 500
_SEPARATOR = "\x1f"  # XML cannot hold it.
_OWN_ENTITY = re.compile(r"&(?!#|(?:amp|lt|gt|quot|apos);)")
_TAG = re.compile(rb"""(?:[^"'>]++|"[^"]*+"|'[^']*+')*+""")


def read_xml(text: str, zone: tzinfo | None) -> list[Element]:
    try:
        return _Reader(text.lstrip().encode(errors="replace"), zone).read()
    except expat.ExpatError as error:
        raise UnreadableError(f"is not valid XML ({error})") from None


class _Reader:
    def __init__(self, data: bytes, zone: tzinfo | None) -> None:
        self._data, self._zone = data, zone
        self._parser = expat.ParserCreate("utf-8", _SEPARATOR)
        # Each open element, with its text in pieces and its children between them.
        self._open: list[tuple[Element, list[str | Name]]] = [(Element(Name("")), [])]
        self._name = cache(_name)
        self._count = 0
        self._has_doctype = False

    def read(self) -> list[Element]:
        parser = self._parser
        parser.namespace_prefixes = parser.buffer_text = parser.specified_attributes = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = lambda text: self._open[-1][1].append(text)
        parser.StartNamespaceDeclHandler = _check_namespace
        parser.StartDoctypeDeclHandler = self._doctype
        parser.EntityDeclHandler = parser.SkippedEntityHandler = _refuse_entity
        parser.Parse(self._data, True)
        return self._open[0][0].children

    def _doctype(self, *_: object) -> None:
        self._has_doctype = True

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._count += 1 + len(attributes)
        if self._count > _MOST_ELEMENTS:
            raise UnreadableError(f"has more than {_MOST_ELEMENTS:,} elements and attributes")
        if len(self._open) > DEEPEST:
            raise UnreadableError(f"is nested more than {DEEPEST} elements deep")
        if attributes and self._has_doctype:
            # Expat would drop an entity in an attribute without a word.
            tag = _TAG.match(self._data, self._parser.CurrentByteIndex)
            if tag and _OWN_ENTITY.search(tag[0].decode()):
                _refuse_entity()
        own = [Element(self._name(key, "@"), value) for key, value in attributes.items()]
        element, (parent, content) = Element(self._name(name, ""), children=own), self._open[-1]
        parent.children.append(element)
        content.append(element.name)
        self._open.append((element, []))

    def _end(self, _: str) -> None:
        element, content = self._open.pop()
        pieces = [piece for piece in content if isinstance(piece, str)]
        text, has_children = "".join(pieces), len(pieces) < len(content)
        if not text.strip() and (has_children or "\n" in text):
            return  # Only layout.
        if has_children:
            # A child's own text stays out of it, so that `hide` can remove that child.
            element.text = "".join(p if isinstance(p, str) else f"<{p.local}/>" for p in content)
        elif element.name.local == "calendar-data" and CALENDAR_START.match(text):
            element.children += read_calendar(text, self._zone)
        else:
            element.text = text


def _name(expanded: str, mark: str) -> Name:
    namespace, local, prefix = [*expanded.split(_SEPARATOR), "", ""][:3]
    return Name(mark + local, namespace, prefix) if local else Name(mark + expanded)


def _check_namespace(_: str | None, namespace: str | None) -> None:
    # Expat copies it into every name, so a long one would grow like an entity.
    if len(namespace or "") > _LONGEST_NAMESPACE:
        raise UnreadableError(f"has a namespace of more than {_LONGEST_NAMESPACE} characters")


def _refuse_entity(*_: object) -> NoReturn:
    raise UnreadableError("has XML entities of its own, which are never expanded")
