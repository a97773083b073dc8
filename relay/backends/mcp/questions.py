"""Calls that are under way. A server before revision 2026-07-28 asks in the middle of one."""

import asyncio
import secrets
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

import mcp_types as types

from relay.backends.mcp.errors import ServerError

_ANSWER_SECONDS = 900


class OpenCall:
    def __init__(self, work: Coroutine[Any, Any, Any]) -> None:
        self.key, self.task = secrets.token_hex(8), asyncio.create_task(work)
        self.answer: asyncio.Future[types.ElicitResult] | None = None
        self._question: types.ElicitRequestFormParams | None = None
        self._news = asyncio.Event()
        self.task.add_done_callback(lambda _: self._news.set())

    async def ask(self, question: types.ElicitRequestFormParams) -> types.ElicitResult:
        self._question, self.answer = question, asyncio.get_running_loop().create_future()
        self._news.set()
        try:
            return await asyncio.wait_for(self.answer, _ANSWER_SECONDS)
        except TimeoutError:
            return types.ElicitResult(action="cancel")
        finally:
            self._question = self.answer = None

    async def next(self) -> Any:
        """Its result, or the server's question."""
        while not self.task.done() and self._question is None:
            self._news.clear()
            await self._news.wait()
        if self.task.cancelled():
            raise ServerError("The connection to the MCP server was closed.", is_in_doubt=True)
        if self.task.done():
            return self.task.result()
        question, self._question = self._question, None
        return question


class OpenCalls:
    def __init__(self) -> None:
        self._calls: dict[str, OpenCall] = {}

    def __bool__(self) -> bool:
        return bool(self._calls)

    def start(self, work: Coroutine[Any, Any, Any]) -> OpenCall:
        call = OpenCall(work)
        self._calls[call.key] = call

        def forget(task: asyncio.Task[Any]) -> None:
            del self._calls[call.key]
            with suppress(asyncio.CancelledError):
                task.exception()  # Nobody may be left to ask for it.

        call.task.add_done_callback(forget)
        return call

    def answered(self, key: str, answer: types.ElicitResult) -> OpenCall | None:
        """None if that call no longer waits."""
        call = self._calls.get(key)
        if not call or not call.answer or call.answer.done():
            return None
        call.answer.set_result(answer)
        return call

    async def elicit(self, context: object, params: Any) -> types.ElicitResult:
        """The protocol does not say which call asks. All are one user's, so the oldest is taken."""
        for call in self._calls.values():
            if call.answer is None:
                return await call.ask(params)
        return types.ElicitResult(action="cancel")

    async def settled(self) -> None:
        """One call's failure closes the connection, but the others must get their answers."""
        if running := [call.task for call in self._calls.values() if call.answer is None]:
            await asyncio.wait(running)

    def cancel(self, *, every: bool = False) -> None:
        """Those that wait for an answer, or `every` one."""
        for call in self._calls.values():
            if every or call.answer:
                call.task.cancel()
