"""Tokens, by SmolLM2's tokenizer: the prompt and replies against their JSON.

Usage: benchmarks/run tokens DATA, where DATA holds `bfcl/` and `replies/`.
"""

import asyncio
import json
import statistics
import sys
from pathlib import Path
from typing import Any

import bfcl
import httpx
from counting import count

from relay import Relay


def minified(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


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


async def replies(data: Path) -> None:
    go = {"name": "go", "method": "GET", "endpoint": "/"}
    plugin = {"name": "api", "apiURL": "https://api.example", "commands": [go]}
    pairs = []
    for path in sorted((data / "replies").glob("*.json")):
        value = json.loads(path.read_text())
        transport = httpx.MockTransport(lambda _, value=value: httpx.Response(200, json=value))
        result = await Relay.load(plugin, transport=transport, budget=10**7).execute("!api go")
        pairs.append((count(result.text), count(minified(value))))
        print(f"  {pairs[-1][0] / pairs[-1][1]:.2f} {path.name}")
    total = sum(ours for ours, _ in pairs) / sum(theirs for _, theirs in pairs)
    mean = statistics.mean(ours / theirs for ours, theirs in pairs)
    print(f"{len(pairs)} replies: {total:.3f} of minified JSON in all; {mean:.3f} on average")


if __name__ == "__main__":
    listing(Path(sys.argv[1]))
    asyncio.run(replies(Path(sys.argv[1])))
