"""JSON Pointer."""

from typing import Any

from relay.manifest.model import Argument
from relay.text import clipped, listed


class PointerError(LookupError):
    pass


def steps_of(pointer: str) -> tuple[str, ...]:
    return tuple(step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:])


def follow(value: Any, pointer: str) -> Any:
    if pointer[:1] not in ("", "/"):
        raise PointerError("a pointer begins with `/`")
    for step in steps_of(pointer):
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and step.isdecimal() and int(step[:18]) < len(value):
            value = value[int(step[:18])]
        elif isinstance(value, dict):
            raise PointerError(f"there is no `{clipped(step)}` among {listed(list(value), 15)}")
        else:
            size = f"a list of {len(value)}" if isinstance(value, list) else "a single value"
            raise PointerError(f"there is no `{clipped(step)}` in {size}")
    return value


def pointer_of(argument: Argument) -> tuple[str, ...]:
    """Where an argument goes in a JSON body."""
    wire = argument.wire_name
    return steps_of(wire) if wire[:1] in ("", "/") else (wire,)
