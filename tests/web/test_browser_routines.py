"""Routines in real Chromium."""

import pytest
from playwright.async_api import expect

from tests.support.pages import press

pytestmark = pytest.mark.xdist_group("browser")
SLOW = 20_000  # The first run loads DBOS.


def fits(page):
    """Whether nothing in the page or a dialog scrolls sideways."""
    return page.evaluate(
        "[...document.querySelectorAll('html, .content, #scroller')]"
        ".every((one) => one.scrollWidth <= one.clientWidth)"
    )


def open_routines(page):
    return page.get_by_role("button", name="Routines").click()


async def test_a_schedule_is_made_without_cron_and_run(page, visit):
    await visit("!tasks add-task name=Tea", "Added.")
    await open_routines(page)
    await press(page, "New routine")
    await page.get_by_label("Name", exact=True).fill("Tea <b>")
    await page.get_by_label("Repeat").select_option("Every week")
    await page.get_by_label("Day of the week").select_option("Friday")
    await page.get_by_label("Time", exact=True).fill("17:05")
    await expect(page.locator(".preview strong")).to_have_text("At 17:05, only on Friday")
    await expect(page.locator(".preview li")).to_contain_text(["Fri"] * 3)
    await page.get_by_label("What to do").fill("Add tea")
    await press(page, "Allow a write")
    await page.get_by_label("Allowed write").select_option("tasks add-task")
    await page.get_by_label("Arguments").first.fill("colour=red")
    await press(page, "Save")
    await expect(page.locator("form.routine .error")).to_contain_text("cannot be allowed")
    await page.get_by_label("Arguments").first.fill("name=Tea")
    await press(page, "Save")
    await expect(page.locator("form.routine")).to_have_count(0)

    await press(page, "Edit")
    await expect(page.get_by_label("Day of the week")).to_have_value("fri")
    await expect(page.get_by_label("Arguments").first).to_have_value("name=Tea")
    await page.get_by_label("Repeat").select_option("Other (cron)")
    await expect(page.get_by_role("textbox", name="Cron")).to_have_value("5 17 * * fri")
    await page.get_by_role("textbox", name="Cron").fill("soon")
    await expect(page.locator(".preview")).to_contain_text("five fields")
    await press(page, "Cancel")

    await press(page, "Run now")
    await expect(page.locator("#run-count")).to_have_text("1", timeout=SLOW)
    await press(page, "Pause")
    await expect(page.get_by_role("button", name="Resume")).to_be_focused()
    await page.get_by_label("Latest runs").get_by_role("link").click()
    await expect(page.locator(".prose").last).to_have_text("Added.")
    await expect(page.locator("#run-count")).to_be_hidden()
    await expect(page.locator("#chats a.run")).to_contain_text("Tea <b>")
    await open_routines(page)
    await page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    await press(page, "Delete")
    await expect(page.get_by_role("button", name="Run now")).to_have_count(0)


async def test_a_webhook_waits_for_approval_on_a_phone(page, visit):
    await page.set_viewport_size({"width": 360, "height": 700})
    await page.emulate_media(color_scheme="dark")
    await visit("!tasks add-task name=Disk", "Filed.")
    await press(page, "Show conversations")
    await open_routines(page)
    await press(page, "New routine")
    await page.get_by_label("Name", exact=True).fill("Alerts")
    await page.get_by_role("combobox", name="Runs").select_option("webhook")
    await page.get_by_label("What to do").fill("File it")
    await press(page, "Allow a write")
    assert await fits(page)
    await press(page, "Save")
    address = page.get_by_label("Webhook address")
    old = await address.input_value()
    await press(page, "Replace")
    await press(page, "Replace")
    await expect(address).not_to_have_value(old)
    await page.request.post(await address.input_value(), data="<b>Disk full</b>")
    await expect(page.get_by_label("Latest runs")).to_contain_text("Needs approval", timeout=SLOW)
    assert await fits(page)

    await page.get_by_label("Latest runs").get_by_role("link").click()
    await expect(page.locator("#chats .run-mark")).to_have_text("Approve")
    await expect(page.locator(".outside pre")).to_be_hidden()
    await page.get_by_text("outside data").click()
    await expect(page.locator(".outside pre")).to_have_text("<b>Disk full</b>")
    assert await fits(page)
    await press(page, "Allow once")
    await expect(page.locator("#run-count")).to_have_text("", timeout=SLOW)


async def test_editing_keeps_a_signing_secret_and_reminders_need_no_prompt(page, visit):
    await visit()
    await open_routines(page)
    await press(page, "New routine")
    await page.get_by_label("Name", exact=True).fill("Signed hook")
    await page.get_by_role("combobox", name="Runs").select_option("webhook")
    await page.get_by_label("Signing secret").fill("hush")
    await page.get_by_label("What to do").fill("Go")
    await press(page, "Save")
    await press(page, "Edit")
    await page.get_by_label("Name", exact=True).fill("Renamed")
    await press(page, "Save")
    await expect(page.get_by_label("Renamed").locator(".badge")).to_have_text("Signed")
    await press(page, "Edit")
    await page.get_by_role("combobox", name="Runs").select_option("reminders")
    await page.get_by_label("Send through").select_option("tasks add-task")
    await press(page, "Save")
    await expect(page.get_by_label("Renamed")).to_contain_text("When a reminder is due")
