"""Address rules, as pure functions: nothing here connects."""

import pytest

from relay import RelayError
from relay.address import AddressError, AllowedHosts, Reach, origin_of, reach_of
from relay.manifest.model import Manifest
from relay.manifest.plugin import Plugin
from tests.support import manifest


@pytest.mark.parametrize(
    ("reach", "hosts"),
    [
        (Reach.PUBLIC, "example.com 8.8.8.8 2606:4700::1111 localhost.example.com"),
        (Reach.PRIVATE, "localhost a.localhost. 127.1 0x7f000001 2130706433 0.0.0.0 10.0.0.1"),
        (
            Reach.PRIVATE,
            "100.64.0.1 224.0.0.1 ::1 :: fd00::1 ::ffff:10.0.0.1 2002:7f00:1:: ::7f00:1",
        ),
        (
            Reach.LINK_LOCAL,
            "169.254.169.254 fe80::1 ::ffff:a9fe:a9fe 64:ff9b::a9fe:a9fe fd00:ec2::254",
        ),
    ],
)
def test_reach(reach, hosts):
    assert {host: reach_of(host) for host in hosts.split()} == dict.fromkeys(hosts.split(), reach)


@pytest.mark.parametrize(
    "url", ["file:///etc", "http://", "http://a@b/", "http://a:x/", "http://a\\b/"]
)
def test_unusable_addresses(url):
    with pytest.raises(AddressError):
        origin_of(url)


@pytest.mark.parametrize(
    ("url", "settings", "vouched"),
    [
        ("http://localhost:1", {}, True),
        ("http://192.168.1.5", {}, True),
        ("http://nas.internal", {}, False),
        ("http://169.254.169.254", {}, False),
        ("{url}/v1", {"url": "http://NAS.internal:3000"}, True),
        ("http://nas.internal/{url}", {"url": "v1"}, False),
    ],
)
def test_what_the_operator_wrote(url, settings, vouched):
    document = manifest(url, plugin={"settings": [{"name": "url"}]})
    plugin = Plugin(Manifest.model_validate(document), settings)
    assert plugin.vouched_for(plugin.home) is vouched
    assert not plugin.vouched_for(origin_of("http://localhost:2"))


def test_allowed_hosts():
    allowed = AllowedHosts.parse(["NAS", "10.0.0.1:80", "::1", "https://git.internal/"])
    for url in ("http://nas:5", "http://10.0.0.1", "http://[::1]:9", "https://git.internal"):
        assert origin_of(url) in allowed
    assert origin_of("http://10.0.0.1:81") not in allowed
    with pytest.raises(RelayError, match="HOST:PORT"):
        AllowedHosts.parse(["a:b"])
