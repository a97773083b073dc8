"""Routes for a user's session, keys, standing permissions and record of approvals."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from relay.errors import ForbiddenError
from relay.models.model import name_of
from relay.service.models.listing import listed_models
from relay.store.users.accounts import Key
from relay.store.users.approvals import ApprovalRecord
from relay.web.dependencies import InstallationDep, WorkspaceDep
from relay.web.routes.bodies import Body

router = APIRouter(tags=["account"])


class Session(BaseModel):
    model: str
    model_is_small: bool
    user: str
    has_keys: bool = Field(description="False where the host application signs users in")


class StandingPermission(BaseModel):
    id: str
    text: str
    destination: str


class KeyRequest(Body):
    label: str = Field(default="", max_length=100)


class NewKey(BaseModel):
    id: str
    key: str = Field(description="Shown this once")


@router.post("/session", status_code=204)
async def sign_in(request: Request, response: Response) -> None:
    """Trade a key for a cookie that the page's scripts cannot read."""
    # A session cannot prolong itself.
    if "authorization" in request.headers and request.scope["relay.visitor"].key:
        await request.app.state.identities.sign_in(
            request, response, request.scope["relay.visitor"]
        )


@router.get("/session")
async def get_session(workspace: WorkspaceDep) -> Session:
    usual = (await listed_models(workspace.models))[0]
    name = usual.label if usual.problem else name_of(workspace.models.usual) or "model"
    return Session(
        model=name.rpartition("/")[2],
        model_is_small=usual.is_built_in,
        user=workspace.user,
        has_keys=not workspace.host.authenticates,
    )


@router.delete("/session", status_code=204)
async def sign_out(request: Request, response: Response) -> None:
    await request.app.state.identities.sign_out(request, response)


@router.get("/keys")
async def list_keys(workspace: WorkspaceDep, installation: InstallationDep) -> list[Key]:
    return await installation.accounts.keys(workspace.user)


@router.post("/keys")
async def make_key(
    body: KeyRequest, workspace: WorkspaceDep, installation: InstallationDep
) -> NewKey:
    if workspace.host.authenticates:
        raise ForbiddenError("This server takes no keys; its host signs you in.")
    key, secret = await installation.accounts.issue(workspace.user, body.label)
    return NewKey(id=key.id, key=secret)


@router.delete("/keys/{id}", status_code=204)
async def revoke_key(id: str, workspace: WorkspaceDep, installation: InstallationDep) -> None:
    await installation.accounts.revoke(id, workspace.user)


@router.get("/permissions")
async def list_permissions(workspace: WorkspaceDep) -> list[StandingPermission]:
    held = await workspace.permissions.all()
    return [
        StandingPermission(id=key, text=str(p), destination=p.destination)
        for key, p in held.items()
    ]


@router.delete("/permissions/{id}", status_code=204)
async def withdraw_permission(id: str, workspace: WorkspaceDep) -> None:
    await workspace.permissions.withdraw(id)


@router.get("/approvals")
async def list_approvals(
    workspace: WorkspaceDep,
    installation: InstallationDep,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> list[ApprovalRecord]:
    """The requests that you approved, newest first."""
    return await installation.approvals.newest(workspace.user, limit, offset)
