"""Words a message for its reader.

Someone at a terminal can set a flag or a variable. Someone who uses the server cannot, and is told
what to do in the web chat instead. The reader is part of the context, because a message may come
from any depth of a request, or from a task that the request began.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_FOR_PAGE = ContextVar("for_page", default=False)

# By pydantic's type of error. A placeholder is a member of the error's `ctx`.
_PROBLEMS = {
    "missing": "is missing",
    "extra_forbidden": "is not a known field",
    "string_too_long": "can have at most {max_length} characters",
    "string_too_short": "is too short",
    "string_unicode": "holds a broken character",
    "too_long": "can have at most {max_length} items",
    "too_short": "has too few items",
    "greater_than": "must be more than {gt}",
    "greater_than_equal": "must be at least {ge}",
    "less_than": "must be less than {lt}",
    "less_than_equal": "must be at most {le}",
    "literal_error": "must be {expected}",
    "enum": "must be {expected}",
    "timezone_aware": "needs a time zone",
}
_KINDS = {
    "string": "text",
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "list": "a list",
    "dict": "a JSON object",
    "model": "a JSON object",
    "date": "a date, such as 2030-01-31",
    "datetime": "a time, such as 2030-01-31T09:00:00Z",
}


@contextmanager
def for_page() -> Iterator[None]:
    token = _FOR_PAGE.set(True)
    try:
        yield
    finally:
        _FOR_PAGE.reset(token)


def worded(*, terminal: str, page: str) -> str:
    return page if _FOR_PAGE.get() else terminal


def field_problem(field: str, error: Mapping[str, Any]) -> str:
    """One of pydantic's errors as a sentence. It leaves out the value, which may be a secret."""
    kind, facts = error["type"], error.get("ctx", {})
    if kind == "value_error":  # Relay's own validator wrote it.
        return f"{field}: {str(facts['error']).rstrip('.')}."
    if kind == "string_pattern_mismatch" and facts["pattern"] == r"\S":
        return f"{field} cannot be blank."
    if kind in _PROBLEMS:
        return f"{field} {_PROBLEMS[kind].format_map(facts)}."
    if expected := _KINDS.get(kind.partition("_")[0]):
        is_text = kind == "string_pattern_mismatch"
        return f"{field} is not in the right form." if is_text else f"{field} must be {expected}."
    return f"{field} is not valid."
