"""`relay.toml`."""

import json

import pytest

from tests.support import manifest
from tests.support.commands import cli


async def test_the_configuration_file(tmp_path):
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/api.json").write_text(
        json.dumps(manifest("{url}", plugin={"settings": [{"name": "url"}]}))
    )
    text = 'plugin = "api.json"\r\n[settings.api]\r\nurl = "https://a.example"'
    (tmp_path / "conf/relay.toml").write_text(text, "utf-8-sig")
    done = await cli("call", "--config", "conf/relay.toml", "--dry-run", "!api go")
    assert done.out == "GET https://a.example/go\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('modle = "x"', "did you mean `model`"),
        ("[limits]\nstep = 3", "did you mean `steps`"),
        ("[limits]\nsteps = 0", "greater than 0"),
        ("model = x", "line 1"),
        ('api = "claude"', "'anthropic'"),
        ('key_variable = "K"', "under [models.NAME]"),
        ('models = ["a"]', "a table of its own"),
        ("[models.a]\nwindw = 9000", "did you mean `window`"),
        ('[models.a]\nbase-url = "a.example"', "must begin with"),
        ('[models.a]\napi_key = "x"', "`key_variable`"),
        ('[models.a]\nkey_variable = "sk-abc"', "not the key"),
        ("[models.a]\ntemperature = 0", "options = {temperature"),
        ("[models.a]\nprice = 3", "dollars for a million"),
        ("[models.a]\nprice = {input = 1, output = 2, cache = 1}", "did you mean `cached`"),
        ("[models.a]\nport = 1", "above the first table"),
        ("[models.gpt-4.1]", "Quote a name with a dot"),
    ],
)
async def test_a_faulty_configuration_file(tmp_path, text, words):
    (tmp_path / "relay.toml").write_text(text)
    done = await cli("prompt")
    assert done.code == 1
    assert words in done.err


async def test_another_protocol_does_not_inherit_the_files_server(tmp_path):
    (tmp_path / "relay.toml").write_text('base_url = "http://127.0.0.1:1/v1"')
    run = await cli("chat", "Hi", "--api", "anthropic", "--model", "m", ANTHROPIC_API_KEY="k")
    assert "for another protocol" in run.err
