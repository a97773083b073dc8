"""The workbench, and the warnings before something is lost, in a browser."""

import asyncio
import json

import pytest
from aiohttp import web
from playwright.async_api import expect

from tests.registry.test_registry import guide, install, publish, wiki
from tests.support import chat_server, manifest
from tests.support.commands import succeed
from tests.support.pages import press, say, write_manifest

KEYED = {"auth": {"type": "bearer"}}


async def add(page, document):
    await page.request.post(f"{page.url}api/plugins", data={"manifest": json.dumps(document)})


async def open_plugin(page, name):
    await press(page, "Plugins")
    await page.locator("summary", has_text=name).click()


def shown(page, text):
    return expect(page.get_by_text(text).last).to_be_visible()


@pytest.fixture
async def service(serve):
    async def handle(request):
        return web.Response(text=f"A key of {len(request.headers['Authorization'][7:])} letters")

    return await serve(handle)


async def test_the_editor(page, visit):
    requested, complaints = [], []
    page.on("request", lambda request: requested.append(request.url))
    await visit()
    await press(page, "Plugins")
    assert not any("codemirror" in url for url in requested)
    page.on("console", lambda message: complaints.append(message.text))
    await press(page, "Workbench")
    await write_manifest(
        page, '{"name": "api", "apiURL": "https://api.example",\n"commands": [{}]}'
    )
    await expect(page.locator(".cm-lintRange-error")).to_have_text('"commands": [{}]}')
    for _ in "}]}":
        await page.keyboard.press("ArrowLeft")
    for typed, choice in (('"meth', '"method"'), ('"PAT', '"PATCH"')):
        await page.keyboard.type(typed)
        await page.get_by_role("option", name=choice).click()
    await expect(page.locator(".cm-line").last).to_have_text('"commands": [{"method": "PATCH"}]}')
    await page.keyboard.press("Tab")
    await expect(page.get_by_role("button", name="Save as a plugin")).to_be_focused()
    assert complaints == []


async def test_trying_an_unsaved_manifest_at_a_private_address(page, visit, service):
    await visit()
    await press(page, "Plugins")
    await press(page, "Workbench")
    await write_manifest(page, json.dumps(manifest(service, plugin=KEYED)))
    await press(page, "Allow this address")
    await press(page, "Allow")
    await expect(page.get_by_text("not a public address")).to_be_hidden()
    await page.get_by_label("token (only for trying)").fill("sesame")
    await page.get_by_label("Call to try").fill("!api go")
    await press(page, "Try")
    await shown(page, "A key of 6 letters")


async def test_an_old_draft_does_not_return_and_a_rename_moves_the_plugin(page, visit):
    await visit()
    await add(page, manifest())
    await open_plugin(page, "api")
    await press(page, "Open in workbench")
    await write_manifest(page, json.dumps(manifest(plugin={"name": "shop"})))
    await press(page, "Close")
    await add(page, manifest(endpoint="/newer"))
    await press(page, "Open in workbench")
    await expect(page.get_by_role("textbox", name="Manifest")).to_contain_text("/newer")
    await press(page, "Open the old draft")
    await press(page, "Save as a plugin")
    await press(page, "Rename and save")
    await expect(page.locator("summary strong")).to_have_text(["shop", "tasks"])


async def test_saving_a_plugin_that_was_installed_under_another_name(page, visit):
    await publish(wiki())
    await install("com.example:wiki", "docs")
    await visit()
    await open_plugin(page, "docs")
    await press(page, "Open in workbench")
    await write_manifest(page, "<!doctype html><title>Docs</title>")
    await shown(page, "is a web page")
    await write_manifest(page, json.dumps(wiki(endpoint="/went")))
    await press(page, "Save as a plugin")
    await shown(page, "gets no more upgrades")
    await press(page, "Save changes")
    await expect(page.get_by_role("dialog")).to_have_count(1)
    await expect(page.locator("summary strong")).to_have_text(["docs", "tasks"])


async def test_a_slow_review_of_a_namesake(page, visit, serve):
    arrived = asyncio.Event()

    async def slow(request):
        await arrived.wait()
        return web.json_response(manifest(method="PSOT"))

    await visit()
    await add(page, manifest())
    await press(page, "Plugins")
    await press(page, "Add your own")
    await page.keyboard.insert_text(await serve(slow))
    await press(page, "Review")
    await press(page, "Allow this address")
    await press(page, "Allow")
    await expect(page.get_by_role("progressbar")).to_be_visible()
    arrived.set()
    await shown(page, "did you mean `POST`?")
    await expect(page.get_by_role("button", name="Replace api")).to_be_visible()


async def test_a_key_survives_a_slip(page, visit):
    await visit()
    await add(page, manifest("{url}", plugin={**KEYED, "settings": [{"name": "url"}]}))
    await open_plugin(page, "api")
    await page.get_by_label("url").fill("https://api.example:8443")
    await page.get_by_label("token").fill("sesame")
    await press(page, "Save")
    await expect(page.get_by_placeholder("Saved, and never")).to_be_visible()
    await page.get_by_label("token").fill(" ")
    await press(page, "Save")
    await shown(page, "holds only spaces")
    await page.get_by_label("token").fill("")
    await page.get_by_label("url").fill("https://api.example:844")
    await press(page, "Save")
    await shown(page, "Saving this would delete the secret.")
    await press(page, "Delete the secret and save")
    await shown(page, "Needs setup")


async def test_an_assistant_is_reviewed_and_its_chat_outlives_it(page, visit):
    await visit("First.", "Second.")
    await press(page, "Plugins")
    await press(page, "Add your own")
    await page.keyboard.insert_text(json.dumps(guide("1.0.0", "tasks")))
    await press(page, "Review")
    await shown(page, "tasks add-task")
    await press(page, "Add plugin")
    await expect(page.locator("summary", has_text="guide")).to_be_focused()
    await press(page, "Close")
    await page.get_by_label("Assistant", exact=True).select_option("guide")
    await say(page, "Hello")
    await shown(page, "First.")
    await open_plugin(page, "guide")
    await press(page, "Remove")
    await shown(page, "1 chat uses this assistant.")
    await press(page, "Remove")
    await expect(page.get_by_role("dialog")).to_have_count(1)
    await press(page, "Close")
    await say(page, "Again")
    await shown(page, "Second.")


async def test_a_refused_sign_in_an_only_key_and_a_slow_upload(page, launch, serve):
    key = (await succeed("user", "add", "ada")).out.strip()
    server = await launch("--model", "m", "--base-url", await serve(chat_server()))
    await page.goto(f"{server.url}/oauth/callback/api?state=late")
    await expect(page.get_by_role("heading")).to_have_text("The sign-in did not work")
    await page.get_by_role("link", name="Back to Relay").click()
    await page.get_by_label("Key", exact=True).fill(key)
    await press(page, "Sign in")

    await press(page, "API keys")
    await press(page, "Revoke")
    await shown(page, "This is your only key.")
    await press(page, "Cancel")
    await press(page, "Close")

    held = asyncio.Queue()
    await page.route("**/api/assets?*", held.put)
    file = {"name": "a.csv", "mimeType": "text/csv", "buffer": b"1"}
    await page.locator("#files").set_input_files(file)
    await expect(page.get_by_label("Uploading a.csv")).to_be_visible()
    await (await held.get()).continue_()
    await expect(page.get_by_label("Uploading a.csv")).to_be_hidden()
