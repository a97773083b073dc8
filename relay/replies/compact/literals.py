"""Values and keys on one line. Text is bare only if a call would read it back as that text."""

import re
from typing import Any

from relay.numbers import JSON_NUMBER
from relay.text import CONTROL_TOKEN, compact_json

# Quoting longer text is quicker than finding out whether it needs quotes.
_LONGEST_BARE = 20_000
_WORDS = {None: "null", True: "true", False: "false"}
_MISREAD = re.compile(
    rf"""[\s"'“”‘\[{{(<`,;]|(?:(?i:true|false)|null|None|{JSON_NUMBER.pattern})$""", re.DOTALL
)
_UNSAFE = "|".join(
    [
        r"""\\(?:[nrtbfu/\\"'“”‘’]|$)""",  # An escape.
        r",$",  # It would be read as the comma between two arguments.
        CONTROL_TOKEN.pattern,
        r"[\x00-\x1f\x7f\x85\u2028\u2029]",
        r"[\s,][^\s,=]{1,130}+ *+=",  # The start of another argument.
        # A bracket or quote that stays open would take in the next argument.
        *(rf"""\{a}(?![^(\[{{"'“‘\{b}]*+\{b})""" for a, b in ("()", "[]", "{}")),
        *(rf"{a}(?<!\w{a})(?![^{a}{b}\\]*+{b}(?!\w))" for a, b in ('""', "''", "“”", "‘’")),
    ]
)
IN_LINE, IN_CELL, _IN_LIST, IN_KEY = (
    re.compile(_UNSAFE + marks) for marks in ("", r"|\|", r'|[,|\[\]{}"]', r"|\||: ")
)
MEMBER_NAME = re.compile(r"[\w.$@-]+")


def is_block(value: Any) -> bool:
    has_lines = isinstance(value, str) and "\n" in value
    return has_lines and '"""' not in value and not CONTROL_TOKEN.search(value)


def heading(name: str) -> str:
    if MEMBER_NAME.fullmatch(name.replace("[]", "")):
        return name
    return _quoted(name) if "=" in name else _scalar(name, IN_CELL)


def flat(value: Any, marks: re.Pattern[str]) -> str:
    if type(value) is int:
        return repr(value)
    if isinstance(value, list):
        items = [flat(item, _IN_LIST) for item in value]
        if len(value) == 1 and isinstance(value[0], str) and len(value[0].split()) > 1:
            return f"[{_quoted(value[0])}]"
        return "[" + ",".join(items) + "]"
    if isinstance(value, dict):
        members = (f"{_member_name(key)}: {flat(v, _IN_LIST)}" for key, v in value.items())
        return "{" + ", ".join(members) + "}"
    return _scalar(value, marks)


def _member_name(key: str) -> str:
    return key if MEMBER_NAME.fullmatch(key) else _quoted(key)


def label(key: str) -> str:
    """A key is never a number, so `2024` needs no quotes."""
    if MEMBER_NAME.fullmatch(key):
        return key
    return _quoted(key) if ", " in key else _scalar(key, IN_KEY)


def _scalar(value: Any, marks: re.Pattern[str]) -> str:
    if not isinstance(value, str):
        return _WORDS[value] if value is None or type(value) is bool else compact_json(value)
    unclear = not 0 < len(value) <= _LONGEST_BARE or _MISREAD.match(value) or value[-1].isspace()
    return _quoted(value) if unclear or marks.search(value) else value


def _quoted(text: str) -> str:
    """A control token would reach the model as `&lt;`, which does not read back. An escape does."""
    return CONTROL_TOKEN.sub(r"\\u003c", compact_json(text))
