"""What schemas inherit through `allOf`, and which subtypes a discriminator chooses among."""

from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from typing import Any

from relay.importers.openapi.document import (
    Document,
    InexpressibleError,
    Json,
    is_reference,
    mapping,
    name_of,
    sequence,
    truthy,
)

_OWN_TAGS = ("x-discriminator-value", "x-ms-discriminator-value")


def discriminator_of(schema: Json) -> str | None:
    """The field that names the subtype. Swagger 2 gives only that name."""
    declared = schema.get("discriminator")
    field = mapping(declared).get("propertyName", declared)
    return field if isinstance(field, str) else None


class Inheritance:
    def __init__(self, document: Document) -> None:
        self._document = document

    def parts(self, node: Any) -> list[Json]:
        """The schema and all that it inherits from, nearest first."""
        found, seen = [mapping(node)], set()
        for part in found:
            if isinstance(reference := part.get("$ref"), str) and reference not in seen:
                seen.add(reference)
                with suppress(InexpressibleError):
                    found.append(mapping(self._document.target(reference)))
            found += map(mapping, sequence(part.get("allOf")))
        return found

    def read_only(self, node: Any) -> frozenset[str]:
        """The fields that any part marks as never sent."""
        return frozenset(
            name
            for part in self.parts(node)
            for name, member in mapping(part.get("properties")).items()
            if any(truthy(one.get("readOnly")) for one in self.parts(member))
        )

    def ancestors(self, node: Any) -> set[str]:
        references = (part.get("$ref") for part in self.parts(node))
        return {self._document.canonical(one) for one in references if isinstance(one, str)}

    def subtypes(self, reference: str) -> dict[str, list[Any]]:
        """By reference, the discriminator's values for each subtype and for the parent itself."""
        parent = mapping(self._document.target(reference))
        if not discriminator_of(parent) or parent.keys() & {"oneOf", "anyOf"}:
            return {}
        family = [*self._mapped(parent), *self._descendants[reference]]
        family = [one for one in dict.fromkeys(family) if one != reference]
        return self.tags(parent, [*family, reference]) if family else {}

    def tags(self, parent: Json, references: list[str]) -> dict[str, list[Any]]:
        """By reference, the discriminator's values that choose it."""
        field, mapped = discriminator_of(parent) or "", self._mapped(parent)
        allowed = self._choices(parent, field)
        tags = {}
        for reference in references:
            node = {"$ref": reference}
            own = self._document.resolve_or_warn(node)
            narrowed = self._choices(node, field)
            tags[reference] = (
                mapped.get(reference)
                or [own[key] for key in _OWN_TAGS if key in own]
                or (narrowed if narrowed != allowed else [])
                or [self._names.get(reference, name_of(reference))]
            )
        if not allowed:
            return tags
        # Where the parent's `enum` spells a subtype otherwise, any value that is left may mean it.
        left = [tag for tag in allowed if not any(tag in own for own in tags.values())]
        return {one: [tag for tag in own if tag in allowed] or left for one, own in tags.items()}

    def _choices(self, node: Json, field: str) -> list[Any]:
        for part in self.parts(node):
            for member in self.parts(mapping(part.get("properties")).get(field)):
                if "const" in member:
                    return [member["const"]]
                if choices := sequence(member.get("enum")):
                    return choices
        return []

    def _mapped(self, parent: Json) -> dict[str, list[Any]]:
        mapped: dict[str, list[Any]] = defaultdict(list)
        for tag, target in mapping(mapping(parent.get("discriminator")).get("mapping")).items():
            if str(target) in self._named:
                mapped[self._named[str(target)]].append(tag)
            elif is_reference(target):
                mapped[self._document.canonical(target)].append(tag)
        return mapped

    @cached_property
    def _named(self) -> dict[str, str]:
        """The document's schemas: each name with its reference."""
        return {
            name: self._document.canonical(reference)
            for name, reference in self._document.schema_references().items()
        }

    @cached_property
    def _names(self) -> dict[str, str]:
        return {reference: name for name, reference in reversed(self._named.items())}

    @cached_property
    def _descendants(self) -> dict[str, list[str]]:
        descendants = defaultdict(list)
        for reference in self._named.values():
            for ancestor in self.ancestors({"$ref": reference}):
                descendants[ancestor].append(reference)
        return descendants
