"""MCP servers in the page, in real Chromium."""

import json
import sys
from pathlib import Path

import pytest
from playwright.async_api import expect

from tests.support.pages import press, say

pytestmark = pytest.mark.xdist_group("browser")
SIDES = [{"const": "r", "title": "Rice"}, {"const": "b", "title": "Bread"}]


@pytest.fixture
def visit(page, launch, closed_port):
    async def visit(*options):
        model = ("--model", "m", "--base-url", f"http://127.0.0.1:{closed_port}")
        await page.goto((await launch(*model, *options, RELAY_API_KEY="")).link)

    return visit


async def test_pasting_an_address_and_reviewing_a_change(page, visit, inn):
    await visit("--allow-host", inn.url)
    await press(page, "Plugins")
    await press(page, "Add your own")
    await page.get_by_label("an MCP server's address").fill(f"{inn.url}/new")
    await press(page, "Review")
    tools = page.get_by_role("list", name="Tools").get_by_role("listitem")
    await expect(tools.locator(".badge")).to_have_text(["write", "read", "read"])
    await press(page, "Add plugin")

    inn.tool("menu", "Show <b>wines</b>", read_only_hint=True)
    inn.tool("pay", "Pay the bill")
    await press(page, "Review tools")
    review = page.get_by_role("dialog", name="Tools of inn")
    await expect(review.locator("pre")).to_contain_text(["the menu", "<b>wines</b>", "the bill"])
    inn.tool("pay", "Pay every bill")
    await press(page, "Accept")
    await expect(review.get_by_role("alert")).to_contain_text("has changed again")
    await review.get_by_label("pay").uncheck()
    await press(page, "Accept")
    await expect(review).to_have_count(0)
    await expect(page.get_by_text("Tools to review")).to_be_visible()
    await press(page, "Review tools")
    await expect(review.locator("pre")).to_contain_text(["every bill"])
    await press(page, "Accept")
    await expect(page.get_by_text("Tools to review")).to_have_count(0)

    inn.go_down()
    await press(page, "Review tools")
    await expect(review.get_by_role("alert")).to_contain_text("The MCP server inn")


async def test_a_broken_server_and_an_uploaded_list(page, visit, inn):
    servers = {
        "broken": {"command": sys.executable, "args": ["-c", "raise SystemExit('no disk')"]},
        "inn": {"url": f"{inn.url}/new"},
    }
    Path("mcp.json").write_text(json.dumps({"mcpServers": servers}, indent=1))
    await visit("-p", "mcp.json")
    await press(page, "Plugins")
    troubled = page.locator("details", has_text="Has a problem")
    await expect(troubled.locator("summary strong")).to_have_text(["broken"])
    await troubled.locator("summary").click()
    await expect(troubled.get_by_text("no disk")).to_be_visible()
    await press(page, "Add your own")
    await page.get_by_label("Or a file").set_input_files("mcp.json")
    await expect(page.get_by_label("an MCP server's address")).not_to_be_empty()
    await press(page, "Review")
    await expect(page.get_by_text("would start a program")).to_be_visible()


async def test_answering_a_question_that_two_tabs_show(page, visit, inn):
    more = {
        "tip": {"type": "number", "title": "Tip", "description": "In <b>euros</b>"},
        "sides": {"type": "array", "title": "Sides", "items": {"anyOf": SIDES}, "default": ["b"]},
        "note": {"type": "string"},
    }
    inn.form = {**inn.form, "properties": inn.form["properties"] | more}
    await visit("-p", inn.listed("old"))
    await say(page, "!inn book")
    await press(page, "Allow once")
    form = page.get_by_role("form", name="Question")
    await expect(form).to_contain_text("inn asks: Who is it for?")
    await expect(form).to_contain_text("In <b>euros</b>")
    await expect(form.get_by_label("Guests")).to_have_value("2")
    await expect(page.get_by_role("button", name="Always allow")).to_have_count(0)
    other = await page.context.new_page()
    await other.goto(page.url)
    await expect(other.get_by_role("form", name="Question")).to_be_visible()

    await form.get_by_label("Your name").fill("A")
    await form.get_by_label("Tip").fill("2.5")
    await form.get_by_label("Outside").select_option(label="No")
    await form.get_by_label("Meal").select_option(label="dinner")
    await form.get_by_label("Rice").check()
    await press(page, "Send answer")
    await expect(form.get_by_role("alert")).to_contain_text("at least 2")
    await form.get_by_label("Your name").fill("Ada")
    await press(page, "Send answer")
    await expect(other.locator(".card .badge")).to_have_text("Done")
    await expect(other.get_by_role("form", name="Question")).to_have_count(0)
    given = {"name": "Ada", "guests": 2, "outside": False, "meal": "dinner", "tip": 2.5}
    assert inn.answers == [given | {"sides": ["r", "b"]}]


async def test_declining_a_question_after_a_reload(page, visit, inn):
    await visit("-p", inn.listed())
    await say(page, "!inn advise")
    await expect(page.locator(".card .badge")).to_have_text("Needs an answer")
    await page.reload()
    await press(page, "Decline")
    await expect(page.locator(".result")).to_contain_text("Heard: decline")
