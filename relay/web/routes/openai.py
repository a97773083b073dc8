"""Routes that speak OpenAI's protocol."""

import json
import time
import uuid
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import Any, Literal

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel, ConfigDict, Field

from relay.conversation.messages import Stop
from relay.errors import RelayError
from relay.manifest.assistant import DEFAULT_NAME
from relay.protocols.completions import Completion
from relay.protocols.history import ClientMessage
from relay.service.workspace import Workspace
from relay.text import listed
from relay.web.dependencies import TurnsDep, WorkspaceDep
from relay.web.errors import error_event, openai_error
from relay.web.identity import page_of

router = APIRouter(tags=["openai"])

_PASSED_ON = {
    *("temperature", "top_p", "top_k", "min_p", "seed", "stop", "logit_bias"),
    *("max_tokens", "max_completion_tokens", "presence_penalty", "frequency_penalty"),
    *("reasoning_effort", "verbosity", "response_format"),
    *("tools", "tool_choice", "parallel_tool_calls"),
}


class Named(BaseModel):
    model_config = ConfigDict(extra="allow")
    name: str


class ClientTool(BaseModel):
    type: Literal["function"]
    function: Named


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class CompletionRequest(BaseModel):
    """Sampling options, such as `temperature`, are passed on to the model."""

    model_config = ConfigDict(extra="allow")

    model: str
    messages: list[ClientMessage] = Field(max_length=10_000)
    tools: list[ClientTool] | None = None
    n: Literal[1] | None = None
    stream: bool | None = None
    stream_options: StreamOptions | None = None


@router.get("/models")
async def list_models(workspace: WorkspaceDep) -> dict[str, Any]:
    return {"object": "list", "data": [_model(name) for name in await _names(workspace)]}


@router.get("/models/{name}")
async def get_model(name: str, workspace: WorkspaceDep) -> dict[str, Any]:
    if name not in (names := await _names(workspace)):
        raise HTTPException(404, f"There is no such model; use one of: {listed(names)}.")
    return _model(name)


@router.post("/chat/completions")
async def complete(
    body: CompletionRequest, request: Request, workspace: WorkspaceDep, turns: TurnsDep
) -> Response:
    await get_model(body.model, workspace)
    if all(message.role in ("system", "developer") for message in body.messages):
        raise RelayError("`messages` needs a message from the user.")
    given = body.model_dump(include=_PASSED_ON)
    options = {name: value for name, value in given.items() if value not in (None, [])}
    if "tools" not in options:
        options = {name: value for name, value in options.items() if "tool" not in name}
    page = f"{page_of(request)}/"
    completion = Completion(workspace, turns, body.messages, options, page, body.model)
    head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": body.model}
    pieces = completion.text()
    # Nothing is sent before the first words, so that a failure can still have its status.
    text = await anext(pieces, "")
    if not body.stream:
        text += "".join([piece async for piece in pieces])
    if failure := _failure(completion):
        return JSONResponse(failure[1], failure[0])
    if body.stream:
        with_usage = bool(body.stream_options and body.stream_options.include_usage)
        chunks = _chunks(completion, head, text, pieces, with_usage=with_usage)
        return StreamingResponse(
            chunks, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"}
        )
    calls = [call.for_openai() for call in completion.tool_calls]
    message = {"role": "assistant", "content": text or (None if calls else ""), "refusal": None}
    choice = _choice(
        _finish_reason(completion), message=message | ({"tool_calls": calls} if calls else {})
    )
    return JSONResponse(
        {**head, "object": "chat.completion", "choices": [choice], "usage": _usage(completion)}
    )


async def _chunks(
    completion: Completion,
    head: dict[str, Any],
    first: str,
    rest: AsyncGenerator[str],
    *,
    with_usage: bool,
) -> AsyncIterator[str]:
    def chunk(choices: list[Any], **more: Any) -> str:
        event = {**head, "object": "chat.completion.chunk", "choices": choices, **more}
        return f"data: {json.dumps(event)}\n\n"

    async with aclosing(rest):
        yield chunk([_choice(None, delta={"role": "assistant", "content": first})])
        try:
            async for piece in rest:
                yield chunk([_choice(None, delta={"content": piece})])
        except RelayError as error:
            yield error_event(error)
            return
    if failure := _failure(completion):
        yield f"data: {json.dumps(failure[1])}\n\n"
        return
    for index, call in enumerate(completion.tool_calls):
        yield chunk([_choice(None, delta={"tool_calls": [{"index": index, **call.for_openai()}]})])
    yield chunk([_choice(_finish_reason(completion), delta={})])
    if with_usage:
        yield chunk([], usage=_usage(completion))
    yield "data: [DONE]\n\n"


async def _names(workspace: Workspace) -> list[str]:
    return [DEFAULT_NAME, *(one.name for one in (await workspace.plugins.current()).assistants)]


def _model(name: str) -> dict[str, Any]:
    return {"id": name, "object": "model", "created": 0, "owned_by": "relay"}


def _failure(completion: Completion) -> tuple[int, dict[str, Any]] | None:
    if not (stop := completion.failure):
        return None
    last = stop.conversation.messages[-1]
    # A client's SDK sends a request again after a 502, which is in vain if the request is at fault.
    is_refused = isinstance(last, Stop) and last.http_status in (400, 413, 422)
    status = 400 if is_refused or stop.status == "context_full" else 502
    code = "context_length_exceeded" if stop.status == "context_full" else None
    return status, openai_error(status, stop.reason or "", code)


def _choice(finish_reason: str | None, **content: Any) -> dict[str, Any]:
    return {"index": 0, **content, "logprobs": None, "finish_reason": finish_reason}


def _finish_reason(completion: Completion) -> str:
    if completion.tool_calls:
        return "tool_calls"
    return "length" if completion.turn and completion.turn.status == "cut_off" else "stop"


def _usage(completion: Completion) -> dict[str, Any]:
    prompt, reply = completion.usage.prompt, completion.usage.completion
    return {
        "prompt_tokens": prompt,
        "completion_tokens": reply,
        "total_tokens": prompt + reply,
        "prompt_tokens_details": {"cached_tokens": completion.usage.cached},
    }
