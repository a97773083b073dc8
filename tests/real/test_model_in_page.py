"""Stop, Continue and Retry in real Chromium, with a real model."""

import pytest
from playwright.async_api import expect

from tests.real.test_model import MODEL
from tests.support.pages import press, say

pytestmark = [pytest.mark.real, pytest.mark.xdist_group("model")]
# It writes on until it is stopped, however fast the machine is.
CONFIG = f"""
plugins = []
[models.teller]
model = "local:{MODEL}"
window = 2048
grammar = "off"
small_model = false
options = {{ignore_eos = true}}
"""
SLOW = {"timeout": 300_000}


async def stop_after_more_words(page, before=""):
    """Returns the answer so far."""
    is_longer = "n => document.querySelector('.prose')?.textContent.length > n + 20"
    has_ended = "document.querySelector('.turn-foot [aria-label=Retry]')"
    await page.wait_for_function(f"{is_longer} || {has_ended}", arg=len(before), **SLOW)
    await page.get_by_label("Message", exact=True).press("Escape")
    await expect(page.get_by_role("button", name="Retry")).to_be_visible(**SLOW)
    return await page.locator(".prose").first.text_content()


async def test_stop_continue_and_retry(page, launch, tmp_path):
    (tmp_path / "relay.toml").write_text(CONFIG)
    server = await launch(RELAY_API_KEY="")
    await page.goto(server.link)
    await say(page, "Tell me a long story about a lighthouse keeper.")
    first = await stop_after_more_words(page)
    await press(page, "Continue")
    await expect(page.get_by_role("button", name="Continue")).to_have_count(0)
    whole = await stop_after_more_words(page, first)
    assert whole.startswith(first.strip())
    await expect(page.locator(".prose")).to_have_count(1)

    await press(page, "Retry")
    await expect(page.locator(".versions")).to_have_text("2 / 2")
    await stop_after_more_words(page)
    await press(page, "Previous version")
    await expect(page.locator(".prose")).to_have_text([whole])
