"""How often `Relay.find` has the right plugin in its top five, beside plain BM25 with stemming.

Usage: benchmarks/run retrieval DATA, where DATA holds `retrieval/`.
"""

import json
import re
import sys
from pathlib import Path
from statistics import mean

import bm25s
import Stemmer

from relay import Relay


def main(data: Path) -> None:
    described = json.loads((data / "plugin_des.json").read_text())
    rows = [json.loads(line) for line in (data / "queries.jsonl").read_text().splitlines()]
    names = {name: "-".join(re.findall("[A-Za-z0-9]+", name)) for name in described}
    run = {"name": "run", "method": "GET", "endpoint": "/"}
    relay = Relay.load(
        *(
            {
                "name": names[n],
                "description": text,
                "apiURL": "https://a.example",
                "commands": [run],
            }
            for n, text in described.items()
        )
    )
    ours = [names[r["tool"]] in [found.plugin for found in relay.find(r["query"])] for r in rows]

    def words(texts: list[str]) -> object:
        return bm25s.tokenize(texts, stemmer=Stemmer.Stemmer("english"), show_progress=False)

    peer = bm25s.BM25(corpus=list(described))
    peer.index(words([f"{name} {text}" for name, text in described.items()]), show_progress=False)
    tops = peer.retrieve(words([row["query"] for row in rows]), k=5, show_progress=False).documents
    theirs = [row["tool"] in top for row, top in zip(rows, tops, strict=True)]
    print(f"{len(rows)} requests: relay {mean(ours):.3f}, BM25 {mean(theirs):.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "retrieval")
