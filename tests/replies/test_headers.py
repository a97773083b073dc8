"""What a model is told of a reply's headers."""

import httpx
import pytest

from tests.support import manifest, reply

USUAL = {
    "Date": "Tue, 04 Mar 2025 09:00:00 GMT",
    "Server": "nginx",
    "Cache-Control": "no-store",
    "Vary": "Origin",
    "Strict-Transport-Security": "max-age=60",
    "Access-Control-Allow-Origin": "*",
    "X-Frame-Options": "deny",
    "X-RateLimit-Remaining": "59",
    "Set-Cookie": "id=ann",
}


def empty(status, **headers):
    return httpx.Response(status, headers={**USUAL, **headers})


async def test_an_empty_201_tells_its_location_and_nothing_usual(exchange):
    result = await exchange(empty(201, Location="/orders/7"), method="POST")
    assert result.text == "Success (HTTP 201 Created, no content).\n\nLocation: /orders/7"


@pytest.mark.parametrize("name", ["X-Order-Id", "Odata-Entityid", "ETag", "Content-Location"])
@pytest.mark.parametrize("body", [None, {"ok": True}])
async def test_a_write_tells_an_id_in_any_header(exchange, name, body):
    result = await exchange(reply(body, **USUAL, **{name: "a7"}), method="PUT")
    assert result.text.endswith(f"\n\n{name}: a7")


async def test_a_head_tells_of_the_body_that_it_leaves_out(exchange):
    result = await exchange(empty(200, ETag='"v1"', **{"Content-Length": "90"}), method="HEAD")
    assert result.text.endswith('\n\nContent-Length: 90\nETag: "v1"')


async def test_a_read_with_a_body_tells_no_header_unasked(exchange):
    result = await exchange(reply({"a": 1}, ETag='"v1"', **{"X-Node": "3"}))
    assert result.text == "a: 1"


async def test_a_read_tells_its_etag_if_another_command_can_send_it(load, api):
    document = manifest()
    version = {"name": "version", "in": "header", "wire": "If-Match"}
    document["commands"].append(
        {"name": "put", "method": "PUT", "endpoint": "/", "args": [version]}
    )
    api["all"].respond(json={"a": 1}, headers={"ETag": 'W/"v1"'})
    assert (await load(document).execute("!api go")).text == 'a: 1\n\nETag: W/"v1"'


@pytest.mark.parametrize("status", [200, 409])
@pytest.mark.parametrize("more", [{}, {"pagination": {"type": "link"}}])
async def test_named_headers_are_told(exchange, status, more):
    rules = {"headers": ["x-ratelimit-REMAINING", "X-Absent"]}
    result = await exchange(reply([1], status, **USUAL), response=rules, **more)
    assert "\n\nX-Ratelimit-Remaining: 59" in result.text
    assert "Absent" not in result.text


async def test_an_empty_list_of_headers_leaves_only_the_location(exchange):
    answer = reply({"a": 1}, 201, Location="/7", ETag="v1")
    result = await exchange(answer, method="POST", response={"headers": []})
    assert result.text == "a: 1\n\nLocation: /7"


@pytest.mark.parametrize("name", ["Set-Cookie", "Authorization", "X-Auth-Token", "X-Api-Key"])
async def test_a_credential_is_not_told_even_if_it_is_named(exchange, name):
    answer = empty(201, **{name: "hunter2"})
    result = await exchange(answer, method="POST", response={"headers": [name]})
    assert result.text == "Success (HTTP 201 Created, no content)."


async def test_what_may_be_a_credential_is_told_only_if_it_is_named(exchange):
    answer = empty(201, **{"X-Next-Token": "n2", "X-Vault-Token": "hunter2"})
    result = await exchange(answer, method="POST", response={"headers": ["X-Next-Token"]})
    assert result.text.endswith("no content).\n\nX-Next-Token: n2")


async def test_a_hidden_header_is_not_told(exchange):
    result = await exchange(empty(204, Owner="ann"), method="PUT", response={"hide": ["owner"]})
    assert "ann" not in result.text


async def test_a_long_header_is_named_and_never_cut(exchange):
    answer = empty(201, **{"X-Debug": "x" * 9000, "X-Id": "7"})
    result = await exchange(answer, method="POST")
    assert result.text.endswith("\n\nX-Id: 7\nHeaders too long to show: X-Debug")


@pytest.mark.parametrize("status", [200, 404])
async def test_a_write_tells_where_a_303_pointed(exchange, status):
    result = await exchange(empty(303, Location="/orders/7"), reply({}, status), method="POST")
    assert result.status == "ok"
    assert result.text.endswith("Location: https://api.example/orders/7")


async def test_a_job_that_cannot_be_followed_tells_where_it_is(exchange):
    result = await exchange(empty(202, Location="/jobs/7"), empty(500), method="POST", poll={})
    assert result.status == "unknown"
    assert result.text.endswith("Location: /jobs/7")
