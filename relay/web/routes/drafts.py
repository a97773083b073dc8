"""Routes for a manifest that has not been added."""

import json
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from relay.authoring.files import starter
from relay.authoring.formatting import dumps
from relay.calls.result import Status
from relay.errors import ConflictError
from relay.files import bundled_folder
from relay.service.plugin_review import Destination, Review, document_destination, review
from relay.web.bodies import Body, LongText, ShortText
from relay.web.dependencies import WorkspaceDep
from relay.web.routes.plugins import ManifestText

router = APIRouter(tags=["drafts"])


class ManifestDraft(Body):
    text: LongText = Field(default="", description="A manifest, or anything that can be imported")
    url: ShortText = Field(default="", description="Or its address, or an MCP server's")
    name: ShortText = ""
    api_url: ShortText = ""
    edits: ShortText = Field(default="", description="The plugin that the manifest is an edit of")


class DocumentAddress(Body):
    url: ShortText


class DraftCall(Body):
    manifest: LongText
    call: LongText
    approve: ShortText = Field(default="", description="The `ticket` of the request that was shown")
    edits: ShortText = ""
    settings: dict[ShortText, ShortText] = {}
    secrets: dict[ShortText, LongText] = Field(default={}, description="Used for this call only")


class DraftResult(BaseModel):
    status: Status
    text: str
    request: str | None
    ticket: str | None


@router.get("/drafts/starter")
async def get_starter() -> ManifestText:
    return ManifestText(manifest=dumps(starter("my-plugin", "https://api.example.com")))


@router.get("/drafts/schemas")
async def get_schemas() -> dict[str, Any]:
    """The JSON Schemas of a `manifest` and of an `assistant`."""
    return {
        kind: json.loads((bundled_folder("schemas") / f"{kind}.schema.json").read_bytes())
        for kind in ("manifest", "assistant")
    }


@router.post("/drafts/review")
async def review_draft(body: ManifestDraft, workspace: WorkspaceDep) -> Review:
    """Its faults, or where it would connect and what it could change. Nothing is stored."""
    return await review(
        workspace, body.text, body.url.strip(), body.name, body.api_url.strip(), body.edits
    )


@router.post("/drafts/destination")
async def locate_document(body: DocumentAddress, workspace: WorkspaceDep) -> list[Destination]:
    """Whether a review may fetch this address. Nothing is sent."""
    return await document_destination(workspace, body.url.strip())


@router.post("/drafts/call")
async def try_draft(body: DraftCall, workspace: WorkspaceDep) -> DraftResult:
    """A write is `pending` until the call is sent again with its ticket, which works once."""
    relay = await workspace.draft_relay(body.manifest, body.edits, body.settings, body.secrets)
    calls, waiting = workspace.ticketed(relay), None
    if not body.approve:
        result, waiting = await calls.first(body.call)
    elif ticket := await workspace.tickets.redeem(body.approve):
        result, _ = await calls.confirmed(body.call, ticket)
    else:
        raise ConflictError("That approval was used already, or has expired.")
    return DraftResult(
        status=result.status,
        text=result.text,
        request=str(result.request) if result.request else None,
        ticket=await workspace.tickets.issue(waiting) if waiting else None,
    )
