"""Routes by which another relay uses an assistant as a plugin."""

from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from relay.backends.assistant.remote import RemoteRequest
from relay.loader.assistant_file import ask_command
from relay.protocols import assistants
from relay.web.dependencies import TurnsDep, WorkspaceDep
from relay.web.identity import page_of

router = APIRouter(tags=["assistants"])


class RemoteAnswer(BaseModel):
    status: str = Field(description="`running`, or as for a turn")
    text: str
    messages: list[dict[str, Any]] = Field(description="Those from position `after` on")


@router.get("/assistants/{name}/manifest")
async def get_assistant_manifest(
    name: str, request: Request, workspace: WorkspaceDep
) -> dict[str, Any]:
    """Load it on the other relay, with a key for this one as its token."""
    declared = await assistants.offered(workspace, name)
    examples = [example.ask for example in declared.commands[0].examples]
    command = ask_command(declared.name, f"/assistants/{declared.name}/ask", examples)
    return {
        "name": declared.name,
        "description": declared.description,
        "apiURL": f"{page_of(request)}/api",
        "auth": {"type": "bearer"},
        "assistant": True,
        "commands": [
            {
                **command,
                "response": {
                    "select": "text",
                    "failed": "status != 'done'",
                    "error": "text || error",
                },
            }
        ],
    }


@router.post("/assistants/{name}/ask")
async def ask_assistant(
    name: str, body: RemoteRequest, request: Request, workspace: WorkspaceDep, turns: TurnsDep
) -> RemoteAnswer:
    """With an `id` it answers within a second, and is sent again while the status is `running`."""
    status, text, messages = await assistants.answer(workspace, turns, name, body, page_of(request))
    return RemoteAnswer(status=status, text=text, messages=messages)
