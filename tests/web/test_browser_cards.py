"""Approvals, tables, keystrokes and accessibility, in real Chromium."""

import json
import os
from pathlib import Path

import pytest
from aiohttp import web
from playwright.async_api import expect

from tests.support import manifest
from tests.support.pages import press, say

pytestmark = pytest.mark.xdist_group("browser")
AXE = Path(__file__).parents[2] / ".ci/page/node_modules/axe-core/axe.min.js"
ROWS = [
    {"item": "=1+1", "cost": -5},
    {"item": 'Tea, "green"', "cost": 12345678901234567891},
    {"item": "<b>Rum</b>", "cost": 9.5},
]
# One pixel on a canvas of 1,000 by 4,000.
PHOTO = bytes.fromhex("474946383961e803a00f800000000000ffffff2c00000000010001000002024401003b")
BOOK = {
    "name": "book",
    "description": "Book a table",
    "method": "POST",
    "endpoint": "/book",
    "args": [
        {"name": "name", "description": "whom it is for"},
        {"name": "seats", "type": "integer", "max": 9, "default": 2},
        {"name": "at", "format": "date-time"},
        {"name": "outside", "type": "boolean"},
    ],
}
# Behind a dialog, the page is inert.
VIOLATIONS = """async () => {
  const top = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document;
  return (await axe.run(top, { resultTypes: ["violations"] })).violations;
}"""
# Elements that reach past the screen's edge, or past a box that hides them. A table may scroll.
CUT_OFF = """() => [...document.querySelectorAll("body *")].filter((one) => {
  if (!one.checkVisibility() || one.matches("svg *, option")) return false;
  if (one.parentElement.closest(".table, pre, .card .files, .provenance, .call-name")) return false;
  const box = one.parentElement.closest("dialog, .card") ?? document.body;
  const edge = box.getBoundingClientRect();
  const { left, right, width } = one.getBoundingClientRect();
  const overflows = one.matches("button") && one.scrollWidth > one.clientWidth + 1;
  return width > 0 && (overflows || left < edge.left - 1 || right > edge.right + 1);
}).map((one) => one.outerHTML.slice(0, 100))"""


@pytest.fixture
async def cafe(serve, tmp_path):
    """Options that load the plugin `api`, and the bodies that it was sent."""
    bodies = []

    async def handle(request):
        if request.path == "/photo":
            return web.Response(body=PHOTO, content_type="image/gif")
        if request.method == "GET":
            return web.json_response(ROWS)
        bodies.append(await request.json())
        return web.Response(text="Booked")

    plugin = manifest(await serve(handle))
    plugin["commands"] += [BOOK, {"name": "photo", "method": "GET", "endpoint": "/photo"}]
    (tmp_path / "api.json").write_text(json.dumps(plugin))
    return ("-p", tmp_path / "api.json"), bodies


async def test_correcting_a_value_by_keyboard(page, visit, cafe):
    options, bodies = cafe
    await visit("!api book name=Ada", "Done.", options=options)
    await say(page, "Book it")
    card = page.get_by_role("group", name="Approval")
    await expect(card.locator("dd")).to_have_text(["Ada", "2"])
    await expect(card.locator("pre")).to_be_hidden()
    await page.keyboard.press("Alt+Shift+Y")
    await expect(card).to_be_focused()
    await press(page, "Correct")
    await card.get_by_label("seats").fill("12")
    await press(page, "Allow once")
    await expect(card.get_by_label("seats")).to_have_accessible_description(
        "seats must be at most 9, not 12."
    )
    await card.get_by_label("seats").fill("4")
    await press(page, "Allow once")
    await expect(page.get_by_text("Done.")).to_be_visible()
    assert bodies == [{"name": "Ada", "seats": 4}]
    await expect(page.locator(".card :focus")).to_have_count(1)
    await page.keyboard.press("Alt+Shift+F")
    await expect(page.get_by_label("Search chats")).to_be_focused()
    await page.keyboard.press("Alt+Shift+N")
    await expect(page.get_by_text("What would you like to do?")).to_be_visible()


async def test_sorting_and_downloading_a_table(page, visit, cafe):
    await visit("!api go", "Three.", "Again.", options=cafe[0])
    await say(page, "List them")
    await press(page, "cost")
    await expect(page.locator("td:first-child")).to_have_text(
        ["=1+1", "<b>Rum</b>", 'Tea, "green"']
    )
    async with page.expect_download() as download:
        await press(page, "Download CSV")
    assert Path(await (await download.value).path()).read_text("utf-8-sig").splitlines() == [
        '"item","cost"',
        '"\'=1+1",-5',
        '"<b>Rum</b>",9.5',
        '"Tea, ""green""",12345678901234567891',
    ]
    await press(page, "Retry")
    await expect(page.get_by_text("Again.")).to_be_visible()
    await expect(page.locator("main :focus")).to_have_count(1)


async def test_an_image_leaves_the_approval_in_view(page, visit, cafe):
    await visit("!api photo\n!api book name=Ada", options=cafe[0])
    await say(page, "Show it, then book")
    await expect(page.locator(".file img")).to_have_js_property("naturalHeight", 4000)
    await expect(page.get_by_role("group", name="Approval")).to_be_in_viewport(ratio=1)


async def faults_of(page):
    """What axe-core finds in each theme, and what is cut off on a narrow screen."""
    faults = []
    for theme, width in (("light", 1280), ("dark", 360)):
        await page.emulate_media(color_scheme=theme)
        await page.set_viewport_size({"width": width, "height": 740})
        for one in await page.evaluate(VIOLATIONS):
            if one["impact"] in ("serious", "critical"):
                faults += [f"{theme}: {one['id']}: {node['html']}" for node in one["nodes"]]
        faults += await page.evaluate(CUT_OFF)
    await page.set_viewport_size({"width": 1280, "height": 740})
    return faults


async def test_every_screen_is_accessible_and_fits_a_phone(page, visit, cafe, inn):
    if not AXE.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("scripts/check-page installs axe")
    await page.add_init_script(path=AXE)
    answer = "| A | B |\n|---|---|\n| 1 | [x](https://example.com) |\n```sh\nls\n```\n"
    replies = "!api go", f"{answer}!api book name=Ada at=2h", "!api book name=A\n!api book name=B"
    plugins = "-p", inn.listed(), "-p", "tasks", "-p", "memory"
    await visit(*replies, options=(*cafe[0], *plugins))
    faults = {}

    async def check(name, sign):
        await expect(sign).to_be_visible()
        faults[name] = await faults_of(page)

    async def check_dialog(*buttons):
        for name in buttons:
            await press(page, name)
        await expect(page.locator("dialog[open]")).to_have_count(len(buttons))
        await check(buttons[-1], page.get_by_role("dialog").last)
        for _ in buttons:
            await press(page, "Close")

    await check("welcome", page.get_by_text("What would you like to do?"))
    await say(page, "Book it")
    await check("approval", page.get_by_role("group", name="Approval"))
    await press(page, "Correct")
    await check("correction", page.get_by_label("seats"))
    await press(page, "Allow once")
    await check("rows", page.get_by_text("Send these 2 requests?"))
    await press(page, "Correct")
    await page.get_by_label("seats").last.fill("12")
    await press(page, "Allow once")
    await check("a row's fault", page.locator(".rows li").last.get_by_text("at most 9"))
    await say(page, '!memory add-note text="Tea is at five"')
    await expect(page.get_by_text("Remember a fact")).to_be_visible()
    await press(page, "Allow once")
    await expect(page.locator(".card .badge").last).to_have_text("Done")
    await say(page, "!inn advise")
    await check("question", page.get_by_role("form", name="Question"))
    for name in ("Memory", "Plugins", "Models", "Permissions", "API keys", "Shortcuts"):
        await check_dialog(name)
    for name in ("Rename", "Export", "Delete"):
        await check_dialog(name)
    for name in ("Gallery", "Add your own", "Workbench"):
        await check_dialog("Plugins", name)
    await press(page, "Memory")
    await page.get_by_role("dialog").get_by_text("Tea is at five").click()
    await check("entry", page.get_by_role("dialog", name="Entry"))
    await page.context.clear_cookies()
    await page.reload()
    await check("sign-in", page.get_by_text("Sign in to Relay"))
    assert {name: found for name, found in faults.items() if found} == {}
