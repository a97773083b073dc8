"""Other people's MCP servers, unchanged. `scripts/install-mcp-servers` makes MCP_SERVERS.

No tool is called that would connect beyond loopback.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest
from aiohttp import web

from relay import Call, Relay
from tests.support import services
from tests.support.commands import succeed
from tests.support.routes import say
from tests.support.tool_server import write_servers

pytestmark = pytest.mark.real


def server(name, *args, **env):
    folder = Path(os.environ.get("MCP_SERVERS", "$MCP_SERVERS"))
    place = "py/bin" if name in ("mcp-server-git", "mcp-server-time") else "node_modules/.bin"
    command = services.program(str(folder / place / name))
    return {"command": command, "args": list(map(str, args)), "env": env}


def load(**servers):
    return Relay.load({"mcpServers": servers})


@pytest.fixture
def repository(tmp_path):
    folder = tmp_path.resolve() / "repository"
    folder.mkdir()
    git(folder, "init")
    git(folder, "config", "user.name", "Ada")
    git(folder, "config", "user.email", "ada@a.example")
    git(folder, "commit", "--allow-empty", "-m", "Begin")
    return folder


def git(folder, *arguments):
    return subprocess.check_output(["git", "-C", folder, *arguments], text=True)


async def test_everything(monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "not-for-servers")
    async with load(all=server("mcp-server-everything", API_KEY="sesame-1")) as relay:
        assert "is 5" in (await relay.execute("!all get-sum a=2 b=3")).text
        assert (await relay.execute("!all get-resource-links count=11")).status == "invalid"
        assert "humidity: " in (await relay.execute("!all get-structured-content Chicago")).text
        [image] = (await relay.execute("!all get-tiny-image")).assets
        assert image.data.startswith(b"\x89PNG")
        [resource] = (await relay.execute("!all get-resource-reference Blob")).assets
        assert resource.data.startswith(b"Resource 1")
        environment = (await relay.execute("!all get-env")).text
    assert "API_KEY: ***" in environment
    assert "OTHER_KEY" not in environment


async def test_filesystem(repository):
    note, content = str(repository / "note.txt"), 'Tea, "green"\n  2 €\n'
    async with load(files=server("mcp-server-filesystem", repository)) as relay:
        write = Call("files", "write_file", {"path": note, "content": content})
        assert (await relay.execute(write)).request.effect == "destructive"
        assert not os.path.exists(note)
        await relay.execute(write, approve=True)
        edits = [{"oldText": "green", "newText": "black"}]
        await relay.execute(
            Call("files", "edit_file", {"path": note, "edits": edits}), approve=True
        )
        read = await relay.execute(Call("files", "read_text_file", {"path": note}))
        assert read.text == content.replace("green", "black")
        outside = await relay.execute(Call("files", "list_directory", {"path": str(Path.cwd())}))
        assert "Access denied" in outside.text


async def test_memory_keeps_what_an_earlier_command_wrote(tmp_path):
    graph = server("mcp-server-memory", MEMORY_FILE_PATH=str(tmp_path / "graph.jsonl"))
    call = "call", "-p", write_servers(graph=graph)
    entities = [{"name": "Ada", "entityType": "person", "observations": ["Likes tea"]}]
    await succeed(*call, "--yes", f"graph create_entities entities={json.dumps(entities)}")
    assert "Likes tea" in (await succeed(*call, "graph search_nodes Ada")).out


async def test_time():
    async with load(time=server("mcp-server-time")) as relay:
        zones = "source_timezone=Etc/UTC target_timezone=Asia/Tokyo"
        result = await relay.execute(f"!time convert_time time=12:00 {zones}")
    assert "T21:00:00+09:00" in result.text


async def test_notion_with_its_many_tools(serve):
    received = []

    async def notion(request):
        received.append((request.path, await request.json()))
        return web.json_response({"results": [{"id": "p1", "object": "page"}]})

    entry = server("notion-mcp-server", BASE_URL=await serve(notion), NOTION_TOKEN="sesame-1")
    async with load(notion=entry) as relay:
        assert len(relay.tools()) >= 20
        line = '!notion API-post-search query=Tea filter={"property": "object", "value": "page"}'
        result = await relay.execute(line, approve=True)
    body = {"query": "Tea", "filter": {"property": "object", "value": "page"}}
    assert received == [("/v1/search", body)]
    assert "p1" in result.text


async def test_files_and_git_do_a_job_in_the_web_chat(connect, repository):
    servers = write_servers(
        files=server("mcp-server-filesystem", repository), git=server("mcp-server-git")
    )
    here = {"repo_path": str(repository)}
    calls = [
        Call("files", "write_file", {"path": str(repository / "TODO"), "content": "Buy tea\n"}),
        Call("git", "git_add", {**here, "files": ["TODO"]}),
        Call("git", "git_commit", {**here, "message": "Add a list"}),
        Call("git", "git_log", here),
    ]
    client = await connect(*map(str, calls), "Committed.", plugins=[servers])
    turn = await say(client, "Start a to-do list, and commit it", approve=True)
    messages = (await client.get(turn["path"])).json()["messages"]
    outcomes = [one for one in messages if one["kind"] == "outcome"]
    assert [one["status"] for one in outcomes] == ["ok"] * 4
    assert "Add a list" in outcomes[-1]["text"]
    assert git(repository, "show", "HEAD:TODO") == "Buy tea\n"
