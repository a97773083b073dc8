"""A tree of elements as a JSON value. Elements at the same path all get the same shape."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from relay.documents.fields import FieldName, typed

Path = tuple[str, ...]
DEEPEST = 50
OF_OBJECTS = "*"
"""Ends a path that is a list only if its elements are objects: `length` also counts letters."""
_TEXT = FieldName("#text")
# Lists in their formats' standards, however few there are.
_LISTS = {("rss", "channel", "item"), ("RDF", "item"), ("feed", "entry"), ("vcalendar", "vevent")}


class Name(NamedTuple):
    local: str
    """An attribute's begins with `@`."""
    namespace: str = ""
    prefix: str = ""


@dataclass(slots=True)
class Element:
    name: Name
    text: str = ""
    children: list["Element"] = field(default_factory=list)
    """Its attributes too."""


def value_of_tree(roots: list[Element], lists: Collection[Path]) -> Any:
    """An element whose path ends with one of `lists` is a list even if there is only one."""
    return _values([Element(Name(""), children=roots)], (), {*_LISTS, *lists})[0]


def _values(elements: list[Element], path: Path, lists: set[Path]) -> list[Any]:
    """Of all the elements at one path."""
    texts = typed([element.text for element in elements])
    expected = {one[-1] for one in lists if len(one) > 1 and _ends_with(path, one[:-1])}
    expected.discard(OF_OBJECTS)
    fields = _fields(elements)
    if not fields and (not expected or any(element.text for element in elements)):
        return texts
    objects: list[dict[str, Any]] = [{} for _ in elements]
    for key, members in fields.items():
        owners, here = [owner for owner, _ in members], (*path, key)
        values = _values([child for _, child in members], here, lists)
        ends = [here, (*here, OF_OBJECTS)] if isinstance(values[0], dict) else [here]
        is_list = len(set(owners)) < len(owners)
        is_list = is_list or any(_ends_with(end, one) for one in lists for end in ends)
        for owner, value in zip(owners, values, strict=True):
            if is_list:
                objects[owner].setdefault(key, []).append(value)
            else:
                objects[owner][key] = value
    for element, text, own in zip(elements, texts, objects, strict=True):
        # Beside other content, a missing list may well mean an error and not an empty list.
        is_empty = not element.text and all(key.startswith("@") for key in own)
        for name in sorted(expected):
            if is_empty or (*path, name) in _LISTS:
                own.setdefault(FieldName(name), [])
        if element.text:
            own[_TEXT] = text
    return objects


def _fields(elements: list[Element]) -> dict[FieldName, list[tuple[int, Element]]]:
    """Their children by key, each with the index of its parent."""
    names = dict.fromkeys(child.name for element in elements for child in element.children)
    namespaces = defaultdict(set)
    for name in names:
        namespaces[name.local].add(name.namespace)

    def key_of(name: Name) -> FieldName:
        # A server may choose any prefix, so one is kept only to tell two names apart.
        is_own = name.namespace == elements[0].name.namespace and name.local[0] != "@"
        if len(namespaces[name.local]) == 1 or is_own or not name.prefix:
            return FieldName(name.local)
        mark = "@" if name.local[0] == "@" else ""
        return FieldName(f"{mark}{name.prefix}:{name.local.removeprefix('@')}")

    keys = {name: key_of(name) for name in names}
    fields = defaultdict(list)
    for index, element in enumerate(elements):
        for child in element.children:
            fields[keys[child.name]].append((index, child))
    return fields


def _ends_with(path: Path, end: Path) -> bool:
    return path[-len(end) :] == end
