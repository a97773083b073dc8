"""Routes for conversations and their turns."""

from dataclasses import replace
from typing import Annotated, Any, Literal

import tzlocal
from fastapi import APIRouter, Header, Query, Response
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel, Field

from relay.assets import Asset, with_handles
from relay.assistant.assistant import Input
from relay.conversation.conversation import Conversation, Turn
from relay.conversation.messages import Approval, Decision, StopReason, UserMessage
from relay.conversation.records import as_markdown
from relay.conversation.versions import Retry
from relay.errors import ConflictError, NotFoundError, RelayError, UnavailableError
from relay.models.chunks import Usage
from relay.service.turns.runner import TurnRunner
from relay.service.workspace import Workspace
from relay.store.conversations import StoredConversation, Summary, time_zone
from relay.text import encodable
from relay.web.bodies import Body, LongText, ShortText
from relay.web.dependencies import TurnsDep, WorkspaceDep
from relay.web.events import entry, events

router = APIRouter(tags=["conversations"])


class NewConversation(Body):
    zone: ShortText | None = Field(
        default=None, description="The user's time zone, such as Asia/Tokyo"
    )
    plugins_off: list[ShortText] = []
    assistant: ShortText | None = None
    model: ShortText | None = Field(default=None, description="A `name` from `GET /api/models`")


class ConversationEdit(Body):
    title: Annotated[ShortText, Field(pattern=r"\S", max_length=200)] | None = None
    plugins_off: list[ShortText] | None = Field(default=None, description="Replaces the whole list")
    plugins: dict[ShortText, bool] = Field(
        default={}, description="Switches these on or off, and leaves the others as they are"
    )
    model: ShortText | None = None


class TurnInput(Body):
    wait: bool = Field(default=True, description="False answers as soon as the input is stored")
    model: ShortText | None = Field(default=None, description="Switches the conversation's model")
    zone: ShortText | None = Field(
        default=None, description="The user's time zone from now on. A begun turn keeps its own."
    )


class NewMessage(TurnInput):
    text: LongText
    attachments: list[ShortText] = Field(default=[], max_length=20, description="Ids of assets")
    replaces: int | None = Field(
        default=None, ge=0, description="The `seq` of a user's message, to make a new version of it"
    )
    key: Annotated[str, Field(min_length=1, max_length=100)] | None = Field(
        default=None, description="Your own name for the message. With it, a repeat adds nothing."
    )


class VersionChoice(Body):
    seq: int = Field(default=0, ge=0, description="One of the `versions` of a user's message")


class Continuation(TurnInput):
    retry: bool = Field(default=False, description="Make a new version of the last turn")


class DecisionInput(TurnInput):
    approve: bool
    always: bool = Field(default=False, description="Also grant the approval's `grants`")
    reason: ShortText = Field(default="", description="Why it is declined, for the model to read")
    answers: dict[ShortText, Any] | None = Field(
        default=None, description="The values for the approval's `form`, which needs them to go on"
    )
    skip: list[int] = Field(
        default=[], max_length=10_000, description="Positions in `rows` to leave out, from 0"
    )
    changes: dict[ShortText, Any] | None = Field(
        default=None, description="New values by argument; for several `rows`, those by position"
    )


class TurnState(BaseModel):
    status: Literal["running", "done", "paused"] | StopReason
    text: str = ""
    approval: Approval | None = None
    reason: str | None = None
    usage: Usage | None = Field(default=None, description="Of all the replies in this turn")
    model: str | None = Field(default=None, description="The model that wrote the last reply")


class ConversationDetails(BaseModel):
    id: str
    title: str
    plugins_off: list[str]
    assistant: str | None
    model: str | None = Field(description="Null follows the server's default")
    routine: str | None = Field(description="The id of the routine whose run this is")
    running: bool
    problem: str | None = Field(default=None, description="Why the running turn has to wait")
    messages: list[dict[str, Any]] = Field(description="Each has `seq`, `kind` and `time`")


@router.post("/conversations")
async def start_conversation(
    workspace: WorkspaceDep, body: NewConversation | None = None
) -> ConversationDetails:
    body = body or NewConversation()
    zone = time_zone(body.zone) if body.zone else tzlocal.get_localzone()
    # Each of these says why not.
    await workspace.models.picked(body.model)
    if body.assistant:
        await workspace.assistant(body.assistant, model=body.model)
    model = body.model or workspace.models.lasting_name
    made = await workspace.conversations.create(
        zone, body.plugins_off, body.assistant or None, model=model
    )
    return _whole(made, running=False)


@router.get("/conversations")
async def list_conversations(
    workspace: WorkspaceDep,
    q: Annotated[str, Query(max_length=500, description="Words to search for")] = "",
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> list[Summary]:
    return await workspace.conversations.search(q, limit, offset)


@router.get("/conversations/{id}")
async def get_conversation(
    id: str,
    workspace: WorkspaceDep,
    turns: TurnsDep,
    messages: Annotated[bool, Query(description="False leaves them out")] = True,
) -> ConversationDetails:
    running = await turns.is_running(id)
    conversation = await workspace.conversations.get(id, with_messages=messages)
    return _whole(conversation, running=running, problem=turns.problem(id))


@router.patch("/conversations/{id}", status_code=204)
async def edit_conversation(id: str, body: ConversationEdit, workspace: WorkspaceDep) -> None:
    if body.model is not None:
        await workspace.models.picked(body.model)  # Or it says why not.
    await workspace.conversations.update(id, **body.model_dump(exclude_none=True))


@router.delete("/conversations/{id}", status_code=204)
async def delete_conversation(id: str, workspace: WorkspaceDep, turns: TurnsDep) -> None:
    await turns.stop(workspace, id)
    await workspace.conversations.delete(id)


@router.get("/conversations/{id}/export", responses={200: {"content": {"text/markdown": {}}}})
async def export_conversation(
    id: str, workspace: WorkspaceDep, format: Literal["md", "json"] = "md"
) -> Response:
    conversation = await workspace.conversations.get(id)
    headers = {"Content-Disposition": f'attachment; filename="chat-{conversation.id[:8]}.{format}"'}
    if format == "json":
        return JSONResponse(_whole(conversation, running=False).model_dump(), headers=headers)
    text = as_markdown(conversation.title, conversation.messages)
    return Response(text, headers=headers, media_type="text/markdown")


@router.post("/conversations/{id}/messages")
async def send_message(
    id: str, body: NewMessage, workspace: WorkspaceDep, turns: TurnsDep
) -> TurnState:
    """Run a turn. It goes on if the connection drops."""
    attachments = []
    for key in body.attachments:
        if not (asset := await workspace.assets.get(workspace.user, key)):
            raise NotFoundError("An attachment does not exist, or has expired.")
        attachments.append(asset)
    labels = tuple(asset.label for asset in attachments)
    if body.replaces is not None and "attachments" not in body.model_fields_set:
        labels = (await workspace.conversations.get(id)).log.said(body.replaces).attachments
    if not body.text.strip() and not labels:
        raise RelayError("`text` is empty.")
    if body.replaces is None and body.key is None:
        return await _turn(workspace, turns, id, body.text, body, *attachments)
    text = encodable(with_handles(body.text, attachments))
    said = UserMessage(text, "", attachments=labels, replaces=body.replaces, key=body.key)
    if body.key is None:
        return await _turn(workspace, turns, id, said, body)
    return await _turn_once(workspace, turns, id, said, body)


@router.post("/conversations/{id}/version", status_code=204)
async def show_version(
    id: str, body: VersionChoice, workspace: WorkspaceDep, turns: TurnsDep
) -> None:
    """Show another version of a turn, with the turns that followed it."""
    await turns.switch(workspace, id, body.seq)


@router.post("/conversations/{id}/continue")
async def continue_turn(
    id: str, workspace: WorkspaceDep, turns: TurnsDep, body: Continuation | None = None
) -> TurnState:
    body = body or Continuation()
    return await _turn(workspace, turns, id, Retry() if body.retry else None, body)


@router.post("/conversations/{id}/stop")
async def stop_turn(id: str, workspace: WorkspaceDep, turns: TurnsDep) -> TurnState:
    await turns.stop(workspace, id)
    return _state(Turn.last_of(await workspace.conversations.get(id)))


@router.post("/approvals/{id}")
async def decide(
    id: str, body: DecisionInput, workspace: WorkspaceDep, turns: TurnsDep
) -> TurnState:
    """Decide, and carry on. An approval works once; after that the answer is 409."""
    decision = Decision(
        id, body.approve, body.reason, body.always, body.answers, tuple(body.skip), body.changes
    )
    return await _turn(workspace, turns, await workspace.conversations.holding(id), decision, body)


@router.get(
    "/conversations/{id}/events",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {}}}},
)
async def follow_conversation(
    id: str,
    workspace: WorkspaceDep,
    turns: TurnsDep,
    after: Annotated[str, Query(description="The id of the last event that was seen")] = "",
    last_event_id: Annotated[str, Header()] = "",
    follow: Annotated[bool, Query(description="False ends it once no turn is running")] = True,
) -> StreamingResponse:
    """Server-sent events: `message`, `prose` for a reply being written, `rewind` and `state`."""
    views = turns.follow(await workspace.conversations.get(id))
    stream = events(views, last_event_id or after, follow=follow)
    return StreamingResponse(
        stream, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"}
    )


async def _turn(
    workspace: Workspace,
    turns: TurnRunner,
    key: str,
    message: Input | Retry,
    action: TurnInput,
    *files: Asset,
) -> TurnState:
    zone = time_zone(action.zone) if action.zone else None
    if action.model is not None:
        await workspace.pick_model(key, action.model)
    running = await turns.start(workspace, key, message, files, zone=zone)
    if zone:
        await workspace.conversations.update(key, zone=zone.key)
    return _state(await running.turn()) if action.wait else TurnState(status="running")


async def _turn_once(
    workspace: Workspace, turns: TurnRunner, id: str, said: UserMessage, action: TurnInput
) -> TurnState:
    """A message that the conversation has already gets the state of the turn that it began."""
    assert said.key
    conversation = await workspace.conversations.get(id, with_messages=False)
    async with conversation.receiving():
        match conversation.log.turn_of(said.key):
            case []:
                await _turn(workspace, turns, id, said, action.model_copy(update={"wait": False}))
            case [UserMessage(text=text), *_] if text != said.text:
                raise ConflictError("Another message has that `key`; give this one its own.")
    if not action.wait:
        return TurnState(status="running")
    await turns.settled(workspace, id)
    if await turns.is_running(id):
        raise UnavailableError("This server is stopping. The turn goes on; read it later.")
    await conversation.refresh()
    return _state(Turn.last_of(Conversation(messages=conversation.log.turn_of(said.key))))


def _state(turn: Turn) -> TurnState:
    approval = turn.approval
    if approval and approval.form:
        approval = replace(approval, form=replace(approval.form, state=""))
    return TurnState(
        status=turn.status,
        text=turn.text,
        approval=approval,
        reason=turn.reason,
        usage=turn.usage,
        model=turn.model,
    )


def _whole(
    conversation: StoredConversation, *, running: bool, problem: str | None = None
) -> ConversationDetails:
    return ConversationDetails(
        id=conversation.id,
        title=conversation.title,
        plugins_off=list(conversation.plugins_off),
        assistant=conversation.assistant,
        model=conversation.model,
        routine=conversation.routine,
        running=running,
        problem=problem,
        messages=[entry(conversation.log, seq) for seq in conversation.log.seqs],
    )
