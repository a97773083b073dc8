"""What a route can ask for: the installation, its user's workspace, and the running turns."""

import logging
from typing import Annotated

from fastapi import Depends, Request

from relay.service.installation import Installation
from relay.service.plugins.tool_review import NoticedChanges
from relay.service.turns.runner import TurnRunner
from relay.service.workspace import Workspace
from relay.web.identity import page_of

_NO_LIFESPAN = (
    "Starlette runs no lifespan for a mounted app, so the relay will not finish cut-off turns or "
    "close its connections. Enter `app.router.lifespan_context(app)` in the host's own lifespan."
)


def installation_of(request: Request) -> Installation:
    installation: Installation = request.app.state.installation
    return installation


def workspace_of(request: Request) -> Workspace:
    """The middleware has put the user in the request's scope."""
    state = request.app.state
    if not state.started:
        state.started = True
        logging.getLogger("relay").warning(_NO_LIFESPAN)
    workspace = installation_of(request).workspace(request.scope["relay.visitor"].user)
    workspace.grants.page = page_of(request)
    return workspace


# Async, or FastAPI would call each in a thread.
async def _installation(request: Request) -> Installation:
    return installation_of(request)


async def _workspace(request: Request) -> Workspace:
    return workspace_of(request)


async def _turns(request: Request) -> TurnRunner:
    return installation_of(request).turns


async def _changes(request: Request) -> NoticedChanges:
    return installation_of(request).tool_changes


ChangesDep = Annotated[NoticedChanges, Depends(_changes)]
InstallationDep = Annotated[Installation, Depends(_installation)]
WorkspaceDep = Annotated[Workspace, Depends(_workspace)]
TurnsDep = Annotated[TurnRunner, Depends(_turns)]
