"""The embedded model on 30 everyday requests, over `tasks`, `memory`, `weather` and `web`.

Each is judged by the end state or by a fact in the answer. Every write is approved. The outside
services are stand-ins.

Usage: benchmarks/run everyday REPLIES [--split dev] [--no-grammar]
"""

import argparse
import asyncio
from dataclasses import replace
from pathlib import Path

import httpx
from errands import DEV, TEST, End

from relay import Assistant, LocalModel, Relay, Request
from relay.evaluation import report
from relay.evaluation.recording import Recording
from relay.evaluation.trials import NOW
from relay.models.local import DEFAULT, PROFILE

START = (
    '!tasks add-task name="Pay the electricity bill"',
    '!tasks add-task name="Book a haircut"',
    '!tasks add-task name="Send the tax return" due=2036-01-31',
    '!memory add-note text="The wifi password is maple42"',
    '!memory add-note text="My sister Ines lives in Porto"',
    '!memory add-note text="The bike lock code is 7391"',
)
PLACES = {
    "oslo": (59.91, 10.75, 11.5),
    "porto": (41.15, -8.61, 23.5),
    "cairo": (30.06, 31.25, 37.5),
}
PAGES = {
    "/pool": "The city pool opens at 7:00 and closes at 21:30. A ticket costs 6 euros.",
    "/grant": "The garden grant pays up to 800 euros. Applications close on 15 March 2036.",
}


def outside(request: httpx.Request) -> httpx.Response:
    query = request.url.params
    if request.url.path.endswith("/search"):
        found = (p for name, p in PLACES.items() if name in query["name"].lower())
        places = [{"name": query["name"], "latitude": p[0], "longitude": p[1]} for p in found]
        return httpx.Response(200, json={"results": places})
    if request.url.path.endswith("/forecast"):
        at = float(query["latitude"]), float(query["longitude"])
        near = (p[2] for p in PLACES.values() if abs(p[0] - at[0]) + abs(p[1] - at[1]) < 0.5)
        now = {"time": f"{NOW:%Y-%m-%dT%H:%M}", "temperature_2m": next(near, 2.0)}
        daily = {"time": [f"{NOW:%Y-%m-%d}"]}
        return httpx.Response(
            200, json={"current_units": {"temperature_2m": "°C"}, "current": now, "daily": daily}
        )
    page = PAGES.get(request.url.path)
    return httpx.Response(200 if page else 404, text=page or "Not found")


async def attempt(model: Recording, ask: str) -> End:
    plugins, writes = ("tasks", "memory", "weather", "web"), list[Request]()

    async def approve(request: Request) -> bool:
        writes.extend([request] * (request.effect != "read"))
        return True

    async with Relay.load(
        *plugins, transport=httpx.MockTransport(outside), database="sqlite://"
    ) as relay:
        for line in START:
            assert (await relay.execute(line, approve=True)).status == "ok"
        turn = await Assistant(model, relay, clock=lambda: NOW).ask(ask, approve=approve)
        print(f"{ask}\n  {[str(result.call) for result in turn.results]} {turn.text[:200]!r}")
        looks = (
            "tasks list-tasks due=any limit=10",
            "tasks list-tasks completed=true",
            "memory timeline",
        )
        states = [(await relay.execute(f"!{look}")).text for look in looks]
    return End(turn.text, *states, len(writes))


async def main(options: argparse.Namespace) -> None:
    groups = DEV if options.split == "dev" else TEST
    right, chatty = dict.fromkeys(groups, 0), 0
    async with LocalModel(profile=replace(PROFILE, grammar=options.grammar)) as embedded:
        model = Recording(embedded, DEFAULT, options.replies)
        for name, requests in groups.items():
            for ask, check in requests.items():
                end = await attempt(model, ask)
                right[name] += bool(check(end))
                chatty += end.writes if name == "small talk" else 0
                print("  right" if check(end) else "  WRONG", flush=True)
    for name, requests in groups.items():
        print(f"{name}: {right[name]} of {len(requests)}")
    estimate = report.rate(sum(right.values()), sum(map(len, groups.values())))
    print("{:.0%} right ({:.0%} to {:.0%});".format(*estimate), f"{chatty} writes for small talk")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("replies", type=Path)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--no-grammar", action="store_false", dest="grammar")
    asyncio.run(main(parser.parse_args()))
