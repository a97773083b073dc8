"""`Assistant`: the model loop. `core.turn` decides each step, and this module carries it out."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from relay.calling import Attempt
from relay.conversation import Conversation, Turn
from relay.core import policy, transcript, turn
from relay.core.assets import Asset, with_handles
from relay.core.calls import Caller
from relay.core.errors import ConflictError, ModelError, WindowExceededError
from relay.core.messages import (
    Approval,
    Decision,
    Message,
    ModelMessage,
    Outcome,
    Resume,
    Started,
    Stop,
    UserMessage,
)
from relay.core.syntax.scanner import Scanner
from relay.dispatch import Approve, Relay
from relay.models.model import CutOff, Model, Profile


@dataclass(frozen=True)
class Prose:
    """The next piece of the model's reply."""

    text: str


Event = Prose | Message | Turn
Input = str | Decision | Resume | None
_INTERRUPTED = Stop("interrupted", "The reply was stopped.")


class Assistant:
    """Holds no conversation, so one serves any number of them."""

    def __init__(
        self,
        model: Model,
        relay: Relay,
        *,
        instructions: str = "",
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        self.model, self.relay = model, relay
        self._clock = clock
        self._profile: Profile = getattr(model, "profile", None) or Profile()
        budget = relay.limits.prompt_budget
        # At some three characters a token, the prompt may fill a third of the window.
        self._budget = min(budget, self._profile.prompt_budget or self._profile.window)
        self._opening = relay._prompts.opening(self._budget, dated=True)
        if instructions:
            self._opening[0]["content"] += f"\n\n{instructions}"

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
                    case turn.Run() as run:
                        await self._run(conversation, run, approve)
                    case turn.AskModel():
                        async with aclosing(self._ask_model(conversation)) as pieces:
                            async for piece in pieces:
                                yield Prose(piece)
        except (asyncio.CancelledError, GeneratorExit):
            if not isinstance(self._next_action(conversation), turn.Finish):
                await self._append(conversation, *turn.abandoned(messages), _INTERRUPTED)
            raise
        yield Turn.last_of(conversation)

    def _next_action(self, conversation: Conversation) -> turn.Action:
        return turn.next_action(conversation.messages, self.relay._catalog, self.relay.limits.steps)

    async def _receive(
        self, message: Input, conversation: Conversation, attachments: Sequence[Asset]
    ) -> None:
        messages = conversation.messages
        if isinstance(message, str):
            await self._hear(with_handles(message, attachments), conversation, attachments)
        elif isinstance(message, Decision):
            asked = turn.waiting(messages)
            if not asked or asked.id != message.approval:
                raise ConflictError("That approval is not open: it was decided or withdrawn.")
            await self._append(conversation, message)
            for permission in asked.grants if message.approve and message.always else ():
                await conversation.grant(permission)
        elif message and messages:
            await self._append(conversation, *turn.abandoned(messages), message)
        elif messages and isinstance(messages[-1], Stop):
            await self._append(conversation, Resume())

    async def _hear(
        self, text: str, conversation: Conversation, attachments: Sequence[Asset]
    ) -> None:
        text = text.encode(errors="replace").decode()
        calls = self.relay.parse(text) if text.lstrip().startswith("!") else []
        offered = "" if calls else await asyncio.to_thread(self.relay._offer, text, self._budget)
        labels = tuple(asset.label for asset in attachments)
        await self._append(
            conversation,
            *turn.abandoned(conversation.messages),
            UserMessage(text, str(conversation.zone), offered, labels),
            *([ModelMessage("", tuple(calls), direct=True)] if calls else []),
        )

    async def _ask_model(self, conversation: Conversation) -> AsyncGenerator[str]:
        chat = transcript.transcript(self._opening, conversation.messages, self.relay._prompts)
        if not transcript.fits(chat, self._profile.room):
            await self._make_room(conversation, self._profile.room)
            return
        relay, prose, cut_off = self.relay, [], False
        scanner = Scanner(relay._catalog, relay.limits, thinking=self._profile.opens_think)
        try:
            async with aclosing(self.model.stream(chat)) as chunks:
                async for chunk in chunks:
                    if isinstance(chunk, CutOff):
                        cut_off = True
                    elif text := scanner.feed(chunk.encode(errors="replace").decode()):
                        prose.append(text)
                        yield text
                    if scanner.stopped:
                        break
        except WindowExceededError:
            await self._make_room(conversation, transcript.tokens(chat))
        except ModelError as error:
            await self._break_off(conversation, prose, Stop("model_error", str(error)))
        except (asyncio.CancelledError, GeneratorExit):
            await self._break_off(conversation, prose, _INTERRUPTED)
            raise
        else:
            rest = scanner.finish(cut_off=cut_off)
            reply = ModelMessage("".join(prose) + rest, tuple(scanner.calls), cut_off)
            await self._append(conversation, reply)
            if rest:
                yield rest

    async def _break_off(self, conversation: Conversation, prose: list[str], stop: Stop) -> None:
        """Keep what was shown. No call of an unfinished reply runs."""
        shown = [ModelMessage("".join(prose), cut_off=True)] if prose else []
        await self._append(conversation, *shown, stop)

    async def _make_room(self, conversation: Conversation, room: int) -> None:
        room -= transcript.tokens(self._opening)
        compaction = transcript.compaction(conversation.messages, self.relay._prompts, room)
        text = (
            f"This does not fit the model's context window (taken to be {self._profile.window:,} "
            "tokens). Send less, load fewer plugins, or set `window` if the model's is larger."
        )
        await self._append(conversation, compaction or Stop("context_full", text))

    async def _run(self, conversation: Conversation, run: turn.Run, approve: Approve) -> None:
        assert run.reply.time
        # One result may take about a sixth of the window.
        budget = self._profile.result_budget or self._profile.window // 2
        caller = Caller(
            user=conversation.user,
            # The reply's own time, so that a request is the same before and after a pause.
            now=run.reply.time.astimezone(conversation.zone),
            budget=None if run.reply.direct else budget,
            trail=policy.trail_of(conversation.messages),
        )
        append = partial(self._append, conversation)
        attempts = (
            Attempt(conversation, append, index, run.reply.calls[index], run.approved, approve)
            for index in run.indexes
        )

        async def run_all() -> None:
            ends = await asyncio.gather(*(one.run(self.relay, caller) for one in attempts))
            # One question at a time: its answer may settle the others.
            questions = [end for end in ends if isinstance(end, Approval)]
            await append(*(end for end in ends if isinstance(end, Outcome)), *questions[:1])

        running = asyncio.ensure_future(run_all())
        try:
            await asyncio.shield(running)
        except asyncio.CancelledError:
            # A write that is on its way is seen to its end, so that its outcome is known.
            if not isinstance(conversation.messages[-1], Started):
                running.cancel()
            await running
            raise

    async def _append(self, conversation: Conversation, *messages: Message) -> None:
        now = self._clock().astimezone(conversation.zone)
        await conversation.append(*(replace(message, time=now) for message in messages))
