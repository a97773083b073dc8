"""A person's steps through the page."""

from playwright.async_api import expect


async def say(page, text):
    await expect(page.get_by_role("button", name="Send", exact=True)).to_be_visible()
    await page.get_by_label("Message", exact=True).fill(text)
    await page.keyboard.press("Enter")


def press(page, name):
    return page.get_by_role("button", name=name, exact=True).last.click()


async def write_manifest(page, text):
    """By the editor's own keys, since `fill` selects only the lines that are drawn."""
    await page.get_by_role("textbox", name="Manifest").press("ControlOrMeta+a")
    await page.keyboard.insert_text(text)
