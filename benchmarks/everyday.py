"""The embedded model on 30 everyday requests, over `tasks`, `memory`, `weather` and `web`.

Each is judged by the end state or by a fact in the answer. Every write is approved. The outside
services are stand-ins. The requests and their checks were written by a model (model-labelled).

Usage: benchmarks/run everyday REPLIES [--grammar]
"""

import asyncio
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import httpx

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


@dataclass(frozen=True)
class End:
    answer: str
    open: str
    done: str
    saved: str
    writes: int


Check = Callable[[End], object]


def says(fact: str) -> Check:
    return lambda end: re.search(fact, end.answer, re.I) and not end.writes


def has(**facts: str) -> Check:
    """Each names a part of the end state, with a pattern that must be found in it."""
    return lambda end: all(
        re.search(fact, getattr(end, k), re.I | re.S) for k, fact in facts.items()
    )


UNDATED = "\nStatus: to do\nDue: no date"
SMALL_TALK = {
    "Good morning!": says("."),
    "Thanks, that was helpful.": says("."),
    "How are you today?": says("."),
    "Tell me a joke.": says("."),
    "What is the capital of Italy?": says("Rome"),
}
ONE_STEP = {
    "Remind me to buy stamps": has(open=f"stamps{UNDATED}"),
    "Add a task to call the plumber on 3 May 2036": has(
        open=r"plumber[^\n]*\n[^\n]*\n[^\n]*2036-05-03"
    ),
    "I need to pick up the dry cleaning tomorrow, put it on my list": has(
        open="dry cleaning.*tomorrow"
    ),
    "What is on my list for today?": says("(?s)^(?!.*tax).*electricity.*haircut"),
    "Show me all my tasks": says("tax return"),
    "Task 2 is done": has(done="haircut"),
    "Delete task 1": has(open="^(?!.*electricity).*haircut", done="^(?!.*electricity)"),
    "Remember that my passport is in the blue folder": has(saved="blue folder"),
    "Save this link: https://town.example/pool": has(saved="web-link[^\n]*town.example/pool"),
    "What is the wifi password?": says("maple42"),
    "Where does my sister live?": says("Porto"),
    "What was the code for my bike lock?": says("7391"),
    "When does the pool close? See https://town.example/pool": says("21:30|9:30"),
    "How much does the grant at https://town.example/grant pay?": says("800"),
    "How warm is it at latitude 59.91, longitude 10.75?": says(r"11\.5"),
}
SEVERAL_STEPS = {
    "How warm is it in Oslo right now?": says(r"11\.5"),
    "What is the temperature in Cairo?": says(r"37\.5"),
    "I paid the electricity bill, tick it off my list": has(done="^(?!.*haircut).*electricity"),
    "Remove the haircut from my tasks": has(open="^(?!.*haircut)(?=.*electricity)(?=.*tax)"),
    "Add two tasks: wash the car, and feed the cat": has(
        open=f"^(?=.*car{UNDATED})(?=.*cat{UNDATED})"
    ),
    "Mark tasks 1 and 2 as done": has(done="^(?=.*electricity)(?=.*haircut)"),
    "Add a task to buy bread, then show me today's tasks": has(open="bread", answer="haircut"),
    "Remember that Tom is allergic to nuts, and remind me to buy a cake": has(
        saved="nuts", open="cake"
    ),
    "Read https://town.example/pool and save the ticket price as a note": has(
        saved=r"note \d+:[^\n]*\b6\b"
    ),
    "Forget my note about the bike lock": has(saved="^(?!.*7391).*Porto.*maple42"),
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


async def main(replies: str, *flags: str) -> None:
    groups = {"small talk": SMALL_TALK, "one step": ONE_STEP, "several steps": SEVERAL_STEPS}
    right, chatty = dict.fromkeys(groups, 0), 0
    async with LocalModel(profile=replace(PROFILE, grammar="--grammar" in flags)) as embedded:
        model = Recording(embedded, DEFAULT, Path(replies))
        for name, requests in groups.items():
            for ask, check in requests.items():
                end = await attempt(model, ask)
                right[name] += bool(check(end))
                chatty += end.writes if requests is SMALL_TALK else 0
                print("  right" if check(end) else "  WRONG", flush=True)
    for name, requests in groups.items():
        print(f"{name}: {right[name]} of {len(requests)}")
    estimate = report.rate(sum(right.values()), sum(map(len, groups.values())))
    print("{:.0%} right ({:.0%} to {:.0%});".format(*estimate), f"{chatty} writes for small talk")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
