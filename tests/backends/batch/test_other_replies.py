"""Steps and many items, with XML, CSV, GraphQL and generated ids."""

import json

import httpx
import pytest

from relay import Assistant
from relay.testing import ScriptedModel
from tests.support import manifest, sent

PARTIAL = {"data": {"note": {"id": 1, "tags": None}}, "errors": [{"message": "Timed out"}]}
SET = {"name": "set", "method": "POST", "endpoint": "/set", "args": [{"name": "to", "schema": {}}]}
MADE = {"method": "PUT", "endpoint": "/{id}", "args": [{"name": "id", "generate": "uuid"}]}
EACH = '!commands each call="api go" items=[{},{}]'


def copying(expression, **command):
    """`copy` sends a part of the reply of `go`."""
    steps = [{"as": "old", "call": "go"}, {"call": "set", "with": {"to": expression}}]
    document = manifest(**command)
    document["commands"] += [SET, {"name": "copy", "args": [{"name": "key"}], "steps": steps}]
    return document


@pytest.mark.parametrize("response", [{}, {"hide": ["token"]}])
async def test_an_element_that_a_step_uses_as_a_list_is_one(load, api, response):
    api["all"].respond(content="<a><b><id>4</id></b></a>", content_type="application/xml")
    await load(copying("old.a.b[].id", response=response)).execute("!api copy", approve=True)
    assert json.loads(sent(api)[-1].content) == {"to": [4]}


@pytest.mark.parametrize("other", ["123", "007"])
async def test_a_lookup_does_not_depend_on_the_other_rows(load, api, other):
    api["all"].respond(content=f"id,zip\n1,{other}\n2,124", content_type="text/csv")
    await load(copying("old[?zip == args.key].id")).execute("!api copy 124", approve=True)
    assert json.loads(sent(api)[-1].content) == {"to": [2]}


async def test_a_lookup_keeps_leading_zeros(load, api):
    api["all"].respond(json=[{"id": 1, "zip": 7}])
    result = await load(copying("old[?zip == args.key].id")).execute("!api copy 007", approve=True)
    assert result.status == "invalid"


@pytest.mark.parametrize(("effect", "status"), [("read", "failed"), ("write", "unknown")])
async def test_no_step_builds_on_data_with_errors(load, api, effect, status):
    api["all"].respond(json=PARTIAL)
    document = copying("[old.data.note.tags]", method="POST", endpoint="/graphql", effect=effect)
    result = await load(document).execute("!api copy", approve=True)
    assert result.status == status
    assert "Timed out" in result.text
    assert len(sent(api)) == 1


async def test_an_item_with_errors_does_not_count_as_done(load, api):
    api["all"].mock(side_effect=[httpx.Response(200, json=one) for one in (PARTIAL, {"data": 1})])
    result = await load(manifest(method="POST", endpoint="/graphql")).execute(EACH, approve=True)
    assert result.text.startswith("1 of 2 done, 1 in doubt.")
    assert "Timed out" in result.text


@pytest.mark.parametrize("line", [EACH, "!api twice"])
async def test_equal_requests_get_the_different_ids_that_were_approved(load, api, line):
    document = manifest(**MADE)
    document["commands"].append({"name": "twice", "steps": [{"call": "go"}] * 2})
    assistant = Assistant(ScriptedModel(line, "Done."), load(document))
    asked = await assistant.ask("Go")
    await assistant.ask(asked.approval.allow(), asked.conversation)
    urls = {str(request.url) for request in sent(api)}
    assert len(urls) == 2
    assert all(url in asked.approval.request for url in urls)
