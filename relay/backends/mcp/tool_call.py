"""One call of a tool, through the server's questions to its result."""

import asyncio
import json
from dataclasses import dataclass, field, replace
from typing import Any

import mcp_types as types

from relay.backends.backend import Plan
from relay.backends.mcp.connection import Connection
from relay.backends.mcp.errors import ServerError
from relay.backends.mcp.guarded_http import too_large
from relay.backends.mcp.questions import RunningCall
from relay.backends.mcp.servers import Ended, Network
from relay.calls.form import Answer, Form
from relay.text import clipped

_MOST_ROUNDS = 10
_MESSAGE_CHARS = 4000
_DECLINED = "The user declined to answer the server's question."


@dataclass
class ToolRun:
    """Since revision 2026-07-28 a question ends the request, and all its state can be stored.

    Before that, the request stays open, so only this process can go on with it.
    """

    connection: Connection
    plan: Plan
    network: Network
    _open: RunningCall | None = None
    _notes: list[str] = field(default_factory=list)

    async def run(self) -> Form | Ended:
        seconds = self.plan.entry.command.timeout or self.network.limits.timeout
        try:
            async with asyncio.timeout(seconds):
                return await self._rounds(self.plan.answer)
        except TimeoutError:
            self._abandon()
            raise await self.connection.timed_out(seconds) from None
        except asyncio.CancelledError:
            self._abandon()
            raise

    async def _rounds(self, answer: Answer | None) -> Form | Ended:
        asker = self.plan.asker
        # A turn that was given a plain yes or no for everything never pauses.
        can_ask = not isinstance(asker.approve, bool) if asker else self.plan.caller.takes_questions
        if answer and answer.action == "decline":
            reason = f" Their reason: {answer.reason}" if answer.reason else ""
            self._notes.append(_DECLINED + reason)
        for _ in range(_MOST_ROUNDS):
            step = await (self._answer(answer) if answer else self._send())
            if isinstance(step, Ended):
                return step
            if can_ask and step.is_usable:
                return replace(step, message=clipped(self._masked(step.message), _MESSAGE_CHARS))
            asked = clipped(self._masked(step.message), 300)
            self._notes.append(f"The server asked, and nobody could answer: {asked}")
            answer = Answer(step, "cancel")
        raise self._error(f"asked more than {_MOST_ROUNDS} questions")

    async def _send(self, state: str | None = None, answers: Any = None) -> Form | Ended:
        # The SDK writes a number as a float. That this loses nothing was checked before.
        tool, arguments = self.plan.entry.command.tool_name, json.loads(self.plan.request.body)

        async def send() -> types.CallToolResult | types.InputRequiredResult:
            step = await self.connection.call(tool, arguments, state, answers)
            while isinstance(step, types.InputRequiredResult) and not step.input_requests:
                await asyncio.sleep(0.25)  # It is still at work, and wants to be asked again.
                step = await self.connection.call(tool, arguments, step.request_state, None)
            return step

        return await self._follow(self.connection.calls.start(send()))

    async def _follow(self, call: RunningCall) -> Form | Ended:
        self._open = call
        step = await call.next()
        if isinstance(step, types.CallToolResult):
            return self._ended(step)
        if not isinstance(step, types.InputRequiredResult):
            return Form(step.message, step.requested_schema, json.dumps({"call": call.key}))
        questions = {}
        for key, request in (step.input_requests or {}).items():
            if not isinstance(request.params, types.ElicitRequestFormParams):
                raise self._error(f"needs `{request.method}`, which Relay does not offer")
            questions[key] = [request.params.message, request.params.requested_schema]
        return await self._next({"state": step.request_state, "open": questions, "answers": {}})

    async def _next(self, state: dict[str, Any]) -> Form | Ended:
        for message, schema in state["open"].values():
            return Form(message, schema, json.dumps(state))
        answers = {key: types.ElicitResult(**one) for key, one in state["answers"].items()}
        return await self._send(state["state"], answers or None)

    async def _answer(self, answer: Answer) -> Form | Ended:
        state = json.loads(answer.form.state)
        content = dict(answer.values) if answer.action == "accept" else None
        if "call" not in state:
            key = next(iter(state["open"]))
            del state["open"][key]
            state["answers"][key] = {"action": answer.action, "content": content}
            return await self._next(state)
        result = types.ElicitResult(action=answer.action, content=content)
        if call := self.connection.calls.answered(state["call"], result):
            return await self._follow(call)
        raise self._error("no longer waits for this answer: it gave up, or was restarted")

    def _ended(self, result: types.CallToolResult) -> Ended:
        content = result.model_dump(
            mode="json", by_alias=True, exclude_none=True, include={"content"}
        )
        parts = [block.get("resource", block) for block in content["content"]]
        size = sum(len(part.get(key, "")) for part in parts for key in ("text", "data", "blob"))
        if result.structured_content:
            size = max(size, len(json.dumps(result.structured_content, ensure_ascii=False)))
        if size > (most := self.network.limits.reply_bytes):
            raise self._error(f"failed. {too_large(most).rstrip('.')}")
        whole = {
            **content,
            "structuredContent": result.structured_content,
            "isError": result.is_error,
        }
        return Ended(whole, size, tuple(self._notes))

    def _masked(self, text: str) -> str:
        """Before a cut, which could leave half a secret."""
        return self.plan.backend.resources.mask(text)

    def _abandon(self) -> None:
        if self._open:
            self._open.task.cancel()

    def _error(self, what: str) -> ServerError:
        return ServerError(f"The MCP server {self.plan.plugin.name} {what}.", is_in_doubt=True)
