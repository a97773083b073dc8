"""A GBNF grammar of a reply: prose, or calls with real commands and argument names.

It is loose about values and their order on purpose. Forced into a form that it did not mean to
write, a small model writes junk.
"""

import json
from collections.abc import Iterable
from typing import Any

from relay.calls.call import Call
from relay.manifest.catalog import CatalogEntry, Parameter
from relay.models.model import Dialect

PROSE = r"""root ::= prose ("\n" prose?)*
prose ::= [ \t]* [^! \t\n] [^\n]*
"""
_COMMON = r"""line ::= call | prose
prose ::= [ \t]* ([^! \t\n] | "![") [^\n]*
gap ::= ","? " "
value ::= single | word (" " word)+
single ::= quoted | nested | word
quoted ::= "\"" ([^"\\] | "\\" [^\n])* "\"" | "'" [^'\n]* "'"
nested ::= "[" inside* "]" | "{" inside* "}"
inside ::= quoted | nested | [^"'\[\]{}\n]
word ::= [^ \n="'\[{] [^ \n=]* | "http" [^ \n]+
"""


def grammar_of(entries: Iterable[CatalogEntry]) -> str:
    calls = _calls(entries)
    return _grammar('line ("\\n" line?)*', calls) if calls else PROSE


def more_grammar(entries: Iterable[CatalogEntry], most: int) -> str:
    """Further calls, after those that are written."""
    return _grammar(f'("\\n" call){{1,{most}}}', _calls(entries))


def lookup_grammar(entries: Iterable[CatalogEntry]) -> str:
    """One call, without the optional arguments that would narrow what it finds."""
    calls = [
        _call(Call(e.plugin, e.name, e.widest), (p for p in e.parameters.values() if p.required))
        for e in entries
    ]
    return _grammar("call", calls)


def choice_grammar(calls: Iterable[Call]) -> str:
    return _grammar("call", [json.dumps(str(call), ensure_ascii=False) for call in calls])


def as_options(grammar: str, dialect: Dialect) -> dict[str, Any]:
    if dialect == "vllm":
        return {"structured_outputs": {"grammar": grammar}}
    return {"ebnf" if dialect == "sglang" else "grammar": grammar}


def _grammar(root: str, calls: list[str]) -> str:
    names = [f"call{number}" for number in range(len(calls))]
    rules = (f"{name} ::= {call}" for name, call in zip(names, calls, strict=True))
    return "\n".join([f"root ::= {root}", f"{_COMMON}call ::= {' | '.join(names)}", *rules, ""])


def _calls(entries: Iterable[CatalogEntry]) -> list[str]:
    return [_call(Call(e.plugin, e.name, {}), e.parameters.values()) for e in entries]


def _call(start: Call, parameters: Iterable[Parameter]) -> str:
    head = json.dumps(str(start))
    arguments = [
        f"{json.dumps(f'{one.name}=')} {'single' if one.shape.is_numeric else 'value'}"
        for one in parameters
    ]
    if not arguments:
        return f'{head} " "?'
    # A model that gives the first argument again means another call, which needs another line.
    others = f"(gap ({' | '.join(arguments[1:])}))*" if arguments[1:] else ""
    return f'{head} {others} (gap {arguments[0]} {others})? " "?'
