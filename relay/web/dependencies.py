"""What the routes have in common."""

import logging
from typing import Annotated

from fastapi import Depends, Request
from pydantic import BaseModel
from starlette.types import Scope

from relay.service.tenants import Tenant
from relay.service.turns.runner import TurnRunner
from relay.service.workspace import Workspace
from relay.web.identity import page_of

_NO_LIFESPAN = (
    "Starlette runs no lifespan for a mounted app, so the relay will not finish cut-off turns or "
    "close its connections. Enter `app.router.lifespan_context(app)` in the host's own lifespan."
)


def tenant_of(scope: Scope) -> Tenant:
    """The door has put the user there."""
    state = scope["app"].state
    if not state.started:
        state.started = True
        logging.getLogger("relay").warning(_NO_LIFESPAN)
    tenant: Tenant = state.tenants[scope["relay.visitor"].user]
    tenant.workspace.grants.page = page_of(Request(scope))
    return tenant


async def _workspace(request: Request) -> Workspace:
    return tenant_of(request.scope).workspace


async def _turns(request: Request) -> TurnRunner:
    return tenant_of(request.scope).turns


WorkspaceDep = Annotated[Workspace, Depends(_workspace)]
TurnsDep = Annotated[TurnRunner, Depends(_turns)]


class Problem(BaseModel):
    error: str
