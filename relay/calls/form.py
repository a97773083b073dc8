"""A question that a plugin's server asks the user in the middle of a call."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from relay.calls.coercion import coerce
from relay.errors import RelayError
from relay.manifest.schemas import Shape, broken_rule, compile_schema
from relay.numbers import rounded_by_floats
from relay.text import clipped, encodable, one_line, value_text

_MOST_CHARS = 50_000
_MOST_ITEMS = 1000
_NOUNS = {"boolean": "yes or no", "integer": "a whole number", "number": "a number"}


class AnswerError(RelayError):
    """The answer does not fit the question, which stays open."""


@dataclass(frozen=True)
class Form:
    message: str
    schema: dict[str, Any]
    """A JSON Schema of one flat object: the fields to fill in."""
    state: str = field(default="", repr=False)
    """What the backend needs to go on. No client is shown it."""

    @property
    def fields(self) -> dict[str, dict[str, Any]]:
        """Each field's schema, by its name."""
        return dict(self.schema.get("properties", {})) if self.is_usable else {}

    @property
    def is_usable(self) -> bool:
        if len(json.dumps(self.schema)) > _MOST_CHARS:
            return False
        try:
            compile_schema(self.schema)
        except ValueError:
            return False
        return all(isinstance(one, dict) for one in self.schema.get("properties", {}).values())

    def masked(self, mask: Callable[[str], str]) -> "Form":
        return replace(self, message=mask(self.message), schema=_masked(self.schema, mask))

    def about(self, name: str) -> str:
        """One line that tells a person what a field takes."""
        schema = self.fields[name]
        words = dict.fromkeys(filter(None, (schema.get("title"), schema.get("description"))))
        facts = [_takes(schema)]
        if schema.get("default") is not None:
            facts.append(f"default {value_text(schema['default'])}")
        elif name not in self.schema.get("required", ()):
            facts.append("optional")
        return one_line(f"{': '.join(words)} ({'; '.join(facts)})")

    def value_of(self, name: str, given: Any) -> Any:
        """Text is read as the field's type."""
        if name not in self.fields:
            raise AnswerError(f"The question has no field `{clipped(name)}`.")
        shape = Shape(self.schema, self.schema.get("$defs", {})).member(name)
        if not _is_flat(given) or not _is_flat(value := coerce(given, shape)):
            raise AnswerError(f"`{name}` must be text, a number, true, false or a list of texts.")
        if number := rounded_by_floats(value):
            raise AnswerError(f"`{name}`: {number} has more digits than Relay can send.")
        for error in shape.errors(value):
            raise AnswerError(f"`{name}` {broken_rule(error)}.")
        return value

    def completed(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """A field that is left out gets its default."""
        if not self.is_usable:
            raise AnswerError("Relay cannot read this question's form, so it can only be declined.")
        defaults = {name: one.get("default") for name, one in self.fields.items()}
        whole = {name: one for name, one in defaults.items() if one is not None} | dict(given)
        values = {name: self.value_of(name, one) for name, one in whole.items()}
        for error in Shape(self.schema, {}).errors(values):
            raise AnswerError(f"The answer {broken_rule(error)}.")
        return dict(json.loads(json.dumps(values)))


@dataclass(frozen=True)
class Answer:
    form: Form
    action: Literal["accept", "decline", "cancel"]
    values: Mapping[str, Any] = field(default_factory=dict)
    reason: str = ""
    """Why the user declined. It is for the model, and the server is not told."""


def _is_flat(value: Any) -> bool:
    """Whether MCP can carry it as an answer."""
    if isinstance(value, list):
        are_texts = all(isinstance(one, str) and _is_flat(one) for one in value)
        return are_texts and len(value) <= _MOST_ITEMS
    if isinstance(value, str):
        return encodable(value) == value
    return isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))


def _takes(schema: Mapping[str, Any]) -> str:
    if isinstance(items := schema.get("items"), dict) and (choices := _choices(items)):
        return f"any of {choices}, with commas between"
    if choices := _choices(schema):
        return f"one of {choices}"
    return _NOUNS.get(str(schema.get("type")), schema.get("format", "text"))


def _choices(schema: Mapping[str, Any]) -> str:
    branches = [*schema.get("oneOf", ()), *schema.get("anyOf", ())]
    titled = [one for one in branches if isinstance(one, dict) and "const" in one]
    pairs = [(one["const"], one.get("title")) for one in titled]
    names = schema.get("enumNames")
    titles = dict(enumerate(names if isinstance(names, list) else ()))
    pairs += [(value, titles.get(index)) for index, value in enumerate(schema.get("enum", ()))]
    return ", ".join(value_text(value) + (f" [{title}]" if title else "") for value, title in pairs)


def _masked(value: Any, mask: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _masked(item, mask) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, mask) for item in value]
    return mask(value) if isinstance(value, str) else value
