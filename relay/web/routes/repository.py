"""The hosted repository, in the layout of a folder."""

from fastapi import APIRouter, Request, Response

from relay.errors import ForbiddenError, RelayError
from relay.names import OWNER
from relay.registry import publishing
from relay.registry.index import INDEX, Index, Publication
from relay.web.dependencies import InstallationDep, WorkspaceDep

# Its layout is its description.
router = APIRouter(include_in_schema=False)


@router.get(f"/{INDEX}")
async def get_index(installation: InstallationDep) -> Index:
    return Index(entries=await installation.repositories.hosted.listings())


@router.get("/{path:path}")
async def get_file(path: str, installation: InstallationDep) -> Response:
    data = await installation.repositories.hosted.fetch(path)
    return Response(data, media_type="application/json")


@router.put("/{path:path}", status_code=201)
async def put_file(
    path: str, request: Request, workspace: WorkspaceDep, installation: InstallationDep
) -> Publication:
    group = "".join(path.split("/")[1:2])
    account = await installation.accounts.get(workspace.user)
    granted = (account and account.groups) or []
    if workspace.user != OWNER and not publishing.may_publish(group, granted):
        advice = f"The owner grants it with: relay user set {workspace.user} --groups GROUP"
        raise ForbiddenError(f"That group is not yours. {advice}")
    data = await request.body()
    listing = await publishing.checked(data, "The file", workspace.config.limits)
    if listing.path != path:
        raise RelayError(f"This file belongs at {listing.path}.")
    await installation.repositories.hosted.publish(listing, data, workspace.user)
    return listing
