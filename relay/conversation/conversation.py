"""A conversation, and what a turn in it came to."""

import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Literal
from zoneinfo import ZoneInfo

import tzlocal

from relay.calls.call import Trail
from relay.calls.request import Permission
from relay.calls.result import Result
from relay.conversation.answers import texts_of
from relay.conversation.messages import (
    Approval,
    Message,
    ModelMessage,
    Outcome,
    Stop,
    StopReason,
    Trigger,
    UserMessage,
    innermost,
)
from relay.conversation.turn import retried, since, waiting
from relay.conversation.versions import SentWrite
from relay.errors import RelayError
from relay.models.chunks import Usage
from relay.names import OWNER


@dataclass
class TrailCheckpoint:
    """What the rules of approval found in the first `messages` of a conversation."""

    messages: list[Message] = field(default_factory=list)
    trail: Trail = field(default_factory=Trail)
    own_addresses: frozenset[str] = frozenset()
    """Those that the model wrote."""


@dataclass(kw_only=True)
class Conversation:
    """An append-only list of messages that belongs to one user, kept in memory."""

    user: str = OWNER
    zone: tzinfo = field(default_factory=tzlocal.get_localzone)
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    messages: list[Message] = field(default_factory=list, repr=False)
    _granted: set[Permission] = field(default_factory=set, init=False, repr=False)
    trail_checkpoint: TrailCheckpoint = field(
        default_factory=TrailCheckpoint, init=False, repr=False, compare=False
    )

    def __post_init__(self) -> None:
        if not isinstance(self.zone, tzinfo):
            raise RelayError('`zone` must be a time zone object, such as ZoneInfo("Europe/Paris").')

    @property
    def turn_zone(self) -> tzinfo:
        """The zone that the last message was sent from. `zone` is for the next message."""
        for said in since(self.messages, UserMessage)[:1]:
            if isinstance(said, UserMessage) and said.zone != str(self.zone):
                # A fixed offset has no name to find, and a client's history has no zones.
                with suppress(LookupError, ValueError, OSError):
                    return ZoneInfo(said.zone)
        return self.zone

    async def append(self, *messages: Message) -> None:
        self.messages += messages

    async def permissions(self) -> set[Permission]:
        return self._granted

    async def grant(self, permission: Permission) -> None:
        self._granted.add(permission)

    def trigger(self) -> Trigger | None:
        """Set while the turn is a routine's run."""
        said = next(iter(since(self.messages, UserMessage)), None)
        return said.trigger if isinstance(said, UserMessage) else None

    def replaced_writes(self) -> list[SentWrite]:
        """What other versions of the last turn sent. Only a stored conversation has versions."""
        return []


@dataclass(frozen=True)
class Turn:
    conversation: Conversation
    status: Literal["done", "paused"] | StopReason
    text: str
    """The model's prose in this turn; for calls that the user typed, their results."""
    results: list[Result]
    approval: Approval | None = None
    """The open question, while the turn is paused."""
    reason: str | None = None
    """Why it stopped, in words."""
    usage: Usage | None = None
    """The tokens of all its replies, with those of the assistants that were asked."""
    model: str | None = None
    """The name of the model that wrote its last reply."""

    @classmethod
    def last_of(cls, conversation: Conversation) -> "Turn":
        messages = since(conversation.messages, UserMessage)
        replaced = retried(messages)
        replies = [
            message
            for position, message in enumerate(messages)
            if isinstance(message, ModelMessage) and position not in replaced
        ]
        results = [message.result for message in messages if isinstance(message, Outcome)]
        typed = bool(replies) and replies[-1].direct
        parts = [result.text for result in results] if typed else texts_of(replies)
        text = "\n\n".join(filter(None, parts))
        written = (one for one in map(innermost, messages) if isinstance(one, ModelMessage))
        usages = [reply.usage for reply in written if reply.usage]
        usage = sum(usages, Usage(0, 0)) if usages else None
        model = replies[-1].model if replies else None
        if messages and isinstance(stop := messages[-1], Stop):
            return cls(conversation, stop.reason, text, results, None, stop.text, usage, model)
        approval = waiting(messages)
        status: Literal["done", "paused"] = "paused" if approval else "done"
        return cls(conversation, status, text, results, approval, None, usage, model)
