"""Routes for a manifest that has not been added."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from relay.authoring.files import starter
from relay.core.calls import Status
from relay.core.errors import ConflictError
from relay.openapi.layout import dumps
from relay.web.plugins import Source
from relay.web.shared import Body, Line, Space, Text
from relay.workspace.review import Review, review

router = APIRouter(tags=["drafts"])


class Draft(Body):
    text: Text = Field(default="", description="A manifest or an OpenAPI document")
    url: Line = Field(default="", description="Or its address")
    name: Line = ""
    api_url: Line = ""


class Trial(Body):
    manifest: Text
    call: Text
    approve: Line = Field(default="", description="The `ticket` of the request that was shown")


class Tried(BaseModel):
    status: Status
    text: str
    request: str | None
    ticket: str | None


@router.get("/drafts/starter")
async def get_starter() -> Source:
    return Source(manifest=dumps(starter("my-plugin", "https://api.example.com")))


@router.post("/drafts/review")
async def review_draft(body: Draft, workspace: Space) -> Review:
    """Its faults, or where it would connect and what it could change. Nothing is stored."""
    return await review(workspace, body.text, body.url.strip(), body.name, body.api_url.strip())


@router.post("/drafts/call")
async def try_draft(body: Trial, workspace: Space) -> Tried:
    """A write is `pending` until the call is sent again with its ticket, which works once."""
    calls, waiting = workspace.confirming(await workspace.draft_relay(body.manifest)), None
    if not body.approve:
        result, waiting = await calls.first(body.call)
    elif ticket := await workspace.tickets.redeem(body.approve):
        result = await calls.confirmed(body.call, ticket)
    else:
        raise ConflictError("That approval was used already, or has expired.")
    return Tried(
        status=result.status,
        text=result.text,
        request=str(result.request) if result.request else None,
        ticket=await workspace.tickets.issue(waiting) if waiting else None,
    )
