"""`Assistant`: the model loop. `core.turn` decides each step, and this module carries it out."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal

from relay.approval.consent import Approve
from relay.approval.gate import Attempt
from relay.approval.trail import trail_of
from relay.assets import Asset, with_handles
from relay.assistant import window
from relay.assistant.transcript import Transcriber
from relay.backends.assistant import delegation
from relay.backends.assistant.inner_turn import Asking, InnerConversation, opened, outermost
from relay.calls.call import Call, Caller
from relay.calls.parser.scanner import Scanner
from relay.conversation import turn
from relay.conversation.conversation import Conversation, Turn
from relay.conversation.messages import (
    Approval,
    Decision,
    Message,
    ModelMessage,
    Outcome,
    Resume,
    Started,
    Stop,
    UserMessage,
    stamped,
)
from relay.errors import ConflictError, ModelError, WindowExceededError
from relay.formats.reply_builder import ReplyBuilder
from relay.manifest.assistant import DEFAULT_NAME
from relay.manifest.catalog import Catalog
from relay.manifest.plugin import Plugin
from relay.models.chunks import Prose, Usage
from relay.models.model import ChatMessage, Model, Profile
from relay.prompt.tokens import tokens_in
from relay.relay import Relay
from relay.small_models.amending import amended
from relay.small_models.guesses import guess_in, is_held_again
from relay.small_models.steering import Steering
from relay.telemetry import Observed
from relay.text import compact_json, encodable

Event = Prose | Usage | Message | Turn
Input = str | UserMessage | Decision | Resume | None
_INTERRUPTED = Stop("interrupted", "The reply was stopped.")


class Assistant:
    """Holds no conversation, so one serves any number of them."""

    def __init__(
        self,
        model: Model,
        relay: Relay,
        *,
        instructions: str = "",
        calls: Literal["text", "native"] = "text",
        options: Mapping[str, Any] | None = None,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
        model_for: Callable[[Plugin], Model | None] = lambda _: None,
    ) -> None:
        """`options` go to the model. A call to one of their `tools` ends the turn, unrun."""
        self.model, self.relay = model, relay
        self._clock, self._model_for, self._name = clock, model_for, DEFAULT_NAME
        self._usual_model, self._calls, self._instructions = model, calls, instructions
        self._given_options = options
        self._profile: Profile = getattr(model, "profile", None) or Profile()
        budget = relay.limits.prompt_budget
        # At some three characters a token, the prompt may fill a third of the window.
        self._budget = min(budget, self._profile.prompt_budget or self._profile.window)
        self._options = dict(options or {})
        theirs = self._options.get("tools", [])
        self._client_tools = {tool["function"]["name"] for tool in theirs}
        native = calls == "native"
        self._transcriber = Transcriber(relay._prompts, native, self._profile.small and not native)
        if native:
            own = (
                t.for_openai()
                for t in relay._tools(self._budget)
                if t.name not in self._client_tools
            )
            self._options["tools"] = [*own, *theirs]
            self._opening = [ChatMessage(role="system", content=relay._prompts.native())]
        else:
            self._opening = relay._prompts.opening(
                self._budget, dated=True, small=self._profile.small
            )
        tools = self._options.get("tools")
        self._room = self._profile.room - (tokens_in(compact_json(tools)) if tools else 0)
        if instructions:
            self._opening[0]["content"] += f"\n\n{instructions}"
        # A server takes one constraint at a time.
        is_free = not {"tools", "response_format"} & self._options.keys()
        self._steering = Steering(
            self._profile if is_free else Profile(),
            relay._catalog,
            has_lessons=self._opening[-1]["role"] == "user",
            usual_grammar=relay._grammar if self._profile.grammar else "",
        )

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
                        case turn.Run() as run:
                            with seen.current():
                                await self._run(conversation, run, approve)
                        case turn.Delegate() as call:
                            async with aclosing(
                                self._delegate(conversation, call, approve)
                            ) as news:
                                async for usage in news:
                                    while told < len(messages):
                                        told += 1
                                        yield messages[told - 1]
                                    if usage:
                                        yield usage
                        case turn.AskModel(in_words):
                            reply = self._ask_model(conversation, seen, in_words)
                            async with aclosing(reply) as pieces:
                                async for piece in pieces:
                                    yield piece
            except (asyncio.CancelledError, GeneratorExit):
                if not isinstance(self._next_action(conversation), turn.Finish):
                    await self._append(conversation, *turn.abandoned(messages), _INTERRUPTED)
                raise
            ended = Turn.last_of(conversation)
            seen.facts["status"] = ended.status
        yield ended

    def _next_action(self, conversation: Conversation) -> turn.Action:
        steps = delegation.allowance_of(conversation.messages, self._name, self.relay.limits).steps
        action = turn.next_action(conversation.messages, self.relay._catalog, steps)
        if self._profile.small and isinstance(action, turn.Run) and not action.reply.direct:
            for index in () if action.approved else action.indexes:
                call = action.reply.calls[index]
                if text := guess_in(call, conversation.messages, self.relay._catalog):
                    again = is_held_again(call, conversation.messages)
                    return turn.Record(Outcome(index, call, "invalid", text, repeat=again))
        return action

    def _other(
        self, name: str, instructions: str = "", options: Mapping[str, Any] | None = None
    ) -> "Assistant":
        plugin, declared, relay = self.relay._of_assistant(name)
        other = Assistant(
            self._model_for(plugin) or self._usual_model,
            relay,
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
            await self._take(message, conversation)
        elif isinstance(message, Decision):
            asked = turn.waiting(messages)
            if not asked or asked.id != message.approval:
                raise ConflictError("That approval is not open: it was decided or withdrawn.")
            await self._append(conversation, turn.addressed(message, messages))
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
        calls = self.relay.parse(text) if text.lstrip().startswith("!") else []
        said = UserMessage(text, "", attachments=tuple(asset.label for asset in attachments))
        await self._take(said, conversation, calls)

    async def _take(
        self, said: UserMessage, conversation: Conversation, calls: Sequence[Call] = ()
    ) -> None:
        offered, remind = "", self._steering.has_lessons
        if not calls and (remind or self.relay._prompts.listing(self._budget).is_partial):
            offered = await asyncio.to_thread(self.relay._offer, said.text, self._budget, remind)
        await self._append(
            conversation,
            *turn.abandoned(conversation.messages),
            replace(said, zone=str(conversation.zone), offered=offered),
            *([ModelMessage("", tuple(calls), direct=True)] if calls else []),
        )

    async def _ask_model(
        self, conversation: Conversation, within: Observed, in_words: bool
    ) -> AsyncGenerator[Prose | Usage]:
        chat, relay = self._transcriber.chat(self._opening, conversation.messages), self.relay
        if not window.fits(chat, self._room):
            await self._make_room(conversation, self._room)
            return
        options = self._steering.options(conversation.messages, in_words=in_words) | self._options
        if self._steering.starts_over(conversation.messages, in_words=in_words):
            chat = chat[:-2]
        # With native calls, a `!` line is prose.
        catalog = Catalog([]) if self._transcriber.native else relay._catalog
        scanner = Scanner(catalog, relay.limits, thinking=self._profile.opens_think)
        builder = ReplyBuilder(scanner, relay._toolbox, relay.limits, self._client_tools)
        model = self._steering.completed(self.model, conversation.messages, relay.limits)
        try:
            with Observed("model", within, model=getattr(self.model, "name", None)) as seen:
                async with aclosing(model.stream(chat, **options)) as chunks:
                    async for chunk in chunks:
                        if text := builder.feed(chunk):
                            yield Prose(text)
                        if scanner.stopped:
                            break
                seen.facts["status"] = "ok"
                if usage := builder.usage:
                    seen.facts |= {"prompt_tokens": usage.prompt, "reply_tokens": usage.completion}
        except WindowExceededError:
            await self._make_room(conversation, window.tokens(chat))
        except ModelError as error:
            await self._break_off(conversation, builder.prose, Stop("model_error", str(error)))
        except (asyncio.CancelledError, GeneratorExit):
            await self._break_off(conversation, builder.prose, _INTERRUPTED)
            raise
        else:
            rest, reply = builder.finish()
            if self._profile.small:
                reply = amended(reply, conversation.messages, relay._catalog)
            await self._append(conversation, reply)
            if rest:
                yield Prose(rest)
            if builder.usage or "stream_options" in self._options:
                # A server's own count comes last, so it is lost when a reply is stopped early.
                written = reply.text + "".join(call.text for call in reply.calls)
                yield builder.usage or Usage(window.tokens(chat), tokens_in(written))

    async def _break_off(self, conversation: Conversation, prose: list[str], stop: Stop) -> None:
        """Keep what was shown. No call of an unfinished reply runs."""
        shown = [ModelMessage("".join(prose), cut_off=True)] if any(prose) else []
        await self._append(conversation, *shown, stop)

    async def _make_room(self, conversation: Conversation, room: int) -> None:
        room -= window.tokens(self._opening)
        compaction = window.compaction(conversation.messages, self._transcriber, room)
        text = (
            f"This does not fit the model's context window (taken to be {self._profile.window:,} "
            "tokens). Send less, load fewer plugins, or set `window` if the model's is larger."
        )
        await self._append(conversation, compaction or Stop("context_full", text))

    def _caller(self, conversation: Conversation, reply: ModelMessage) -> Caller:
        assert reply.time
        # One result may take about a sixth of the window.
        budget = self._profile.result_budget or self._profile.window // 2
        return Caller(
            user=conversation.user,
            # The reply's own time, so that a request is the same before and after a pause.
            now=reply.time.astimezone(conversation.zone),
            budget=None if reply.direct else budget,
            trail=trail_of(outermost(conversation).messages),
            conversation=conversation.id,
            source="user" if reply.direct else "assistant",
            delegates=True,
        )

    async def _run(self, conversation: Conversation, run: turn.Run, approve: Approve) -> None:
        caller = self._caller(conversation, run.reply)
        append = partial(self._append, conversation)
        attempts = (
            Attempt(conversation, append, index, run.reply.calls[index], run.approved, approve)
            for index in run.indexes
        )

        async def run_all() -> None:
            ends = await asyncio.gather(*(one.run(self.relay, caller) for one in attempts))
            # One question at a time: its answer may settle the others.
            questions = [end for end in ends if isinstance(end, Approval)]
            outcomes = (
                opened(end, conversation, self.relay, self._name)
                for end in ends
                if isinstance(end, Outcome)
            )
            await append(*outcomes, *questions[:1])

        running = asyncio.ensure_future(run_all())
        try:
            await asyncio.shield(running)
        except asyncio.CancelledError:
            # A write that is on its way is seen to its end, so that its outcome is known.
            if not isinstance(conversation.messages[-1], Started):
                running.cancel()
            await running
            raise

    def _delegate(
        self, conversation: Conversation, asked: turn.Delegate, approve: Approve
    ) -> AsyncGenerator[Usage | None]:
        call = asked.reply.calls[asked.index]
        return Asking(
            self.relay,
            InnerConversation.of(conversation, asked.index),
            call,
            approve,
            self._append,
            lambda inner: self._other(call.plugin).stream(None, inner, approve=approve),
        ).run(self._caller(conversation, asked.reply))

    async def _append(self, conversation: Conversation, *messages: Message) -> None:
        now = self._clock().astimezone(conversation.zone)
        await conversation.append(*(stamped(message, now) for message in messages))
