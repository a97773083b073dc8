"""What the manifest schema finds, put as advice."""

import copy
from collections.abc import Iterator
from typing import Any

from jsonschema_rs import ValidationError

from relay.manifest.schemas import Schema, broken_rule, compile_schema, shown
from relay.manifest.source import Finding, Location
from relay.names import closest, suggestion
from relay.text import clipped

# What people bring along from OpenAPI and JSON Schema.
_OTHER_WORDS = {
    "url": "apiURL",
    "baseurl": "apiURL",
    "path": "endpoint",
    "parameters": "args",
    "params": "args",
    "arguments": "args",
    "minimum": "min",
    "maximum": "max",
}


class Structure:
    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._validator = compile_schema(schema)

    def findings(self, document: Any) -> list[Finding]:
        errors = list(self._validator.iter_errors(document))
        meant = {
            (*error.instance_path, name) for error in errors for name in self._meant(error).values()
        }
        return [
            finding
            for error in errors
            # A misspelled field is one fault, not also a missing one.
            if error.kind.name != "required"
            or (*error.instance_path, error.kind.value) not in meant
            for finding in self._explain(error)
        ]

    def mended(self, document: dict[str, Any]) -> dict[str, Any]:
        """A copy with misspelled fields renamed and faulty ones left out."""
        document = copy.deepcopy(document)
        while errors := [
            error
            for error in self._validator.iter_errors(document)
            if error.kind.name != "required"
        ]:
            holders = [_holder(document, error) for error in errors]
            for error, (holder, key) in zip(errors, holders, strict=True):
                if key is not None:
                    holder.pop(key, None)
                for wrong, right in self._meant(error).items():
                    value = holder.pop(wrong)
                    if right:
                        holder.setdefault(right, value)
        return document

    def _explain(self, error: ValidationError) -> Iterator[Finding]:
        at: Location = tuple(error.instance_path)
        kind, rules = error.kind.name, self._rules(error)
        if kind == "additionalProperties":
            for wrong, right in self._meant(error).items():
                advice = suggestion(right or wrong, list(rules["properties"]))
                yield (*at, wrong), f"`{clipped(wrong)}` is not a field; {advice}"
        elif kind == "required":
            meaning = rules["properties"][error.kind.value]["description"]
            yield at, f"{_subject(at)} needs `{error.kind.value}`. {meaning}"
        elif kind == "pattern":
            rule = rules["patternErrorMessage"]
            yield at, f"{_subject(at)} {rule}, not {shown(error.instance)}."
        elif kind == "enum" and (near := _near_choice(error)):
            yield at, f"{_subject(at)} cannot be {shown(error.instance)}; did you mean `{near}`?"
        else:
            yield at, f"{_subject(at)} {broken_rule(error)}."

    def _meant(self, error: ValidationError) -> dict[str, str | None]:
        """Each unknown field, with the one that it probably stands for."""
        if error.kind.name != "additionalProperties":
            return {}
        fields = self._rules(error)["properties"]
        return {
            wrong: other
            if (other := _OTHER_WORDS.get(wrong.lower())) in fields
            else closest(wrong, fields)
            for wrong in error.kind.value
        }

    def _rules(self, error: ValidationError) -> Any:
        node: Any = self._schema
        for key in error.schema_path[:-1]:
            node = node[key]
        return node


def _holder(document: Any, error: ValidationError) -> tuple[dict[str, Any], str | None]:
    """The object to mend, and the faulty field in it, unless the fault is an unknown field."""
    holder, key, node = document, None, document
    for step in error.instance_path:
        if isinstance(node, dict):
            holder, key = node, str(step)
        node = node[str(step) if isinstance(node, dict) else step]
    return (node, None) if error.kind.name == "additionalProperties" else (holder, key)


def _near_choice(error: ValidationError) -> str | None:
    word, choices = str(error.instance), error.kind.value
    longer = (choice for choice in choices if len(word) > 2 and choice.startswith(word.lower()))
    return next(longer, None) or closest(word, choices)


def _subject(at: Location) -> str:
    if not at:
        return "The manifest"
    return f"`{at[-2]}[{at[-1]}]`" if isinstance(at[-1], int) else f"`{at[-1]}`"
