"""Translates messages and options from Chat Completions into Pydantic AI's terms."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from pydantic import ValidationError
from pydantic_ai import messages as ai
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from relay.errors import ModelError
from relay.models.apis import ANTHROPIC_VERSION, Api
from relay.models.chunks import ProviderState
from relay.models.clients.history import history_for
from relay.models.model import ChatMessage

_DEFAULTS: dict[Api, dict[str, Any]] = {
    # Nothing is kept at OpenAI, so reasoning travels with the conversation, encrypted.
    "responses": {"openai_store": False},
    "anthropic": {"anthropic_cache_instructions": True, "anthropic_cache_messages": True},
}
_SAME_NAME = {"temperature", "top_p", "top_k", "seed", "max_tokens", "parallel_tool_calls"}
_SAME_NAME |= {"presence_penalty", "frequency_penalty", "logit_bias", "service_tier"}
_SAME_NAME |= {"thinking_summary", "extra_headers"}
_LIBRARY_PREFIXES = ("openai_", "anthropic_", "google_")
_NOT_SETTINGS = {"tools", "response_format", "stream_options"}


def settings_for(api: Api, options: Mapping[str, Any]) -> ModelSettings:
    settings = dict(_DEFAULTS.get(api, {}))
    for name, value in options.items():
        if value is None or name in _NOT_SETTINGS:
            continue
        if name in _SAME_NAME or name.startswith(_LIBRARY_PREFIXES):
            settings[name] = value
        elif name == "max_completion_tokens":
            settings["max_tokens"] = value
        elif name == "stop":
            settings["stop_sequences"] = [value] if isinstance(value, str) else value
        elif name == "reasoning_effort":
            settings["thinking"] = False if value == "none" else value
        elif name == "thinking" and api == "anthropic":
            settings["anthropic_thinking"] = value
        elif name == "tool_choice":
            settings[name] = value if isinstance(value, str) else [value["function"]["name"]]
        else:
            settings.setdefault("extra_body", {})[name] = value
    if api == "anthropic" and settings.keys() & {"temperature", "top_p", "top_k"}:
        # Later versions of the API refuse these three, so the library would drop them.
        headers = settings.get("extra_headers", {})
        settings["extra_headers"] = {"anthropic-version": ANTHROPIC_VERSION, **headers}
    return cast(ModelSettings, settings)


def parameters_for(options: Mapping[str, Any]) -> ModelRequestParameters:
    tools = [_tool(tool["function"]) for tool in options.get("tools") or ()]
    wanted = options.get("response_format") or {}
    if wanted.get("type") == "json_schema":
        given = wanted["json_schema"]
        output = OutputObjectDefinition(
            given.get("schema", {}), name=given.get("name"), strict=given.get("strict")
        )
        return ModelRequestParameters(
            function_tools=tools, output_mode="native", output_object=output
        )
    if wanted.get("type") == "json_object":
        output = OutputObjectDefinition({"type": "object"})
        return ModelRequestParameters(
            function_tools=tools, output_mode="prompted", output_object=output
        )
    return ModelRequestParameters(function_tools=tools)


def messages_for(author: str, messages: Sequence[ChatMessage]) -> list[ai.ModelMessage]:
    translated: list[ai.ModelMessage] = []
    tool_names: dict[str, str] = {}
    for message in history_for(author, messages):
        if message["role"] == "assistant":
            response = _response(message)
            tool_names |= {call.tool_call_id: call.tool_name for call in response.tool_calls}
            translated.append(response)
            continue
        parts = [_request_part(message, tool_names)]
        # The results of one reply's calls have to be in one message.
        if translated and isinstance(last := translated[-1], ai.ModelRequest):
            last.parts = [*last.parts, *parts]
        else:
            translated.append(ai.ModelRequest(parts))
    return translated


def state_of(author: str, response: ai.ModelResponse) -> ProviderState:
    """The whole reply: signatures lie on any of its parts, and their order matters."""
    stored = ai.ModelMessagesTypeAdapter.dump_python(
        [replace(response, provider_url=None)], mode="json", exclude_none=True
    )
    return ProviderState({"author": author, "response": stored[0]})


def _tool(function: Mapping[str, Any]) -> ToolDefinition:
    return ToolDefinition(
        name=function["name"],
        description=function.get("description"),
        parameters_json_schema=function.get("parameters") or {"type": "object", "properties": {}},
        # Left to itself, the library turns on strict mode, which limits the number of tools.
        strict=bool(function.get("strict")),
    )


def _request_part(message: dict[str, Any], tool_names: Mapping[str, str]) -> ai.ModelRequestPart:
    content = message["content"]
    if message["role"] == "system":
        return ai.SystemPromptPart(_text(content))
    if message["role"] == "tool":
        key = message["tool_call_id"]
        return ai.ToolReturnPart(tool_names.get(key, "unnamed"), _text(content), key)
    return ai.UserPromptPart(content if isinstance(content, str) else list(_user_content(content)))


def _user_content(parts: Sequence[dict[str, Any]]) -> Iterator[ai.UserContent]:
    for part in parts:
        if part["type"] == "text":
            yield part["text"]
        elif part["type"] == "image_url" and part["image_url"]["url"].startswith("data:"):
            yield ai.BinaryContent.from_data_uri(part["image_url"]["url"])
        else:
            # The library would fetch a link itself, which the address guard would not see.
            error = ModelError("This model takes only text, and images as `data:` URLs.")
            error.status = 400
            raise error


def _response(message: dict[str, Any]) -> ai.ModelResponse:
    calls = {call["id"]: _call(call) for call in message.get("tool_calls") or ()}
    stored = _stored_response(message.get("provider_state"))
    if stored is None:
        text = _text(message.get("content"))
        return ai.ModelResponse([*([ai.TextPart(text)] if text.strip() else []), *calls.values()])
    # The message says which calls have results; the stored reply adds what signs them.
    parts: list[ai.ModelResponsePart] = []
    for part in stored.parts:
        if not isinstance(part, ai.ToolCallPart):
            parts.append(part)
        elif call := calls.pop(part.tool_call_id, None):
            call.id, call.provider_name = part.id, part.provider_name
            call.provider_details = part.provider_details
            parts.append(call)
    return replace(stored, parts=[*parts, *calls.values()])


def _stored_response(state: Mapping[str, Any] | None) -> ai.ModelResponse | None:
    if not state:
        return None
    try:
        [response] = ai.ModelMessagesTypeAdapter.validate_python([state.get("response")])
    except ValidationError:
        return None  # Another version of the library stored it.
    return response if isinstance(response, ai.ModelResponse) else None


def _call(call: Mapping[str, Any]) -> ai.ToolCallPart:
    arguments = call["function"].get("arguments")
    try:
        is_object = isinstance(json.loads(arguments), dict)
    except (ValueError, TypeError):
        is_object = False
    return ai.ToolCallPart(call["function"]["name"], arguments if is_object else "{}", call["id"])


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if part["type"] == "text")
    return content or ""
