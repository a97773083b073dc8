"""The hosted repository, in the layout of a folder."""

from fastapi import APIRouter, Request, Response

from relay.calls.call import OWNER
from relay.errors import ForbiddenError, RelayError
from relay.registry import publishing
from relay.registry.index import INDEX, Index, Publication
from relay.web.dependencies import WorkspaceDep

# Its layout is its description.
router = APIRouter(include_in_schema=False)


@router.get(f"/{INDEX}")
async def get_index(workspace: WorkspaceDep) -> Index:
    return Index(entries=await workspace.installation.repository.listings())


@router.get("/{path:path}")
async def get_file(path: str, workspace: WorkspaceDep) -> Response:
    data = await workspace.installation.repository.fetch(path)
    return Response(data, media_type="application/json")


@router.put("/{path:path}", status_code=201)
async def put_file(path: str, request: Request, workspace: WorkspaceDep) -> Publication:
    group = "".join(path.split("/")[1:2])
    account = await workspace.installation.accounts.get(workspace.user)
    granted = (account and account.groups) or []
    if workspace.user != OWNER and not publishing.may_publish(group, granted):
        advice = f"The owner grants it with: relay user set {workspace.user} --groups GROUP"
        raise ForbiddenError(f"That group is not yours. {advice}")
    data = await request.body()
    listing = await publishing.checked(data, "The file", workspace.config.limits)
    if listing.path != path:
        raise RelayError(f"This file belongs at {listing.path}.")
    await workspace.installation.repository.publish(listing, data, workspace.user)
    return listing
