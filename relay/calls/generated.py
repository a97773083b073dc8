"""The values that the relay makes for a call, so that no model has to."""

import hashlib
import json
import uuid
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from relay.calls.call import Caller
from relay.calls.times import with_times
from relay.manifest.catalog import CatalogEntry
from relay.manifest.schemas import Shape


def with_generated(
    entry: CatalogEntry, values: dict[str, Any], caller: Caller, now: datetime
) -> dict[str, Any]:
    made = {}
    for argument in entry.command.args:
        if argument.generate == "now":
            shape = Shape({"format": "date-time", **argument.json_schema}, {})
            made[argument.name] = with_times("now", shape, now)
        elif argument.generate == "uuid":
            made[argument.name] = _id(argument.name, entry, values, caller, now)
    return values | made


def _id(
    name: str, entry: CatalogEntry, values: Mapping[str, Any], caller: Caller, now: datetime
) -> str:
    """Not random: a request is built again when it is sent, and must be the one approved."""
    who = [caller.user, caller.conversation, now.astimezone(UTC).isoformat(), caller.position]
    what = [entry.plugin, entry.name, name, values]
    seed = json.dumps([who, what], sort_keys=True, default=lambda file: file.id)
    return str(uuid.UUID(bytes=hashlib.sha256(seed.encode()).digest()[:16], version=4))
