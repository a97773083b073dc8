"""A turn within a turn: the conversation of an assistant that another one has asked.

Its messages are stored in the asker's list. So one pause, one stream and one recovery serve both.
"""

import uuid
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass, replace

from relay.approval.consent import Approve
from relay.approval.gate import outcome_of
from relay.backends.assistant import delegation
from relay.backends.assistant.remote import UnansweredError, follow_remote
from relay.calls.call import Call, Caller
from relay.calls.request import Permission
from relay.calls.result import Result
from relay.conversation.conversation import Conversation
from relay.conversation.messages import Message, ModelMessage, Nested, Outcome, Stop, UserMessage
from relay.conversation.turn import since, steps_of, waiting
from relay.errors import ConflictError, RelayError, UnavailableError
from relay.manifest.assistant import AssistantManifest
from relay.models.chunks import Usage
from relay.relay import Relay
from relay.replies.output import Output


@dataclass(kw_only=True)
class InnerConversation(Conversation):
    outer: Conversation
    index: int

    @classmethod
    def of(cls, outer: Conversation, index: int) -> "InnerConversation":
        inner = cls(user=outer.user, zone=outer.zone, id=outer.id, outer=outer, index=index)
        inner._catch_up()
        return inner

    async def append(self, *messages: Message) -> None:
        try:
            await self.outer.append(*(Nested(self.index, one, time=one.time) for one in messages))
        finally:
            self._catch_up()

    async def permissions(self) -> set[Permission]:
        return await self.outer.permissions()

    def _catch_up(self) -> None:
        [step] = steps_of(since(self.outer.messages, ModelMessage))
        self.messages += step.inner.get(self.index, [])[len(self.messages) :]


def outermost(conversation: Conversation) -> Conversation:
    return (
        outermost(conversation.outer)
        if isinstance(conversation, InnerConversation)
        else conversation
    )


def opened(outcome: Outcome, conversation: Conversation, relay: Relay, asker: str) -> Message:
    """A call to an assistant that was let through does not end there: it opens a turn."""
    manifest = relay._catalog.plugin(outcome.call.plugin)
    if not manifest or not manifest.assistant or outcome.status != "ok":
        return outcome
    messages, limits = conversation.messages, relay.limits
    own = delegation.allowance_of(messages, asker, limits)
    if isinstance(left := delegation.passed_on(own, messages, manifest.name, limits), str):
        return replace(outcome, status="failed", text=left, request=None)
    text, relayed = str(outcome.call.arguments["request"]), replace(left, id=uuid.uuid4().hex)
    return Nested(outcome.index, UserMessage(text, str(conversation.zone), relayed=relayed))


@dataclass(frozen=True)
class Asking:
    relay: Relay
    inner: InnerConversation
    call: Call
    approve: Approve
    append: Callable[..., Awaitable[None]]
    run_locally: Callable[[InnerConversation], AsyncGenerator[object]]

    async def run(self, caller: Caller) -> AsyncGenerator[Usage | None]:
        """Until the inner turn ends or pauses. Yields whenever there is more to tell."""
        inner, job = self.inner, await self.relay._preparer.prepare(self.call, caller)
        try:
            if isinstance(job, Result):
                raise RelayError(job.text)
            if not isinstance(inner.messages[-1], Stop):
                events = (
                    self.run_locally(inner)
                    if isinstance(job.entry.manifest, AssistantManifest)
                    else follow_remote(self.relay, job.request, inner, self.approve, caller.trail)
                )
                async with aclosing(events):
                    async for event in events:
                        yield event if isinstance(event, Usage) else None
        except (ConflictError, UnavailableError):
            raise
        except RelayError as error:
            is_lost = isinstance(error, UnansweredError)
            await self.append(inner, *delegation.broken_off(inner.messages, str(error), is_lost))
        if not waiting(inner.messages):
            status, text = delegation.report(inner.messages)
            result = Result(self.call, status, text)
            if not isinstance(job, Result):
                result = replace(await self.relay._result(job, Output(status, text)), request=None)
            await self.append(inner.outer, outcome_of(inner.index, result, 0))
