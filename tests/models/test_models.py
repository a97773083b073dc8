import pytest
from aiohttp import web

from relay import Assistant, CutOff, LocalModel, ModelError, RemoteModel, Usage
from tests.support import chat_server, free_port

HELLO = [{"role": "user", "content": "Hello"}]


async def pieces(model):
    async with model:
        return [piece async for piece in model.stream(HELLO)]


async def test_a_stream_with_reasoning_usage_and_a_cut(serve):
    seen = []
    reply = [
        {"choices": [{"delta": {"reasoning_content": "!notes add title=x", "content": None}}]},
        "Hi",
        {"choices": [{"delta": {}, "finish_reason": "length"}]},
        {"choices": [], "usage": {"prompt_tokens": 2, "completion_tokens": 1}},
    ]
    model = RemoteModel("m", base_url=await serve(chat_server(reply, seen=seen)))
    assert await pieces(model) == ["Hi", CutOff(), Usage(2, 1)]
    assert seen == [{"model": "m", "messages": HELLO, "stream": True}]


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ({"status": 401, "text": "Bad key sk-secret"}, "OPENAI_API_KEY"),
        ({"status": 404, "text": '{"error": {"message": "no such"}}'}, "no model `m`"),
        ({"status": 400, "text": '[{"error": {"message": "Not sk-secret"}}]'}, r"400: Not \*\*\*"),
        ({"text": "<html>", "content_type": "text/html"}, "most end in /v1"),
        ({"text": 'data: {"choices": [{"delta": {"content": "!a"}}]}\n\n'}, "broke off"),
    ],
)
async def test_failures_are_explained(serve, reply, words):
    async def handler(_):
        return web.Response(**reply)

    with pytest.raises(ModelError, match=words) as caught:
        await pieces(RemoteModel("m", base_url=await serve(handler), api_key="sk-secret"))
    assert "sk-secret" not in str(caught.value)


async def test_a_wrong_address_or_no_key():
    with pytest.raises(ModelError, match="server is running"):
        await pieces(RemoteModel("m", base_url=f"http://127.0.0.1:{free_port()}/v1"))
    with pytest.raises(ModelError, match="must begin with"):
        RemoteModel("m", base_url="localhost:8000")
    with pytest.raises(ModelError, match="No key"):
        await pieces(RemoteModel("m"))


async def test_a_server_with_a_smaller_window_causes_a_compaction(serve, relay):
    answer = chat_server("One.", "Two.")

    async def handler(request):
        if "One." in await request.text():
            return web.json_response({"error": {"message": "maximum context length"}}, status=400)
        return await answer(request)

    async with RemoteModel("m", base_url=await serve(handler)) as model:
        assistant = Assistant(model, relay)
        first = await assistant.ask("first")
        assert (await assistant.ask("second", first.conversation)).text == "Two."


async def test_local_names_that_are_no_model(tmp_path):
    (tmp_path / "a.gguf").write_text("text")
    with pytest.raises(ModelError, match="not a GGUF file"):
        await pieces(LocalModel("a.gguf"))
    with pytest.raises(ModelError, match="neither a GGUF file"):
        await pieces(LocalModel("models/missing.gguf"))


async def test_tool_arguments_that_come_as_an_object_keep_their_digits(serve):
    arguments = '{"n":1.000000000000000001,"m":0.00005}'
    call = '{"id":"a","function":{"name":"go","arguments":' + arguments + "}}"
    event = '{"choices":[{"delta":{"tool_calls":[' + call + ']},"finish_reason":"tool_calls"}]}'

    async def handle(request):
        return web.Response(text=f"data: {event}\n\n", content_type="text/event-stream")

    [piece] = await pieces(RemoteModel("m", base_url=await serve(handle)))
    assert piece.arguments == arguments
