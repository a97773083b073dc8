"""Routes for memory."""

import asyncio
from collections.abc import AsyncIterator
from datetime import datetime
from typing import Annotated, Any

import tzlocal
from fastapi import APIRouter, Depends, Header, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from relay.errors import ForbiddenError, NotFoundError
from relay.loader.loading import load_manifests
from relay.memory import Entry, Hit, Memory, jobs, portable
from relay.memory.definitions import Agent
from relay.memory.entry import Source, short
from relay.memory.jobs import Job
from relay.plugins.tasks.store import Task, Tasks
from relay.store.conversations import time_zone
from relay.web.bodies import Body, ShortText
from relay.web.dependencies import TurnsDep, WorkspaceDep
from relay.web.routes.assets import BYTES

router = APIRouter(tags=["memory"])


async def _memory(workspace: WorkspaceDep) -> Memory:
    found = (await workspace.plugins.current()).find("memory")
    if not found or found.manifest.service != "memory":
        raise NotFoundError("Memory is off; add the plugin `memory`.")
    return workspace.memory


MemoryDep = Annotated[Memory, Depends(_memory)]
Limit = Annotated[int, Query(ge=1, le=200)]
Word = Annotated[str | None, Query(max_length=500)]


class NewEntry(Body):
    type: ShortText
    content: dict[str, Any]
    source: Source | None = Field(
        default=None, description="Default: `agent` if one is named, else `user`"
    )
    agent: Annotated[str, Field(min_length=1, max_length=100)] | None = None
    inferred_from: list[int] = []


class EntryDetails(BaseModel):
    entry: Entry
    sources: list[Entry]
    derived: list[Entry]
    jobs: list[Job]


@router.get("/memory/entries")
async def list_entries(
    memory: MemoryDep,
    type: Word = None,
    topic: Word = None,
    before: int | None = None,
    limit: Limit = 50,
) -> list[Entry]:
    """The timeline, newest first."""
    return await memory.timeline(type=type, topic=topic, before=before, limit=limit)


@router.get("/memory/search")
async def search_entries(
    memory: MemoryDep,
    q: Word = None,
    type: Word = None,
    topic: Word = None,
    limit: Limit = 20,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> list[Hit]:
    return await memory.search(q or "", type=type, topic=topic, limit=limit, offset=offset)


@router.post("/memory/entries")
async def add_entry(body: NewEntry, memory: MemoryDep) -> Entry:
    return await memory.add(**body.model_dump())


@router.get("/memory/entries/{id}")
async def get_entry(id: int, memory: MemoryDep) -> EntryDetails:
    return EntryDetails(
        entry=await memory.get(id),
        sources=await memory.sources(id),
        derived=await memory.derived(id),
        jobs=await jobs.of_user(memory, id),
    )


@router.delete("/memory/entries/{id}", status_code=204)
async def forget_entry(id: int, memory: MemoryDep) -> None:
    """What was inferred from it goes too."""
    await memory.forget(id)


@router.post("/memory/entries/{id}/retry", status_code=204)
async def retry_agents(id: int, memory: MemoryDep) -> None:
    await jobs.retry(memory, id)


@router.get("/memory/jobs")
async def list_jobs(memory: MemoryDep) -> list[Job]:
    """Those that are waiting, and those that failed."""
    return await jobs.of_user(memory)


@router.get("/memory/topics")
async def list_topics(memory: MemoryDep) -> list[str]:
    return await memory.store.topics()


@router.get("/memory/types")
async def list_types(memory: MemoryDep) -> list[dict[str, Any]]:
    return list((await memory.store.definitions()).types.values())


@router.get("/memory/types/{name}")
async def get_type(name: str, memory: MemoryDep) -> dict[str, Any]:
    for schema in await list_types(memory):
        if name in (schema["$id"], short(schema["$id"])):
            return schema
    raise NotFoundError("There is no such type.")


@router.get("/memory/agents")
async def list_agents(memory: MemoryDep) -> list[Agent]:
    return list((await memory.store.definitions()).agents.values())


@router.post("/memory/definitions")
async def define(body: dict[str, Any], memory: MemoryDep, workspace: WorkspaceDep) -> str:
    """Add a type, given its JSON Schema, or an agent."""
    if "on" in body:
        await workspace.plugins.check_may_add()
    # An agent may read the web even where `web` is not loaded.
    [web] = load_manifests(["web"], workspace.config.limits)
    return await memory.define(body, [web.manifest, *(await workspace.plugins.current()).manifests])


@router.delete("/memory/agents/{name}", status_code=204)
async def remove_agent(name: str, memory: MemoryDep) -> None:
    await memory.store.remove_agent(name)


@router.get(
    "/memory/events",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {}}}},
)
async def follow_entries(
    memory: MemoryDep,
    turns: TurnsDep,
    type: Word = None,
    after: Annotated[int | None, Query(description="Default: from now on")] = None,
    last_event_id: Annotated[int | None, Header()] = None,
    follow: Annotated[bool, Query(description="False ends it at the last entry")] = True,
) -> StreamingResponse:
    """Server-sent events, each an `entry` with its id."""
    start = next((n for n in (last_event_id, after) if n is not None), None)
    start = await memory.store.last() if start is None else start
    await memory.store.after(start, type, 0)  # An unknown type is refused before the stream begins.

    async def events(last: int) -> AsyncIterator[str]:
        while not turns.is_closing and ((found := await memory.store.after(last, type)) or follow):
            lines = (f"id: {e.id}\nevent: entry\ndata: {portable.as_json(e)}\n\n" for e in found)
            yield "".join(lines) or ":\n\n"
            last = found[-1].id if found else last
            await asyncio.sleep(0 if found else 0.5)

    return StreamingResponse(
        events(start), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"}
    )


@router.get(
    "/memory/export",
    response_class=StreamingResponse,
    responses={200: {"content": {"application/jsonl": {}}}},
)
async def export_memory(memory: MemoryDep) -> StreamingResponse:
    headers = {"Content-Disposition": 'attachment; filename="memory.jsonl"'}
    return StreamingResponse(
        portable.export(memory), media_type="application/jsonl", headers=headers
    )


@router.post("/memory/import", openapi_extra={"requestBody": BYTES})
async def import_memory(
    request: Request, memory: MemoryDep, workspace: WorkspaceDep
) -> portable.ImportCounts:
    try:
        await workspace.plugins.check_may_add()
        may_add = True
    except ForbiddenError:
        may_add = False
    return await portable.import_(memory, await request.body(), "The file", may_add_agents=may_add)


@router.get("/reminders")
async def list_reminders(workspace: WorkspaceDep, zone: Word = None) -> list[Task]:
    """All open to-dos whose time has come, oldest first."""
    now = datetime.now(time_zone(zone) if zone else tzlocal.get_localzone())
    return (await Tasks(workspace.memory).page("reached", now, limit=None))[0]


@router.post("/reminders/{id}/done", status_code=204)
async def complete_reminder(id: int, workspace: WorkspaceDep) -> None:
    if not await Tasks(workspace.memory).complete(id):
        raise NotFoundError("There is no such to-do.")


@router.delete("/reminders/{id}/done", status_code=204)
async def reopen_reminder(id: int, workspace: WorkspaceDep) -> None:
    if not await Tasks(workspace.memory).complete(id, done=False):
        raise NotFoundError("There is no such to-do.")
