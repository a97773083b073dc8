"""From a pasted address to a first call, through the sign-in, in real Chromium."""

import pytest
from playwright.async_api import expect

from tests.support.pages import press, say
from tests.support.remote_mcp import AuthorizationServer, RemoteServer

pytestmark = pytest.mark.xdist_group("browser")


async def test_pasting_connecting_and_accepting_the_tools(page, launch, start, closed_port):
    issuer = await start(AuthorizationServer())
    remote = await start(RemoteServer("sessions", issuer))
    hosts = ("--allow-host", issuer.authority, "--allow-host", remote.authority)
    model = ("--model", "m", "--base-url", f"http://127.0.0.1:{closed_port}")
    await page.goto((await launch(*hosts, *model, RELAY_API_KEY="")).link)
    await press(page, "Plugins")
    await press(page, "Add your own")
    await page.get_by_label("an MCP server's address").fill(remote.url)
    await page.get_by_label("Name (optional").fill("remote")
    await press(page, "Review")
    await expect(page.get_by_text("after you have added it")).to_be_visible()
    await press(page, "Add plugin")
    await press(page, "Connect")
    await expect(page.get_by_text("Tools to review")).to_be_visible()
    await press(page, "Review tools")
    await press(page, "Accept")
    await expect(page.get_by_text("Tools to review")).to_have_count(0)
    await page.keyboard.press("Escape")
    await say(page, "!remote echo text=hello")
    await expect(page.locator(".result")).to_have_text("hello")
