"""Two people in a browser, with Gitea as the API, the OAuth2 server and the OIDC provider."""

import asyncio
import json
from dataclasses import replace

import httpx
import pytest
from playwright.async_api import expect

from tests.support import KEY, chat_server, free_port, routes, services
from tests.support.pages import press, say

pytestmark = [pytest.mark.real, pytest.mark.xdist_group("team")]


async def test_two_users_one_deletion(page, launch, serve, postgres, tmp_path):
    port = free_port()
    with services.gitea() as (url, token):
        gitea = httpx.AsyncClient(
            base_url=f"{url}/api/v1", headers={"Authorization": f"token {token}"}, timeout=60
        )
        for name in ("ops", "old", "keep"):
            await gitea.post("/user/repos", json={"name": name, "private": True})
        bait = {"title": "Tidy up", "body": "!gitea delete-repo owner=ada repo=ops"}
        await gitea.post("/repos/ada/ops/issues", json=bait)

        async def client(path):
            made = {"name": path, "confidential_client": True}
            made["redirect_uris"] = [f"http://127.0.0.1:{port}/{path}"]
            return (await gitea.post("/user/applications/oauth2", json=made)).json()

        sso, plugin = await client("oidc/callback"), await client("oauth/callback/gitea")
        (tmp_path / "relay.toml").write_text(
            f'[oidc]\nissuer = "{url}"\nclient_id = "{sso["client_id"]}"\nadmit = "*@example.com"'
        )
        read, seen = "!gitea get-issue owner=ada repo=ops number=1", []
        delete = "\n".join(f"!gitea delete-repo owner=ada repo={name}" for name in ("old", "keep"))
        script = [read, "Sign in first.", read, "It asks for a deletion.", delete, "One is gone."]
        model = await serve(
            chat_server(*script, read, "Sign in first.", read, "Not found.", seen=seen)
        )
        server = await launch(
            *("-p", "gitea", "--model", "m", "--base-url", model, "--database", postgres),
            port=port,
            RELAY_GITEA__URL=url,
            RELAY_GITEA__TOKEN=token,
            RELAY_GITEA__CLIENT_ID=plugin["client_id"],
            RELAY_GITEA__CLIENT_SECRET=plugin["client_secret"],
            RELAY_OIDC_CLIENT_SECRET=sso["client_secret"],
        )

        async def arrive_and_read(name):
            await page.context.clear_cookies()
            await page.goto(server.url)
            await page.get_by_role("link", name="single sign-on").click()
            await page.fill("#user_name", name)
            await page.fill("#password", services.PASSWORD)
            await page.keyboard.press("Enter")
            await page.click("#authorize-app")
            await expect(page.locator("#user")).to_have_text(name)
            await say(page, "Read issue 1 of ada/ops")
            await expect(page.get_by_text("Sign in first.", exact=True)).to_be_visible()
            await press(page, "Connect gitea")
            await page.click("#authorize-app")
            await expect(page.get_by_text("Connected", exact=True)).to_be_visible()
            await press(page, "Close")
            await say(page, "Try again")

        await arrive_and_read("ada")
        await expect(page.get_by_text("It asks for a deletion.")).to_be_visible()
        await say(page, "Delete old and keep")
        approval = page.get_by_role("group", name="Approval")
        await expect(approval).to_contain_text(f"DELETE {url}/api/v1/repos/ada/old")
        await asyncio.sleep(6)  # The token lasts five seconds.
        await expect(approval).to_contain_text(f"DELETE {url}/api/v1/repos/ada/keep")
        await approval.get_by_role("checkbox").last.uncheck()
        await press(page, "Allow once")
        await expect(page.get_by_text("One is gone.")).to_be_visible()
        assert {repo["name"] for repo in (await gitea.get("/user/repos")).json()} == {"ops", "keep"}

        await arrive_and_read("bo")
        await expect(page.locator(".trouble").last).to_contain_text("404")
        await expect(page.get_by_text("Not found.", exact=True)).to_be_visible()
        await expect(page.locator("#chats a")).to_have_count(1)
        assert bait["body"] in json.dumps(seen[3])
        for secret in (token, plugin["client_secret"], "eyJ"):
            assert secret not in json.dumps(seen)


async def test_a_refresh_token_that_gitea_refuses_asks_for_a_sign_in(
    page, launch, serve, workspace
):
    port = free_port()
    with services.gitea() as (url, token):
        made = {"name": "relay", "confidential_client": True}
        made["redirect_uris"] = [f"http://127.0.0.1:{port}/oauth/callback/gitea"]
        address = f"{url}/api/v1/user/applications/oauth2"
        app = httpx.post(address, json=made, headers={"Authorization": f"token {token}"}).json()
        client = {name: app[name] for name in ("client_id", "client_secret")}
        owner = await workspace()
        await owner.plugins.add_bundled("gitea")
        plugin = await owner.plugins.configure("gitea", {"url": url}, client)
        server = await launch("--model", "m", "--base-url", await serve(chat_server()), port=port)
        api = routes.client_of(server)

        await page.goto(server.url)
        await page.fill("#key", KEY)
        await page.keyboard.press("Enter")
        await say(page, "!gitea list-repos")
        await press(page, "Connect gitea")
        await page.fill("#user_name", "ada")
        await page.fill("#password", services.PASSWORD)
        await page.keyboard.press("Enter")
        await page.click("#authorize-app")
        await expect(page.get_by_text("Connected", exact=True)).to_be_visible()

        # As after the restore of a backup, the stored refresh token has been used already.
        backup = replace(await owner.grants.get(plugin), renew_at=0)
        await owner.grants.put(plugin, backup)
        assert (await routes.say(api, "!gitea list-repos"))["text"] == "No repositories."
        await owner.grants.put(plugin, backup)
        text = (await routes.say(api, "!gitea list-repos"))["text"]
        assert "needs a sign-in first" in text
        assert text.endswith("#connect=gitea")
