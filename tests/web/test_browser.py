"""The page in real Chromium."""

import base64
import json

import pytest
from aiohttp import web
from playwright.async_api import expect

from tests.support import KEY, manifest
from tests.support.commands import cli
from tests.support.pages import press, say, write_manifest

pytestmark = pytest.mark.xdist_group("browser")
PIXEL = "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"


async def test_signing_in_and_out(page, launch):
    await page.goto((await launch()).url)
    for key, words in (("wrong", "That is not the key."), (KEY, "What would you like to do?")):
        await page.get_by_label("Key").fill(key)
        await page.keyboard.press("Enter")
        await expect(page.get_by_text(words)).to_be_visible()
    await page.reload()
    await press(page, "Sign out")
    await expect(page.get_by_label("Key")).to_be_visible()


async def test_approving_and_declining(page, visit):
    seen = []
    await visit("!tasks add-task name=Tea", "Added.", "!tasks delete-task 1", "Kept.", seen=seen)
    assert "key" not in page.url
    await say(page, "Buy tea")
    await expect(page.get_by_role("group", name="Approval")).to_contain_text('{"name":"Tea"}')
    await page.reload()
    await press(page, "Allow once")
    await expect(page.locator(".card .badge")).to_have_text("Done")
    await page.locator(".card summary").click()
    await expect(page.get_by_text("Task 1: Tea")).to_be_visible()

    await say(page, "Remove it")
    await page.get_by_label("Reason for declining").fill("I still need it")
    await expect(page.get_by_role("button", name="Always allow")).to_have_count(0)
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("Kept.")).to_be_visible()
    await expect(page.locator(".no-plugin")).to_have_count(1)
    assert "I still need it" in seen[-1]["messages"][-1]["content"]


async def test_a_reload_in_mid_stream_then_stop_continue_and_retry(page, visit):
    await visit(
        ["Looking.\n!tasks list-tasks"], ["Once ", "upon", 3.0, " a time", 60.0], "The end.", "Fin."
    )
    await say(page, "A story")
    await expect(page.locator(".prose").last).to_have_text("Once upon")
    await page.reload()
    await expect(page.locator(".prose")).to_have_text(["Looking.", "Once upon a time"])
    await expect(page.locator(".card .badge")).to_have_text("Done")
    await press(page, "Stop")
    await press(page, "Continue")
    await expect(page.locator(".prose").last).to_have_text("Once upon a time The end.")
    await press(page, "Retry")
    await expect(page.locator(".prose")).to_have_text(["Fin."])


async def test_what_a_model_writes_stays_text(page, visit):
    await visit(
        "<img src=x onerror=alert(1)><script>alert(1)</script>\n\n![a](https://evil.example/a.png) "
        "[b](javascript:alert(1))\n\n| A |\n|---|\n| **x** & y |\n\n```html\n<b>\n```"
    )
    await say(page, "<b>Hi</b>")
    await expect(page.locator(".prose td")).to_have_text("x & y")
    await expect(page.locator(".prose pre")).to_have_text("<b>")
    await expect(
        page.locator("#thread :is(img, script, b, [href^=javascript]), #chats b")
    ).to_have_count(0)
    await expect(page.locator(".no-plugin")).to_be_visible()


async def test_adding_a_plugin_and_calling_it_by_keyboard(page, visit, serve):
    async def picture(request):
        assert request.headers["Authorization"] == "Bearer s3cret"
        return web.Response(body=base64.b64decode(PIXEL), content_type="image/gif")

    url = await serve(picture)
    await visit(options=("--allow-host", url))
    plugin = manifest(
        url, plugin={"auth": {"type": "bearer"}}, args=[{"name": "size", "enum": ["big"]}]
    )
    await press(page, "Plugins")
    await press(page, "Add your own")
    source = page.get_by_label("A manifest or an OpenAPI document")
    await source.fill(json.dumps(plugin).replace("endpoint", "endpont"))
    await press(page, "Review")
    await expect(page.get_by_text("did you mean `endpoint`?")).to_be_visible()
    await source.fill(json.dumps(plugin))
    await press(page, "Review")
    await expect(page.get_by_text(f"Connects to {url}, with your credentials.")).to_be_visible()
    await press(page, "Add plugin")
    await page.get_by_label("token").fill("s3cret")
    await press(page, "Save")
    await expect(page.get_by_placeholder("Saved, and never shown again")).to_have_value("")
    await page.keyboard.press("Escape")

    await page.get_by_label("Message", exact=True).press_sequentially("!ap")
    for _ in range(4):
        await page.keyboard.press("Tab")
    await expect(page.get_by_label("Message", exact=True)).to_have_value("!api go size=big ")
    await page.keyboard.press("Enter")
    await expect(page.locator(".card img")).to_have_js_property("naturalWidth", 1)


async def test_the_workbench(page, visit):
    await visit()
    await press(page, "Plugins")
    await page.locator("summary", has_text="tasks").click()
    await press(page, "Open in workbench")
    await expect(page.get_by_text("!tasks add-task name=<what to do>")).to_be_visible()
    await page.get_by_label("Call to try").fill("!tasks add-task name=Tea")
    await press(page, "Try")
    await press(page, "Send this request")
    await expect(page.get_by_text("Task 1: Tea")).to_be_visible()
    await write_manifest(page, '{"name":')
    await expect(page.get_by_text("the file ends too early")).to_be_visible()


async def test_attach_rename_search_and_delete(page, visit):
    seen = []
    await visit("Got it.", seen=seen)
    await page.locator("#files").set_input_files(
        {"name": "a.csv", "mimeType": "text/csv", "buffer": b"1"}
    )
    await say(page, "Here")
    await expect(page.get_by_text("Got it.")).to_be_visible()
    assert "(a.csv, text/csv, 1 bytes)" in seen[0]["messages"][-1]["content"]
    await press(page, "Rename")
    await page.keyboard.type("Figures\n")
    await expect(page.get_by_role("link", name="Figures")).to_be_visible()
    await page.get_by_label("Search chats").fill("nothing")
    await expect(page.get_by_text("No chat has those words")).to_be_visible()
    await page.get_by_label("Search chats").fill("")
    await press(page, "Delete")
    await press(page, "Delete")
    await expect(page.get_by_text("No chats yet")).to_be_visible()


async def test_installing_from_the_gallery_and_approving_a_nested_call(page, visit, tmp_path):
    async def publish(version, *plugins):
        planner = {"name": "planner", "description": "<b>Plans</b>", "plugins": plugins}
        planner |= {"group": "com.example", "version": version, "asPlugin": True}
        (tmp_path / "planner.json").write_text(json.dumps(planner))
        assert (await cli("publish", "planner.json", "--to", "server")).code == 0

    await publish("1.0.0")
    await visit("!planner ask request=Tea", "!tasks add-task name=Tea", "Added.", "Noted.", "Me.")
    for verb, words in (("Install", "uses no plugin"), ("Upgrade", "It uses tasks, which is new.")):
        await press(page, "Plugins")
        await press(page, "Gallery")
        await expect(page.get_by_text("<b>Plans</b>").last).to_be_visible()
        await page.get_by_label(f"{verb} com.example:planner").click()
        await expect(page.get_by_text(words).last).to_be_visible()
        await press(page, verb)
        await expect(page.get_by_role("dialog")).to_have_count(2)
        await page.reload()
        if verb == "Install":
            await publish("2.0.0", "tasks")

    await say(page, "Note tea")
    await expect(page.locator(".card .card .approval")).to_contain_text("POST")
    await page.reload()
    await press(page, "Allow once")
    await expect(page.get_by_text("Noted.")).to_be_visible()
    await expect(page.locator(".card[data-status=ok]")).to_have_count(2)
    await press(page, "New chat")
    await page.get_by_label("Assistant").select_option("planner")
    await say(page, "Who is it?")
    await expect(page.get_by_text("Me.", exact=True)).to_be_visible()
    await page.reload()
    await expect(page.get_by_label("Assistant")).to_have_value("planner")


async def test_the_memory_page_and_a_due_reminder(page, visit, tmp_path):
    lines = [
        {"id": 1, "type": "web-link", "content": {"link": "https://bees.example"}},
        {"id": 2, "type": "document-text", "content": {"text": "<b>Bees</b> cluster"}},
        {"id": 3, "type": "summary", "content": {"text": "They huddle"}},
        {"id": 4, "type": "topics", "content": {"topics": ["winter"]}},
    ]
    for line, agent, parent in zip(
        lines[1:], ("read-link", "summarize", "find-topics"), (1, 2, 2), strict=True
    ):
        line |= {"source": "agent", "agent": agent, "inferred_from": [parent]}
    (tmp_path / "m.jsonl").write_text("\n".join(map(json.dumps, lines)))
    await visit(options=("-p", "memory"))
    await press(page, "Memory")
    await page.get_by_label("File to import").set_input_files(tmp_path / "m.jsonl")
    entries = page.locator("button.entry")
    await expect(entries).to_have_count(4)
    await press(page, "Close")
    await press(page, "Memory")
    await page.get_by_label("Topic", exact=True).select_option("winter")
    await expect(entries).to_have_count(3)
    await page.get_by_label("Search memory").fill("clusters")
    await expect(entries).to_have_count(1)
    await page.get_by_text("<b>Bees</b> cluster").click()
    await expect(page.get_by_label("Provenance").get_by_role("button")).to_have_count(4)
    for _ in range(2):
        await press(page, "Forget")
    await expect(page.get_by_text("Nothing matches.")).to_be_visible()
    await press(page, "Close")

    await say(page, "!memory add-todo text=Feed reminder=today")
    await press(page, "Allow once")
    await expect(page.get_by_label("Reminders")).to_contain_text("Feed")
    await press(page, "Done")
    await expect(page.get_by_label("Reminders")).to_be_hidden()


async def test_a_pasted_curl_command_becomes_a_plugin(page, visit):
    await visit()
    await press(page, "Plugins")
    await press(page, "Add your own")
    command = "curl https://pets.example/pets \\\n  -H 'X-Api-Key: s3cret' -d name=Rex"
    await page.get_by_label("curl commands").fill(command)
    await press(page, "Review")
    await expect(page.get_by_text("The credential is the header `X-Api-Key`")).to_be_visible()
    await press(page, "Add plugin")
    await expect(page.get_by_label("token")).to_have_value("")
