"""Picking and adding models, in real Chromium."""

import pytest
from playwright.async_api import expect

from tests.support.model_server import USAGE, two_models
from tests.support.pages import press, say

pytestmark = pytest.mark.xdist_group("browser")
IMAGE = {"name": "a.png", "mimeType": "image/png", "buffer": b"\x89PNG\r\n\x1a\n\0"}


@pytest.fixture
def visit(page, launch, tmp_path):
    async def visit(toml="", **environ):
        (tmp_path / "relay.toml").write_text(toml)
        await page.goto((await launch(RELAY_API_KEY="", **environ)).link)
        await expect(page.get_by_label("Message", exact=True)).to_be_focused()

    return visit


def picker(page):
    return page.get_by_label("Model", exact=True)


async def test_switching_models_and_what_each_answer_shows(page, visit, model_server):
    thought = ["<think>An <b>easy</b> one.</think>", "Hello.", USAGE]
    server = await model_server(thought, ["<think>Hmm.</think>"])
    await visit(two_models(server))
    options = picker(page).locator("option")
    await expect(options).to_have_text(["quick · ! lines", "smart · native calls"])
    await page.locator("#files").set_input_files(IMAGE)
    await expect(page.get_by_text("quick cannot see images")).to_be_visible()
    await say(page, "Hi")
    usage = page.locator(".usage").last
    await expect(usage).to_have_text("quick-1 · 1,200 tokens in (1,000 cached), 30 out")
    await expect(page.get_by_text("An <b>easy</b> one.")).to_be_hidden()
    await page.get_by_text("Reasoning").click()
    await expect(page.get_by_text("An <b>easy</b> one.")).to_be_visible()

    await say(page, "Again")
    await expect(page.get_by_text("gave no answer")).to_be_visible()
    await picker(page).select_option("smart")
    await press(page, "Retry")
    await expect(usage).to_contain_text("smart-1 · ")
    await expect(usage).to_contain_text("$0.001")
    await expect(page.locator(".reasoning")).to_have_count(1)
    await page.reload()
    await expect(picker(page)).to_have_value("smart")


async def test_a_tab_gets_the_model_that_it_shows(page, visit, model_server):
    await visit(two_models(await model_server()))
    await say(page, "Hi")
    await expect(page.get_by_text("I am quick-1.")).to_be_visible()
    other = await page.context.new_page()
    await other.goto(page.url)
    await expect(other.get_by_text("I am quick-1.")).to_be_visible()
    async with other.expect_response(lambda response: response.request.method == "PATCH"):
        await picker(other).select_option("smart")
    await say(page, "Again")
    await expect(page.locator(".prose")).to_have_count(2)
    await expect(page.locator(".prose").last).to_contain_text(await picker(page).input_value())


async def test_adding_testing_and_removing_a_model(page, visit, model_server):
    server = await model_server(refusal="No credit is left.")
    await visit(two_models(server))
    await press(page, "Models")
    await page.get_by_label("Model name").fill("org/new")
    await page.get_by_label("Address").fill(server.url)
    await page.get_by_label("API key", exact=True).fill("s3cret")
    await press(page, "Test")
    await expect(page.get_by_text("No credit is left.")).to_be_visible()
    server.refusal = None
    await press(page, "Add")
    await press(page, "Test org/new")
    await expect(page.get_by_text("It answers. Window:")).to_be_visible()
    await press(page, "Close")
    await picker(page).select_option("org/new")
    await say(page, "Hi")
    await expect(page.get_by_text("I am org/new.")).to_be_visible()

    await press(page, "Models")
    await press(page, "Remove org/new")
    await press(page, "Remove")
    await expect(page.get_by_role("dialog")).to_have_count(1)
    await press(page, "Close")
    await expect(page.get_by_text("org/new, is no longer available")).to_be_visible()
    await say(page, "Again")
    await expect(page.locator("#toast")).to_contain_text("not available")
    await picker(page).select_option("quick")
    await press(page, "Send")
    await expect(page.get_by_text("I am quick-1.")).to_be_visible()


async def test_the_first_start_waits_for_a_choice(page, visit, model_server):
    ollama, provider = await model_server(ollama_has=["qwen3:8b"]), await model_server()
    await visit(
        OLLAMA_HOST=ollama.url.removesuffix("/v1"),
        ANTHROPIC_BASE_URL=provider.url,
        ANTHROPIC_API_KEY="s3cret",
    )
    await say(page, "Hi")
    await expect(page.get_by_text("Choose a model first.")).to_be_visible()
    await press(page, "Use qwen3:8b")
    await expect(picker(page)).to_have_value("qwen3:8b")
    await press(page, "Send")
    await expect(page.get_by_text("I am qwen3:8b.")).to_be_visible()
