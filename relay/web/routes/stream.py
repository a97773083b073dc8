"""One stream for all that a browser follows, as it opens only six connections to a server."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from relay.errors import NotFoundError
from relay.service.notices import Notices
from relay.service.turns.runner import TurnRunner
from relay.service.workspace import Workspace
from relay.web.dependencies import InstallationDep, WorkspaceDep
from relay.web.events import KEEP_ALIVE, StreamCursor, StreamEvent

router = APIRouter(tags=["events"])


@router.get(
    "/events",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {}}}},
)
async def follow_everything(
    workspace: WorkspaceDep,
    installation: InstallationDep,
    conversation: Annotated[
        list[str] | None, Query(max_length=100, description="`ID`, or `ID@CURSOR` to resume")
    ] = None,
    follow: Annotated[bool, Query(description="False ends it after the present state")] = True,
) -> StreamingResponse:
    """Server-sent events: `changed`, with a stamp for each topic, and `conversation`."""
    sources = [_changes(installation.notices, workspace.user)]
    for index, wanted in enumerate(conversation or ()):
        sources.append(_conversation(workspace, installation.turns, index, wanted))
    if not follow:
        sources = [_first(source) for source in sources]
    return StreamingResponse(
        _merged(sources), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"}
    )


async def _changes(notices: Notices, user: str) -> AsyncGenerator[str]:
    told = None
    async with aclosing(notices.follow(user)) as news:
        async for stamps in news:
            if stamps and stamps != told:
                told = stamps
                yield str(StreamEvent("changed", {"user": user, "stamps": stamps}))
            else:
                yield KEEP_ALIVE


async def _conversation(
    workspace: Workspace, turns: TurnRunner, index: int, wanted: str
) -> AsyncGenerator[str]:
    key, _, after = wanted.partition("@")
    try:
        conversation = await workspace.conversations.get(key)
    except NotFoundError:
        return  # One tab's deleted chat must not end the stream of the others.
    cursor = StreamCursor(after)
    async with aclosing(turns.follow(conversation)) as views:
        async for view in views:
            if news := [(event.name, event.data) for event in cursor.advance(view)]:
                data = {"index": index, "cursor": str(cursor), "events": news}
                yield str(StreamEvent("conversation", data))


async def _first(source: AsyncGenerator[str]) -> AsyncGenerator[str]:
    async with aclosing(source):
        yield await anext(source, "")


async def _merged(sources: list[AsyncGenerator[str]]) -> AsyncIterator[str]:
    """A source is read only one event ahead, so a slow client still skips to the latest view."""
    reading = {asyncio.ensure_future(anext(source, "")): source for source in sources}
    try:
        while reading:
            done, _ = await asyncio.wait(reading, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                source = reading.pop(task)
                if task.result():
                    reading[asyncio.ensure_future(anext(source, ""))] = source
            yield "".join(task.result() for task in done)
    finally:
        for task in reading:
            task.cancel()
