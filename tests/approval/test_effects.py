"""Which calls need approval."""

from tests.support import manifest, sent
from tests.support.mcp_gateway import both_backends


async def test_a_write_needs_approval_of_the_exact_request(relay, api):
    line, asked = "!notes add title=Tea", []

    async def approve(request):
        asked.append(request)
        return True

    assert (await relay.execute(line)).status == "pending"
    assert (await relay.execute(line, approve=False)).status == "denied"
    assert sent(api) == []
    assert (await relay.execute(line, approve=approve)).status == "ok"
    assert asked[0].url == str(sent(api)[0].url)
    assert asked[0].body == sent(api)[0].content


@both_backends
async def test_effect_overrides_the_method(load):
    assert (await load(manifest(method="POST", effect="read")).execute("!api go")).status == "ok"
    assert (await load(manifest(effect="write")).execute("!api go")).status == "pending"
