"""Whether a call's arguments obey its manifest."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from jsonschema_rs import ValidationError

from relay.calls.times import ACCEPTED_TIMES, TIME_FORMATS
from relay.calls.usage import placeholder
from relay.manifest.catalog import CatalogEntry, Parameter
from relay.manifest.model import Argument
from relay.manifest.schemas import Shape, broken_rule
from relay.names import fold, suggestion
from relay.numbers import Number, leaves, with_decimals
from relay.text import CONTROL, clipped, listed


def with_defaults(entry: CatalogEntry, given: Mapping[str, Any]) -> dict[str, Any]:
    """The values to send, under the manifest's own spelling of each name and in its order."""
    known = {entry.parameter(k).name: v for k, v in given.items() if fold(k) in entry.spellings}
    return {
        parameter.name: known.get(parameter.name, parameter.argument.default)
        for parameter in entry.parameters.values()
        if parameter.name in known or parameter.argument.has_default
    }


def name_problems(entry: CatalogEntry, given: Mapping[str, Any]) -> Iterator[str]:
    seen = set()
    for name in given:
        parameter = entry.spellings.get(fold(name))
        if parameter is None:
            names = [known.name for known in entry.parameters.values()]
            yield f"`{clipped(name)}` is not an argument; {suggestion(name, names)}"
        elif parameter.name in seen:
            yield f"`{parameter.name}` is given twice."
        else:
            seen.add(parameter.name)
    missing = [
        f"`{p.name}`" for p in entry.parameters.values() if p.required and p.name not in seen
    ]
    if missing:
        yield f"Missing {listed(missing)}. If the user has not given it, ask them."


def value_problems(entry: CatalogEntry, parameter: Parameter, value: Any) -> Iterator[str]:
    """One sentence for each broken rule, naming the argument."""
    name = parameter.name
    if isinstance(value, str) and value.startswith("<") and _is_placeholder(value, parameter):
        yield f"`{name}` is still the placeholder {clipped(value)}; give a real value."
        return
    found = leaves(value)
    try:
        "".join([one for one in found if isinstance(one, str)]).encode()
    except UnicodeEncodeError:
        yield f"`{name}` holds a broken Unicode character."
        return
    exact = with_decimals(value) if Number in map(type, found) else value
    for error in parameter.shape.validator.iter_errors(exact):
        forms = f" A time may be {ACCEPTED_TIMES}." if _is_no_time(error, parameter.shape) else ""
        yield f"`{'.'.join([name, *map(str, error.instance_path)])}` {broken_rule(error)}.{forms}"
    place = entry.command.place_of(parameter.argument)
    if place == "path" and (rule := _path_rule(value, parameter.argument)):
        yield f"`{name}` is part of the address and {rule}."
    if place == "header" and any(map(CONTROL.search, _texts(value))):
        yield f"`{name}` is sent as a header and cannot hold a line break or control character."


def _is_no_time(error: ValidationError, shape: Shape) -> bool:
    for step in error.instance_path:
        shape = shape.item if isinstance(step, int) else shape.member(step)
    return shape.get("format") in TIME_FORMATS and error.kind.name in ("format", "type", "anyOf")


def _is_placeholder(value: str, parameter: Parameter) -> bool:
    return value in (placeholder(parameter), f"<{parameter.name}>", "<text>", "<string>")


def _path_rule(value: Any, argument: Argument) -> str | None:
    slashes = argument.slashes
    if slashes and value == argument.default == "":
        return None  # The author says that the path may be left out, as for a root folder.
    if value in (None, [], {}):
        return "cannot be empty"
    for text in _texts(value):
        segments = re.split(r"[/\\]", text)
        if not text.strip():
            return "cannot be empty"
        # Refused even where the slash would be escaped, since proxies decode it again.
        if ".." in segments or text == "." or (slashes and "." in segments):
            return "cannot hold `.` or `..` as a segment"
        if slashes and "" in text.split("/"):
            root = "; leave it out for the top" if argument.default == "" else ""
            return f"cannot begin or end with `/`, or hold `//`{root}"
    return None


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    return [v for v in (value if isinstance(value, list) else [value]) if isinstance(v, str)]
