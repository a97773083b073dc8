"""Calls that are under way. A server before revision 2026-07-28 asks in the middle of one."""

import asyncio
import secrets
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import mcp_types as types

from relay.backends.mcp.errors import ServerError

_ANSWER_SECONDS = 900


@dataclass(frozen=True, eq=False)
class _Question:
    form: types.ElicitRequestFormParams
    answer: asyncio.Future[types.ElicitResult]


class RunningCall:
    def __init__(self, work: Coroutine[Any, Any, Any]) -> None:
        self.key, self.task = secrets.token_hex(8), asyncio.create_task(work)
        self.question: _Question | None = None
        self._news = asyncio.Event()
        self.task.add_done_callback(lambda _: self._news.set())

    @property
    def waits(self) -> bool:
        return self.question is not None and not self.question.answer.done()

    def ask(self, question: _Question) -> None:
        self.question = question
        self._news.set()

    async def next(self) -> Any:
        """Its result, or the server's question."""
        while not self.task.done() and not self.waits:
            self._news.clear()
            await self._news.wait()
        if self.task.cancelled():
            raise ServerError("The connection to the MCP server was closed.", is_in_doubt=True)
        return self.question.form if self.question and not self.task.done() else self.task.result()


class OpenCalls:
    def __init__(self) -> None:
        self._calls: dict[str, RunningCall] = {}
        self._unplaced: list[_Question] = []

    def __bool__(self) -> bool:
        return bool(self._calls)

    def start(self, work: Coroutine[Any, Any, Any]) -> RunningCall:
        call = RunningCall(work)
        self._calls[call.key] = call

        def forget(task: asyncio.Task[Any]) -> None:
            del self._calls[call.key]
            self._place()
            with suppress(asyncio.CancelledError):
                task.exception()  # Nobody may be left to ask for it.

        call.task.add_done_callback(forget)
        return call

    def answered(self, key: str, answer: types.ElicitResult) -> RunningCall | None:
        """None if that call no longer waits."""
        call = self._calls.get(key)
        if not call or not call.question or not call.waits:
            return None
        call.question.answer.set_result(answer)
        return call

    async def elicit(self, context: object, params: Any) -> types.ElicitResult:
        if not isinstance(params, types.ElicitRequestFormParams):
            return types.ElicitResult(action="cancel")
        question = _Question(params, asyncio.get_running_loop().create_future())
        self._unplaced.append(question)
        self._place()
        try:
            return await asyncio.wait_for(question.answer, _ANSWER_SECONDS)
        except TimeoutError:
            return types.ElicitResult(action="cancel")

    async def settled(self) -> None:
        """One call's failure closes the connection, but the others must get their answers."""
        if running := [call.task for call in self._calls.values() if not call.waits]:
            await asyncio.wait(running)

    def cancel(self, *, every: bool = False) -> None:
        """Those that wait for an answer, or `every` one."""
        for call in self._calls.values():
            if every or call.waits:
                call.task.cancel()

    def _place(self) -> None:
        """The protocol does not say which call asks, so those that may not be asking end first."""
        questions = [one for one in self._unplaced if not one.answer.done()]
        running = [call for call in self._calls.values() if not call.waits]
        if len(questions) < len(running):
            return
        self._unplaced = []
        for call, question in zip(running, questions, strict=False):
            call.ask(question)
        for question in questions[len(running) :]:
            question.answer.set_result(types.ElicitResult(action="cancel"))
