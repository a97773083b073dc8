"""Routes for files."""

import asyncio
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response

from relay.assets import Label
from relay.documents.table import ResultTable
from relay.errors import NotFoundError
from relay.replies.lists import whole_table
from relay.web.dependencies import WorkspaceDep

router = APIRouter(tags=["assets"])

# Only these are shown in place: SVG and HTML can hold scripts.
_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/avif")
BYTES = {
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
}


@router.post("/assets", openapi_extra={"requestBody": BYTES})
async def upload_asset(
    name: Annotated[str, Query(min_length=1, max_length=1000)],
    request: Request,
    workspace: WorkspaceDep,
) -> Label:
    """The body is the file's content."""
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()[:100]
    relay = await workspace.relay()
    return (await relay.attach(await request.body(), name, media_type, user=workspace.user)).label


@router.get("/assets/{id}", response_class=Response, responses={200: {"content": {"*/*": {}}}})
async def download_asset(id: str, workspace: WorkspaceDep) -> Response:
    if not (asset := await workspace.assets.get(workspace.user, id)):
        raise NotFoundError("There is no such asset; it may have expired.")
    is_image = asset.content_type in _IMAGES
    name = quote(asset.name, safe="", errors="replace")
    headers = {
        "Content-Disposition": f"{'inline' if is_image else 'attachment'}; filename*=UTF-8''{name}",
        "Content-Security-Policy": "sandbox; default-src 'none'",
    }
    media_type = asset.content_type if is_image else "application/octet-stream"
    return Response(asset.data, headers=headers, media_type=media_type)


@router.get("/assets/{id}/table")
async def asset_table(id: str, workspace: WorkspaceDep) -> ResultTable:
    """Every row of an outcome's `table`."""
    asset = await workspace.assets.get(workspace.user, id)
    if not asset or not (table := await asyncio.to_thread(whole_table, asset)):
        raise NotFoundError("There is no such table; it may have expired.")
    return table
