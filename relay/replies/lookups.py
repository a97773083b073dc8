"""The JMESPath of steps, in which a filter can use an argument and a lookup must find one item."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from relay.replies.compact import render
from relay.replies.selection import Interpreter, compiled
from relay.text import clipped, compact_json, value_text

ARGS = "args"
_Node = dict[str, Any]
# In these nodes, the second child is a member of what the first one gives.
_CHAINS = ("subexpression", "projection", "value_projection", "filter_projection")
_WRAPPERS = ("index_expression", "flatten")


@dataclass
class NoSingleMatchError(Exception):
    wanted: str
    """The value that was looked for, as JSON."""
    matches: list[Any]
    candidates: list[Any]

    def __str__(self) -> str:
        """For the model."""
        if self.matches:
            found = f"{len(self.matches)} items match {self.wanted}, and only one may"
            return f"{found}. The choices:\n{render(self.matches)}"
        choices = f"The choices:\n{render(self.candidates)}" if self.candidates else "It is empty."
        return f"Nothing in the list matches {self.wanted}. {choices}"


def evaluate(expression: str, scope: Mapping[str, Any]) -> Any:
    """A lookup by an argument that was not given comes to null."""
    return _Scoped(scope).evaluate(expression)


def roots(expression: str) -> Iterator[str]:
    """The names that it reads from the top of the scope."""
    pending = [compiled(expression)]
    for node in pending:
        if node["type"] == "field":
            yield node["value"]
        elif node["type"] in (*_CHAINS, *_WRAPPERS, "pipe"):
            pending.append(node["children"][0])
        elif node["type"] != "expref":
            pending += _children(node)


def arguments_in(expression: str) -> set[str] | None:
    """The names after `args.`, or None if it may read them all."""
    nodes = _nodes(_bound(compiled(expression), [ARGS]))
    chains = [node["children"] for node in nodes if node["type"] == "subexpression"]
    members = [_first(chain[1]) for chain in chains if chain[0]["type"] == "name"]
    named = [member["value"] for member in members if member["type"] == "field"]
    if len(named) < sum(node["type"] == "name" for node in nodes):
        return None
    return set(named)


def mentions(expression: str, names: Collection[str]) -> bool:
    return any(node["type"] == "name" for node in _nodes(_bound(compiled(expression), names)))


def picks(expression: str) -> bool:
    """Whether it takes an item out of a list, so that null means that there was none."""
    return any(node["type"] == "index" for node in _nodes(compiled(expression)))


class _Scoped(Interpreter):
    def tree(self, expression: str) -> Any:
        return _bound(compiled(expression), self.root)

    def visit_name(self, node: _Node, value: Any) -> Any:
        """An item's own field hides a step of that name. No reply can stand in for `args`."""
        name = node["value"]
        is_own = name != ARGS and isinstance(value, dict) and name in value
        return value[name] if is_own else self.root[name]

    def visit_comparator(self, node: _Node, value: Any) -> Any:
        """Whether `124` in XML or CSV is a number depends on the other rows, so both match."""
        if not any(_sought(node)):
            return super().visit_comparator(node, value)
        sides = [self.visit(child, value) for child in node["children"]]
        if any(isinstance(side, str) for side in sides) and any(map(_is_number, sides)):
            return value_text(sides[0]) == value_text(sides[1])
        return super().visit_comparator(node, value)

    def visit_filter_projection(self, node: _Node, value: Any) -> Any:
        source, projected, condition = node["children"]
        wanted = [self.visit(side, self.root) for side in _sought(condition)]
        if not wanted:
            return super().visit_filter_projection(node, value)
        if all(one is None for one in wanted):
            return None
        items = self.visit(source, value)
        # In XML, a list with one item cannot be told from that item.
        items = [items] if isinstance(items, dict) else items if isinstance(items, list) else []
        matches = [item for item in items if self._is_true(self.visit(condition, item))]
        if len(matches) != 1:
            texts = dict.fromkeys(clipped(compact_json(one)) for one in wanted if one is not None)
            raise NoSingleMatchError(" and ".join(texts), matches, items)
        found = self.visit(projected, matches[0])
        return [] if found is None else [found]


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _sought(condition: _Node) -> Iterator[_Node]:
    """The sides of `==` that come from an argument. A filter with one is a lookup."""
    if condition["type"] in ("and_expression", "or_expression"):
        for child in condition["children"]:
            yield from _sought(child)
    elif condition["type"] == "comparator" and condition["value"] == "eq":
        for side in condition["children"]:
            if any(one["type"] == "name" and one["value"] == ARGS for one in _nodes(side)):
                yield side


def _bound(node: _Node, names: Collection[str], *, is_member: bool = False) -> _Node:
    """A copy in which each of `names` at the start of a path is a `name` node."""
    kind = node["type"]
    if kind == "field" and not is_member and node["value"] in names:
        return {**node, "type": "name"}
    if kind == "slice":
        return node
    children = []
    for position, child in enumerate(node["children"]):
        continues = is_member and position == 0 and kind in (*_CHAINS, *_WRAPPERS)
        follows = kind in _CHAINS and (position == 1 or (kind == "subexpression" and position > 1))
        children.append(_bound(child, names, is_member=continues or follows))
    return {**node, "children": children}


def _first(node: _Node) -> _Node:
    return _first(node["children"][0]) if node["type"] in (*_CHAINS, *_WRAPPERS) else node


def _children(node: _Node) -> list[_Node]:
    return [child for child in node["children"] if isinstance(child, dict)]


def _nodes(tree: _Node) -> list[_Node]:
    nodes = [tree]
    for node in nodes:
        nodes += _children(node)
    return nodes
