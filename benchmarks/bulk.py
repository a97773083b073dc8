"""Tokens and model steps of three jobs on a real Gitea, beside one call for each request.

Usage: benchmarks/run bulk, with `gitea` on the PATH.

Both sides use the same assistant, call format, reply shaping and connection. Their model is a
script that makes the fewest calls that it can, and no mistake. The plain side has no command with
steps, gets one page for each call, and is not taught `!commands`.
"""

import asyncio
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from counting import count

from relay import Assistant, Limits, Relay
from relay.models.model import ChatMessage, Profile
from relay.testing import ScriptedModel
from tests.support import ROOT, services
from tests.support.backlog import ISSUES, REPO, STALE, Backlog, backlog

Reply = str | Callable[[Sequence[ChatMessage]], str]
# Neither side is held back by a limit or by the window.
ROOM: dict[str, Any] = {"calls": 100, "steps": 100}
PROFILE = Profile(window=1_000_000)
PAGE_SIZE = 50
LIST = f"gitea list-issues {REPO}"
PLAIN = ("one call a reply", "many calls a reply")


@dataclass(frozen=True)
class Cost:
    steps: int
    results: int
    new: int
    """The calls and their results, each counted once."""
    billed: int
    """Everything that the model reads and writes, at every step."""


@dataclass(frozen=True)
class Job:
    ask: str
    ways: dict[str, list[Reply]]
    """The model's replies, for each way of doing the job."""
    is_done: Callable[[str], bool]
    """Given the text of the results."""


def plain_ways(first: str, rest: list[str]) -> dict[str, list[Reply]]:
    """Only the result of the first call tells the model what the rest are."""
    return dict(zip(PLAIN, ([first, *rest], [first, "\n".join(rest)]), strict=True))


def add_label(shop: Backlog) -> Job:
    [urgent] = (one["id"] for one in shop.api.get("/labels").json() if one["name"] == "urgent")
    by_id = f"!gitea add-label-ids {REPO} number=42 labels=[{urgent}]"
    return Job(
        "Label issue 42 of ada/shop as urgent",
        plain_ways(f"!gitea list-labels {REPO}", [by_id])
        | {"steps": [f"!gitea add-label {REPO} number=42 label=urgent"]},
        lambda _: urgent in [one["id"] for one in shop.api.get("/issues/42/labels").json()],
    )


def count_by_label(shop: Backlog) -> Job:
    def is_done(results: str) -> bool:
        """The plain side's model is trusted to count the rows without a mistake."""
        has_counts = all(f"{name}: {number}\n" in results for name, number in shop.labels.items())
        return has_counts or len(re.findall(r"(?m)^\d+\|", results)) == ISSUES

    pages = [f"!{LIST} page={page}" for page in range(2, ISSUES // PAGE_SIZE + 1)]
    return Job(
        "Count the issues of ada/shop by label",
        plain_ways(f"!{LIST}", pages)
        | {"all": [f'!commands all call="{LIST}" path="count_by(@, &labels)"']},
        is_done,
    )


def close_stale(shop: Backlog) -> Job:
    def each(messages: Sequence[ChatMessage]) -> str:
        [handle] = re.findall(r"asset://\w+", messages[-1]["content"])
        return f'!commands each call="{close}" items={handle} path="[].{{number: number}}"'

    stale, close = f"{LIST} updated-before={shop.cutoff}", f"gitea edit-issue {REPO} state=closed"
    numbers = list(range(1, STALE + 1))
    return Job(
        f"Close the issues of ada/shop that nobody has touched since {shop.cutoff}",
        plain_ways(f"!{stale}", [f"!{close} number={number}" for number in numbers])
        | {"all, each": [f'!commands all call="{stale}"', each], "list, each": [f"!{stale}", each]},
        lambda _: shop.closed() == numbers,
    )


def plain_manifest() -> dict[str, Any]:
    manifest = json.loads((ROOT / "manifests/gitea.json").read_text("utf-8"))
    commands = [one for one in manifest["commands"] if "steps" not in one]
    kept = [one for one in commands if not one.get("hidden") or one["name"] == "add-label-ids"]
    return {**manifest, "commands": [{**one, "hidden": False} for one in kept]}


async def cost(relay: Relay, job: Job, way: str) -> Cost:
    model = ScriptedModel(*job.ways[way], "Done.", profile=PROFILE)
    turn = await Assistant(model, relay).ask(job.ask, approve=True)
    assert all(result.status == "ok" for result in turn.results), turn.results
    results = "\n".join(result.text for result in turn.results)
    assert job.is_done(results)

    def size(message: ChatMessage) -> int:
        text = message["content"]
        is_untaught = way in PLAIN and message["role"] == "system"
        return count(re.sub(r".*!commands .*\n", "", text) if is_untaught else text)

    first, last = model.requests[0], model.requests[-1]
    written = sum(size(message) for message in last if message["role"] == "assistant")
    read = sum(size(message) for request in model.requests for message in request)
    new = sum(map(size, last[len(first) :]))
    return Cost(len(model.requests), count(results), new, read + written)


async def main(url: str, token: str) -> None:
    environ = {"RELAY_GITEA__URL": url, "RELAY_GITEA__TOKEN": token}
    async with (
        Relay.load("gitea", environ=environ, limits=Limits(**ROOM)) as relay,
        Relay.load(plain_manifest(), environ=environ, limits=Limits(pages=1, **ROOM)) as plain,
    ):
        for make, issues in ((add_label, 50), (close_stale, 100), (count_by_label, ISSUES)):
            job, costs = make(backlog(url, token, issues)), {}
            print(job.ask)
            for way in job.ways:
                if costs and make is not count_by_label:
                    job = make(backlog(url, token, issues))  # The last way changed it.
                costs[way] = ours = await cost(plain if way in PLAIN else relay, job, way)
                print(f"  {way}: {ours}")
                for other in () if way in PLAIN else PLAIN:
                    new, billed = ours.new / costs[other].new, ours.billed / costs[other].billed
                    print(f"    share of {other}: {new:.3f} new, {billed:.3f} billed")


if __name__ == "__main__":
    with services.gitea() as started:
        asyncio.run(main(*started))
