"""Routes for sign-ins that go through another site: to this server by OIDC, and to a plugin."""

import secrets
from typing import TYPE_CHECKING

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel

from relay.errors import NotFoundError, RelayError
from relay.service import sign_in
from relay.store.users.sessions import FLOW_SECONDS, Visitor
from relay.web.dependencies import WorkspaceDep, installation_of
from relay.web.identity import cookie_name, is_secure, page_of

if TYPE_CHECKING:
    from relay.web.oidc import Provider

router = APIRouter(tags=["plugins"])
# A browser is sent here by another site, so it comes without its session.
returns = APIRouter(include_in_schema=False)

# Short, so that someone whom the provider has locked out is soon locked out here too.
_OIDC_SECONDS = 12 * 3600


class Link(BaseModel):
    url: str


@router.post("/plugins/{name}/connection")
async def connect(name: str, request: Request, response: Response, workspace: WorkspaceDep) -> Link:
    """Begin an OAuth2 sign-in. It can only be finished in the browser that gets this cookie."""
    url, flow = await sign_in.begin(workspace, name, page_of(request))
    await _begin(request, response, workspace.user, flow)
    return Link(url=url)


@router.delete("/plugins/{name}/connection", status_code=204)
async def disconnect(name: str, workspace: WorkspaceDep) -> None:
    await sign_in.disconnect(workspace, name)


@returns.get(f"/{sign_in.CALLBACK}/{{name}}")
async def connected(name: str, request: Request) -> Response:
    user, flow = await _end(request, name)
    await sign_in.finish(installation_of(request).workspace(user), flow, request.query_params)
    return RedirectResponse(f"{page_of(request)}/#connect={name}", 303)


@returns.get("/oidc/start")
async def start_oidc(request: Request) -> Response:
    url, flow = await _provider(request).begin(f"{page_of(request)}/oidc/callback")
    response = RedirectResponse(url, 303)
    await _begin(request, response, "", flow)
    return response


@returns.get("/oidc/callback")
async def finish_oidc(request: Request) -> Response:
    _, flow = await _end(request, None)
    identity, name = await _provider(request).finish(flow, request.query_params)
    user = await installation_of(request).accounts.known_as(identity, name)
    response = RedirectResponse(f"{page_of(request)}/", 303)
    await request.app.state.identities.sign_in(request, response, Visitor(user), _OIDC_SECONDS)
    return response


async def _begin(request: Request, response: Response, user: str, flow: dict[str, str]) -> None:
    """The cookie ties it to this browser, so nobody can have another person finish theirs."""
    token = secrets.token_urlsafe()
    await installation_of(request).sessions.begin_flow(token + flow["state"], user, flow)
    response.set_cookie(
        cookie_name(request, "flow"),
        token,
        max_age=FLOW_SECONDS,
        secure=is_secure(request),
        httponly=True,
        samesite="lax",
    )


async def _end(request: Request, plugin: str | None) -> tuple[str, dict[str, str]]:
    token = request.cookies.get(cookie_name(request, "flow"), "")
    state = request.query_params.get("state", "")
    found = await installation_of(request).sessions.end_flow(token + state)
    if not found or found[1].get("plugin") != plugin:
        raise RelayError("This sign-in has expired, or began in another browser; start again.")
    return found


def _provider(request: Request) -> "Provider":
    provider: Provider | None = request.app.state.oidc
    if not provider:
        raise NotFoundError("This server has no OIDC provider; sign in with a key.")
    return provider
