"""One step of a turn: run calls of the last reply, each at most once, and store their outcomes."""

import asyncio
import time
import uuid
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from relay.approval.consent import AllowOnly, Approve, Verdict
from relay.approval.gate import Gate, shared
from relay.approval.trail import current_trail
from relay.backends.assistant.inner_turn import Asker, AssistantBackend, outermost
from relay.backends.backend import Plan
from relay.calls.call import Caller
from relay.calls.form import Answer
from relay.calls.request import Request
from relay.calls.result import Result
from relay.conversation.conversation import Conversation
from relay.conversation.messages import Approval, ModelMessage, Outcome, Started
from relay.conversation.progress import broken_off
from relay.conversation.turn import Delegate, Run, later_writes, since, steps_of
from relay.engine import Engine
from relay.errors import RelayError
from relay.manifest.model import RESERVED_NAMES
from relay.models.chunks import Usage
from relay.replies.lists import first_rows
from relay.telemetry import Observed

_DONE = object()
_Tell = Callable[[Usage | None], Awaitable[None]]


@dataclass(frozen=True)
class CallStep:
    engine: Engine
    assistant: str
    conversation: Conversation
    action: Run | Delegate
    budget: int
    approve: Approve
    append: Callable[..., Awaitable[None]]
    run_turn: Callable[[str, Conversation], AsyncGenerator[object]]

    async def run(self, turn: Observed) -> AsyncGenerator[Usage | None]:
        """Yields whenever an assistant that was asked has news."""
        news = asyncio.Queue[object]()

        async def tell(usage: Usage | None) -> None:
            news.put_nowait(usage)
            await news.join()

        with turn.current():
            running = asyncio.ensure_future(self._run_all(tell))
        running.add_done_callback(lambda _: news.put_nowait(_DONE))
        try:
            while (item := await news.get()) is not _DONE:
                yield item if isinstance(item, Usage) else None
                news.task_done()
        except (asyncio.CancelledError, GeneratorExit):
            # A write that is on its way is seen to its end, so that its outcome is known.
            last = self.conversation.messages[-1]
            if not isinstance(last, Started) or self._asks_assistant(last.index):
                running.cancel()
            with suppress(asyncio.CancelledError):
                await running
            raise
        await running

    async def _run_all(self, tell: _Tell) -> None:
        caller, action = caller_of(self.conversation, self.action.reply, self.budget), self.action
        if isinstance(action, Delegate):
            ends = [await self._resume(action.index, caller, tell)]
        elif action.approved and action.answer:
            ends = [await self._answer(action.approved, action.answer, caller, tell)]
        else:
            runs = (self._execute(index, action.approved, caller, tell) for index in action.indexes)
            ends = await asyncio.gather(*runs)
        # One question at a time: its answer may settle the others.
        questions = [end for end in ends if isinstance(end, Approval)][:1]
        if questions and questions[0].effect != "read" and not questions[0].form:
            questions = [shared([*questions, *await self._later_questions(questions[0], caller)])]
        outcomes = [end for end in ends if isinstance(end, Outcome) and end.status != "pending"]
        if outcomes or questions:
            await self.append(self.conversation, *outcomes, *questions)

    async def _later_questions(self, first: Approval, caller: Caller) -> list[Approval]:
        """What the reply's later writes would ask. Only the reads of their steps are sent."""
        if first.call.plugin in RESERVED_NAMES:
            return []
        gates = [
            Gate(self.conversation, index, self.action.reply.calls[index], None, self.approve)
            for index in later_writes(self.conversation.messages, first.index, self.engine.catalog)
        ]
        can_look_ahead = self.approve is None or isinstance(self.approve, AllowOnly)
        for gate in gates if can_look_ahead else ():
            await self.engine.execute(gate.call, gate.note, caller)
        return [gate.question for gate in gates if gate.question]

    async def _execute(
        self, index: int, approved: Approval | None, caller: Caller, tell: _Tell
    ) -> Outcome | Approval:
        call, began = self.action.reply.calls[index], time.monotonic()
        if call.error and index >= self.engine.limits.calls:
            # Not `invalid`: there is nothing to correct in a call that only came too late.
            return Outcome(index, call, "denied", call.error)
        gate = Gate(self.conversation, index, call, approved, self.approve)

        async def approve(request: Request) -> Verdict:
            nonlocal began
            allowed = await gate.decide(request)
            if allowed and request.effect != "read" and not request.parts:
                # Only the process whose append succeeds goes on to send.
                await self.append(self.conversation, Started(index))
            began = time.monotonic()
            return allowed

        result = await self.engine.execute(call, approve, caller, self._asker(index, tell))
        if result.status == "invalid" or not result.request:
            # A call that goes on after a pause is planned again, and its asset may have expired.
            [step] = steps_of(since(self.conversation.messages, ModelMessage))
            if any(one.status == "started" for one in step.progress.get(index, [])):
                return broken_off(call, step.progress[index], result.text)
        return gate.question or await self._end(index, result, time.monotonic() - began)

    async def _answer(
        self, asked: Approval, answer: Answer, caller: Caller, tell: _Tell
    ) -> Outcome | Approval:
        """Goes on with a call whose server asked the user something."""
        index, began = asked.index, time.monotonic()
        call = self.action.reply.calls[index]
        plan = await self.engine.plan(call, caller, self._asker(index, tell))
        if not isinstance(plan, Plan) or plan.request.digest != asked.digest:
            text = f"{call.plugin} changed while its question was open, so it got no answer."
            return Outcome(index, call, "failed" if asked.effect == "read" else "unknown", text)
        if asked.effect != "read":
            await self.append(self.conversation, Started(index))
        result = await self.engine.resume(replace(plan, answer=answer))
        return await self._end(index, result, time.monotonic() - began)

    async def _end(self, index: int, result: Result, seconds: float) -> Outcome | Approval:
        if not result.form or not result.request:
            return await self._outcome(index, result, seconds)
        request, concern = result.request, f"{result.call.plugin} asks: {result.form.message}"
        asked = uuid.uuid4().hex, index, result.call, request.effect, str(request), request.digest
        return Approval(*asked, concern, form=result.form)

    async def _resume(self, index: int, caller: Caller, tell: _Tell) -> Outcome | Approval:
        """Goes on with an assistant that was asked before a pause or a crash."""
        call, asker = self.action.reply.calls[index], self._asker(index, tell)
        plan = await self.engine.plan(call, caller, asker)
        if isinstance(plan, Plan) and isinstance(plan.backend, AssistantBackend):
            return await self._outcome(index, await self.engine.resume(plan), 0)
        reason = plan.text if isinstance(plan, Result) else f"{call.plugin} is no assistant now."
        output = await asker.break_off(RelayError(reason))
        return Outcome(index, call, output.status, output.text)

    async def _outcome(self, index: int, result: Result, seconds: float) -> Outcome:
        request = str(result.request) if result.request else None
        if self._asks_assistant(index) and result.status != "denied":
            request, seconds = None, 0  # Its own calls have the requests and the times.
        step = steps_of(since(self.conversation.messages, ModelMessage))[-1]
        return Outcome(
            index,
            result.call,
            result.status,
            step.with_changes(index, result.text),
            request,
            seconds,
            assets=tuple(asset.label for asset in result.assets),
            sources=result.sources,
            table=await asyncio.to_thread(first_rows, result.records) if result.records else None,
        )

    def _asks_assistant(self, index: int) -> bool:
        manifest = self.engine.catalog.plugin(self.action.reply.calls[index].plugin)
        return manifest is not None and manifest.assistant

    def _asker(self, index: int, tell: _Tell) -> Asker:
        return Asker(
            self.assistant, self.conversation, index, self.approve, self.append, self.run_turn, tell
        )


def caller_of(conversation: Conversation, reply: ModelMessage, budget: int | None = None) -> Caller:
    assert reply.time
    return Caller(
        user=conversation.user,
        # The reply's own time, so that a request is the same before and after a pause.
        now=reply.time.astimezone(conversation.turn_zone),
        budget=None if reply.direct else budget,
        trail=current_trail(outermost(conversation)),
        conversation=conversation.id,
        source="user" if reply.direct else "assistant",
    )
