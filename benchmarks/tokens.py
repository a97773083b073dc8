"""Tokens, by SmolLM2's tokenizer: the prompt and replies against their JSON.

Usage: benchmarks/run tokens DATA [MORE…], where DATA holds `bfcl/`, `replies/` and `openapi/`.
Each of MORE is an OpenAPI document with example replies, or a folder of replies.
"""

import asyncio
import statistics
import sys
from pathlib import Path
from typing import Any

import bfcl
import httpx
import replies
from counting import count
from replies import minified

from relay import Relay


def listing(data: Path) -> None:
    frame = count(Relay.load().prompt())
    ours = wrapped = bare = 0
    rows = bfcl.rows_of(data / "bfcl/BFCL_v4_multiple.json")
    for row in rows:
        functions = bfcl.functions(row)
        ours += count(Relay.load(bfcl.plugin(row)).prompt()) - frame
        wrapped += count(minified([{"type": "function", "function": f} for f in functions]))
        bare += count(minified(functions))
    print(f"Listing of {len(rows)} sets: {ours:,} tokens, plus {frame} of instructions for each")
    print(
        f"  {ours / wrapped:.3f} of minified tool definitions; {ours / bare:.3f} of bare functions"
    )


def plain_tables(value: Any, indent: str = "") -> str:
    """The baseline: `key: value` lines, and a header and rows for each list of objects."""

    def cell(item: Any) -> str:
        return item if isinstance(item, str) else minified(item)

    if isinstance(value, dict) and value:
        lines = (
            f"{indent}{key}:\n{plain_tables(item, indent + ' ')}"
            if (isinstance(item, dict) and item) or is_records(item)
            else f"{indent}{key}: {cell(item)}"
            for key, item in value.items()
        )
        return "\n".join(lines)
    if not is_records(value):
        return indent + cell(value)
    columns = list(dict.fromkeys(key for row in value for key in row))
    rows = [columns, *([cell(row.get(key, "")) for key in columns] for row in value)]
    return "\n".join(indent + "|".join(row) for row in rows)


def is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def distinct(value: Any) -> list[str]:
    """Its values, each once. No form that keeps them whole can be much shorter."""
    if not isinstance(value, dict | list):
        return [value if isinstance(value, str) else minified(value)]
    items = value.values() if isinstance(value, dict) else value
    return list(dict.fromkeys(text for item in items for text in distinct(item)))


async def shares(name: str, values: list[Any]) -> None:
    go = {"name": "go", "method": "GET", "endpoint": "/"}
    plugin = {"name": "api", "apiURL": "https://api.example", "commands": [go]}
    waiting = iter(values)
    transport = httpx.MockTransport(lambda _: httpx.Response(200, json=next(waiting)))
    relay = Relay.load(plugin, transport=transport, budget=10**7)
    forms = {
        "Relay": [(await relay.execute("!api go")).text for _ in values],
        "plain tables": list(map(plain_tables, values)),
        "distinct values alone": ["|".join(distinct(value)) for value in values],
        "addresses alone": ["|".join(t for t in distinct(value) if "://" in t) for value in values],
    }
    theirs = [count(minified(value)) for value in values]
    print(f"{name}: {len(values)} replies, {sum(theirs):,} tokens of minified JSON")
    for form, texts in forms.items():
        ours = list(map(count, texts))
        mean = statistics.mean(a / b for a, b in zip(ours, theirs, strict=True))
        print(f"  {form}: {sum(ours) / sum(theirs):.3f} in all; {mean:.3f} on average", flush=True)


async def reply_sets(data: Path, others: list[Path]) -> None:
    known = replies.files_in(data / "replies")
    await shares("replies/", known)
    await shares("openapi/", replies.examples_in(replies.documents_in(data / "openapi"), known))
    for path in others:
        values = replies.files_in(path) if path.is_dir() else replies.examples_in([path], known)
        await shares(path.name, values)


if __name__ == "__main__":
    folder, *more = map(Path, sys.argv[1:])
    asyncio.run(reply_sets(folder, more))
    listing(folder)
