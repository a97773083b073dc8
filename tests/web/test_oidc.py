"""The claims that admit a person. `tests/real` has whole sign-ins."""

import pytest
from aiohttp import web

from relay.web.oidc_claims import is_admitted, why_refused, with_userinfo

EMAIL = {"email": "ada@example.com"}


@pytest.mark.parametrize(
    ("token", "userinfo", "admitted"),
    [
        ({**EMAIL, "xms_edov": True}, {}, True),
        ({**EMAIL, "xms_edov": "1"}, {}, True),
        ({**EMAIL, "xms_edov": "0"}, {}, False),
        ({**EMAIL, "email_verified": "false"}, {}, False),
        ({**EMAIL, "email_verified": False, "xms_edov": True}, {}, False),
        (EMAIL, {**EMAIL, "email_verified": True}, True),
        (EMAIL, {"email_verified": True}, False),
        (EMAIL, {"email": "ada@example.org", "email_verified": True}, False),
        ({"xms_edov": True}, EMAIL, False),
        ({**EMAIL, "email_verified": False}, {**EMAIL, "email_verified": True}, False),
        ({"groups": ["guests"]}, {"groups": ["staff"]}, True),
        ({}, {"groups": "staff"}, True),
        ({}, {"groups": [{"name": "staff"}]}, False),
    ],
)
def test_an_address_counts_only_with_its_own_verdict(token, userinfo, admitted):
    claims = with_userinfo(token, userinfo)
    assert is_admitted(claims, ["*@example.com", "group:staff"]) is admitted


def test_groups_that_entra_left_out_are_explained():
    assert "too many `groups`" in why_refused({"_claim_names": {"groups": "src1"}}, ["group:staff"])


async def test_an_issuer_for_every_tenant_is_refused(team, serve, caplog):
    async def metadata(request):
        fields = {
            "issuer": f"{url}/{{tenantid}}/v2.0",
            "authorization_endpoint": f"{url}/authorize",
        }
        return web.json_response(fields)

    url = await serve(metadata)
    oidc = {"issuer": f"{url}/common/v2.0", "client_id": "relay", "admit": "*"}
    client = await (await team(oidc=oidc))("owner")
    assert "The log says more." in (await client.get("http://localhost/oidc/start")).text
    assert "your own tenant's id" in caplog.text
