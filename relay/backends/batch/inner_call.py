"""The `call` argument of `!commands each` and `!commands all`."""

from relay.calls.call import Call
from relay.calls.parser.scanner import parse_one
from relay.limits import Limits
from relay.manifest.catalog import Catalog, CatalogEntry
from relay.manifest.model import RESERVED_NAMES


class InvalidCallError(Exception):
    """The message is for the model."""


def inner_call(text: str, catalog: Catalog, limits: Limits) -> tuple[CatalogEntry, Call]:
    call = parse_one("!" + text.strip().removeprefix("!"), catalog, limits)
    entry = catalog.get(call.plugin, call.command)
    if call.error or not entry:
        raise InvalidCallError(f"In `call`: {call.error}")
    if entry.plugin in RESERVED_NAMES or entry.manifest.assistant:
        raise InvalidCallError(
            f"`call` must be a plugin's command; call {entry.plugin} on its own."
        )
    return entry, call
