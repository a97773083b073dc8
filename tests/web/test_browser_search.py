"""Search in the page: marks, links and pages."""

import json
from datetime import UTC

from playwright.async_api import expect

from relay.assets import Label
from relay.conversation.messages import UserMessage
from relay.memory import portable
from tests.support.pages import press


async def test_chats_are_marked_and_paged(page, visit, workspace):
    conversations = (await workspace()).conversations
    for number in range(52):
        await (await conversations.create(UTC)).append(UserMessage(f"Отчёт {number}", ""))
    file = Label("a", "<b>🎉Überweisung.pdf", "application/pdf", 1)
    await (await conversations.create(UTC)).append(UserMessage("Bank", "", attachments=(file,)))
    await visit()
    chats = page.locator("#chats")
    await page.get_by_label("Search chats").fill("ОТЧ")
    await expect(chats.locator("mark")).to_have_text(["Отчёт"] * 50)
    await press(page, "Show older")
    await expect(chats.get_by_role("link", name="Отчёт 1", exact=True)).to_be_focused()
    await expect(chats.get_by_role("link")).to_have_count(52)
    await expect(chats.get_by_role("button")).to_have_count(0)

    await page.get_by_label("Search chats").fill("überw")
    await expect(chats.locator("mark")).to_have_text(["Überweisung"])
    await chats.get_by_text("<b>🎉Überweisung.pdf").click()
    await expect(page.locator("#title")).to_have_text("Bank")
    await expect(chats.get_by_role("link")).to_have_attribute("aria-current", "page")
    await expect(page.locator(".said")).to_have_text("Bank")


async def test_memory_is_marked_linked_and_paged_on_a_phone(page, visit, workspace):
    memory, address = (await workspace()).memory, "https://bees.example/" + "winter/" * 20
    lines = [
        {"id": 1, "type": "web-link", "content": {"link": address}, "skip_agents": ["read-link"]},
        {"type": "summary", "content": {"text": "<i>蜜蜂在冬天抱团"}, "inferred_from": [1]},
        *({"type": "note", "content": {"text": f"Straße {n}"}} for n in range(52)),
    ]
    await portable.import_(memory, "\n".join(map(json.dumps, lines)).encode(), "file")
    await visit(options=("-p", "memory"))
    await press(page, "Memory")
    await page.set_viewport_size({"width": 360, "height": 700})
    dialog = page.get_by_role("dialog")
    await page.get_by_label("Search memory").fill("STRASS")
    await expect(dialog.locator("mark")).to_have_text(["Straße"] * 50)
    await press(page, "Show more")
    await expect(dialog.locator("button.entry").nth(50)).to_be_focused()
    await expect(dialog.locator("mark")).to_have_count(52)

    await page.get_by_label("Search memory").fill("冬天")
    await expect(dialog.locator("mark")).to_have_text(["冬天"])
    await expect(dialog.get_by_text("<i>蜜蜂在冬天抱团")).to_be_visible()
    await expect(dialog.get_by_role("link", name=address)).to_have_attribute("href", address)
    assert await dialog.locator(".content").evaluate("e => e.scrollWidth <= e.clientWidth")
    for name in ("Type", "Topic"):
        filter = page.get_by_label(name, exact=True)
        given = (await filter.bounding_box())["width"]
        await filter.evaluate("e => e.style.width = 'max-content'")
        assert (await filter.bounding_box())["width"] <= given
