import pytest

from tests.support import reply

QUERY = {"method": "POST", "effect": "read", "args": [{"name": "query", "const": "{a b}"}]}
ERRORS = [{"message": "No access", "path": ["b"], "extensions": {"trace": "s3cret"}}]


async def test_errors_beside_data_survive_a_selection(exchange):
    response = {"select": "data.a", "hide": ["trace"]}
    body = {"data": {"a": "Ada", "b": None}, "errors": ERRORS}
    result = await exchange(reply(body), response=response, **QUERY)
    assert result.text.startswith("Ada\n\nThe API also reports errors")
    assert "No access" in result.text
    assert "s3cret" not in result.text


async def test_errors_survive_a_cut(exchange):
    result = await exchange(reply({"data": {"a": "x " * 9000}, "errors": ERRORS}), **QUERY)
    assert "No access" in result.text


@pytest.mark.parametrize("data", [{}, {"data": None}, {"data": {"a": None}}])
async def test_errors_without_data_are_a_failure(exchange, data):
    result = await exchange(reply({**data, "errors": ERRORS}), response={"select": "data"}, **QUERY)
    assert result.status == "failed"
    assert "No access" in result.text


async def test_another_apis_list_of_errors_is_its_data(exchange):
    assert (await exchange(reply({"errors": ERRORS}))).status == "ok"


@pytest.mark.parametrize("faulty", [0, 1])
async def test_errors_on_any_page_are_shown(exchange, faulty):
    pages = [{"data": {"nodes": [1], "next": "c"}}, {"data": {"nodes": [2]}}]
    pages[faulty]["errors"] = ERRORS
    rules = {"type": "cursor", "argument": "after", "items": "data.nodes", "next": "data.next"}
    command = {**QUERY, "args": [*QUERY["args"], {"name": "after", "wire": "/variables/after"}]}
    assert "No access" in (await exchange(*map(reply, pages), pagination=rules, **command)).text
