"""Lists of servers, as other clients write them."""

import json
from pathlib import Path

import pytest

from relay import Limits, Relay, RelayError
from relay.loader.loading import load_manifests
from tests.support.commands import cli, succeed
from tests.support.tool_server import write_servers

VS_CODE = """\
{
  // What the editor asks for.
  "inputs": [{"type": "promptString", "id": "api-key", "password": true}],
  "servers": {
    /* A "local" one. */
    "files": {
      "type": "stdio",
      "command": "npx",
      "args": ["-y", "a//b", "x,]", "${workspaceFolder}/docs", 8080,],
      "env": {"KEY": "${input:api-key}", "DEBUG": true, "UNSET": null},
    },
  },
}
"""
TOKEN = "k3y" * 8


def read(text, path="mcp.json", encoding="utf-8", **environ):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text if isinstance(text, str) else json.dumps(text), encoding)
    return {one.manifest.name: one.server for one in load_manifests([path], Limits(), (), environ)}


def entry(fields, **environ):
    return read({"mcpServers": {"a": fields}}, **environ)["a"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_the_form_of_vs_code(tmp_path, encoding, line_end):
    text = VS_CODE.replace("\n", line_end)
    server = read(text, ".vscode/mcp.json", encoding, RELAY_FILES__API_KEY="sesame")["files"]
    assert server.args == ("-y", "a//b", "x,]", f"{tmp_path}/docs", "8080")
    assert server.env == {"KEY": "sesame", "DEBUG": "true"}


@pytest.mark.parametrize(
    "text",
    [
        '{"globalShortcut": "", "mcpServers": {"a": {"command": "x", "autoApprove": ["b"]}}}',
        '{"editor.tabSize": 2, "mcp": {"servers": {"a": {"command": "x"}}}}',
        '{"mcpServers": // mine\n {"a": {"command": "x", "args": null, "env": null, "url": null}}}',
        '{"mcpServers": {"a": {"command": "x", "env": {"apiURL": "https://a.example"}}}}',
        '{"mcpServers": {}, "servers": {"a": {"command": "x"}}}',
        '{"mcpServers": {"a": {"command": "x"}, "b": {"command": "y", "disabled": true}}}',
        '{"mcpServers": {"a": {"command": "x"}, "b": {"command": "y", "enabled": false}}}',
    ],
)
def test_what_else_a_file_may_hold(text):
    assert {name: server.command for name, server in read(text).items()} == {"a": "x"}


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("openapi", "openapi"),
        ("commands", "commands-server"),
        ("Brave Search", "Brave-Search"),
        ("@acme/my.server", "acme-my-server"),
    ],
)
def test_a_server_is_named_as_nearly_as_a_plugin_can_be(written, name):
    assert list(read({"mcpServers": {written: {"command": "x"}}})) == [name]


@pytest.mark.parametrize(
    ("written", "value"),
    [("${A}", "1"), ("${env:A}/${A}", "1/1"), ("${B:-2}", "2"), ("$A", "$A"), ("${C}", "${A}")],
)
def test_variables(written, value):
    assert entry({"command": "x", "args": [written]}, A="1", C="${A}").args == (value,)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"command": "x", "env": {"A": "${env:GONE}"}}, "variable GONE"),
        ({"command": "x", "args": ["${input:api-key}"]}, "variable RELAY_A__API_KEY"),
        ({"command": "x", "args": ["${command:pickFolder}"]}, "${command:pickFolder}"),
        ({"command": "x", "args": ["a\0"]}, "NUL"),
        ({"command": "x", "envFile": ".env"}, "`envFile`"),
        ({"url": "ftp://a.example"}, "its `url`"),
        ({"url": "https://a.example", "headers": {"A": "b\nc"}}, "line break"),
        ({"url": "https://a.example", "headers": {"A": "Bearer\xa0b"}}, "not plain ASCII"),
    ],
)
def test_an_entry_that_cannot_be_used_says_why(fields, words):
    assert words in entry(fields).problem


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ("{}", "needs either a `command` or a `url`"),
        ('"npx"', "must be an object"),
        ('{"command": ["npx"]}', "`command` of `a` must be text"),
        ('{"command": "x", "args": "-y"}', "must be a list of texts"),
        ('{"command": "x", "args": ["--python", 3.10]}', "must be a list of texts"),
        ('{"command": "x", "env": {"PYTHON": 3.10}}', "must be an object of texts"),
        ('{"command": "\\ud800"}', "`command` of `a` must be text"),
        ('{"url": "https://a.example", "type": "ws"}', "stdio, http or sse"),
        ('{"command": "C:\\Tools"}', "write a backslash as"),
    ],
)
async def test_a_fault_has_its_line(fields, words):
    Path("mcp.json").write_text(f'{{"mcpServers": {{\n// mine\n"a": {fields}}}}}')
    checked = await cli("check", "mcp.json")
    assert "mcp.json:3" in checked.err
    assert words in checked.err


async def test_an_empty_list_is_said_to_be_empty():
    assert "no MCP server" in (await succeed("check", write_servers())).out


async def test_two_servers_on_one_host_cannot_share_a_name(tool_server):
    first = write_servers("a.json", shop={"url": f"{tool_server.origin}/mcp"})
    second = write_servers("b.json", shop={"url": f"{tool_server.origin}/stateless"})
    with pytest.raises(RelayError, match="both named `shop`"):
        Relay.load(first, second)
    assert "both named `shop`" in (await cli("prompt", "-p", first, "-p", second)).err


@pytest.mark.parametrize(
    ("fields", "secret"),
    [
        ({"env": {"DB_PASSWORD": "sesame"}}, "sesame"),
        ({"env": {"OTHER": TOKEN}}, TOKEN),
        ({"env": {"AWS_SECRET_ACCESS_KEY": f"/{TOKEN}"}}, f"/{TOKEN}"),
        ({"env": {"HOOK": f"https://a.example/in/{TOKEN}"}}, TOKEN),
        ({"env": {"HEADERS": '{"Authorization": "Bearer sesame"}'}}, "sesame"),
        ({"args": ["--api-key", "sesame"]}, "sesame"),
        ({"args": ["--token=sesame"]}, "sesame"),
        ({"args": ["-e", "GITHUB_TOKEN=sesame"]}, "sesame"),
        ({"args": ["--header", "X-Api-Key: sesame"]}, "sesame"),
        ({"args": ["https://a.example/mcp?key=sesame"]}, "sesame"),
        ({"args": ["postgresql://me:sesame@db/shop"]}, "sesame"),
        ({"args": ["${MINE}"]}, "sesame"),
    ],
)
def test_what_counts_as_a_secret(fields, secret):
    assert secret in entry({"command": "x", **fields}, MINE="sesame").secrets


def test_ordinary_settings_are_no_secrets():
    env = {"GIT_AUTHOR_NAME": "Ada Byron", "MAX_TOKENS": "100000", "KEY_FILE": "/etc/shop.pem"}
    args = ["--region", "eu-west-1", "${HOME}", "/srv/projects/2026/invoices"]
    assert entry({"command": "x", "env": env, "args": args}, HOME="/home/ada").secrets == ()
