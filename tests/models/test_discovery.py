import pytest
from aiohttp import web

from relay import Profile, RemoteModel
from relay.models.discovery import ollama_models
from relay.models.model import Price
from tests.support import free_port

VLLM = {"/v1/models": {"data": [{"id": "other"}, {"id": "m", "max_model_len": 9000}]}}
LLAMA_CPP = {"/props": {"default_generation_settings": {"n_ctx": 9000}}}
LOADED = {"key": "m", "loaded_instances": [{"id": "m", "config": {"context_length": 9000}}]}
LM_STUDIO = {"/api/v1/models": {"models": [{**LOADED, "max_context_length": 131_072}]}}
ROUTED = {
    "id": "m",
    "context_length": 20_000,
    "top_provider": {"context_length": 9000},
    "architecture": {"input_modalities": ["text", "image"]},
    "pricing": {"prompt": "0.000002", "completion": "0.000008", "input_cache_read": "0.0000005"},
}
OPENROUTER = {"/v1/models": {"data": [ROUTED]}}


def routes(answers, seen=None):
    async def handler(request):
        if seen is not None:
            seen.append(request.method)
        if request.path not in answers:
            raise web.HTTPNotFound
        return web.json_response(answers[request.path])

    return handler


def ollama(abilities, *, loaded=None):
    """A request without options reloads the model with the server's window of 9,000."""

    async def handler(request):
        nonlocal loaded
        if request.path == "/api/show":
            return web.json_response({"capabilities": abilities[(await request.json())["model"]]})
        if request.path == "/api/generate":
            loaded = 9000
        running = [{"name": f"{name}:latest", "context_length": loaded} for name in abilities]
        answers = {
            "/api/generate": {"done_reason": "load"},
            "/api/ps": {"models": running if loaded else []},
            "/api/tags": {"models": [{"name": name} for name in abilities]},
        }
        return await routes(answers)(request)

    return handler


@pytest.fixture
def discovered(serve):
    async def discovered(handler, name="m", **given):
        model = RemoteModel(name, base_url=f"{await serve(handler)}/v1", **given)
        await model.discover()
        return model

    return discovered


@pytest.mark.parametrize(
    ("api", "answers"),
    [
        *(("openai", answers) for answers in (VLLM, LLAMA_CPP, LM_STUDIO, OPENROUTER)),
        ("responses", VLLM),
        ("anthropic", {"/v1/models/m": {"max_input_tokens": 9000}}),
        ("gemini", {"/v1beta/models/m": {"inputTokenLimit": 9000}}),
    ],
)
async def test_the_window_is_found(discovered, api, answers):
    assert (await discovered(routes(answers), api=api)).profile.window == 9000


async def test_openrouter_tells_of_images_and_prices(discovered):
    profile = (await discovered(routes(OPENROUTER), "m:nitro")).profile
    assert profile.sees_images
    assert profile.price == Price(2, 8, 0.5)


@pytest.mark.parametrize("loaded", [None, 64_000])
@pytest.mark.parametrize("stated", [{}, {"window": 32_000}])
async def test_ollama_is_never_sent_more_than_it_holds(discovered, loaded, stated):
    model = await discovered(ollama({"m": ["completion"]}, loaded=loaded), stated=stated)
    assert model.profile.window == 9000


async def test_a_model_that_ollama_gives_no_tools_writes_lines(discovered):
    model = await discovered(ollama({"qwen3": ["completion"]}), "qwen3")
    assert model.profile.calls == "text"


async def test_what_is_stated_wins(discovered):
    model = await discovered(routes(VLLM), stated={"window": 50_000})
    assert model.profile.window == 50_000


async def test_a_given_profile_is_used_as_it_is(discovered):
    assert (await discovered(routes(VLLM), profile=Profile())).profile == Profile()


async def test_an_assigned_profile_is_used_as_it_is(serve):
    model = RemoteModel("m", base_url=f"{await serve(routes(VLLM))}/v1")
    model.profile = Profile(window=5000)
    await model.discover()
    assert model.profile.window == 5000


async def test_a_server_that_tells_nothing_is_asked_once_and_only_with_get(discovered):
    seen = []
    model = await discovered(routes({}, seen))
    assert set(seen) == {"GET"}
    seen.clear()
    await model.discover()
    assert not seen


@pytest.mark.parametrize(
    "answer",
    [None, "text", [1], {"data": 1, "models": [1]}, {"data": [{"id": "m", "max_model_len": -1}]}],
)
async def test_an_odd_answer_is_no_failure(discovered, answer):
    async def handler(_):
        return web.json_response(answer)

    assert (await discovered(handler)).profile.window > 0


async def test_a_server_that_starts_late_is_asked_again(serve, monkeypatch):
    monkeypatch.setattr("relay.models.remote.RETRY_SECONDS", 0)
    is_up = False

    async def handler(request):
        return await routes(VLLM)(request) if is_up else web.Response(status=503)

    model = RemoteModel("m", base_url=f"{await serve(handler)}/v1")
    await model.discover()
    is_up = True
    await model.discover()
    assert model.profile.window == 9000


@pytest.mark.parametrize(
    ("name", "api", "calls"),
    [
        ("claude-opus-5", "anthropic", "native"),
        ("us.anthropic.claude-sonnet-4-5", "openai", "native"),
        ("gpt-oss:20b", "openai", "native"),
        ("gpt-6-luna", "responses", "native"),
        ("gpt-6-luna", "openai", "text"),
        ("my-own-model", "openai", "text"),
    ],
)
def test_the_call_format_follows_the_name(name, api, calls):
    assert RemoteModel(name, api=api).profile.calls == calls


@pytest.mark.parametrize("name", ["claude-haiku-4-5", "gpt-5-mini", "o4-mini", "gemini-3.5-flash"])
def test_a_hosted_model_has_a_large_window(name):
    assert RemoteModel(name).profile.window >= 200_000


async def test_only_ollamas_chat_models_are_listed(serve):
    url = await serve(ollama({"chat": ["completion"], "vectors": ["embedding"]}))
    assert await ollama_models(f"{url}/v1") == ["chat"]


async def test_no_ollama_means_no_models():
    assert await ollama_models(f"http://127.0.0.1:{free_port()}") == []
