"""The reference MCP servers at work in the web chat, in real Chromium.

The model is scripted, since this tests the path from the page to a server and back.
"""

import json
import os
from pathlib import Path

import pytest
from playwright.async_api import expect

from tests.support import chat_server, services
from tests.support.pages import press, say

pytestmark = [pytest.mark.real, pytest.mark.xdist_group("browser")]


@pytest.fixture
def visit(page, launch, serve):
    async def visit(name, *arguments, replies=(), seen=None):
        folder = Path(os.environ.get("MCP_SERVERS", ""), "node_modules", ".bin")
        entry = {"command": services.program(str(folder / f"mcp-server-{name}")), "args": arguments}
        Path("mcp.json").write_text(json.dumps({"mcpServers": {name: entry}}))
        model = await serve(chat_server(*replies, seen=seen))
        options = ("-p", "mcp.json", "--model", "m", "--base-url", model)
        await page.goto((await launch(*options, RELAY_API_KEY="")).link)

    return visit


async def test_the_filesystem_server_corrects_and_files_a_note(page, visit, tmp_path):
    notes, seen = tmp_path / "notes", []
    (notes / "done").mkdir(parents=True)
    (note := notes / "trip.md").write_text("Train at 9:10\nHotel Adler\n")
    filed = notes / "done" / "trip.md"
    edits = json.dumps([{"oldText": "9:10", "newText": "10:40"}])
    replies = (
        f'!filesystem read_text_file path="{note}"',
        f'!filesystem edit_file path="{note}" edits={edits}',
        f'!filesystem move_file source="{note}" destination="{filed}"',
        "The train is now at 10:40, and the note is filed.",
    )
    await visit("filesystem", str(notes), replies=replies, seen=seen)
    await say(page, "My train leaves at 10:40 now. Correct my note, and file it.")
    approval = page.get_by_role("group", name="Approval")
    await expect(approval).to_contain_text("edit_file")
    assert "Hotel Adler" in seen[1]["messages"][-1]["content"]
    assert "9:10" in note.read_text()
    await press(page, "Allow once")
    await expect(approval).to_contain_text("move_file")
    await press(page, "Allow once")
    await expect(page.get_by_text("the note is filed")).to_be_visible()
    await expect(page.locator(".card .badge")).to_have_text(["Done"] * 3)
    assert filed.read_text() == "Train at 10:40\nHotel Adler\n"
    assert not note.exists()


async def test_the_everything_server_gets_its_form_filled_in(page, visit):
    await visit("everything")
    await say(page, "!everything trigger-elicitation-request")
    await press(page, "Allow once")
    await (
        page.get_by_role("form", name="Question").get_by_role("textbox").first.fill("Ada Lovelace")
    )
    await press(page, "Send answer")
    await expect(page.locator(".result")).to_contain_text("Name: Ada Lovelace")
