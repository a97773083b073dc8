"""The backend for an assistant on another relay."""

import json
from collections.abc import AsyncGenerator
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field

from relay.approval.consent import Approve
from relay.assets import Provenance
from relay.backends.assistant import delegation
from relay.backends.assistant.inner_turn import Asker, AssistantBackend
from relay.backends.backend import Plan, Resources
from relay.backends.http.backend import HttpBackend
from relay.conversation.conversation import Conversation
from relay.conversation.messages import Decision, UserMessage
from relay.conversation.records import from_entry
from relay.conversation.turn import addressed, waiting
from relay.errors import RelayError, UnansweredError
from relay.net.exchange import Deadline, Failure
from relay.replies.output import Output
from relay.text import clipped

# Another relay answers each request within a second or so, and is then asked again.
_MOST_EXCHANGES = 1800
_MOST_MESSAGES = 2000


class RemoteDecision(BaseModel, strict=True, defer_build=True):
    approval: str
    approve: bool
    reason: str = ""
    answers: dict[str, Any] | None = None
    skip: tuple[int, ...] = Field(default=(), strict=False, max_length=10_000)


class RemoteRequest(BaseModel, defer_build=True):
    """What one relay sends to another. It may be sent any number of times under one `id`."""

    request: str = Field(min_length=1)
    id: str | None = Field(default=None, max_length=200)
    after: int = Field(default=0, ge=0, description="How many of its messages the asker has")
    steps: int | None = Field(default=None, ge=1)
    depth: int = Field(default=1, ge=1, le=100)
    zone: str | None = None
    sources: list[Provenance] = Field(default=[], max_length=1000)
    decision: RemoteDecision | None = None


class RemoteAssistantBackend(AssistantBackend):
    async def run(self, plan: Plan) -> Output:
        if plan.asker or plan.caller.delegates:
            return await super().run(plan)
        # Outside a turn there is nowhere to mirror its messages, so it is an ordinary API.
        return await HttpBackend(self.resources).run(plan)

    def follow(self, plan: Plan, asker: Asker, inner: Conversation) -> AsyncGenerator[object]:
        return _mirror(plan, inner, None if inner.trigger() else asker.approve, self.resources)


async def _mirror(
    plan: Plan, inner: Conversation, approve: Approve, resources: Resources
) -> AsyncGenerator[None]:
    """Copies the other relay's turn until it ends or pauses. Yields whenever there is more."""
    plugin, ask = plan.plugin, _ask(inner, plan.caller.trail.sources)
    for turn in range(_MOST_EXCHANGES):
        decision = delegation.decision_to_send(inner.messages)
        decided = decision and RemoteDecision(**vars(decision))
        now = ask.model_copy(update={"after": len(inner.messages), "decision": decided})
        request = replace(plan.request, body=now.model_dump_json().encode())
        deadline = Deadline.after(resources.limits.timeout)
        reply = await resources.client.send(plugin, request, deadline)
        # Only a first request that surely did nothing is a plain failure.
        refused = RelayError if len(inner.messages) == 1 and not turn else UnansweredError
        if isinstance(reply, Failure):
            raise (UnansweredError if reply.sent else refused)(reply.reason)
        text = resources.mask(reply.text or "")
        if not reply.ok:
            reason = f"{reply.status_line}: {clipped(text, 300)}"
            raise (UnansweredError if reply.status >= 500 else refused)(reason)
        try:
            answer = json.loads(text)
            new = [
                delegation.mirrored(from_entry(entry), str(ask.id), plugin.site or "")
                for entry in answer["messages"][:_MOST_MESSAGES]
            ]
            whole = [*inner.messages, *new]
            if len(whole) > _MOST_MESSAGES or not delegation.is_coherent(whole):
                raise ValueError
            is_running = answer["status"] == "running"
        except (ValueError, KeyError, TypeError, RecursionError):
            raise UnansweredError(f"{plugin.site} did not answer as a relay does.") from None
        if new:
            await inner.append(*new)
            yield
        # A policy can judge only this relay's own requests, but a plain yes approves them all.
        # It never fills in a form.
        if (asked := waiting(inner.messages)) and isinstance(approve, bool):
            given = Decision(asked.id, approve and not asked.form)
            await inner.append(addressed(given, inner.messages))
        elif asked or not is_running:
            return
    raise UnansweredError(f"{plugin.site} is still at it after {_MOST_EXCHANGES} looks.")


def _ask(inner: Conversation, sources: frozenset[Provenance]) -> RemoteRequest:
    said = inner.messages[0]
    assert isinstance(said, UserMessage) and said.relayed
    return RemoteRequest(
        request=said.text,
        id=said.relayed.id,
        steps=said.relayed.steps,
        depth=len(said.relayed.chain),
        zone=getattr(inner.zone, "key", None),
        # Its rules of approval need to know that there were results, but not from where.
        sources=[Provenance(one.plugin, "", one.private) for one in sorted(sources)],
    )
