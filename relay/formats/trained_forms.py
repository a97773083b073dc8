"""Reads the calls that a model writes as text in the form that it was trained on.

The forms are `<tool_call>` with JSON or XML, `[TOOL_CALLS]`, and a reply that is nothing but JSON.
"""

import json
import re
from dataclasses import replace
from typing import Any

from relay.calls.call import Call
from relay.calls.parser.scanner import MOST_COUNTED, parse
from relay.names import fold
from relay.numbers import read_number
from relay.prompt.tools import ToolSet
from relay.text import clipped

_NAME_KEYS = ("name", "tool", "tool_name", "function", "command")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")
CALL_KEYS = {*_NAME_KEYS, *_ARGUMENT_KEYS, "plugin", "id", "type"}

_BETWEEN_CALLS = re.compile(r"<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|(?=<function=)")
_BETWEEN_VALUES = re.compile(r"[\s;,]*+")
_NAME_THEN_JSON = re.compile(
    r"(?:<function=)?([\w.-]{1,300}+)(?:\[CALL_ID\]\w++)?(?:\[ARGS\]|>)?\s*+(?=\{)"
)
_XML_NAME = re.compile(r"<function=([^>]{1,300}+)>|([\w.-]{1,300}+)\s*+(?=<arg_key>|\Z)")
_XML_KEY = re.compile(r"\s*+(?:<parameter=([^>]++)>|<arg_key>([^<]++)</arg_key>\s*+<arg_value>)")
_UNREADABLE = "That call could not be read. Write it again, in the form that you were shown."


def marked_calls(text: str, tool_set: ToolSet) -> list[Call]:
    """`text` begins with a mark. Nothing is read after a call that cannot be."""
    calls: list[Call] = []
    for piece in filter(str.strip, _BETWEEN_CALLS.split(text)):
        written, end, after = piece.strip().partition("</tool_call>")
        found = _calls_in(written.strip(), tool_set, is_closed=bool(end))
        calls += found or [Call("", "", error=_UNREADABLE, text=clipped(written, 2000))]
        # Words after a call are the model's guess at its result.
        if not found or after.strip() or len(calls) >= tool_set.limits.calls + MOST_COUNTED:
            break
    return calls


def json_calls(text: str, tool_set: ToolSet) -> list[Call]:
    """Empty unless the text is nothing but calls to real commands."""
    values, rest = _json_values(text.strip().removeprefix("```json").strip("`"))
    found = [_name_and_arguments(value) for value in values]
    for name, arguments in found:
        entry = tool_set.named(name)
        # With a command's bare name and nothing more, it could as well be data.
        if rest or not entry or (arguments is None and fold(name) == fold(entry.name)):
            return []
    return [tool_set.call_in_any_spelling(*written) for written in found]


def _calls_in(text: str, tool_set: ToolSet, *, is_closed: bool) -> list[Call]:
    if text.startswith("!"):
        # The limit is applied later, to the reply as a whole.
        limits = replace(tool_set.limits, calls=tool_set.limits.calls + MOST_COUNTED)
        return parse(text, tool_set.catalog, limits)
    head = _NAME_THEN_JSON.match(text)
    values, rest = _json_values(text[head.end() :] if head else text)
    if values and not rest.startswith(("{", "[")):
        found = [(head[1], v) for v in values] if head else list(map(_name_and_arguments, values))
    elif is_closed or text.endswith("</function>"):
        found = [_from_xml(text.removesuffix("</function>"))]
    else:
        return []
    if not all(name for name, _ in found):
        return []
    return [tool_set.call_in_any_spelling(*written) for written in found]


def _name_and_arguments(value: Any) -> tuple[str, Any]:
    """The name is empty if this is no call."""
    if isinstance(value, dict) and isinstance(value.get("function"), dict):
        value = value["function"]
    if not isinstance(value, dict):
        return "", None
    keys = [key for key in _ARGUMENT_KEYS if key in value]
    if not keys and isinstance(value.get("command"), str) and " " in value["command"]:
        return value["command"], {k: v for k, v in value.items() if k != "command"}
    if value.keys() - CALL_KEYS or len(keys) > 1 or (not keys and "id" in value):
        return "", None
    names = [value[key] for key in ("plugin", *_NAME_KEYS) if isinstance(value.get(key), str)]
    return " ".join(names), value[keys[0]] if keys else None


def _from_xml(text: str) -> tuple[str, Any]:
    """The name is empty unless every character has its place."""
    if not (head := _XML_NAME.match(text)):
        return "", None
    *members, rest = re.split("</parameter>|</arg_value>", text[head.end() :])
    arguments = {}
    for member in members:
        key = _XML_KEY.match(member)
        value = member[key.end() :] if key else ""
        if not key or re.search("<parameter=|<arg_key>", value) or (key[1] or key[2]) in arguments:
            return "", None
        arguments[key[1] or key[2]] = value.removeprefix("\n").removesuffix("\n")
    return ("", None) if rest.strip() else (head[1] or head[2], arguments)


def _json_values(text: str) -> tuple[list[Any], str]:
    """The objects that the text begins with, in lists or not, and what follows them."""
    decoder, values, at = json.JSONDecoder(strict=False, parse_float=read_number), list[Any](), 0
    while (gap := _BETWEEN_VALUES.match(text, at)) and text.startswith(("{", "["), at := gap.end()):
        try:
            value, at = decoder.raw_decode(text, at)
        except (ValueError, RecursionError):
            break
        values += value if isinstance(value, list) else [value]
    return values, text[at:]
