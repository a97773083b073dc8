"""A turn within a turn: the conversation of an assistant that another one has asked.

Its messages are stored in the asker's list. So one pause, one stream and one recovery serve both.
"""

import uuid
from abc import abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass, replace

from relay.approval.consent import Approve
from relay.backends.assistant import delegation
from relay.backends.backend import Backend, Plan
from relay.calls.request import Permission
from relay.conversation.conversation import Conversation
from relay.conversation.messages import (
    Allowance,
    Message,
    ModelMessage,
    Nested,
    Stop,
    Trigger,
    UserMessage,
)
from relay.conversation.turn import since, waiting
from relay.conversation.versions import SentWrite
from relay.errors import ConflictError, RelayError, UnansweredError, UnavailableError
from relay.limits import Limits
from relay.models.chunks import Usage
from relay.replies.output import Output


@dataclass(kw_only=True)
class InnerConversation(Conversation):
    outer: Conversation
    index: int
    _seen: int = 0
    """How many of the outer messages it has taken in."""

    @classmethod
    def of(cls, outer: Conversation, index: int) -> "InnerConversation":
        inner = cls(user=outer.user, zone=outer.turn_zone, id=outer.id, outer=outer, index=index)
        inner._catch_up()
        return inner

    async def append(self, *messages: Message) -> None:
        try:
            await self.outer.append(*(Nested(self.index, one, time=one.time) for one in messages))
        finally:
            self._catch_up()

    async def permissions(self) -> set[Permission]:
        return await self.outer.permissions()

    def trigger(self) -> Trigger | None:
        return self.outer.trigger()

    def replaced_writes(self) -> list[SentWrite]:
        return self.outer.replaced_writes()

    def _catch_up(self) -> None:
        outer = self.outer.messages
        start = self._seen or len(outer) - len(since(outer, ModelMessage))
        own = (one for one in outer[start:] if isinstance(one, Nested) and one.index == self.index)
        self.messages += [one.message for one in own]
        self._seen = len(outer)


def outermost(conversation: Conversation) -> Conversation:
    return (
        outermost(conversation.outer)
        if isinstance(conversation, InnerConversation)
        else conversation
    )


@dataclass(frozen=True)
class Asker:
    """The turn from which call number `index` comes."""

    name: str
    conversation: Conversation
    index: int
    approve: Approve
    append: Callable[..., Awaitable[None]]
    """Stamps messages with the time, and appends them to the conversation that it is given."""
    run_turn: Callable[[str, Conversation], AsyncGenerator[object]]
    """Goes on with a conversation as the assistant of that name."""
    tell: Callable[[Usage | None], Awaitable[None]]
    """Awaited whenever the inner turn has news, which the asker's stream then passes on."""

    def allowance_for(self, asked: str, limits: Limits) -> Allowance | str:
        messages = self.conversation.messages
        own = delegation.allowance_of(messages, self.name, limits)
        return delegation.passed_on(own, messages, asked, limits)

    async def break_off(self, error: RelayError) -> Output:
        inner = InnerConversation.of(self.conversation, self.index)
        is_lost = isinstance(error, UnansweredError)
        await self.append(inner, *delegation.broken_off(inner.messages, str(error), is_lost))
        return Output(*delegation.report(inner.messages))


class AssistantBackend(Backend):
    """Runs the inner turn until it ends, or is `pending` on an approval. A later run goes on."""

    @abstractmethod
    def follow(self, plan: Plan, asker: Asker, inner: Conversation) -> AsyncGenerator[object]:
        """Adds the inner turn's messages to `inner`, and yields after each."""

    async def check(self, plan: Plan) -> str | None:
        if plan.asker:
            allowance = plan.asker.allowance_for(plan.entry.plugin, self.resources.limits)
            if isinstance(allowance, str):
                return allowance
        return await super().check(plan)

    async def run(self, plan: Plan) -> Output:
        if not (asker := plan.asker):
            return Output("ok", "")  # The caller `delegates`.
        inner = InnerConversation.of(asker.conversation, asker.index)
        if not inner.messages:
            await asker.append(inner, self._request(plan, asker))
            await asker.tell(None)
        try:
            if not isinstance(inner.messages[-1], Stop):
                async with aclosing(self.follow(plan, asker, inner)) as events:
                    async for event in events:
                        await asker.tell(event if isinstance(event, Usage) else None)
        except (ConflictError, UnavailableError):
            raise
        except RelayError as error:
            return await asker.break_off(error)
        if waiting(inner.messages):
            return Output("pending", "")
        return Output(*delegation.report(inner.messages))

    def _request(self, plan: Plan, asker: Asker) -> UserMessage:
        allowance = asker.allowance_for(plan.entry.plugin, self.resources.limits)
        assert isinstance(allowance, Allowance)  # `check` has passed.
        text, zone = str(plan.call.arguments["request"]), str(asker.conversation.turn_zone)
        return UserMessage(text, zone, relayed=replace(allowance, id=uuid.uuid4().hex))
