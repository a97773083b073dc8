"""A question that a plugin's server asks the user in the middle of a call."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from relay.calls.coercion import coerce
from relay.errors import RelayError
from relay.manifest.schemas import Shape, broken_rule
from relay.text import compact_json, read_json


@dataclass(frozen=True)
class Form:
    message: str
    schema: dict[str, Any]
    """A JSON Schema of one flat object: the fields to fill in."""
    state: str = ""
    """What the backend needs to go on."""

    def completed(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Text is read as its field's type, and a field that is left out gets its default."""
        shape, fields = Shape(self.schema, {}), self.schema.get("properties", {})
        values = {name: one["default"] for name, one in fields.items() if "default" in one}
        for name, value in given.items():
            if name not in fields:
                raise RelayError(f"The question has no field `{name}`.")
            values[name] = coerce(value, shape.member(name))
        for error in shape.errors(values):
            where = ".".join(map(str, error.instance_path))
            raise RelayError(f"{f'`{where}`' if where else 'The answer'} {broken_rule(error)}.")
        return dict(read_json(compact_json(values)))


@dataclass(frozen=True)
class Answer:
    form: Form
    action: Literal["accept", "decline", "cancel"]
    values: Mapping[str, Any] = field(default_factory=dict)
