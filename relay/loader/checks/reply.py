"""Faults in how a command's reply is read: `response`, `pagination` and `poll`."""

from collections.abc import Iterator

from relay.manifest.catalog import CatalogEntry
from relay.manifest.model import PLACEHOLDER, Pagination
from relay.manifest.source import Finding, Location
from relay.names import fold, suggestion
from relay.replies.selection import SelectionError, compiled

_EXPRESSIONS = {
    "response": ("select", "error", "failed"),
    "pagination": ("items", "next", "total"),
    "poll": ("until",),
}


def reply_findings(at: Location, entry: CatalogEntry) -> Iterator[Finding]:
    command = entry.command
    expressions = [
        (part, field, getattr(getattr(command, part), field, None))
        for part, fields in _EXPRESSIONS.items()
        for field in fields
    ]
    if command.poll:
        inside = PLACEHOLDER.findall(command.poll.endpoint or "")
        expressions += [("poll", "endpoint", expression) for expression in inside]
    for part, field, expression in expressions:
        try:
            if expression is not None:
                compiled(expression)
        except SelectionError as error:
            yield (*at, part, field), f"`{field}` {error}."
    if command.pagination:
        yield from _pagination((*at, "pagination"), command.pagination, entry)


def _pagination(at: Location, rules: Pagination, entry: CatalogEntry) -> Iterator[Finding]:
    if entry.command.effect != "read":
        yield at, 'Only a read is sent again for more pages; set "effect": "read" if it is one.'
    if rules.type == "cursor" and not rules.next:
        yield at, "A cursor needs `next`: JMESPath to the cursor in a reply."
    if rules.type != "link" and not rules.argument:
        yield at, f"`pagination` needs `argument`: the name of the one that holds the {rules.type}."
    names = [parameter.name for parameter in entry.parameters.values()]
    for field, name in (("argument", rules.argument), ("size", rules.size)):
        parameter = entry.parameters.get(fold(name))
        counts = field == "argument" and rules.type in ("page", "offset")
        if name and not parameter:
            yield (*at, field), f"`{name}` is not in `args`; {suggestion(name, names)}"
        elif parameter and counts and not parameter.shape.types & {"integer", "number"}:
            yield (*at, field), f'`{name}` is counted up, so it needs "type": "integer".'
