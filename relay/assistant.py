"""`Assistant`: the model loop. `core.turn` decides each step, and this module carries it out."""

import asyncio
import time
import uuid
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from relay.conversation import Conversation, Turn
from relay.core import policy, transcript, turn
from relay.core.calls import Caller, Request
from relay.core.errors import ModelError, RelayError, WindowExceededError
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
        message: str | Decision | None,
        conversation: Conversation | None = None,
        *,
        approve: Approve = None,
    ) -> Turn:
        """Run until the turn is finished or paused. See `stream` for the arguments."""
        conversation = conversation or Conversation()
        async for _ in self.stream(message, conversation, approve=approve):
            pass
        return Turn.last_of(conversation)

    async def stream(
        self,
        message: str | Decision | None,
        conversation: Conversation | None = None,
        *,
        approve: Approve = None,
    ) -> AsyncGenerator[Event]:
        """Yield prose as it arrives, each message as it is appended, and last the `Turn`.

        `message` is the user's text, their decision on a paused turn, or None to go on after a
        stop. With `approve`, the turn does not pause.
        """
        conversation = conversation or Conversation()
        messages, told = conversation.messages, len(conversation.messages)
        await self._receive(message, conversation)
        while True:
            while told < len(messages):
                told += 1
                yield messages[told - 1]
            match turn.next_action(messages, self.relay._catalog, self.relay.limits.steps):
                case turn.Finish():
                    break
                case turn.Record(record):
                    await self._append(conversation, record)
                case turn.Run() as run:
                    calls = (self._run(conversation, run, index, approve) for index in run.indexes)
                    await self._append(conversation, *await asyncio.gather(*calls))
                case turn.AskModel():
                    async with aclosing(self._ask_model(conversation)) as pieces:
                        async for piece in pieces:
                            yield Prose(piece)
        yield Turn.last_of(conversation)

    async def _receive(self, message: str | Decision | None, conversation: Conversation) -> None:
        messages = conversation.messages
        if isinstance(message, Decision):
            asked = turn.waiting(messages)
            if not asked or asked.id != message.approval:
                raise RelayError("That approval is not open: it was decided or withdrawn.")
            await self._append(conversation, message)
        elif message is not None:
            calls = self.relay.parse(message) if message.lstrip().startswith("!") else []
            offered = (
                "" if calls else await asyncio.to_thread(self.relay._offer, message, self._budget)
            )
            said = UserMessage(message, str(conversation.zone), offered)
            await self._append(conversation, *turn.abandoned(messages), said)
            if calls:
                await self._append(conversation, ModelMessage("", tuple(calls), direct=True))
        elif messages and isinstance(messages[-1], Stop):
            await self._append(conversation, Resume())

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
                    elif text := scanner.feed(chunk):
                        prose.append(text)
                        yield text
                    if scanner.stopped:
                        break
        except WindowExceededError:
            await self._make_room(conversation, transcript.tokens(chat))
        except ModelError as error:
            await self._break_off(conversation, prose, Stop("model_error", str(error)))
        except (asyncio.CancelledError, GeneratorExit):
            await self._break_off(
                conversation, prose, Stop("interrupted", "The reply was stopped.")
            )
            raise
        else:
            rest = scanner.finish(cut_off=cut_off)
            reply = ModelMessage("".join(prose) + rest, tuple(scanner.calls), cut_off)
            await self._append(conversation, reply)
            if rest:
                yield rest

    async def _break_off(self, conversation: Conversation, prose: list[str], stop: Stop) -> None:
        """Keep what was shown. No call of an unfinished reply runs."""
        partial = [ModelMessage("".join(prose), cut_off=True)] if prose else []
        await self._append(conversation, *partial, stop)

    async def _make_room(self, conversation: Conversation, room: int) -> None:
        room -= transcript.tokens(self._opening)
        compaction = transcript.compaction(conversation.messages, self.relay._prompts, room)
        text = (
            f"This does not fit the model's context window (taken to be {self._profile.window:,} "
            "tokens). Send less, load fewer plugins, or set `window` if the model's is larger."
        )
        await self._append(conversation, compaction or Stop("context_full", text))

    async def _run(
        self, conversation: Conversation, run: turn.Run, index: int, approve: Approve
    ) -> Outcome | Approval:
        approved, call, began = run.approved, run.reply.calls[index], time.monotonic()

        async def gate(request: Request) -> bool:
            nonlocal began
            if approved:
                allowed = request.digest == approved.digest
            else:
                allowed = await approve(request) if callable(approve) else bool(approve)
            if allowed:
                await self._append(conversation, Started(index))
            began = time.monotonic()
            return allowed

        assert run.reply.time
        # The reply's own time, so that the request is the same before and after a pause.
        now = run.reply.time.astimezone(conversation.zone)
        # One result may take a sixth of the window.
        budget = (
            None if run.reply.direct else self._profile.result_budget or self._profile.window // 2
        )
        trail = policy.trail_of(conversation.messages)
        caller = Caller(user=conversation.user, now=now, budget=budget, trail=trail)
        asks = approve is None and not approved
        result = await self.relay.execute(call, approve=None if asks else gate, caller=caller)
        request = result.request
        # A request that changed after it was approved is asked about again.
        if request and (result.status == "pending" or (approved and result.status == "denied")):
            key = uuid.uuid4().hex
            return Approval(
                key, index, call, request.effect, str(request), request.digest, request.concern
            )
        shown = str(request) if request else None
        seconds, kept = time.monotonic() - began, tuple(asset.id for asset in result.assets)
        return Outcome(index, call, result.status, result.text, shown, seconds, assets=kept)

    async def _append(self, conversation: Conversation, *messages: Message) -> None:
        now = self._clock().astimezone(conversation.zone)
        for message in messages:
            await conversation.append(replace(message, time=now))
