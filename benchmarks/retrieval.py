"""How often search has the right command or note in its top five, beside two plain methods.

Usage: benchmarks/run retrieval DATA [dev], where DATA holds `bfcl/` and `retrieval/`.
RELAY_SEARCH_MODEL chooses Relay's model. The plain sum always has all-MiniLM-L6-v2.

Requests are split in two by the name of their right answer. Relay was tuned on `dev` alone.
"""

import asyncio
import json
import os
import re
import sys
import time
import zlib
from pathlib import Path
from statistics import mean, median
from typing import Any
from unittest.mock import patch

import bfcl
import bm25s
import numpy as np
import Stemmer

from relay import Relay
from relay.memory import Memory, meaning
from relay.models.embedding import folder
from relay.models.embedding.choice import ENGLISH, chosen_embedder
from relay.models.embedding.encoder import Encoder
from relay.names import fold

WORDS_ALONE = patch.dict(os.environ, RELAY_SEARCH_MODEL="off")

Manifests = list[dict[str, Any]]
Requests = list[tuple[str, str]]
"""Each with the folded name of its right answer."""


def bfcl_catalog(data: Path) -> tuple[Manifests, Requests]:
    """Every function once, as one plugin. Of those with one name, the first is kept."""
    commands, requests = {}, []
    for name in ("simple_python", "multiple", "parallel"):
        items = bfcl.rows_of(data / f"bfcl/BFCL_v4_{name}.json")
        answers = bfcl.rows_of(data / f"bfcl/possible_answer/BFCL_v4_{name}.json")
        for item, answer in zip(items, answers, strict=True):
            for command in bfcl.plugin(item)["commands"]:
                commands.setdefault(fold(command["name"]), command)
            [right] = answer["ground_truth"][0]
            requests.append((item["question"][0][-1]["content"], fold(bfcl.plain(right))))
    return [plugin("api", "", list(commands.values()))], requests


def toole_catalog(data: Path) -> tuple[Manifests, Requests]:
    """Each plugin has one command, which has only its name."""
    described = json.loads((data / "retrieval/plugin_des.json").read_text("utf-8"))
    run = {"name": "run", "method": "GET", "endpoint": "/"}
    manifests = [plugin(hyphenated(name), text, [run]) for name, text in described.items()]
    rows = bfcl.rows_of(data / "retrieval/queries.jsonl")
    return manifests, [(row["query"], row["tool"]) for row in rows]


def plugin(name: str, description: str, commands: list[Any]) -> dict[str, Any]:
    own = {"name": name, "description": description, "commands": commands}
    return {**own, "apiURL": "https://api.example"}


def hyphenated(name: str) -> str:
    return "-".join(re.findall("[A-Za-z0-9]+", name))


def half(requests: Requests, split: str) -> Requests:
    wanted = ("dev", "test").index(split)
    chosen = (one for one in requests if zlib.crc32(one[1].encode()) % 2 == wanted)
    return [(query, fold(hyphenated(right))) for query, right in chosen]


def name_of(plugin: str, command: str) -> str:
    return fold(command if plugin == "api" else plugin)


def ours(manifests: Manifests, requests: Requests) -> str:
    relay, hits, seconds = Relay.load(*manifests), [], []
    for query, right in requests:
        start = time.process_time()
        found = relay.find(query, wait=True)
        seconds.append(time.process_time() - start)
        hits.append(right in [name_of(one.plugin, one.name) for one in found])
    return f"{mean(hits):.3f} ({median(seconds) * 1000:.1f} ms of CPU; first {seconds[0]:.1f} s)"


def plain(manifests: Manifests, requests: Requests, encoder: Encoder) -> tuple[float, float]:
    """BM25 with stemming; and its standardised score at half weight plus the model's."""
    names, texts = [], []
    for manifest in manifests:
        for command in manifest["commands"]:
            args = [f"{one['name']} {one['description']}" for one in command.get("args", ())]
            own = command if manifest["name"] == "api" else manifest
            names.append(name_of(manifest["name"], command["name"]))
            texts.append(" ".join([own["name"], own["description"], *args]).replace("_", " "))

    def words(texts: list[str]) -> Any:
        stemmer = Stemmer.Stemmer("english")
        return bm25s.tokenize(texts, stemmer=stemmer, return_ids=False, show_progress=False)

    def vectors(texts: list[str]) -> Any:
        return np.vstack([encoder.encode(texts[at : at + 16]) for at in range(0, len(texts), 16)])

    def standardised(scores: Any) -> Any:
        return (scores - scores.mean(1, keepdims=True)) / (scores.std(1, keepdims=True) + 1e-9)

    def share(scores: Any) -> float:
        tops = ([names[at] for at in row] for row in (-scores).argsort(kind="stable")[:, :5])
        return mean(right in top for (_, right), top in zip(requests, tops, strict=True))

    index, queries = bm25s.BM25(), [query for query, _ in requests]
    index.index(words(texts), show_progress=False)
    by_words = np.array([index.get_scores(one or ["-"]) for one in words(queries)])
    by_meaning = vectors(queries) @ vectors(texts).T
    return share(by_words), share(standardised(by_words) / 2 + standardised(by_meaning))


async def in_memory(manifests: Manifests, requests: Requests) -> float:
    """Each plugin's description is a note."""
    async with Memory.open("sqlite://") as memory:
        ids = {
            fold(one["name"]): (await memory.add("note", {"text": one["description"]})).id
            for one in manifests
        }
        if embedder := chosen_embedder():
            while len(meaning.vectors_of(memory.user, embedder)) < len(ids):
                await memory.search("ready")
                await asyncio.sleep(1)
        hits = [
            ids[right] in [hit.entry.id for hit in await memory.search(query, limit=5)]
            for query, right in requests
        ]
        return mean(hits)


def main(data: Path, split: str = "test") -> None:
    encoder = Encoder(folder.stored(ENGLISH) or folder.downloaded(ENGLISH))
    (functions, english), (plugins, asked) = bfcl_catalog(data), toole_catalog(data)
    rows = bfcl.rows_of(Path(__file__).parent / "requests/german.jsonl")
    german = [(row["query"], fold(row["command"])) for row in rows]
    for title, manifests, requests in (
        ("BFCL", functions, half(english, split)),
        ("BFCL in German", functions, half(german, split)),
        ("ToolE", plugins, half(asked, split)),
    ):
        commands = sum(len(manifest["commands"]) for manifest in manifests)
        print(f"{title}: {len(requests)} requests, {commands} commands")
        with WORDS_ALONE:
            print("  Relay, words alone:", ours(manifests, requests))
        print("  Relay:", ours(manifests, requests))
        print("  BM25: {:.3f}, plain sum: {:.3f}".format(*plain(manifests, requests, encoder)))
    some = half(asked, split)[::4]
    with WORDS_ALONE:
        alone = asyncio.run(in_memory(plugins, some))
    both = asyncio.run(in_memory(plugins, some))
    print(f"Memory, {len(some)} of ToolE's requests: words alone {alone:.3f}, Relay {both:.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
