"""What an import takes from an operation's responses."""

import pytest
from aiohttp import web

from relay import Relay
from tests.importers.documents import imported, parameter, spec

JSON, VENDOR = "application/json", "application/vnd.x+json"


def answering(responses, **more):
    return spec({"/x": {"get": {"operationId": "go", "responses": responses, **more}}})


def content(*media_types):
    return {"content": {media_type: {} for media_type in media_types}}


async def test_an_api_that_refuses_any_other_type_answers(serve):
    async def handler(request):
        if request.headers["Accept"] != VENDOR:
            return web.Response(status=406)
        return web.json_response({"id": 7}, content_type=VENDOR)

    document = answering({"200": content(VENDOR)})
    manifest = (await imported(document, "--api-url", await serve(handler))).manifest
    async with Relay.load(manifest) as relay:
        assert (await relay.execute("!api go")).status == "ok"
        assert "vnd.x" not in relay.prompt()


@pytest.mark.parametrize(
    ("responses", "accept"),
    [
        ({"200": content("text/csv"), "400": content(JSON)}, "text/csv"),
        ({"2XX": content("text/html", "application/xml")}, "application/xml"),
        ({"200": content("application/xml", VENDOR)}, VENDOR),
        ({"200": content(VENDOR, JSON)}, JSON),
        ({"200": content(f"{JSON}; version=2")}, f"{JSON}; version=2"),
        ({"200": content("image/png"), "202": content(JSON)}, f"{JSON}, image/png"),
        ({"default": content(VENDOR)}, VENDOR),
        ({"204": {}, "default": content("application/problem+json")}, "*/*"),
        ({"200": content("*/*")}, "*/*"),
        ({"200": content("text/csv\r\nX: 1")}, "*/*"),
        ({"200": {"$ref": "#/x-shared"}}, VENDOR),
    ],
)
async def test_the_type_that_is_asked_for(arrives, responses, accept):
    document = answering(responses) | {"x-shared": content(VENDOR)}
    assert (await arrives(document)).headers["Accept"] == accept


@pytest.mark.parametrize(
    ("own", "accept"),
    [
        ({}, VENDOR),
        ({"produces": ["text/csv"]}, "text/csv"),
        ({"produces": []}, "*/*"),
        (
            {"produces": [JSON, "image/png"], "responses": {"200": {"schema": {"type": "file"}}}},
            "image/png",
        ),
    ],
)
async def test_swaggers_produces(arrives, own, accept):
    paths = {"/x": {"get": {"operationId": "go", **own}}}
    document = {"swagger": "2.0", "produces": ["application/xml", VENDOR], "paths": paths}
    assert (await arrives(document)).headers["Accept"] == accept


async def test_a_parameter_called_accept_keeps_its_name(arrives):
    document = answering({"200": content(VENDOR)}, parameters=[parameter("accept")])
    request = await arrives(document, "accept=yes")
    assert request.path == "/x?accept=yes"
    assert request.headers["Accept"] == VENDOR


async def test_headers_about_the_result_are_named():
    noise = ["Content-Length", "Set-Cookie", "X-RateLimit-Reset", "Retry-After", "Link", "X-Page"]
    responses = {
        "201": {"headers": {name: {} for name in ["Location", *noise, "X-Page-Id", "ETag"]}},
        "202": {"headers": {"etag": {}, "X-Job": {}}},
        "400": {"headers": {"X-Error": {}}},
    }
    [command] = (await imported(answering(responses))).manifest["commands"]
    assert command["response"] == {"headers": ["Location", "X-Page-Id", "etag", "X-Job"]}


async def test_a_shared_list_response_with_a_link_header_is_paged():
    listing = {"headers": {"Link": {}}, "content": {JSON: {"schema": {"type": "array"}}}}
    document = answering({"200": {"$ref": "#/x-shared"}}) | {"x-shared": listing}
    [command] = (await imported(document)).manifest["commands"]
    assert command["pagination"] == {"type": "link"}
