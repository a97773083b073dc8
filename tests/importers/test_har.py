import pytest

from tests.importers.recordings import URL, entry, har, imported, request_of
from tests.support.commands import CommandError


@pytest.mark.parametrize(
    "other",
    [
        entry(f"{URL}/", gives="text/html"),
        entry(f"{URL}/logo", gives="image/svg+xml", _resourceType="fetch"),
        entry(f"{URL}/sign-in", "POST", _resourceType="document"),
        entry(f"{URL}/sign-in", "POST", {"Sec-Fetch-Dest": "document"}),
        entry(f"{URL}/pets", "OPTIONS"),
        entry("wss://api.example/live"),
        entry("https://stats.other/collect", "POST"),
        None,
    ],
)
async def test_only_api_calls_are_imported(other):
    found = await imported(har(entry(f"{URL}/pets"), other))
    assert [command["name"] for command in found.commands] == ["get-pets"]


@pytest.mark.parametrize(
    ("options", "host"), [((), URL), (("--api-url", "https://stats.other"), "https://stats.other")]
)
async def test_the_host_is_the_pages_own_or_the_one_asked_for(options, host):
    page = {"Referer": "https://www.api.example/home"}
    urls = ("https://stats.other/a", "https://stats.other/b", f"{URL}/pets")
    found = await imported(har(*(entry(url, headers=page) for url in urls)), *options)
    assert found.manifest["apiURL"] == host


async def test_repeated_calls_are_merged():
    calls = har(entry(f"{URL}/pets/1?a=1"), entry(f"{URL}/pets/8f3a9c?b=2"))
    assert (await request_of(calls, "pet_id=3 a=4 b=5")).url == f"{URL}/pets/3?a=4&b=5"


async def test_each_graphql_operation_is_a_command():
    texts = ('{"query": "query Pets { a }"}', '{"query": "mutation Feed { b }"}')
    posts = ({"mimeType": "application/json", "text": text} for text in texts)
    found = await imported(har(*(entry(f"{URL}/graphql", "POST", posted=one) for one in posts)))
    assert [command["name"] for command in found.commands] == ["pets", "feed"]


async def test_a_browsers_headers_are_dropped():
    names = (":path", "User-Agent", "sec-ch-ua", "Referer", "Accept-Encoding", "Accept-Language")
    headers = dict.fromkeys(names, "x") | {"accept": "application/json"}
    request = await request_of(har(entry(f"{URL}/pets", headers=headers)))
    assert request.headers == {"accept": "application/json"}


@pytest.mark.parametrize(
    "posted",
    [
        {"params": [{"name": "photo", "fileName": "a.png"}]},
        {"text": '--b\r\nContent-Disposition: form-data; name="photo"; filename="a"\r\n'},
    ],
)
async def test_an_upload(posted):
    posted = posted | {"mimeType": "multipart/form-data; boundary=b"}
    found = await imported(har(entry(f"{URL}/pets", "POST", posted=posted)))
    assert found.commands[0]["args"] == [{"name": "photo", "type": "file"}]


async def test_an_upload_whose_parts_were_not_recorded_is_reported():
    headers = {"Content-Type": "multipart/form-data; boundary=b", "Content-Length": "90"}
    found = await imported(har(entry(f"{URL}/pets"), entry(f"{URL}/up", "POST", headers)))
    assert "Left out entry 2: the parts of its form were not recorded." in found.notes


async def test_a_file_without_api_calls_is_refused():
    with pytest.raises(CommandError, match="not API calls"):
        await imported(har(entry(URL, gives="text/html")))
