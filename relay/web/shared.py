"""What the routes have in common."""

from typing import Annotated

from fastapi import Depends, Request
from pydantic import BaseModel, ConfigDict, StringConstraints

from relay.workspace.turns import Turns
from relay.workspace.workspace import Workspace


async def _workspace(request: Request) -> Workspace:
    workspace: Workspace = request.app.state.workspace
    return workspace


async def _turns(request: Request) -> Turns:
    turns: Turns = request.app.state.turns
    return turns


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
