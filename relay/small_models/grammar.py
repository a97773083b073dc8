"""A GBNF grammar of a reply: prose, or calls with real commands, argument names and types.

It is loose about text and about the order of arguments on purpose. Forced into a form that it did
not mean to write, a small model writes junk.
"""

import json
import re
from collections.abc import Iterable
from typing import Any

from relay.calls.call import Call
from relay.manifest.catalog import Catalog, CatalogEntry, Parameter
from relay.manifest.schemas import Shape
from relay.models.model import Dialect
from relay.small_models.say import SAY
from relay.text import compact_json

_PROSE = r"""prose ::= [ \t]* ([^! \t\n] | "![") [^\n]*
"""
# No value begins with `<`, which would be a placeholder copied from the usage line.
_COMMON = r"""line ::= call | prose
gap ::= ","? " "
value ::= quoted | nested | word (" " word)*
quoted ::= "\"" ([^"\\] | "\\" [^\n])* "\"" | "'" [^'\n]* "'"
nested ::= "[" inside* "]" | "{" inside* "}"
inside ::= quoted | nested | [^"'\[\]{}\n]
word ::= [^ \n="'\[{<] [^ \n=]* | "http" [^ \n]+
digits ::= "-"? [0-9]{1,20}
decimal ::= digits ("." [0-9]{1,20})? ([eE] [-+]? [0-9]{1,3})?
asset ::= "asset://" [^ \n"]+
integer ::= digits | "\"" digits "\"" | asset
number ::= decimal | "\"" decimal "\"" | asset
near ::= ("today" | "tomorrow" | "yesterday") ([-+] [0-9]{1,3} [dw])?
day ::= [0-9]{4} "-" [0-9]{2} "-" [0-9]{2} | near
date ::= day | "\"" day "\""
boolean ::= "true" | "false" | "\"true\"" | "\"false\""
"""
_MOST_CHOICES = 100


def grammar_of(entries: Iterable[CatalogEntry], *, says: bool = False) -> str:
    """With `says`, a reply is either calls or `!say` and prose. With no entries, it is prose."""
    prose = f'{_literal(SAY) if says else ""} prose ("\\n" prose?)*'
    # Reads come first, so that their rules have the first numbers.
    if not (entries := sorted(entries, key=lambda entry: entry.command.effect != "read")):
        return f"root ::= {prose}\n{_PROSE}"
    calls = [_call(Call(e.plugin, e.name), e.parameters.values()) for e in entries]
    if not says:
        return _grammar('line ("\\n" line?)*', calls)
    # A write that follows a read in one reply would not have seen that read's result.
    names, count = _names(calls), sum(entry.command.effect == "read" for entry in entries)
    kinds = (f"({' | '.join(some)})" for some in (names[:count], names[count:]) if some)
    return _grammar(" | ".join([*(f'{one} ("\\n" {one})* "\\n"?' for one in kinds), prose]), calls)


def lookup_grammar(lookups: Iterable[Call], catalog: Catalog) -> str:
    """One of these calls, with any of the arguments that it does not fix."""
    calls = []
    for lookup in lookups:
        if entry := catalog.get(lookup.plugin, lookup.command):
            free = (one for one in entry.parameters.values() if one.name not in lookup.arguments)
            calls.append(_call(lookup, free))
    return _grammar("call", calls)


def as_options(grammar: str, dialect: Dialect) -> dict[str, Any]:
    if dialect == "vllm":
        return {"structured_outputs": {"grammar": grammar}}
    return {"ebnf" if dialect == "sglang" else "grammar": grammar}


def _grammar(root: str, calls: list[str]) -> str:
    names = _names(calls)
    rules = (f"{name} ::= {call}" for name, call in zip(names, calls, strict=True))
    return "\n".join(
        [f"root ::= {root}", f"{_PROSE}{_COMMON}call ::= {' | '.join(names)}", *rules, ""]
    )


def _names(calls: list[str]) -> list[str]:
    return [f"call{number}" for number in range(len(calls))]


def _call(start: Call, parameters: Iterable[Parameter]) -> str:
    head = _literal(str(start))
    arguments = [_argument(one) for one in parameters]
    if not arguments:
        return f'{head} " "?'
    # A model that gives the first argument again means another call, which needs another line.
    most = len(arguments) - 1
    others = f"(gap ({' | '.join(arguments[1:])})){{0,{min(most, 20)}}}" if most else ""
    return f'{head} {others} (gap {arguments[0]} {others})? " "?'


def _argument(parameter: Parameter) -> str:
    value = _value(parameter.shape)
    return f"{_literal(f'{parameter.name}=')} " + (
        f'({value} | "?")' if parameter.required else value
    )


def _value(shape: Shape) -> str:
    if shape.schema.get("enum") and len(shape.choices) <= _MOST_CHOICES:
        words = (c for c in shape.choices if isinstance(c, str) and re.fullmatch(r"[\w.-]+", c))
        return f"({' | '.join(map(_literal, [*words, *map(compact_json, shape.choices)]))})"
    if shape.get("format") == "date":
        return "date"
    # A time may be written in words, such as `today`, even where a number is sent.
    if len(shape.types) == 1 and shape.get("format") != "unix-time":
        return next(iter(shape.types & {"integer", "number", "boolean"}), "value")
    return "value"


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
