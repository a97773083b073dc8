"""Answers another relay that asks one of this one's assistants."""

import asyncio
import hashlib
from contextlib import suppress
from typing import Any

import tzlocal

from relay.assets import Provenance
from relay.backends.assistant import delegation
from relay.backends.assistant.remote import RemoteRequest
from relay.conversation.conversation import Turn
from relay.conversation.messages import Allowance, Decision, UserMessage
from relay.conversation.records import shown_entry
from relay.errors import ConflictError, NotFoundError, RelayError
from relay.manifest.assistant import AssistantManifest
from relay.service.turns.runner import TurnRunner
from relay.service.workspace import Workspace
from relay.store.conversations import time_zone
from relay.text import encodable

_WAIT_SECONDS = 1


async def offered(workspace: Workspace, name: str) -> AssistantManifest:
    for one in (await workspace.plugins.current()).assistants:
        if one.name == name and one.as_plugin:
            return one
    raise NotFoundError("There is no such assistant with `asPlugin`.")


async def answer(
    workspace: Workspace, turns: TurnRunner, name: str, ask: RemoteRequest, page: str
) -> tuple[str, str, list[dict[str, Any]]]:
    declared, limits = await offered(workspace, name), workspace.config.limits
    if ask.depth > limits.nesting:
        raise RelayError(f"Assistants may be nested {limits.nesting} deep (limit `nesting`).")
    zone = time_zone(ask.zone) if ask.zone else tzlocal.get_localzone()
    # From the user too, so that no id can name another's conversation.
    key = ask.id and hashlib.sha256(ascii((workspace.user, name, ask.id)).encode()).hexdigest()[:32]
    await workspace.models.refresh()
    model = workspace.models.lasting_name
    conversation = await workspace.conversations.create(zone, (), declared.name, key, model)
    # A conflict means that this very request has come before.
    with suppress(ConflictError):
        if not conversation.messages and not ask.after > 1:
            await turns.start(workspace, conversation.id, _said(ask, limits.steps))
        elif ask.decision:
            await turns.start(workspace, conversation.id, Decision(**ask.decision.model_dump()))
    with suppress(TimeoutError):
        await asyncio.wait_for(
            turns.settled(workspace, conversation.id), _WAIT_SECONDS if ask.id else None
        )
    is_running = await turns.is_running(conversation.id)
    await conversation.refresh()
    if not (messages := conversation.messages) and not is_running:
        raise NotFoundError("The conversation of this request was deleted.")
    turn = Turn.last_of(conversation)
    text = delegation.report(messages)[1] if messages else ""
    if turn.approval:
        needed = "answer" if turn.approval.form else "approval"
        text = f"It is waiting for the user's {needed} at {page}/#{conversation.id}"
    status = "running" if is_running else turn.status
    return status, text, [shown_entry(message) for message in messages[ask.after :]]


def _said(ask: RemoteRequest, steps: int) -> UserMessage:
    # Without an `id` the asker is some other program, and anything may lie behind its words.
    given = ask.sources if ask.id else [Provenance("the asker", "", False)]
    sources = (Provenance(encodable(one.plugin)[:128], "", one.private) for one in given)
    relayed = Allowance(ask.steps or steps, ("",) * ask.depth, sources=tuple(sources))
    return UserMessage(encodable(ask.request), "", relayed=relayed)
