"""Other people's clients against a running server, and the guide's examples as they are printed."""

import asyncio
import json
import os
import re
import sys
from pathlib import Path

import pytest
from aiohttp import web

from tests.support import KEY, ROOT, chat_server
from tests.support.commands import cli

pytestmark = [pytest.mark.real, pytest.mark.xdist_group("clients")]
GUIDE = (ROOT / "docs/embedding.md").read_text("utf-8")
EXAMPLES = dict(re.findall(r'```python title="(.*?)"\n(.*?)```', GUIDE, re.DOTALL))
NODE = """
import OpenAI from "openai";
const { RELAY_URL, RELAY_API_KEY } = process.env;
const client = new OpenAI({ baseURL: RELAY_URL + "/v1", apiKey: RELAY_API_KEY });
const messages = [{ role: "user", content: "What is due today?" }];
console.log(await client.chat.completions.stream({ model: "relay", messages }).finalContent());
"""


async def model(request):
    """Calls in whichever format it was offered, and then repeats the result."""
    body = await request.json()
    last = body["messages"][-1]
    if "Buy tea" in json.dumps(last):
        message = {"content": "You have to: Buy tea"}
    elif body.get("tools"):
        function = {"name": "tasks__list-tasks", "arguments": "{}"}
        message = {
            "tool_calls": [{"index": 0, "id": "c1", "type": "function", "function": function}]
        }
    else:
        message = {"content": "!tasks list-tasks"}
    if body.get("stream"):
        return await chat_server([{"choices": [{"index": 0, "delta": message}]}])(request)
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": "stop"}
    return web.json_response(
        {"id": "1", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]}
    )


@pytest.fixture
def clients():
    if not os.environ.get("CLIENTS"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "CLIENTS is not set; .ci/run installs them"
        )
    return Path(os.environ["CLIENTS"])


@pytest.fixture
async def run(launch, serve, tmp_path, clients):
    upstream = await serve(model)
    await cli("call", "--yes", "!tasks add-task name=Buy tea")
    server = await launch("--model", "m", "--base-url", upstream)
    entry = {
        "model_id": "relay",
        "model_name": "relay",
        "api_base": f"{server.url}/v1",
        "api_key_name": "relay",
    }
    (tmp_path / "extra-openai-models.yaml").write_text(json.dumps([entry]))
    (tmp_path / "keys.json").write_text(json.dumps({"relay": KEY}))
    environ = {
        **os.environ,
        "RELAY_URL": server.url,
        "RELAY_API_KEY": KEY,
        "LLM_USER_PATH": str(tmp_path),
        "OPENAI_BASE_URL": upstream,
        "OPENAI_API_KEY": "none",
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
        "LANGSMITH_TRACING": "false",
        "FASTMCP_CHECK_FOR_UPDATES": "off",
    }

    async def run(*command):
        pipes = {"stdin": asyncio.subprocess.DEVNULL, "stdout": asyncio.subprocess.PIPE}
        process = await asyncio.create_subprocess_exec(*command, env=environ, cwd=clients, **pipes)
        return (await process.communicate())[0].decode().strip()

    return run


@pytest.mark.parametrize(
    "name", ["openai", "langchain", "pydantic-ai", "openai-agents", "loop", "native"]
)
async def test_the_guide(run, clients, name):
    python = sys.executable if "from relay" in EXAMPLES[name] else clients / "bin/python"
    assert await run(python, "-c", EXAMPLES[name]) == "You have to: Buy tea"


async def test_llm_and_node(run, clients):
    assert (
        await run(clients / "bin/llm", "-m", "relay", "What is due today?")
        == "You have to: Buy tea"
    )
    assert await run("node", "--input-type=module", "-e", NODE) == "You have to: Buy tea"


async def test_schemathesis_finds_no_server_error(launch, serve, clients):
    """Two routes are left out: one never ends, and one would fetch made-up addresses."""
    server = await launch("--model", "m", "--base-url", await serve(chat_server(*["Hi."] * 2000)))
    command = [
        *(clients / "bin/schemathesis", "run"),
        *(f"{server.url}/api/openapi.json", "-H", f"Authorization: Bearer {KEY}"),
        *("--checks", "not_a_server_error", "--max-examples", "12", "--seed", "1"),
        *("--exclude-path-regex", "/events|/drafts/review", "--no-color"),
    ]
    run = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    output = (await run.communicate())[0].decode()
    assert run.returncode == 0, output
