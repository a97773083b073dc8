"""Routes that show how an MCP server's tools have changed, and accept that."""

from fastapi import APIRouter
from pydantic import Field

from relay.service.plugins.tool_review import ToolReview
from relay.web.bodies import Body, ShortText
from relay.web.dependencies import WorkspaceDep

router = APIRouter(tags=["plugins"])


class Acceptance(Body):
    digest: ShortText = Field(default="", description="Of the review that was shown")
    tools: list[ShortText] | None = Field(default=None, description="Null accepts every change")


@router.get("/plugins/{name}/tools")
async def review_tools(name: str, workspace: WorkspaceDep) -> ToolReview:
    """Ask the server for its tools, and compare them with those that were accepted."""
    return await workspace.tool_reviewer.review(name)


@router.post("/plugins/{name}/tools", status_code=204)
async def accept_tools(name: str, body: Acceptance, workspace: WorkspaceDep) -> None:
    """If the server has changed again since the review, the answer is 409."""
    await workspace.tool_reviewer.accept(name, body.digest, body.tools)
