"""GraphQL reports its errors beside its data, with a success status."""

from typing import Any

from relay.manifest.model import Command

_FIELDS = {"data", "errors", "extensions"}


def has_errors(command: Command, url: str, value: Any) -> bool:
    errors = value.get("errors") if isinstance(value, dict) else None
    if not errors or not isinstance(errors, list):
        return False
    if "graphql" in f"{url.partition('?')[0]} {command.body}".lower():
        return True
    has_messages = all(isinstance(error, dict) and "message" in error for error in errors)
    # A list of errors alone may be just what another kind of API was asked for.
    return has_messages and value.keys() <= _FIELDS and ("data" in value or _sends_query(command))


def has_data(value: dict[str, Any]) -> bool:
    """A field that failed is null."""
    data = value.get("data")
    if isinstance(data, dict):
        return any(member is not None for member in data.values())
    return data is not None


def _sends_query(command: Command) -> bool:
    queries = (one for one in command.args if one.wire_name.lstrip("/") == "query")
    return any("{" in str(one.const) or command.place_of(one) == "body" for one in queries)
