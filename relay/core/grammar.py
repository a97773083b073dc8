"""A GBNF grammar of a reply: prose, or calls with real commands and argument names.

It is loose about values and their order on purpose. Forced into a form that it did not mean to
write, a small model writes junk.
"""

import json
from collections.abc import Iterable
from typing import Any, Literal

from relay.core.catalog import Entry

Dialect = Literal["llama.cpp", "vllm", "sglang"]

PROSE = r"""root ::= prose ("\n" prose?)*
prose ::= [ \t]* [^! \t\n] [^\n]*
"""
_COMMON = r"""line ::= call | prose
prose ::= [ \t]* ([^! \t\n] | "![") [^\n]*
gap ::= ","? " "
value ::= quoted | nested | word (" " word)*
quoted ::= "\"" ([^"\\] | "\\" [^\n])* "\"" | "'" [^'\n]* "'"
nested ::= "[" inside* "]" | "{" inside* "}"
inside ::= quoted | nested | [^"'\[\]{}\n]
word ::= [^ \n="'\[{] [^ \n=]* | "http" [^ \n]+
"""


def grammar_of(entries: Iterable[Entry], *, one_call: bool = False) -> str:
    rules = [_call(entry) for entry in entries]
    if not rules:
        return PROSE
    names = [f"call{number}" for number in range(len(rules))]
    lines = (f"{name} ::= {rule}" for name, rule in zip(names, rules, strict=True))
    root = "root ::= call\n" if one_call else 'root ::= line ("\\n" line?)*\n'
    return root + _COMMON + "\n".join([f"call ::= {' | '.join(names)}", *lines, ""])


def as_options(grammar: str, dialect: Dialect) -> dict[str, Any]:
    if dialect == "vllm":
        return {"structured_outputs": {"grammar": grammar}}
    return {"ebnf" if dialect == "sglang" else "grammar": grammar}


def _call(entry: Entry) -> str:
    head = json.dumps(f"!{entry.plugin} {entry.name}")
    labels = " | ".join(json.dumps(f"{one.name}=") for one in entry.parameters.values())
    return f'{head} (gap ({labels}) value)* " "?' if labels else f'{head} " "?'
