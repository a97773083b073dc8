"""Several tabs, several users and lost responses, in real Chromium."""

import asyncio
import json
import os

import pytest
from aiohttp import web
from playwright.async_api import expect

from tests.support import KEY, chat_server, services
from tests.support.commands import succeed
from tests.support.pages import press, say

pytestmark = pytest.mark.xdist_group("browser")


def box(page):
    return page.get_by_label("Message", exact=True)


async def another_tab(page, url=None):
    tab = await page.context.new_page()
    await tab.goto(url or page.url)
    await expect(box(tab)).to_be_focused()
    return tab


def attach(page, name):
    file = {"name": name, "mimeType": "text/plain", "buffer": b"1"}
    return page.locator("#files").set_input_files(file)


async def test_eight_tabs_over_plain_http_outlive_the_first(browser, launch, serve):
    model = await serve(chat_server("Apples.", "Pears."))
    server = await launch("--model", "m", "--base-url", model, "--server-name", "relay.test")
    # Only a name other than the loopback's makes a context that is not secure.
    rules = "--host-resolver-rules=MAP relay.test 127.0.0.1, MAP * ~NOTFOUND"
    path = services.program(os.environ.get("CHROMIUM", "chromium"))
    async with await browser.browser_type.launch(executable_path=path, args=[rules]) as other:
        first = await (await other.new_context()).new_page()
        await first.goto(f"http://relay.test:{server.port}/#key={KEY}")
        assert not await first.evaluate("isSecureContext")
        await say(first, "One")
        await expect(first.locator(".prose")).to_have_text("Apples.")
        tabs = [await another_tab(first) for _ in range(7)]
        await first.close()
        await say(tabs[-1], "Two")
        for tab in tabs:
            await expect(tab.locator(".prose")).to_have_text(["Apples.", "Pears."])


async def test_without_shared_workers_and_across_a_restart(page, launch, serve):
    await page.add_init_script("delete window.SharedWorker")
    options = "--model", "m", "--base-url", await serve(chat_server("Apples.", "Pears."))
    server = await launch(*options)
    await page.goto(f"{server.url}/#key={KEY}")
    await say(page, "One")
    await expect(page.get_by_role("button", name="Retry")).to_be_visible()
    server.terminate()
    await expect(page.locator("#status")).to_have_text("Reconnecting…")
    await server.wait()
    await launch(*options)
    await expect(page.locator("#status")).to_be_empty()
    await say(page, "Two")
    await expect(page.locator(".prose")).to_have_text(["Apples.", "Pears."])


async def test_switches_and_deletion_reach_the_other_tab(page, visit):
    await visit("Hello.", options=("-p", "tasks", "-p", "memory"))
    await say(page, "Hi")
    await expect(page.locator(".prose")).to_have_text("Hello.")
    tab = await another_tab(page)
    for one in (page, tab):
        await press(one, "Plugins")
    await page.get_by_label("Use tasks").uncheck()
    await tab.get_by_label("Use memory").uncheck()
    await expect(page.get_by_label("Use memory")).not_to_be_checked()
    await expect(tab.get_by_label("Use tasks")).not_to_be_checked()

    await page.route("**/api/conversations/*", lambda route: route.abort())
    await page.get_by_label("Use tasks").click()
    await expect(page.locator("#toast")).to_contain_text("cannot be reached")
    await expect(page.get_by_label("Use tasks")).not_to_be_checked()
    await page.unroute_all()

    for one in (page, tab):
        await press(one, "Close")
    await box(page).fill("Unsent")
    for _ in range(2):
        await press(tab, "Delete")
    await expect(page.get_by_text("No chats yet")).to_be_visible()
    await expect(page.locator("#title")).to_have_text("New chat")
    await expect(box(page)).to_have_value("Unsent")


async def test_memorys_dialogs_follow_the_server(page, visit):
    await visit(options=("-p", "memory"))
    entries = f"{page.url}api/memory/entries"
    await page.request.post(entries, data={"type": "summary", "content": {"text": "Bees"}})
    await press(page, "Memory")
    await page.locator("button.entry").click()
    topics = {"type": "topics", "content": {"topics": ["winter"]}, "inferred_from": [1]}
    await page.request.post(entries, data={**topics, "agent": "find-topics"})
    await expect(page.get_by_label("Provenance").get_by_role("button")).to_have_count(2)
    await page.request.delete(f"{entries}/1")
    await expect(page.get_by_role("dialog")).to_have_count(1)

    # The address guard refuses the link, so the agent that reads it fails.
    link = {"type": "web-link", "content": {"link": page.url}}
    made = await (await page.request.post(entries, data=link)).json()
    await page.request.post(entries, data={**topics, "agent": "a", "inferred_from": [made["id"]]})
    await expect(page.get_by_text("An agent failed")).to_be_visible()
    await expect(page.get_by_label("Topic", exact=True)).to_contain_text("winter")


async def test_a_dead_grant_stops_showing_as_connected(page, visit, serve, tmp_path):
    async def service(request):
        if request.path == "/authorize":
            query = request.query
            raise web.HTTPFound(f"{query['redirect_uri']}?code=c&state={query['state']}")
        if request.path == "/token":
            return web.json_response({"access_token": "not-renewable", "token_type": "bearer"})
        return web.Response(status=401)

    url = await serve(service)
    auth = {"type": "oauth2", "authorizationURL": f"{url}/authorize", "tokenURL": f"{url}/token"}
    go = {"name": "go", "method": "GET", "endpoint": "/go"}
    plugin = {"name": "api", "apiURL": url, "auth": auth, "commands": [go]}
    (tmp_path / "api.json").write_text(json.dumps(plugin))
    await visit(options=("-p", "api.json"))
    home = page.url
    await page.request.patch(f"{home}api/plugins/api/values", data={"secrets": {"client_id": "c"}})
    await page.goto(f"{home}#connect=api")
    await press(page, "Connect")
    await expect(page.get_by_text("Connected", exact=True)).to_be_visible()
    await say(await another_tab(page, home), "!api go")
    await expect(page.get_by_role("button", name="Connect", exact=True)).to_be_visible()


async def test_a_lost_response_to_send_is_no_failure(page, visit):
    async def lose(route):
        await route.fetch()
        await route.abort()

    await visit("Apples.", "Pears.")
    await page.route("**/messages", lose)
    for answers in (["Apples."], ["Apples.", "Pears."]):
        await say(page, "Again")
        await expect(page.locator(".prose")).to_have_text(answers)
        await expect(box(page)).to_have_value("")
    await expect(page.locator(".said")).to_have_count(2)
    await expect(page.locator("#toast")).to_be_hidden()
    await page.unroute_all(behavior="ignoreErrors")


async def test_signing_out_leaves_nothing_in_any_tab(page, launch):
    await page.goto((await launch()).url)
    await page.get_by_label("Key", exact=True).fill(KEY)
    await page.keyboard.press("Enter")
    await box(page).fill("Secret")
    await attach(page, "secret.txt")
    await press(await another_tab(page), "Sign out")
    await expect(page.get_by_label("Key", exact=True)).to_be_visible()
    await expect(page.get_by_label("Key", exact=True)).to_have_value("")
    assert await page.evaluate("sessionStorage.length") == 0


async def test_another_users_link_changes_every_tab(page, visit):
    await visit("Hello.")
    home, key = page.url, (await succeed("user", "add", "ada")).out.strip()
    await say(page, "The owner's chat")
    await expect(page.locator(".prose")).to_have_text("Hello.")
    await press(page, "New chat")
    await box(page).fill("Secret")
    await attach(page, "secret.txt")
    await another_tab(page, f"{home}#key={key}")
    await expect(page.locator("#user")).to_have_text("ada")
    await expect(page.get_by_text("No chats yet")).to_be_visible()
    await expect(box(page)).to_have_value("")
    await expect(page.locator(".chip")).to_have_count(0)


async def test_a_draft_stays_with_its_chat_and_outlives_its_files_deletion(page, visit):
    await visit("Apples.", "Pears.")
    await attach(page, "a.txt")
    await say(page, "One")
    await expect(page.locator(".prose")).to_have_text("Apples.")
    await box(page).fill("Later")
    async with page.expect_request_finished(lambda request: "assets?" in request.url):
        await attach(page, "a.txt")
    await press(page, "New chat")
    await expect(box(page)).to_have_value("")
    await expect(page.locator(".chip")).to_have_count(0)
    await page.get_by_role("link", name="One").click()
    await expect(box(page)).to_have_value("Later")
    await page.reload()
    for _ in range(2):
        await press(page, "Delete")
    await expect(page.locator("#title")).to_have_text("New chat")
    await press(page, "Send")
    await expect(page.locator(".prose")).to_have_text("Pears.")
    await expect(page.locator(".question .file")).to_contain_text("a.txt")


async def test_a_file_removed_during_its_upload_is_not_sent(page, visit):
    await visit("Apples.")
    await page.route("**/assets?name=slow.txt", lambda route: None)
    await attach(page, "slow.txt")
    await attach(page, "a.txt")
    await say(page, "One")
    await press(page, "Remove slow.txt")
    await expect(page.locator(".question .file .name")).to_have_text(["a.txt"])


async def slow_double_click(page, button, between):
    await button.hover()
    for count in (1, 2):
        await page.mouse.down(click_count=count)
        await page.mouse.up(click_count=count)
        await between()


async def test_double_clicks_and_esc_do_one_thing(page, visit, serve):
    go_on = asyncio.Event()
    answer = chat_server("Apples.")

    async def model(request):
        if request.method == "POST":
            await go_on.wait()
        return await answer(request)

    await visit(options=("-p", "memory", "--base-url", await serve(model)))
    for text in ("Feed", "Water"):
        await say(page, f"!memory add-todo text={text} reminder=today")
        await press(page, "Allow once")
        await expect(page.get_by_label("Reminders")).to_contain_text(text)
    done = page.get_by_role("button", name="Done", exact=True)
    await slow_double_click(page, done.first, lambda: expect(done).to_have_count(1))

    await box(page).fill("One")
    send, stop = (page.get_by_role("button", name=name, exact=True) for name in ("Send", "Stop"))
    await slow_double_click(page, send, lambda: expect(stop).to_be_visible())
    await page.get_by_label("Search chats").fill("x")
    await page.keyboard.press("Escape")
    go_on.set()
    await expect(page.locator(".prose").last).to_have_text("Apples.")
    await expect(done).to_have_count(1)
