import json

import pytest

from relay import ManifestError, Relay
from tests.support import FIXTURES, manifest

TASKS = (FIXTURES / "tasks.json").read_text()


def faults(tmp_path, content):
    path = tmp_path / "plugin.json"
    text = content if isinstance(content, str | bytes) else json.dumps(content, indent=2)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(ManifestError) as caught:
        Relay.load(path)
    return [(fault.line, fault.message) for fault in caught.value.faults]


def test_every_fault_is_reported_at_once_with_its_line(tmp_path):
    found = faults(
        tmp_path,
        """{"name": "api", "apiURL": "https://api.example", "commands": [
          {"name": "get", "method": "GET",
           "endpoint": "/items/{id}",
           "args": [
             {"name": "limit", "typ": "integer", "max": 10,
              "requird": true,
              "default": 50}]},
          {"name": "GET", "method": "GET", "endpont": "/"}
        ]}""",
    )
    assert found == [
        (3, '`{id}` has no path argument; add {"name": "id"} to `args`.'),
        (5, "`typ` is not a field; did you mean `type`?"),
        (6, "`requird` is not a field; did you mean `required`?"),
        (7, "The default of `limit` must be at most 10, not 50."),
        (8, "`GET` is a duplicate; rename one. Names ignore case, `-` and `_`."),
        (8, "`endpont` is not a field; did you mean `endpoint`?"),
    ]


def argument(**fields):
    return manifest(args=[{"name": "a", **fields}])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (argument(type="int"), "did you mean `integer`"),
        (argument(required="yes"), "true or false"),
        (argument(minimum=1), "did you mean `min`"),
        (argument(min=5, max=1), "above `max`"),
        (argument(min=-1), "cannot be used"),
        (argument(pattern="("), "cannot be used"),
        (argument(type="integer", enum=["x"]), "whole number"),
        (argument(type="array", items={"typo": "string"}), "did you mean `type`"),
        (argument(schema={"$ref": "https://example.com/s.json"}), "ever fetched"),
        (argument(schema={"properties": 3}), "cannot be used"),
        (argument(slashes=True), "only for a path"),
        (argument(style="matrix"), "must be one of form"),
        (argument(**{"in": "path"}), "add `{a}`"),
        (argument(wire="Host", **{"in": "header"}), "set by the relay"),
        (manifest(args=["a"]), "must be an object"),
        (manifest(endpoint="https://api.example/go"), "only a path"),
        (manifest(endpoint="/go/{id"), "brace"),
        (manifest(method="POST", body="text/csv"), "one argument"),
        (manifest(method="POST", args=[{"name": "a"}, {"name": "b", "wire": "/a/b"}]), "same part"),
        (manifest(examples=[{"ask": "x", "call": "go now"}]), "begin it with `!api go`"),
        (manifest(examples=[{"ask": "x", "call": "!api og"}]), "does not parse"),
        (manifest(examples=[{"ask": "x", "call": "!api go a=1"}]), "`a` is not an argument"),
        (manifest("api.example"), "must begin with https://"),
        (manifest("https://me:secret@api.example"), "user name or password"),
        (manifest("{url}/v1"), "`{url}` is not a setting"),
        (manifest("builtin:tasks"), "Only a bundled manifest"),
        (manifest(plugin={"name": "my__api"}), "single `-` or `_`"),
        (manifest(plugin={"settings": [{"name": "token"}]}), "not secret"),
        (manifest(plugin={"headers": {"Authorization": "Bearer x"}}), "never holds a secret"),
        (manifest(plugin={"auth": {"type": "apiKey", "in": "query"}}), "needs a `name`"),
        ({"name": "api", "apiURL": "https://api.example"}, "needs `commands`"),
        ("", "ends too early"),
        ("[]", "one JSON object"),
        ('{"name": "a",}', "remove the comma"),
        ('{\n// note\n"name": "a"}', "no comments"),
        ("{“name”: 1}", "straight double quotes"),
        ('{"a": NaN}', "not finite"),
        ("[" * 101 + "]" * 101, "100 deep"),
        ("[" * 100_000, "100 deep"),
        ('{"name": "café"}'.encode("cp1252"), "UTF-8"),
        (TASKS.replace('"min": 1', '"min": 1, "min": 2'), "written twice"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_fault_names_its_fix(tmp_path, content, words):
    [(_, message)] = faults(tmp_path, content)
    assert words in message


@pytest.mark.parametrize(
    ("auth", "words"),
    [
        ({"type": "oauth2"}, "needs a `tokenURL`"),
        ({"type": "bearer", "scopes": ["a"]}, 'needs "type": "oauth2"'),
        ({"type": "oauth2", "tokenURL": "{nowhere}/token"}, "not a setting"),
        (
            {"type": "oauth2", "tokenURL": "https://a.example", "parameters": {"state": ""}},
            "set by",
        ),
    ],
)
def test_faulty_declarations(auth, words):
    with pytest.raises(ManifestError, match=words):
        Relay.load(manifest(plugin={"auth": auth}))
