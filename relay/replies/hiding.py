"""Removes the fields that a manifest's `hide` names."""

import re
from typing import Any

from relay.documents.fields import FieldName, plain_name

Steps = tuple[str, ...]


def without(hide: list[str], value: Any) -> Any:
    paths = [tuple(re.sub(r"\[\*?\]", "", path).strip(".").split(".")) for path in hide]
    plain = [tuple(map(plain_name, path)) for path in paths]

    def visible(value: Any, path: Steps) -> Any:
        if isinstance(value, list):
            return [visible(item, path) for item in value]
        if not isinstance(value, dict):
            return value
        kept = {}
        for key, member in value.items():
            # A column such as `user.email` is several steps.
            steps, hidden = (key.steps, plain) if isinstance(key, FieldName) else ((key,), paths)
            here = (*path, *steps)
            ends = range(len(path) + 1, len(here) + 1)
            if not any(here[:end][-len(one) :] == one for one in hidden for end in ends):
                kept[key] = visible(member, here)
        return kept

    return visible(value, ()) if hide else value
