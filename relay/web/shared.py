"""What the routes have in common."""

import logging
from typing import Annotated

from fastapi import Depends, Request
from pydantic import BaseModel, ConfigDict, StringConstraints
from starlette.types import Scope

from relay.web.identity import page_of
from relay.workspace.tenants import Tenant
from relay.workspace.turns import Turns
from relay.workspace.workspace import Workspace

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


async def _turns(request: Request) -> Turns:
    return tenant_of(request.scope).turns


Space = Annotated[Workspace, Depends(_workspace)]
Runner = Annotated[Turns, Depends(_turns)]
# A constraint also makes pydantic refuse text that is not valid Unicode.
Text = Annotated[str, StringConstraints(min_length=0)]
Line = Annotated[str, StringConstraints(max_length=4000)]


class Body(BaseModel):
    """Strict, since "false" must never be taken for an approval."""

    model_config = ConfigDict(extra="forbid", strict=True)


class Problem(BaseModel):
    error: str
