"""The embedded model on BFCL: through the relay, and with the prompt on its own model card.

The relay is asked twice, with the grammar and without it.

Usage: benchmarks/run accuracy DATA REPLIES [--split dev] [--first N] [--only WHO ...]
Replies are kept in the file REPLIES, so a run can be stopped and resumed.
"""

import argparse
import asyncio
import json
import re
import statistics
from dataclasses import replace
from functools import cache, partial
from itertools import combinations
from pathlib import Path
from typing import Any

import bfcl
import jinja2
from counting import count
from huggingface_hub import hf_hub_download

from relay import Call, LocalModel, Relay
from relay.evaluation import report
from relay.evaluation.cases import Expected, expectations, judge
from relay.evaluation.recording import Recording
from relay.evaluation.trials import trial
from relay.models.local import DEFAULT

Score = tuple[bool, int, str]
ENTRANTS = ("grammar", "free", "card")


class Capped:
    """No right reply is this long, and one that loops would take two minutes."""

    def __init__(self, model: LocalModel, *, grammar: bool) -> None:
        self.profile = replace(model.profile, grammar=grammar)
        self.stream = partial(model.stream, max_tokens=320)


@cache
def card_prompt() -> jinja2.Template:
    card = Path(hf_hub_download(DEFAULT, "README.md")).read_text("utf-8")
    return jinja2.Template(re.findall(r'(?s)system_prompt = Template\("""(.*?)"""\)', card)[0])


async def native(
    model: Recording, item: dict[str, Any], relay: Relay, expected: list[Expected]
) -> Score:
    """Its calls get the relay's own conversion of values, so "5" counts as 5 on both sides."""
    tools = json.dumps([{"type": "function", "function": one} for one in bfcl.functions(item)])
    messages: Any = [
        {"role": "system", "content": card_prompt().render(tools=tools)},
        {"role": "user", "content": bfcl.case(item).ask},
    ]
    text = "".join([chunk async for chunk in model.stream(messages) if isinstance(chunk, str)])
    try:
        found = json.loads(re.findall(r"(?s)<tool_call>(.*?)</tool_call>", text)[0])
        lines = [str(Call("api", one["name"], dict(one["arguments"]))) for one in found]
    except (IndexError, ValueError, KeyError, TypeError):
        lines = []
    calls = [call for line in lines for call in relay.parse(line)]
    return judge(calls, expected) == "right", count(text), text


async def ours(
    model: Recording, item: dict[str, Any], relay: Relay, expected: list[Expected]
) -> Score:
    before = len(model.given)
    one = await trial(model, relay, bfcl.case(item).ask, expected)
    return (
        one.verdict == "right",
        sum(count(reply.text) for reply in model.given[before:]),
        one.said,
    )


async def main(options: argparse.Namespace) -> None:
    items = bfcl.items(options.data, options.split)[: options.first]
    scores: dict[str, list[Score]] = {name: [] for name in ENTRANTS if name in options.only}
    async with LocalModel() as embedded:
        models = {
            name: Recording(Capped(embedded, grammar=name == "grammar"), DEFAULT, options.replies)
            for name in scores
        }
        for item in items:
            relay = Relay.load(bfcl.plugin(item))
            expected = expectations(bfcl.case(item), relay.engine.catalog, relay.limits)
            for name, model in models.items():
                run = native if name == "card" else ours
                scores[name].append(score := await run(model, item, relay, expected))
                print(name, item["id"], score[0], repr(score[2][:300]), flush=True)
    for name, own in scores.items():
        by_set = {
            s: [o for o, item in zip(own, items, strict=True) if item["set"] == s]
            for s in bfcl.SETS
        }
        value, low, high = report.rate(sum(one[0] for one in own), len(own))
        print(f"{name}: {value:.1%} of {len(own)} ({low:.0%} to {high:.0%})")
        for kind, some in {"all": own, **by_set}.items():
            tokens = statistics.fmean(one[1] for one in some)
            right = sum(one[0] for one in some)
            print(f"  {kind:14} {right:3} of {len(some):3}, {tokens:.1f} reply tokens")
    for one, other in combinations(scores, 2):
        gaps = [100 * (a[0] - b[0]) for a, b in zip(scores[one], scores[other], strict=True)]
        print(
            f"{one} less {other}:", "{:+.1f} points ({:+.1f} to {:+.1f})".format(*report.mean(gaps))
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("replies", type=Path)
    parser.add_argument("--split", choices=bfcl.SPLITS, default="test")
    parser.add_argument("--first", type=int)
    parser.add_argument("--only", nargs="+", choices=ENTRANTS, default=ENTRANTS)
    asyncio.run(main(parser.parse_args()))
