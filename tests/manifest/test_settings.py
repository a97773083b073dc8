import pytest

from tests.support import manifest, sent


@pytest.mark.parametrize(
    ("plugin", "environ", "variable"),
    [
        ({"auth": {"type": "bearer"}}, {}, "RELAY_MY_WIKI__TOKEN"),
        ({"apiURL": "{url}", "settings": [{"name": "url"}]}, {}, "RELAY_MY_WIKI__URL"),
        (
            {"apiURL": "{url}", "settings": [{"name": "url"}]},
            {"RELAY_MY_WIKI__URL": "x:1"},
            "https://",
        ),
    ],
)
async def test_what_is_missing_is_named(load, api, plugin, environ, variable):
    relay = load(manifest(plugin={"name": "my-wiki", **plugin}), environ=environ)
    result = await relay.execute("!my-wiki go")
    assert result.status == "failed"
    assert sent(api) == []
    assert variable in result.text
