"""Reads the calls that a model writes as text in the form that it was trained on.

The forms are `<tool_call>` with JSON or XML, `[TOOL_CALLS]`, and a reply that is nothing but JSON.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from relay.calls.call import Call
from relay.calls.parser.scanner import split_partial
from relay.prompt.tools import ToolSet
from relay.text import clipped

_MARKS = ("<tool_call>", "[TOOL_CALLS]", "<function=", "<|python_tag|>")
# After a backtick, a mark is only being quoted.
_MARK = re.compile(rf"```|(?<!`)(?:{'|'.join(map(re.escape, _MARKS))})")
_MAY_BE_JSON = re.compile(r"(?:```(?:json)?\s*)?(?:\[\s*)?\{")
_UNDECIDED = re.compile(r"`{0,2}|(?:```(?:j|js|jso|json)?\s{0,20})?(?:\[\s{0,20})?")
_FIRST_KEY = re.compile(r'\{\s*"([^"]{0,40})"')
_NAME_KEYS = ("name", "tool", "tool_name", "function", "command")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")
_CALL_KEYS = {*_NAME_KEYS, *_ARGUMENT_KEYS, "plugin", "id", "type"}
_XML_NAME = re.compile(r"<function=([^>]+)>|\s*([\w.-]+)\s*(?=<arg_key>|</tool_call>)")
_XML_VALUE = re.compile(
    r"(?s)<parameter=([^>]+)>\n?(.*?)\n?</parameter>"
    r"|<arg_key>([^<]*)</arg_key>\s*<arg_value>(.*?)</arg_value>"
)
_NAME_THEN_JSON = re.compile(
    r"\s*(?:<function=)?([\w.!-]+(?: [\w.-]+)?)(?:\[CALL_ID\]\w+)?(?:\[ARGS\]|>)?\s*(?=\{)"
)
_UNREADABLE = "That call could not be read. Write it again, in the form that you were shown."
_Written = tuple[str, Any]
"""A name and its arguments."""


class TrainedForms:
    """`feed` takes prose, and holds back whatever may turn out to be a call."""

    def __init__(self, tool_set: ToolSet, *, json_is_answer: bool) -> None:
        self._tool_set = tool_set
        self._carry, self._held = "", list[str]()
        self._is_marked = self._in_fence = False
        self._at_start = not json_is_answer

    def feed(self, text: str) -> str:
        if self._held:
            self._held.append(text)
            return ""
        text, self._carry = self._carry + text, ""
        if self._at_start:
            key = _FIRST_KEY.search(text) if _MAY_BE_JSON.match(text) else None
            is_early = _MAY_BE_JSON.match(text) and not key and len(text) < 100
            if is_early or _UNDECIDED.fullmatch(text):
                self._carry = text
                return ""
            self._at_start = False
            if key and key[1] in _CALL_KEYS:
                self._held = [text]
                return ""
        for mark in _MARK.finditer(text):
            if mark[0] == "```":
                self._in_fence = not self._in_fence
            elif not self._in_fence:
                self._held, self._is_marked = [text[mark.start() :]], True
                return text[: mark.start()].rstrip()
        # A whole fence mark has been counted, so none of it may be carried.
        if not text.endswith("```"):
            text, self._carry = split_partial(text, "```", *_MARKS, *(f"`{m}" for m in _MARKS))
        return text

    def finish(self) -> tuple[str, list[Call]]:
        """The prose that was held back for nothing, and the calls."""
        held = "".join(self._held)
        if self._is_marked:
            return "", [self._call(*written) for written in _marked(held)]
        found = _in_json(held.strip().removeprefix("```json").strip("`"), alone=True)
        if found and all(self._tool_set.named(name) for name, _ in found):
            return "", [self._call(*written) for written in found]
        return held + self._carry, []

    def _call(self, name: str, arguments: Any) -> Call:
        if not name:
            return Call("", "", error=_UNREADABLE, text=clipped(str(arguments), 2000))
        return self._tool_set.call_in_any_spelling(name, arguments)


def _marked(text: str) -> Iterator[_Written]:
    pieces = re.split(r"<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|(?=<function=)", text)
    for piece in filter(str.strip, pieces):
        head = _NAME_THEN_JSON.match(piece)
        if found := _in_json(piece, alone=False):
            yield from found
        elif head and (value := _json_at(piece[head.end() :])):
            yield head[1], value[0]
        elif (name := _XML_NAME.match(piece)) and re.search("</function>|</tool_call>", piece):
            yield name[1] or name[2], {a or c: b or d for a, b, c, d in _XML_VALUE.findall(piece)}
        else:
            yield "", piece.strip()
        # Words after a call are the model's guess at its result.
        if piece.partition("</tool_call>")[2].strip():
            return


def _in_json(text: str, *, alone: bool) -> list[_Written]:
    """Empty unless every item has the keys of a call, and no others."""
    value, rest = _json_at(text) or (None, "")
    items = value if isinstance(value, list) else [value]
    found = []
    for item in items:
        if isinstance(item, dict) and isinstance(item.get("function"), dict):
            item = item["function"]
        if not isinstance(item, dict) or item.keys() - _CALL_KEYS:
            return []
        names = [item[key] for key in ("plugin", *_NAME_KEYS) if isinstance(item.get(key), str)]
        arguments = [item[key] for key in _ARGUMENT_KEYS if key in item]
        # With only a name, it could as well be data.
        if not names or len(arguments) > 1 or (alone and not arguments):
            return []
        found.append((" ".join(names), arguments[0] if arguments else {}))
    return [] if alone and rest.strip() else found


def _json_at(text: str) -> tuple[Any, str] | None:
    """The value that the text begins with, and what follows it."""
    try:
        value, end = json.JSONDecoder(strict=False).raw_decode(text := text.lstrip())
    except (ValueError, RecursionError):
        return None
    return value, text[end:]
