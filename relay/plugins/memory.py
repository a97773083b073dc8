"""The `memory` plugin's API, in plain text for a model."""

import re
from datetime import datetime

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from relay.memory import Entry, Hit, Memory, jobs
from relay.memory.entry import SUMMARY, TO_DO, TOPICS, WEB_LINK, short, text_of
from relay.plugins.service_app import memory_of, now_of, service, source_of
from relay.plugins.tasks.due import due_text, parse_due
from relay.plugins.tasks.store import Tasks
from relay.store.db.database import Database

_PAGE = 10
_FOUND = 4


def create_app(database: Database) -> Starlette:
    routes = [
        Route("/notes", add_note, methods=["POST"]),
        Route("/todos", add_todo, methods=["POST"]),
        Route("/links", add_link, methods=["POST"]),
        Route("/search", search),
        Route("/timeline", timeline),
        Route("/entries/{id:int}", show),
        Route("/entries/{id:int}", forget, methods=["DELETE"]),
    ]
    return service(routes, database, datetime.now)


async def add_note(request: Request) -> Response:
    entry = await memory_of(request).add("note", await request.json(), source=source_of(request))
    return PlainTextResponse(f"Saved as {_label(entry)}.", 201)


async def add_todo(request: Request) -> Response:
    given, now = await request.json(), now_of(request)
    words = given.get("reminder", "").strip()
    due = parse_due(words, now) if words else None
    name = " ".join(given["text"].split())
    task = await Tasks(memory_of(request)).add(name, due, source_of(request))
    when = f", due {due_text(due, now)}" if due else ""
    return PlainTextResponse(f"Saved as to-do {task.id}{when}.", 201)


async def add_link(request: Request) -> Response:
    given = await request.json()
    link = given["link"].strip()
    content = {**given, "link": link if re.match(r"\w+://", link) else f"https://{link}"}
    entry = await memory_of(request).add(WEB_LINK, content, source=source_of(request))
    return PlainTextResponse(f"Saved as {_label(entry)}. Its page will be read later.", 201)


async def search(request: Request) -> Response:
    """Grouped by what they came from, so that an answer can name it."""
    memory, groups = memory_of(request), dict[int, tuple[Entry, list[Hit]]]()
    for hit in await memory.search(request.query_params["query"], limit=3 * _FOUND):
        sources = await memory.sources(hit.entry.id) if hit.entry.inferred_from else []
        root = next(iter(sources), hit.entry)
        groups.setdefault(root.id, (root, []))[1].append(hit)
    blocks = [await _found(memory, *group) for group in list(groups.values())[:_FOUND]]
    return PlainTextResponse("\n\n".join(blocks) or "Nothing saved has those words.")


async def timeline(request: Request) -> Response:
    before, zone = request.query_params.get("before"), now_of(request).tzinfo
    found = await memory_of(request).timeline(
        before=int(before) if before else None, limit=_PAGE + 1
    )
    lines = [f"{one.time.astimezone(zone):%Y-%m-%d} {_line(one)}" for one in found[:_PAGE]]
    if len(found) > _PAGE:
        lines.append(f"For older ones: before={found[_PAGE - 1].id}")
    return PlainTextResponse("\n".join(lines) or "Nothing is saved.")


async def show(request: Request) -> Response:
    memory, zone = memory_of(request), now_of(request).tzinfo
    entry = await memory.get(request.path_params["id"])
    by = f"the agent {entry.agent}" if entry.agent else f"the {entry.source}"
    lines = [f"{_label(entry)}, added by {by} on {entry.time.astimezone(zone):%Y-%m-%d %H:%M}"]
    lines += [f"Inferred from {_line(one)}" for one in (await memory.sources(entry.id))[:_PAGE]]
    lines += [f"Derived: {_line(one)}" for one in (await memory.derived(entry.id))[:_PAGE]]
    for job in await jobs.of_user(memory, entry.id):
        lines.append(
            f"{job.agent} failed: {job.error}" if job.error else f"{job.agent} has not finished."
        )
    # Last, since it is what a cut would take.
    return PlainTextResponse("\n".join([*lines, "", text_of(entry.content)]))


async def forget(request: Request) -> Response:
    entry, *derived = await memory_of(request).forget(request.path_params["id"])
    more = f", and {len(derived)} inferred from it" if derived else ""
    return PlainTextResponse(f"Forgot {_label(entry)}{more}.")


async def _found(memory: Memory, root: Entry, hits: list[Hit]) -> str:
    """The best passage comes last, as a small model answers from the end of a result."""
    told = [hit for hit in reversed(hits) if hit.entry.type not in (TOPICS, WEB_LINK)]
    passages = [hit.passages[0] for hit in told if hit.passages]
    if root.type != WEB_LINK:
        return f"{_label(root)}: {' … '.join(passages) or root.line}"
    content = (await memory.get(root.id)).content or {}
    gists = (
        [] if passages else [one for one in await memory.derived(root.id) if one.type == SUMMARY]
    )
    passages += [text_of((await memory.get(one.id)).content) for one in gists[:1]]
    head = f"Source: {content['link']} ({_label(root)})"
    return "\n".join(filter(None, [head, content.get("notes"), *passages]))


def _label(entry: Entry) -> str:
    return f"{short(entry.type)} {entry.id}" + (
        " (done)" if entry.type == TO_DO and entry.done else ""
    )


def _line(entry: Entry) -> str:
    return f"{_label(entry)}: {entry.line}"
