"""Which elements an expression uses as lists. XML cannot say so of an element that comes once."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from relay.documents.tree import OF_OBJECTS, Path
from relay.manifest.model import Command
from relay.replies.lookups import ARGS, mentions
from relay.replies.selection import compiled

_ON_A_LIST = {"projection", "filter_projection", "flatten", "index_expression"}
# The position of the argument that is a list.
_FUNCTIONS = dict.fromkeys(("avg", "max", "max_by", "min", "min_by", "sort", "sort_by", "sum"), 0)
_FUNCTIONS |= {"join": 1, "map": 1, "length": 0}


def lists_of(command: Command) -> set[Path]:
    rules, pages, poll = command.response, command.pagination, command.poll
    expressions = [rules.select, rules.error, rules.failed, poll and poll.until]
    if pages:
        expressions += [pages.items and f"({pages.items})[]", pages.next, pages.total]
    return {path for one in expressions if one for path in lists_in(one)}


def lists_in_step(command: Command, position: int) -> frozenset[Path]:
    """Those of a step's reply, by the expressions of its command that read that reply."""
    if not (name := command.steps[position].name):
        return frozenset()
    others = {ARGS, *(step.name for step in command.steps)} - {name}
    expressions = [one for step in command.steps for one in step.arguments.values()]
    expressions += filter(None, [command.response.select])
    paths = (path for one in expressions if mentions(one, [name]) for path in lists_in(one))
    own = (path[1:] if path[0] == name else path for path in paths if path[0] not in others)
    return frozenset(own) - {(), (OF_OBJECTS,)}


@lru_cache(maxsize=512)
def lists_in(expression: str) -> frozenset[Path]:
    """Raises `SelectionError`."""
    nodes = [compiled(expression)]
    for node in nodes:
        nodes += [child for child in node["children"] if isinstance(child, dict)]
    return frozenset(filter(None, (path for node in nodes for path in _used_as_lists(node))))


def _used_as_lists(node: Any) -> Iterator[Path]:
    children = node["children"]
    if node["type"] in _ON_A_LIST:
        yield _last_names(children[0])
    elif node["type"] == "pipe":
        first = children[1]
        while first["type"] in (*_ON_A_LIST, "subexpression"):
            takes_list, first = first["type"] in _ON_A_LIST, first["children"][0]
            if takes_list and first["type"] in ("identity", "current"):
                yield _last_names(children[0])
    elif node["type"] == "function_expression" and node["value"] in _FUNCTIONS:
        for argument in children[_FUNCTIONS[node["value"]] :][:1]:
            path = _last_names(argument)
            yield (*path, OF_OBJECTS) if path and node["value"] == "length" else path


def _last_names(node: Any) -> Path:
    """Of `a[0].b.c`, they are `b` and `c`."""
    if node["type"] == "field":
        return (node["value"],)
    names: Path = ()
    for child in reversed(node["children"]) if node["type"] == "subexpression" else ():
        if not (own := _last_names(child)):
            break
        names = own + names
    return names
