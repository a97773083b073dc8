"""Asks a server in OpenAI's Responses, Anthropic's Messages or Gemini's protocol.

Only Pydantic AI's direct API is used. Its banner and its update check belong to its agents.
"""

from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence
from typing import Any

import httpx2
from pydantic_ai import exceptions
from pydantic_ai import messages as ai
from pydantic_ai.direct import model_request_stream
from pydantic_ai.models import Model

from relay.calls.call import ToolCall
from relay.errors import ModelError
from relay.models.chunks import Activity, Chunk, CutOff, Reasoning, Usage
from relay.models.clients import failures, translation
from relay.models.clients.endings import MALFORMED_CALL, after_refusal, ending_of
from relay.models.clients.endpoint import ModelEndpoint
from relay.models.model import ChatMessage
from relay.text import compact_json


class ProviderClient:
    def __init__(self, endpoint: ModelEndpoint) -> None:
        self._endpoint = endpoint
        # It follows no redirect, which would take a key in a header of its own to any host.
        self._http = httpx2.AsyncClient(
            # Anthropic's SDK sends a bearer token, which not every server of its protocol reads.
            headers={} if endpoint.is_usual else endpoint.key_headers(),
            timeout=httpx2.Timeout(600, connect=5),
            limits=httpx2.Limits(max_connections=1000),
            event_hooks={"response": [_forbid_retry_of_4xx]},
            **endpoint.http_options(),
        )
        self._model = _library_model(endpoint, self._http)

    async def aclose(self) -> None:
        await self._http.aclose()

    async def stream(
        self, messages: Sequence[ChatMessage], options: Mapping[str, Any], *, details: bool
    ) -> AsyncGenerator[Chunk]:
        endpoint, answered = self._endpoint, False
        try:
            async with model_request_stream(
                self._model,
                translation.messages_for(endpoint.author, messages),
                model_settings=translation.settings_for(endpoint.api, options),
                model_request_parameters=translation.parameters_for(options),
                instrument=False,
            ) as reply:
                async for event in reply:
                    answered = True
                    chunk = _chunk_of(event)
                    if chunk and (details or isinstance(chunk, str)):
                        yield chunk
                response = reply.get()
        except ModelError:
            raise
        # Three SDKs lie below, and each lets errors of its own through on an odd reply.
        except Exception as error:
            raise self._failure(error, answered=answered) from None
        for chunk in self._last_chunks(response, details=details):
            yield chunk

    def _last_chunks(self, response: ai.ModelResponse, *, details: bool) -> Iterator[Chunk]:
        native_reason = (response.provider_details or {}).get("finish_reason")
        ending, usage = ending_of(response.finish_reason, native_reason), response.usage
        if ending == "bad call" and details:
            yield from after_refusal(MALFORMED_CALL, wrote_text=bool(response.text))
        elif ending not in ("clean", "cut"):
            raise failures.broke_off(self._endpoint, native_reason)
        elif response.finish_reason == "content_filter" and not response.parts:
            said = (response.provider_details or {}).get("refusal") or native_reason
            raise failures.failed(self._endpoint, f"the provider declined it ({said or 'filter'}).")
        else:
            if ending == "cut":
                yield CutOff()
            for call in response.tool_calls:
                yield ToolCall(call.tool_call_id, call.tool_name, _as_text(call.args) or "{}")
            if details and response.tool_calls:
                yield translation.state_of(self._endpoint.author, response)
        if usage.input_tokens or usage.output_tokens:
            yield Usage(usage.input_tokens, usage.output_tokens, usage.cache_read_tokens)

    def _failure(self, error: Exception, *, answered: bool) -> ModelError:
        endpoint = self._endpoint
        if isinstance(error, exceptions.ModelHTTPError):
            status = error.status_code if error.status_code >= 300 else 500
            return failures.refusal(endpoint, status, error.body)
        if isinstance(error, exceptions.ModelConnectionError | httpx2.TransportError):
            return (
                failures.broke_off(endpoint) if answered else failures.unreachable(endpoint, error)
            )
        if isinstance(
            error, exceptions.ModelEmptyResponseError | exceptions.ModelInvalidResponseError
        ):
            return failures.not_a_model(endpoint)
        return failures.failed(endpoint, str(error) or type(error).__name__)


def _library_model(endpoint: ModelEndpoint, http: httpx2.AsyncClient) -> Model[Any]:
    # Given no key, an SDK would look for one in the environment. Each takes a second to import.
    key = endpoint.key or "none"
    if endpoint.api == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        anthropic = AnthropicProvider(api_key=key, base_url=endpoint.root, http_client=http)
        return AnthropicModel(endpoint.model, provider=anthropic)
    if endpoint.api == "gemini":
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        google = GoogleProvider(api_key=key, base_url=endpoint.root, http_client=http)
        return GoogleModel(endpoint.model, provider=google)
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    openai = OpenAIProvider(api_key=key, base_url=endpoint.url, http_client=http)
    return OpenAIResponsesModel(endpoint.model, provider=openai)


async def _forbid_retry_of_4xx(response: httpx2.Response) -> None:
    """The SDKs obey this header. Without it they send a 408, 409 or 429 three times."""
    if response.is_client_error:
        response.headers["x-should-retry"] = "false"


def _chunk_of(event: ai.ModelResponseStreamEvent) -> Chunk | None:
    piece: object = None
    if isinstance(event, ai.PartStartEvent):
        piece = event.part
    elif isinstance(event, ai.PartDeltaEvent):
        piece = event.delta
    match piece:
        case ai.TextPart(content=text) | ai.TextPartDelta(content_delta=text):
            return text
        case ai.ThinkingPart(content=thought) | ai.ThinkingPartDelta(content_delta=thought):
            return Reasoning(thought) if thought else None
        case ai.ToolCallPart(tool_name=name, args=arguments):
            return Activity(len(name) + len(_as_text(arguments)))
        case ai.ToolCallPartDelta(args_delta=arguments):
            return Activity(len(_as_text(arguments)))
    return None


def _as_text(arguments: str | dict[str, Any] | None) -> str:
    return compact_json(arguments) if isinstance(arguments, dict) else arguments or ""
