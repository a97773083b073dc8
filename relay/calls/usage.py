"""A command's usage line: all that a model is told about how to call it."""

from collections.abc import Iterable
from typing import Any

from relay.calls.call import Call
from relay.calls.due.readings import DUE_FORMAT
from relay.manifest.catalog import CatalogEntry, Parameter
from relay.manifest.model import Argument
from relay.manifest.schemas import Shape
from relay.text import clipped, compact_json, one_line

# Deeper or wider structures are left to the validator's messages, so a usage line stays finite.
_DEPTH = 2
_MOST_FIELDS = 12
_MOST_CHOICES = 30
_WORDS = {"string": "text", "integer": "int", "boolean": "true|false"}


def usage(entry: CatalogEntry, longest: int | None = None) -> str:
    """To keep within `longest`, optional arguments lose their descriptions, then their types."""
    for optional in (placeholder, lambda p: f"<{_kind(p.shape, 0)}>", lambda _: "…"):
        pairs = (
            f"{p.name}={placeholder(p)}" if p.required else f"[{p.name}={optional(p)}]"
            for p in entry.parameters.values()
        )
        line = " ".join((f"!{entry.plugin} {entry.name}", *pairs))
        if longest is None or len(line) <= longest:
            return line
    return clipped(line, longest or 0)


def described(entries: Iterable[CatalogEntry], budget: int) -> str:
    """Commands as the prompt lists them, for as many as the budget allows."""
    blocks: list[str] = []
    left = budget
    for entry in entries:
        description = clipped(one_line(entry.command.description), 200)
        block = f"{description}\n{usage(entry, max(budget // 4, 300))}".strip()
        left -= len(block) + 1
        if left < 0 and blocks:
            break
        blocks.append(block)
    return "\n".join(blocks)


def placeholder(parameter: Parameter) -> str:
    argument = parameter.argument
    kind = _kind(parameter.shape, _DEPTH)
    if argument.has_default:
        kind += f", default {_literal(argument.default)}"
    description = description_of(argument)
    if kind == "text" and description:
        return f"<{description}>"
    return f"<{kind}: {description}>" if description else f"<{kind}>"


def description_of(argument: Argument) -> str:
    source = f"from {argument.lookup.split()[0]}" if argument.lookup else ""
    return ", ".join(filter(None, (one_line(argument.description).rstrip("."), source)))


def made_up_example(entry: CatalogEntry) -> tuple[str, str] | None:
    """An ask and its call. With no example at all, a small model never calls."""
    values = {}
    for parameter in (p for p in entry.parameters.values() if p.required):
        samples = (*parameter.shape.choices, "abc", 3, True)
        if (value := next(filter(parameter.shape.validator.is_valid, samples), None)) is None:
            return None
        values[parameter.name] = value
    ask = one_line(entry.command.description or entry.name).rstrip(".")
    given = ", ".join(map(_literal, values.values()))
    return f"{ask}: {given}" if given else ask, str(Call(entry.plugin, entry.name, values))


def _kind(shape: Shape, depth: int) -> str:
    # Alternatives that each narrow the same value are shown by its choices, below.
    narrowed = len(shape.choices) == 1 and "null" not in shape.types
    if not narrowed and (forms := shape.get("oneOf") or shape.get("anyOf")):
        if depth < 0:
            return "any"
        own = [Shape(form, shape.defs) for form in forms[:_MOST_FIELDS] if isinstance(form, dict)]
        # An alternative that is itself a choice costs a level, which ends any cycle.
        kinds = [_kind(f, depth - bool(f.get("oneOf") or f.get("anyOf"))) for f in own]
        if any(kind != "any" for kind in kinds):
            return "|".join(dict.fromkeys(kinds))
    if shape.get("format") == "file":
        return "asset://id"
    if shape.get("const") is not None:
        return _literal(shape.get("const"))
    if shape.choices:
        more = "|…" if len(shape.choices) > _MOST_CHOICES else ""
        return "|".join(map(_literal, shape.choices[:_MOST_CHOICES])) + more
    types = sorted(shape.types, key=lambda name: (name == "null", name))
    if not types and shape.get("properties"):
        types = ["object"]
    return "|".join(_typed(name, shape, depth) for name in types) or "any"


def _typed(name: str, shape: Shape, depth: int) -> str:
    if name == "array":
        item = _kind(shape.item, depth - 1) if depth > 0 else "any"
        return "list" if item == "any" else f"list of {item}"
    if name == "object":
        return _fields(shape, depth - 1) if depth >= 0 else name
    if shape.get("format") == "unix-time":
        return "date-time"
    if name == "string" and shape.get("format") not in (None, "", DUE_FORMAT):
        return str(shape.get("format"))
    word = _WORDS.get(name, name)
    low, high = shape.get("minimum"), shape.get("maximum")
    if name not in ("integer", "number") or (low is None and high is None):
        return word
    return f"{word} {'' if low is None else low}..{'' if high is None else high}"


def _fields(shape: Shape, depth: int) -> str:
    names = dict.fromkeys(name for part in shape.parts for name in part.get("properties", ()))
    required = {name for part in shape.parts for name in part.get("required", ())}
    fields = []
    for name in sorted(names, key=lambda name: name not in required)[:_MOST_FIELDS]:
        member = shape.member(name)
        note = one_line(member.schema.get("description", "")).rstrip(".")
        label = name if name in required else name + "?"
        fields.append(f"{label}: {_kind(member, depth)}" + (f" ({note})" if note else ""))
    more = ", …" if len(names) > _MOST_FIELDS else ""
    return "{" + ", ".join(fields) + more + "}" if fields else "object"


def _literal(value: Any) -> str:
    return one_line(value) if isinstance(value, str) and value.strip() else compact_json(value)
