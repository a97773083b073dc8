"""Removes the fields that a manifest's `hide` names."""

import re
from functools import cache
from typing import Any

from relay.documents.fields import FieldName, plain_name

Steps = tuple[str, ...]


def without(hide: list[str], value: Any) -> Any:
    if not hide:
        return value
    paths = [tuple(re.sub(r"\[\*?\]", "", path).strip(".").split(".")) for path in hide]
    plain = [tuple(map(plain_name, path)) for path in paths]

    @cache
    def inside(path: Steps, key: str, steps: Steps | None) -> Steps | None:
        """The path of that member, or None if it is hidden."""
        # A column such as `user.email` is several steps.
        here, hidden = ((*path, *steps), plain) if steps else ((*path, key), paths)
        ends = range(len(path) + 1, len(here) + 1)
        is_hidden = any(here[:end][-len(one) :] == one for one in hidden for end in ends)
        return None if is_hidden else here

    def visible(value: Any, path: Steps) -> Any:
        if isinstance(value, list):
            return [visible(item, path) for item in value]
        if not isinstance(value, dict):
            return value
        return {
            key: visible(member, here)
            for key, member in value.items()
            if (here := inside(path, key, key.steps if isinstance(key, FieldName) else None))
        }

    return visible(value, ())
