"""Whole turns in each protocol and dialect."""

import asyncio
import json

import pytest

from relay import Assistant, Conversation, ModelError, RemoteModel, Usage, extras
from relay.conversation.records import from_record, to_record
from relay.errors import WindowExceededError
from relay.models.chunks import Activity, Reasoning
from tests.support import free_port, sent
from tests.support.providers.anthropic import Anthropic
from tests.support.providers.chat_completions import (
    COST,
    DeepSeek,
    Groq,
    Mistral,
    OpenAI,
    OpenRouterGemini,
    failed_call,
)
from tests.support.providers.gemini import Gemini
from tests.support.providers.responses import Responses
from tests.support.providers.stand_in import (
    CACHED,
    COMPLETION,
    KEY,
    PROMPT,
    THOUGHT,
    RefusalError,
    Says,
)

# One worker imports the three SDKs.
pytestmark = pytest.mark.xdist_group("providers")

LIBRARY = [Responses, Anthropic, Gemini]
PROTOCOLS = [OpenAI, *LIBRARY]
EVERY = [*PROTOCOLS, DeepSeek, OpenRouterGemini, Mistral, Groq]
READ, WRITE = ("notes__get", {"id": "1"}), ("notes__add", {"title": "Tea"})
HELLO = [{"role": "user", "content": "Hello"}]


async def chunks(model, messages=HELLO, **options):
    return [chunk async for chunk in model.stream(messages, **options)]


def restarted(conversation):
    records = json.loads(json.dumps([to_record(message) for message in conversation.messages]))
    return Conversation(id=conversation.id, messages=[from_record(*one) for one in records])


@pytest.mark.parametrize("provider", EVERY)
async def test_two_calls_an_approval_and_a_restart(provider, model_at, relay, api):
    server = provider(Says("One moment.", (READ, WRITE)), "Saved.")
    turn = await Assistant(await model_at(server), relay).ask("Read one, and add tea")
    assert turn.status == "paused", turn.reason

    assistant = Assistant(await model_at(server), relay)
    turn = await assistant.ask(turn.approval.allow(), restarted(turn.conversation))
    assert turn.status == "done", turn.reason
    assert turn.text.endswith("Saved.")
    assert [request.method for request in sent(api)] == ["GET", "POST"]


@pytest.mark.parametrize("provider", EVERY)
async def test_a_message_typed_at_an_approval(provider, model_at, relay):
    assistant = Assistant(await model_at(provider(Says(calls=(WRITE,)), "Fine.")), relay)
    turn = await assistant.ask("Add tea")
    turn = await assistant.ask("No, leave it", turn.conversation)
    assert turn.status == "done", turn.reason


async def test_each_provider_goes_on_from_the_calls_of_all_the_others(model_at, relay):
    conversation = Conversation()
    for number, provider in enumerate([*EVERY, *reversed(EVERY)]):
        server = provider(Says(calls=(("notes__get", {"id": str(number)}),)), "Read.")
        # A second server of a kind has another model, which did not write the first one's calls.
        if number >= len(EVERY):
            server.model = f"{provider.model}-2"
            server.requests += [None] * 10  # Its ids count the requests, so they are new too.
            server.path = provider.path.replace(provider.model, server.model)
        turn = await Assistant(await model_at(server), relay).ask("Read", conversation)
        assert turn.status == "done", (provider, turn.reason)


@pytest.mark.parametrize("provider", EVERY)
async def test_a_conversation_changes_its_call_format(provider, model_at, relay, api):
    model = await model_at(provider("!notes get 2", "A.", Says(calls=(READ,)), "B.", "C."))
    conversation = Conversation()
    for calls in ("text", "native", "text"):
        turn = await Assistant(model, relay, calls=calls).ask("Read", conversation)
        assert turn.status == "done", turn.reason
    assert len(sent(api)) == 2


@pytest.mark.parametrize("provider", PROTOCOLS)
async def test_odd_ids_names_and_arguments_in_a_history(provider, model_at):
    key = "functions.notes:0" * 3
    call = {"id": key, "type": "function", "function": {"name": "a.b", "arguments": "[1"}}
    step = [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": key, "content": "invalid"},
    ]
    model = await model_at(provider("Hi"))
    found = await chunks(model, [*HELLO, *step, *step], details=True)
    assert "".join(one for one in found if isinstance(one, str)) == "Hi"


async def test_geminis_own_signature_goes_back(model_at, relay):
    server = Gemini(Says(calls=(READ,)), "Read.")
    await Assistant(await model_at(server), relay).ask("Read")
    assert server.issued[1] in json.dumps(server.requests[1])


@pytest.mark.parametrize("provider", EVERY)
async def test_tokens_are_counted(provider, model_at):
    usage = (await chunks(await model_at(provider("Hi")), details=True))[-1]
    cost = COST if provider is OpenRouterGemini else None
    assert usage == Usage(PROMPT, COMPLETION, CACHED, cost)


@pytest.mark.parametrize("provider", [provider for provider in EVERY if provider is not OpenAI])
async def test_reasoning_is_given_once(provider, model_at):
    reply = await chunks(await model_at(provider("Hi")), details=True)
    assert "".join(chunk.text for chunk in reply if isinstance(chunk, Reasoning)) == THOUGHT


@pytest.mark.parametrize("provider", PROTOCOLS)
async def test_a_call_that_is_being_written_is_activity(provider, model_at):
    reply = await chunks(await model_at(provider(Says(calls=(READ,)))), details=True)
    size = sum(chunk.size for chunk in reply if isinstance(chunk, Activity))
    assert size >= len(json.dumps(READ[1]))


@pytest.mark.parametrize("provider", [*PROTOCOLS, DeepSeek])
async def test_details_come_only_when_asked_for(provider, model_at):
    reply = await chunks(await model_at(provider(Says("Hi", (READ,)))))
    assert {type(chunk).__name__ for chunk in reply} <= {"str", "ToolCall", "Usage"}


@pytest.mark.parametrize("provider", PROTOCOLS)
async def test_line_separators_in_a_reply(provider, model_at, relay):
    text = "a\u2028b\u2029c\x85d"
    reply = await chunks(await model_at(provider(text)))
    assert "".join(chunk for chunk in reply if isinstance(chunk, str)) == text


@pytest.mark.parametrize(
    ("provider", "ending"),
    [
        *((OpenAI, word) for word in ("abort", "error", "insufficient_system_resource", "new")),
        *((provider, "drop") for provider in PROTOCOLS),
        (Responses, "new"),
        (Anthropic, "overloaded"),
        (Anthropic, "pause_turn"),
        (Gemini, "OTHER"),
    ],
)
async def test_no_call_runs_after_an_unclean_ending(provider, ending, model_at, relay, api):
    model = await model_at(provider(Says("!notes add title=Call the den", (WRITE,), ending)))
    turn = await Assistant(model, relay, calls="text").ask("Add", approve=True)
    assert turn.status == "model_error"
    assert not sent(api)


@pytest.mark.parametrize(
    ("provider", "ending"),
    [
        (OpenAI, "length"),
        (Mistral, "model_length"),
        (Responses, "max_output_tokens"),
        (Anthropic, "max_tokens"),
        (Gemini, "MAX_TOKENS"),
        (Gemini, "MALFORMED_FUNCTION_CALL"),
        (Groq, "tool_use_failed"),
    ],
)
async def test_a_call_that_was_cut_short_does_not_run(provider, ending, model_at, relay, api):
    model = await model_at(provider(Says("!notes add title=Call the den", ending=ending), "Hm."))
    turn = await Assistant(model, relay, calls="text").ask("Add", approve=True)
    assert turn.status != "model_error", turn.reason
    assert not sent(api)


@pytest.mark.parametrize(
    ("provider", "failure", "words"),
    [
        (Groq, failed_call(), "missing properties"),
        (Groq, Says(ending="tool_use_failed"), "missing properties"),
        (Gemini, Says(ending="MALFORMED_FUNCTION_CALL"), "could not read this call"),
    ],
)
async def test_the_model_is_told_of_a_refused_call(provider, failure, words, model_at, relay):
    server = provider(failure, Says(calls=(READ,)), "Read.")
    turn = await Assistant(await model_at(server), relay).ask("Read")
    assert turn.status == "done", turn.reason
    assert words in json.dumps(server.requests[1])


async def test_a_refusal_of_stream_options_is_remembered(model_at):
    server = Mistral("One", "Two")
    model = await model_at(server)
    await chunks(model, details=True)
    await chunks(model, details=True)
    assert ["stream_options" in request for request in server.requests] == [True, False, False]


@pytest.mark.parametrize(
    ("provider", "expected"),
    [
        (OpenAI, '"max_completion_tokens": 77'),
        (Responses, '"max_output_tokens": 77'),
        (Anthropic, '"max_tokens": 77'),
        (Gemini, '"maxOutputTokens": 77'),
    ],
)
async def test_the_token_limit_is_translated(provider, expected, model_at):
    server = provider("Hi")
    await chunks(await model_at(server, options={"max_tokens": 77}), details=True)
    assert expected in json.dumps(server.requests[-1])


@pytest.mark.parametrize("provider", PROTOCOLS)
async def test_the_temperature_is_sent(provider, model_at):
    server = provider("Hi")
    if provider is Responses:
        server.model = "gpt-4.1"  # A model that reasons takes none.
    await chunks(await model_at(server, options={"temperature": 0.25}))
    assert '"temperature": 0.25' in json.dumps(server.requests[0])


@pytest.mark.parametrize("provider", LIBRARY)
async def test_a_response_format_is_translated(provider, model_at):
    server, schema = provider("{}"), {"type": "object", "properties": {"hue": {"type": "string"}}}
    wanted = {"type": "json_schema", "json_schema": {"name": "paint", "schema": schema}}
    await chunks(await model_at(server), response_format=wanted)
    assert '"hue"' in json.dumps(server.requests[0])


def showing(url):
    parts = [{"type": "text", "text": "Look"}, {"type": "image_url", "image_url": {"url": url}}]
    return [{"role": "user", "content": parts}]


@pytest.mark.parametrize("provider", PROTOCOLS)
async def test_an_image_is_sent(provider, model_at):
    server = provider("Hi")
    await chunks(await model_at(server), showing("data:image/png;base64,iVBORw0KGgo="))
    assert "iVBORw0KGgo=" in json.dumps(server.requests[0])


async def test_a_link_to_an_image_is_not_fetched(model_at):
    with pytest.raises(ModelError, match="`data:` URLs"):
        await chunks(await model_at(Gemini("Hi")), showing(f"http://127.0.0.1:{free_port()}/a.png"))


async def test_claude_is_asked_to_cache_through_openrouter(model_at):
    server = OpenRouterGemini("Hi")
    server.model = "anthropic/claude-sonnet-4.5"
    await chunks(await model_at(server), details=True)
    assert server.requests[0]["cache_control"] == {"type": "ephemeral"}


@pytest.mark.parametrize("provider", LIBRARY)
@pytest.mark.parametrize("status", [400, 403, 429])
async def test_a_refusal_is_quoted_and_not_retried(provider, status, model_at):
    server = provider(RefusalError(f"Not in your region, {KEY}", status))
    with pytest.raises(ModelError, match=r"Not in your region, \*\*\*") as caught:
        await chunks(await model_at(server))
    assert caught.value.status == status
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("provider", "message"),
    [
        (Responses, "Your input exceeds the context window of this model."),
        (Anthropic, "prompt is too long: 200001 tokens > 200000 maximum"),
        (Gemini, "The input token count (9) exceeds the maximum number of tokens allowed (8)."),
        (OpenRouterGemini, "The input token count (9) exceeds the maximum number of tokens"),
        (Groq, "Please reduce the length of the messages or completion."),
        (OpenAI, "This model's maximum prompt length is 8 but the request contains 9 tokens."),
    ],
)
async def test_a_conversation_that_is_too_long(provider, message, model_at):
    with pytest.raises(WindowExceededError):
        await chunks(await model_at(provider(RefusalError(message))))


@pytest.mark.parametrize("provider", PROTOCOLS)
async def test_a_wrong_key_names_its_variable(provider, model_at, monkeypatch):
    monkeypatch.setenv("TEAM_KEY", "wrong-secret")
    with pytest.raises(ModelError, match="Check TEAM_KEY") as caught:
        await chunks(await model_at(provider(), api_key=None, key_variable="TEAM_KEY"))
    assert "wrong-secret" not in str(caught.value)


@pytest.mark.parametrize("provider", PROTOCOLS)
async def test_no_key_is_sent_but_the_one_that_was_named(provider, model_at, monkeypatch):
    for name in ("OPENAI", "ANTHROPIC", "GEMINI", "GOOGLE"):
        monkeypatch.setenv(f"{name}_API_KEY", KEY)
    with pytest.raises(ModelError, match="refused the key"):
        await chunks(await model_at(provider("Hi"), api_key=None, key_variable="UNSET"))


@pytest.mark.parametrize("provider", [Anthropic, Gemini])
async def test_openais_key_goes_to_no_other_protocol(provider, model_at, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(ModelError, match="refused the key"):
        await chunks(await model_at(provider("Hi"), api_key=None))


@pytest.mark.parametrize("provider", LIBRARY)
async def test_a_reply_can_be_left_half_read(provider, model_at):
    model = await model_at(provider("One", "Two"))
    reply = model.stream(HELLO)
    await anext(reply)
    await asyncio.create_task(reply.aclose())
    assert "T" in await chunks(model)


async def test_a_server_that_is_not_running():
    model = RemoteModel("m", api="gemini", base_url=f"http://127.0.0.1:{free_port()}")
    with pytest.raises(ModelError, match="GOOGLE_GEMINI_BASE_URL, and that the server is running"):
        async with model:
            await chunks(model)


async def test_a_missing_extra_is_named(model_at, monkeypatch):
    monkeypatch.setattr(extras, "missing", extras.missing.__wrapped__)
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    with pytest.raises(ModelError, match=r"install bang-relay\S*\[providers\]"):
        await chunks(await model_at(Anthropic()))
