"""The CPU time of a call whose reply is 14 MB of JSON, against `json.loads` of the same bytes.

Usage: benchmarks/run large_reply
"""

import asyncio
import json
import random
import statistics
import time
from collections.abc import Callable
from typing import Any

import httpx

from relay import Relay

SIZE, ROUNDS = 14_000_000, 5
DICE = random.Random(1)
WORDS = ["printer", "login", "fails", "after", "update", "on", "the", "second", "floor", "again"]


def record(number: int) -> dict[str, Any]:
    user = DICE.randrange(200)
    return {
        "id": number,
        "title": " ".join(DICE.choices(WORDS, k=6)),
        "state": DICE.choice(["open", "closed"]),
        "price": DICE.randrange(10_000) / 100,
        "user": {"id": user, "login": f"user{user}", "url": f"https://api.example/u?id={user}"},
        "tags": DICE.sample(WORDS, 2),
        "closed_at": None,
    }


SHAPES: dict[str, Callable[[int], Any]] = {
    "records": lambda count: {"total": count, "items": list(map(record, range(count)))},
    "records by key": lambda count: {f"k{n}": record(n) for n in range(count)},
    "rows of decimals": lambda count: [[DICE.random(), n / 4] for n in range(count)],
    "long texts": lambda count: [
        {"id": n, "body": "\n".join(DICE.choices(WORDS, k=500))} for n in range(count)
    ],
}
RUNS: list[tuple[str, str, dict[str, Any], dict[str, Any]]] = [
    *((shape, shape, {}, {}) for shape in SHAPES),
    ("records, with a key to mask", "records", {"auth": {"type": "bearer"}}, {}),
    ("records, with `select`", "records", {}, {"select": "items[].{id: id, title: title}"}),
]


async def measure(name: str, shape: str, plugin: dict[str, Any], rules: dict[str, Any]) -> None:
    def body_of(count: int) -> bytes:
        return json.dumps(SHAPES[shape](count), separators=(",", ":")).encode()

    body = body_of(SIZE * 2000 // len(body_of(2000)))
    headers = {"Content-Type": "application/json"}
    transport = httpx.MockTransport(lambda _: httpx.Response(200, content=body, headers=headers))
    go = {"name": "go", "method": "GET", "endpoint": "/", "response": rules}
    manifest = {"name": "api", "apiURL": "https://api.example", "commands": [go], **plugin}
    secrets = {"api": {"token": "sk4Tq9ZbW2xLm7RfYc81"}} if plugin else {}
    relay = Relay.load(manifest, transport=transport, secrets=secrets)
    rounds = []
    for _ in range(ROUNDS):
        began = time.process_time()
        json.loads(body)
        decoded = time.process_time()
        result = await relay.execute("!api go")
        rounds.append((decoded - began, time.process_time() - decoded))
        assert result.status == "ok", result.text
    theirs, ours = map(statistics.median, zip(*rounds, strict=True))
    times = f"{ours * 1000:.0f} ms against {theirs * 1000:.0f} ms"
    print(f"{name}, {len(body) / 1e6:.1f} MB: {times} ({ours / theirs:.1f} times)", flush=True)


if __name__ == "__main__":
    for run in RUNS:
        asyncio.run(measure(*run))
