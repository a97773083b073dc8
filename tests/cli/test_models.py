"""Choosing a model in the terminal."""

import asyncio
import sys

import pexpect
import pytest

from tests.support.commands import cli
from tests.support.model_server import two_models


@pytest.fixture
async def server(model_server, tmp_path):
    server = await model_server()
    (tmp_path / "relay.toml").write_text(two_models(server))
    return server


async def test_an_answer_is_followed_by_its_model_tokens_and_cost(server):
    done = await cli("chat", "--model", "smart", "Hi")
    assert done.out == "I am smart-1.\n"
    assert "smart-1 · 1,200 tokens in (1,000 cached), 30 out · $0.001" in done.err


async def test_a_conversation_keeps_the_model_that_it_was_switched_to(server):
    done = await cli("chat", stdin="Hi\n/model smrt\n/model smart\n/model\nHi\n")
    assert "did you mean `smart`" in done.err
    assert "* smart (native calls)" in done.err
    await cli("chat", "--resume", "last", "Hi")
    await cli("chat", "--resume", "last", "--model", "quick", "Hi")
    await cli("chat", "--resume", "last", "Hi")
    assert server.asked == ["quick-1", "smart-1", "smart-1", "quick-1", "quick-1"]


async def test_a_conversation_whose_model_is_gone_asks_for_one(server):
    await cli("chat", "--model", "m", "--base-url", server.url, "Hi")
    refused = await cli("chat", "--resume", "last", "Hi")
    assert "`m`, is not available" in refused.err
    assert server.asked == ["m"]


async def test_flags_change_a_configured_model_but_not_its_server(server):
    await cli("chat", "--model", "smart", "--calls", "text", "Hi")
    assert "tools" not in server.bodies[0]
    refused = await cli("chat", "--model", "smart", "--base-url", server.url, "Hi")
    assert "Leave out --base-url" in refused.err


async def test_a_mistyped_table_is_not_taken_for_a_providers_model(server):
    assert "did you mean `smart`" in (await cli("chat", "--model", "Smart", "Hi")).err


async def test_options_at_the_top_are_for_models_without_a_table(server, tmp_path):
    top = f'base_url = "{server.url}"\noptions = {{seed = 7}}\n'
    (tmp_path / "relay.toml").write_text(top + two_models(server))
    for name in ("m", "quick"):
        await cli("chat", "--model", name, "Hi")
    assert [body.get("seed") for body in server.bodies] == [7, None]


async def test_continue_asks_again_after_an_empty_reply(server):
    server.replies.append("")
    done = await cli("chat", stdin="Hi\n/continue\n")
    assert "reply was empty" in done.err
    assert done.out == "I am quick-1.\n"


async def test_the_chat_says_when_a_model_cannot_see(server, tmp_path):
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n\0")
    assert "cannot see" in (await cli("chat", "-a", "a.png", "Look")).err
    assert "cannot see" not in (await cli("chat", "-m", "smart", "-a", "a.png", "Look")).err


async def test_the_first_start_at_a_terminal(model_server, monkeypatch):
    ollama = await model_server(ollama_has=["qwen3:8b"])
    monkeypatch.setenv("OLLAMA_HOST", ollama.url.removesuffix("/v1"))

    def person():
        chat = pexpect.spawn(sys.executable, ["-m", "relay", "chat"], encoding="utf-8", timeout=60)
        for awaited, typed in [
            ("1. qwen3:8b.*built in.*Number", "7\r"),
            ("Which model.*Number", "1\r"),
            ("leaves.*>", "\x04"),
        ]:
            chat.expect(awaited)
            chat.send(typed)
        chat.expect(pexpect.EOF)
        return chat.wait()

    assert await asyncio.to_thread(person) == 0
    assert ollama.asked == ["qwen3:8b"]
    assert (await cli("chat", "Hi")).out == "I am qwen3:8b.\n"
