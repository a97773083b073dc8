"""From an entry's text to another entry's content, with a model whose window may be small."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from relay.errors import RelayError
from relay.memory.definitions import Agent, Definitions, TypeSchema
from relay.memory.entry import passages_of, short
from relay.prompt.tokens import tokens_in
from relay.text import compact_json, fence_for, inert

_FRAME_TOKENS = 40
# A model keeps more of a short text, however large its window.
_MOST_TOKENS = 6000


def inferred(
    agent: Agent, definitions: Definitions, text: str, room: int, ask: Callable[[str], str]
) -> dict[str, Any]:
    """The prompt is applied to each part of a long text, and then to the answers together."""
    schema = definitions.types[agent.produces]
    task = f"{agent.prompt} {_form(schema)}".strip()
    room = min(room - tokens_in(task) - _FRAME_TOKENS, _MOST_TOKENS)
    if room < 200:
        raise RelayError("The agent's prompt leaves no room in the model's window.")

    def answer(part: str, remark: str = "") -> str:
        # The text comes first, so that a server's cache of it serves the next agent too.
        fence = fence_for(part)
        return (
            ask(f"{fence}\n{inert(part)}\n{fence}\n\n{task}{remark}")
            .rpartition("</think>")[2]
            .strip()
        )

    while len(parts := list(_parts(text, room))) > 1:
        # Each answer is cut to a third of a part, so the rounds come to an end.
        text = "\n".join(next(_parts(answer(part), room // 3), "") for part in parts)
    try:
        return content_in(answer(text), agent.produces, definitions)
    except RelayError as error:
        return content_in(
            answer(text, f" An earlier answer failed. {error}"), agent.produces, definitions
        )


def content_in(text: str, type: str, definitions: Definitions) -> dict[str, Any]:
    content: Any
    match _only_field(definitions.types[type]):
        case name, {"type": "string"}:
            content = {name: text}
        case name, field:
            content = {name: _items(text, field)}
        case _:
            try:
                content = json.JSONDecoder().raw_decode(text, text.index("{"))[0]
            except (ValueError, RecursionError):
                raise RelayError(f"That is no {short(type)}: it is not a JSON object.") from None
    definitions.check(type, content)
    return dict(content)


def _form(schema: TypeSchema) -> str:
    match _only_field(schema):
        case _, {"type": "string"}:
            return ""
        case _, _:
            return "Answer with only a list, separated by commas."
    rules = {key: value for key, value in schema.items() if key not in ("$schema", "$id")}
    return f"Answer with only a JSON object that fits this schema: {compact_json(rules)}"


def _only_field(schema: TypeSchema) -> tuple[str, TypeSchema] | None:
    """A type with one text, or one list of texts, needs no JSON, which small models get wrong."""
    match list(schema.get("properties", {}).items()):
        case [(name, {"type": "string"} | {"type": "array", "items": {"type": "string"}} as field)]:
            return name, dict(field)
    return None


def _items(text: str, field: TypeSchema) -> list[str]:
    # Asked for a plain list, a model may still answer with JSON.
    text = re.sub(r'\{\s*"[\w -]+"\s*:', "", text)
    lines = [line for line in text.split("\n") if not line.rstrip(" *").endswith(":")]
    bullets = [m[1] for line in lines if (m := re.match(r"\s*(?:[-*•]|\d+[.)])\s+([^:]+)", line))]
    pieces = bullets or re.split(r"[,;\n]", "\n".join(line.rpartition(": ")[2] for line in lines))
    cleaned = (piece.strip(" \t.\"'`*[]{}").removeprefix("and ") for piece in pieces)
    longest = field["items"].get("maxLength", len(text))
    distinct = {item.lower(): item for item in cleaned if 0 < len(item) <= longest}
    return list(distinct.values())[: field.get("maxItems")]


def _parts(text: str, room: int) -> Iterator[str]:
    part, used = "", 0
    for passage in passages_of(text):
        # A passage of rare characters may by itself be more than a small window holds.
        step = len(passage) if tokens_in(passage) <= room else max(room // 3, 1)
        for piece in (passage[at : at + step] for at in range(0, len(passage), step)):
            if used + (size := tokens_in(piece)) > room:
                yield part
                part, used = "", 0
            part, used = part + piece, used + size
    if part:
        yield part
