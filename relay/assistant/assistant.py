"""`Assistant`: the model loop. `conversation.turn` decides each step, and this carries it out."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from relay.approval.consent import Approve
from relay.assets import Asset, with_handles
from relay.assistant.call_step import CallStep
from relay.assistant.corrections import with_corrections
from relay.assistant.model_step import INTERRUPTED, ModelStep
from relay.backends.assistant import delegation
from relay.calls.call import Call
from relay.conversation import turn
from relay.conversation.conversation import Conversation, Turn
from relay.conversation.messages import (
    Decision,
    Message,
    ModelMessage,
    Resume,
    Stop,
    UserMessage,
    stamped,
)
from relay.errors import ConflictError
from relay.formats.call_format import FormatName
from relay.manifest.assistant import DEFAULT_NAME
from relay.manifest.plugin import Plugin
from relay.models.chunks import Prose, Usage
from relay.models.model import Model, Profile, discovered_profile, profile_of
from relay.relay import Relay
from relay.telemetry import Observed
from relay.text import encodable

Event = Prose | Usage | Message | Turn
Input = str | UserMessage | Decision | Resume | None


class Assistant:
    """Holds no conversation, so one serves any number of them."""

    def __init__(
        self,
        model: Model,
        relay: Relay,
        *,
        instructions: str = "",
        calls: FormatName | None = None,
        options: Mapping[str, Any] | None = None,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
        model_for: Callable[[Plugin], Model | None] = lambda _: None,
    ) -> None:
        """`options` go to the model. A call to one of their `tools` ends the turn, unrun.

        Without `calls`, the call format is the one in the model's profile.
        """
        self.model, self.relay = model, relay
        self._clock, self._model_for, self._name = clock, model_for, DEFAULT_NAME
        self._usual_model, self._calls, self._instructions = model, calls, instructions
        self._given_options = options
        self._model_step = self._step_for(profile_of(model))

    def named(self, name: str) -> "Assistant":
        """The assistant that one of the relay's files declares."""
        return self._other(name, self._instructions, self._given_options)

    async def ask(
        self,
        message: Input,
        conversation: Conversation | None = None,
        *,
        approve: Approve = None,
        attachments: Sequence[Asset] = (),
    ) -> Turn:
        """Run until the turn is finished or paused. See `stream` for the arguments."""
        conversation = conversation or Conversation()
        async for _ in self.stream(message, conversation, approve=approve, attachments=attachments):
            pass
        return Turn.last_of(conversation)

    async def stream(
        self,
        message: Input,
        conversation: Conversation | None = None,
        *,
        approve: Approve = None,
        attachments: Sequence[Asset] = (),
    ) -> AsyncGenerator[Event]:
        """Yield prose as it arrives, each message as it is appended, and last the `Turn`.

        `message` is the user's text, their decision on a paused turn, or None to go on after a
        stop or a crash. With `approve`, the turn does not pause.
        """
        conversation = conversation or Conversation()
        messages, told = conversation.messages, len(conversation.messages)
        await self._receive(message, conversation, attachments)
        if isinstance(message, UserMessage) and message.replaces is not None:
            told = len(messages) - len(turn.since(messages, UserMessage))
        with Observed("turn", user=conversation.user, conversation=conversation.id) as seen:
            try:
                while True:
                    while told < len(messages):
                        told += 1
                        yield messages[told - 1]
                    match self._next_action(conversation):
                        case turn.Finish():
                            break
                        case turn.Record(record):
                            await self._append(conversation, record)
                        case turn.Run() | turn.Delegate() as action:
                            step = self._call_step(conversation, action, approve)
                            async with aclosing(step.run(seen)) as news:
                                async for usage in news:
                                    while told < len(messages):
                                        told += 1
                                        yield messages[told - 1]
                                    if usage:
                                        yield usage
                        case turn.AskModel(in_words):
                            append = partial(self._append, conversation)
                            reply = (await self._discovered_step()).run(
                                self.model, conversation, append, seen, in_words=in_words
                            )
                            async with aclosing(reply) as pieces:
                                async for piece in pieces:
                                    yield piece
            except (asyncio.CancelledError, GeneratorExit):
                if not isinstance(self._next_action(conversation), turn.Finish):
                    await self._append(conversation, *turn.abandoned(messages), INTERRUPTED)
                raise
            ended = Turn.last_of(conversation)
            seen.facts["status"] = ended.status
        yield ended

    def _step_for(self, profile: Profile) -> ModelStep:
        calls, options = self._calls or profile.calls, self._given_options or {}
        return ModelStep(self.relay.engine, profile, calls, self._instructions, options)

    async def _discovered_step(self) -> ModelStep:
        """A server may tell of another window than the one that was assumed."""
        if (profile := await discovered_profile(self.model)) != self._model_step.profile:
            self._model_step = self._step_for(profile)
        return self._model_step

    def _next_action(self, conversation: Conversation) -> turn.Action:
        steps = delegation.allowance_of(conversation.messages, self._name, self.relay.limits).steps
        return self._model_step.guidance.next_action(conversation.messages, steps)

    def _call_step(
        self, conversation: Conversation, action: turn.Run | turn.Delegate, approve: Approve
    ) -> CallStep:
        def run_turn(name: str, inner: Conversation) -> AsyncGenerator[Event]:
            return self._other(name).stream(None, inner, approve=approve)

        # One result may take about a sixth of the window.
        profile = self._model_step.profile
        budget = profile.result_budget or profile.window // 2
        engine, append = self.relay.engine, self._append
        return CallStep(engine, self._name, conversation, action, budget, approve, append, run_turn)

    def _other(
        self, name: str, instructions: str = "", options: Mapping[str, Any] | None = None
    ) -> "Assistant":
        plugin, declared, engine = self.relay.engine.assistant(name)
        other = Assistant(
            self._model_for(plugin) or self._usual_model,
            Relay(engine),
            instructions="\n\n".join(filter(None, (declared.brief, instructions))),
            calls=self._calls,
            options=options,
            clock=self._clock,
            model_for=self._model_for,
        )
        other._name, other._usual_model = declared.name, self._usual_model
        return other

    async def _receive(
        self, message: Input, conversation: Conversation, attachments: Sequence[Asset]
    ) -> None:
        messages = conversation.messages
        if isinstance(message, str):
            await self._hear(with_handles(message, attachments), conversation, attachments)
        elif isinstance(message, UserMessage):
            is_typed = message.replaces is not None or message.key is not None or message.trigger
            calls = self._typed_calls(message.text) if is_typed else []
            await self._take(message, conversation, calls)
        elif isinstance(message, Decision):
            asked = turn.waiting(messages)
            if not asked or asked.id != message.approval:
                raise ConflictError("That approval is not open: it was decided or withdrawn.")
            engine = self.relay.engine
            decision = await with_corrections(asked.checked(message), asked, conversation, engine)
            if turn.waiting(messages) != asked:
                raise ConflictError("That approval was decided or withdrawn meanwhile.")
            await self._append(conversation, turn.addressed(decision, messages))
            for permission in asked.grants if message.approve and message.always else ():
                await conversation.grant(permission)
        elif message and messages:
            await self._append(conversation, *turn.abandoned(messages), message)
        elif messages and isinstance(messages[-1], Stop):
            await self._append(conversation, Resume())

    async def _hear(
        self, text: str, conversation: Conversation, attachments: Sequence[Asset]
    ) -> None:
        text = encodable(text)
        said = UserMessage(text, "", attachments=tuple(asset.label for asset in attachments))
        await self._take(said, conversation, self._typed_calls(text))

    def _typed_calls(self, text: str) -> list[Call]:
        return self.relay.parse(text) if text.lstrip().startswith("!") else []

    async def _take(
        self, said: UserMessage, conversation: Conversation, calls: Sequence[Call] = ()
    ) -> None:
        offered = "" if calls else await (await self._discovered_step()).offer(said.text)
        await self._append(
            conversation,
            *turn.abandoned(conversation.messages),
            replace(said, zone=str(conversation.zone), offered=offered),
            *([ModelMessage("", tuple(calls), direct=True)] if calls else []),
        )

    async def _append(self, conversation: Conversation, *messages: Message) -> None:
        now = self._clock().astimezone(conversation.zone)
        await conversation.append(*(stamped(message, now) for message in messages))
