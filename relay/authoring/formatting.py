"""Writes a manifest for people: one line for each thing that fits on one."""

import json
from typing import Any

_WIDTH = 140


def dumps(value: Any, indent: str = "") -> str:
    flat = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, dict | list) or (indent and len(indent + flat) <= _WIDTH):
        return flat
    members = value.values() if isinstance(value, dict) else value
    if indent and not any(isinstance(member, dict) for member in members):
        lists = (member for member in members if isinstance(member, list))
        if not any(isinstance(item, dict) for items in lists for item in items):
            return flat
    inner = indent + "  "
    if isinstance(value, list):
        lines, brackets = [dumps(item, inner) for item in value], "[]"
    else:
        keys = (json.dumps(key, ensure_ascii=False) for key in value)
        pairs = zip(keys, value.values(), strict=True)
        lines, brackets = [f"{key}: {dumps(member, inner)}" for key, member in pairs], "{}"
    body = ",\n".join(inner + line for line in lines)
    return f"{brackets[0]}\n{body}\n{indent}{brackets[1]}"
