"""Routes for a user's session, keys, standing permissions and record of approvals."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from relay.errors import ForbiddenError
from relay.models.model import name_of
from relay.names import OWNER
from relay.service.models.listing import listed_models
from relay.store.users.accounts import Key
from relay.store.users.approvals import ApprovalRecord
from relay.web.bodies import Body, ShortText
from relay.web.dependencies import InstallationDep, WorkspaceDep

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


@dataclass(frozen=True)
class KeyInfo(Key):
    is_in_use: bool
    """This request's session was opened with it."""
    is_only_way_in: bool


class PrivateHosts(BaseModel):
    hosts: list[str] = Field(description="Each as HOST:PORT")
    may_change: bool


class PrivateHostChange(Body):
    address: ShortText = Field(description="A URL, or HOST:PORT")
    allow: bool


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
async def list_keys(
    request: Request, workspace: WorkspaceDep, installation: InstallationDep
) -> list[KeyInfo]:
    keys = await installation.accounts.keys(workspace.user)
    account = await installation.accounts.get(workspace.user)
    # The owner has no account, and always has the server's own key.
    needs_key = account is not None and not (account.identity and installation.config.oidc)
    in_use = request.scope["relay.visitor"].key
    return [
        KeyInfo(
            **vars(key), is_in_use=key.id == in_use, is_only_way_in=needs_key and len(keys) == 1
        )
        for key in keys
    ]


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


@router.get("/private-hosts")
async def list_private_hosts(workspace: WorkspaceDep) -> PrivateHosts:
    """The private addresses that the owner's added plugins may reach. Only the owner sees them."""
    rights = (await workspace.plugins.current()).rights
    return PrivateHosts(hosts=sorted(rights.private_hosts), may_change=workspace.user == OWNER)


@router.patch("/private-hosts", status_code=204)
async def change_private_host(body: PrivateHostChange, workspace: WorkspaceDep) -> None:
    await workspace.plugins.set_private_host(body.address, is_allowed=body.allow)


@router.get("/approvals")
async def list_approvals(
    workspace: WorkspaceDep,
    installation: InstallationDep,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> list[ApprovalRecord]:
    """The requests that you approved, newest first."""
    return await installation.approvals.newest(workspace.user, limit, offset)
