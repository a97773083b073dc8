"""Search and timeline with 10,000 and 100,000 entries, beside a scan with LIKE.

Usage: benchmarks/run memory [POSTGRES_URL]. That database must be empty, and on loopback.
"""

import asyncio
import json
import os
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from itertools import accumulate

import sqlalchemy as sa

from relay import Relay
from relay.memory import Memory, portable
from relay.store.db.memory_tables import entries

RANDOM = random.Random(1)
WORDS = [
    "".join(RANDOM.choices("bcdfgklmnprtvz", k=3) + RANDOM.choices("aouk", k=4))
    for _ in range(30_000)
]
# Zipf's law, so the commonest word is in most entries.
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def words(count: int) -> list[str]:
    return RANDOM.choices(WORDS, cum_weights=WEIGHTS, k=count)


def lines(count: int) -> Iterator[dict[str, object]]:
    """Of every ten entries, six are notes, and four a link with what agents made of it."""
    for id in range(0, count, 10):
        yield {
            "id": id,
            "type": "web-link",
            "content": {"link": f"https://example.com/{words(1)[0]}"},
        }
        for step, agent, kind, parent, content in (
            (1, "read-link", "document-text", id, {"text": " ".join(words(400))}),
            (2, "summarize", "summary", id + 1, {"text": " ".join(words(40))}),
            (3, "find-topics", "topics", id + 1, {"topics": words(3)}),
        ):
            made = {"source": "agent", "agent": agent, "inferred_from": [parent]}
            yield {"id": id + step, "type": kind, "content": content, **made}
        yield from ({"type": "note", "content": {"text": " ".join(words(20))}} for _ in range(6))


async def measure(work: Callable[[], Awaitable[object]]) -> str:
    seconds = []
    for _ in range(61):
        began = time.perf_counter()
        await work()
        seconds.append((time.perf_counter() - began) * 1000)
    return (
        f"{statistics.median(seconds[1:]):6.1f} {statistics.quantiles(seconds[1:], n=20)[-1]:6.1f}"
    )


async def main(url: str | None) -> None:
    async with Memory.open(url) as memory, Relay.load("memory", database=url) as relay:
        text = sa.cast(entries.c.content, sa.Text)
        cases: dict[str, Callable[[], Awaitable[object]]] = {
            "search, a rare word": lambda: memory.search(RANDOM.choice(WORDS[5000:])),
            "search, the commonest word": lambda: memory.search(WORDS[0]),
            "search, three words": lambda: memory.search(" ".join(words(3))),
            "search, within a type": lambda: memory.search(" ".join(words(2)), type="summary"),
            "!memory search": lambda: relay.execute(f"!memory search query={' '.join(words(3))}"),
            "timeline": memory.timeline,
            "timeline, far back": lambda: memory.timeline(before=RANDOM.randrange(1, 5000)),
            "timeline, the commonest topic": lambda: memory.timeline(topic=WORDS[0]),
            "!memory timeline": lambda: relay.execute("!memory timeline"),
            "peer: LIKE, a rare word": lambda: memory.store.database.rows(
                sa.select(entries.c.key).where(text.contains(RANDOM.choice(WORDS[5000:])))
            ),
        }
        size = 0
        for more in (10_000, 90_000):
            size, began = size + more, time.perf_counter()
            await portable.import_(
                memory, "\n".join(map(json.dumps, lines(more))).encode(), "made up"
            )
            print(f"\n{size:,} entries, added in {time.perf_counter() - began:.0f} s")
            print("The median and the 95th percentile, in ms:")
            if url:
                # What PostgreSQL's autovacuum does within a minute.
                with memory.store.database.separate_engine().connect() as connection:
                    connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql(
                        "VACUUM ANALYZE"
                    )
            for name, work in cases.items():
                print(f"{name:32}{await measure(work)}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["RELAY_HOME"]:
        asyncio.run(main(next(iter(sys.argv[1:]), None)))
