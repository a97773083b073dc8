"""Which way to sign in an import chooses."""

import pytest

from tests.importers.documents import get, imported, parameter, spec

SCHEMES = {
    name: {"type": "apiKey", "in": "header", "name": f"X-{name}"} for name in ("app", "key", "solo")
} | {"tls": {"type": "mutualTLS"}, "query": {"type": "apiKey", "in": "query", "name": "key"}}
PAIR, SOLO = {"app": [], "key": []}, {"solo": []}


def secured(paths, security=()):
    return spec(paths) | {"components": {"securitySchemes": SCHEMES}, "security": list(security)}


@pytest.mark.parametrize(
    "ways",
    [[PAIR, SOLO], [SOLO, PAIR], [PAIR, {"app": [], "tls": []}, SOLO], [PAIR, SOLO, {}]],
    ids=str,
)
@pytest.mark.parametrize("is_global", [True, False])
async def test_an_alternative_that_can_be_met_is_chosen(arrives, ways, is_global):
    own = {"/x": {"get": {"operationId": "go", "security": ways}}}
    document = secured(get(), ways) if is_global else secured(own, [{"app": []}])
    assert (await arrives(document, token="s3cret")).headers["X-solo"] == "s3cret"


async def test_operations_that_the_choice_cannot_serve_are_named():
    paths = {"/a": {"get": {}}, "/b": {"get": {"security": [{"app": [], "tls": []}]}}}
    result = await imported(secured(paths, [PAIR, SOLO]))
    assert result.manifest["auth"]["name"] == "X-solo"
    assert "not enough for GET /b. The document asks there for app with tls." in result.notes


async def test_both_credentials_are_sent_where_both_are_required(arrives):
    document = secured(get(parameter("key", required=True)), [{"app": [], "query": []}])
    arrived = await arrives(document, token="the-app", query="the-key")
    assert arrived.headers["X-app"] == "the-app"
    assert arrived.path == "/x?key=the-key"


async def test_a_second_key_that_few_operations_want_is_optional():
    paths = {"/a": {"get": {}}, "/b": {"get": {"security": [PAIR]}}}
    result = await imported(secured(paths, [{"key": []}]))
    assert result.manifest["auth"]["name"] == "X-key"
    assert result.manifest["auth"]["also"] == [
        {"secret": "app", "in": "header", "name": "X-app", "optional": True}
    ]
    assert "`key` is `token`, and `app` is `app`" in result.notes


async def test_a_query_parameter_that_differs_from_the_key_in_case_is_kept(arrives):
    document = secured(get(parameter("Key"), parameter("key")), [{"query": []}])
    assert (await arrives(document, "Key=a", token="s3cret")).path == "/x?Key=a&key=s3cret"


async def test_a_token_that_every_operation_repeats_is_not_asked_of_the_model():
    operation = {"get": {"parameters": [parameter("token", required=True)]}}
    result = await imported(secured({f"/{n}": operation for n in range(12)}, [SOLO]))
    assert "required" not in result.manifest["commands"][0]["args"][0]
    assert "Most operations take `token`" in result.notes
